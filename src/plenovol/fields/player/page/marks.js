// What is drawn over the picture: the orientation marker, and the cameras.
/** @import { FieldHeader } from "./headers.d.ts" */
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

/** Each letter lies towards that side of the patient. */
export function orientationMarker() {
  const node = svg("svg", { class: "marker", viewBox: "-50 -50 100 100", "aria-label": "Orientation" });
  const ends = SIDES.flatMap((sides, axis) =>
    sides.map((side, end) => {
      const [line, title, letter] = [svg("line"), svg("title", {}, side), svg("text", {}, side[0].toUpperCase())];
      const knob = svg("g", { "data-side": side }, title, svg("circle", { r: 10 }), letter);
      const group = svg("g", { class: `axis${axis}` }, line, knob);
      return { side, axis, end, sign: end ? 1 : -1, away: 0, line, title, letter, knob, group };
    }),
  );
  /** @param {number[][]} axes the camera's right, down and forward */
  const turn = (axes) => {
    for (const end of ends) {
      const [x, y, away] = axes.map((row) => end.sign * row[end.axis]);
      end.away = away;
      end.line.setAttribute("x2", `${38 * x}`);
      end.line.setAttribute("y2", `${38 * y}`);
      end.knob.setAttribute("transform", `translate(${38 * x} ${38 * y})`);
      end.group.classList.toggle("behind", away > 0.1);
    }
    node.replaceChildren(...ends.toSorted((a, b) => b.away - a.away).map((end) => end.group));
  };
  return { node, ends, turn };
}

/** A dot for each camera, lit by its share in the picture. A dot's `cy` and `cx` are its row and column. */
export function cameraPad() {
  const node = svg("svg", { class: "pad", "aria-label": "Cameras" });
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
      dot.style.opacity = `${0.2 + 0.8 * (weights.get(view) ?? 0)}`;
    });
  };
  return { node, light };
}
