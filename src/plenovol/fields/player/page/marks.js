// What is drawn over the picture: the orientation marker, and the cameras.
/** @import { FieldCamera, FieldHeader } from "./headers.d.ts" */
/** @import { Tap } from "./painter.js" */
import { svg } from "./dom.js";

/** The ends of each axis of RAS: negative, then positive. */
export const SIDES = [
  ["left", "right"],
  ["posterior", "anterior"],
  ["inferior", "superior"],
];

/** What stands for SIDES where there is no patient. */
export const AXIS_ENDS = ["x", "y", "z"].map((axis) => [`−${axis}`, `+${axis}`]);

const ARM = 38; // the marker is 100 units wide
const KNOB = 10;

/**
 * Where an axis's two letters go, given where its positive end points. Seen end on, they would hide each other, so
 * they are then set apart along a diagonal, where the other axes are not.
 * @param {number[]} pointing right and down
 */
function letterPlace([x, y]) {
  if (ARM * Math.hypot(x, y) >= KNOB) return [ARM * x, ARM * y];
  return [x > 0.01 ? 1 : -1, y < -0.01 ? -1 : 1].map((sign) => 0.75 * KNOB * sign);
}

/** Each letter lies towards that side of the patient. */
export function orientationMarker() {
  const node = svg("svg", { class: "marker", viewBox: "-50 -50 100 100", role: "group", "aria-label": "Orientation" });
  const lines = svg("g");
  const ends = SIDES.flatMap((sides, axis) =>
    sides.map((side, end) => {
      const [line, letter] = [svg("line", { class: `axis${axis}` }), svg("text")];
      const knob = svg("g", { class: `axis${axis}`, "data-side": side }, svg("circle", { r: KNOB }), letter);
      lines.append(line);
      return { side, axis, end, sign: end ? 1 : -1, away: 0, line, letter, knob };
    }),
  );
  /** @param {FieldCamera} camera */
  const turn = ({ axes, anatomical }) => {
    for (const end of ends) {
      const [x, y] = letterPlace(axes.map((row) => row[end.axis])).map((length) => end.sign * length);
      end.away = end.sign * axes[2][end.axis];
      end.letter.textContent ||= anatomical ? end.side[0].toUpperCase() : AXIS_ENDS[end.axis][end.end];
      end.line.setAttribute("x2", `${x}`);
      end.line.setAttribute("y2", `${y}`);
      end.knob.setAttribute("transform", `translate(${x} ${y})`);
      end.knob.classList.toggle("behind", end.away > 0.1);
    }
    // Nearer letters are drawn later. Moving the one that has the keyboard would lose it, so they wait for that.
    if (node.contains(document.activeElement)) return;
    node.replaceChildren(lines, ...ends.toSorted((a, b) => b.away - a.away).map((end) => end.knob));
  };
  return { node, ends, turn };
}

/**
 * A dot for each camera, lit by its share in the picture.
 * @param {(view: number[]) => void} choose is told the row and column that the pointer presses
 */
export function cameraPad(choose) {
  const label = "Point of view: the arrow keys move it";
  const node = svg("svg", { class: "pad", tabindex: 0, role: "application", "aria-label": label });
  /** @param {PointerEvent} event */
  const press = ({ clientX, clientY }) => {
    const dotFromScreen = /** @type {SVGSVGElement} */ (node).getScreenCTM()?.inverse();
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(dotFromScreen);
    choose([y, x].map(Math.round));
  };
  node.onpointerdown = (event) => {
    node.setPointerCapture(event.pointerId);
    press(event);
  };
  node.onpointermove = (event) => {
    if (node.hasPointerCapture(event.pointerId)) press(event);
  };

  /** @type {(field: FieldHeader, taps: Tap[]) => void} */
  const light = ({ rows, columns }, taps) => {
    const box = `-0.5 -0.5 ${columns} ${rows}`;
    if (node.getAttribute("viewBox") !== box) {
      node.setAttribute("viewBox", box);
      node.style.width = `${Math.min(11 * columns, 240)}px`;
      node.replaceChildren();
      for (let view = 0; view < rows * columns; view++) {
        node.append(svg("circle", { cx: view % columns, cy: Math.floor(view / columns), r: 0.3 }));
      }
    }
    const weights = new Map(taps.map(([, , view, weight]) => [view, weight]));
    node.querySelectorAll("circle").forEach((dot, view) => {
      dot.style.opacity = `${0.25 + 0.75 * (weights.get(view) ?? 0)}`;
    });
  };
  return { node, light };
}
