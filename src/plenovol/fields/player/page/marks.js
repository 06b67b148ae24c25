// What is drawn over the picture: the orientation marker, the cameras, and a map's legend.
import { hexOf, html, svg } from "./dom.js";
import { rounded, scaled } from "./maths.js";

// The ends of each axis of RAS: positive, then negative.
const ENDS = [
  ["right", "left"],
  ["anterior", "posterior"],
  ["superior", "inferior"],
];

/** Each letter lies towards that side of the patient. `choose` gets the name of a side that is clicked. */
export function orientationMarker(choose) {
  const node = svg("svg", { class: "marker", viewBox: "-50 -50 100 100", "aria-label": "Orientation" });
  const ends = ENDS.flatMap((sides, axis) =>
    sides.map((side, end) => {
      const line = svg("line");
      const title = svg("title", {}, choose ? `Look from ${side}` : side);
      const knob = svg(
        "g",
        { "data-side": side },
        title,
        svg("circle", { r: 10 }),
        svg("text", {}, side[0].toUpperCase()),
      );
      if (choose) knob.onclick = () => choose(side);
      return { axis, sign: end ? -1 : 1, line, knob, group: svg("g", { class: `axis${axis}` }, line, knob) };
    }),
  );
  const turn = (axes) => {
    for (const end of ends) {
      const [x, y, away] = axes.map((row) => end.sign * row[end.axis]);
      end.away = away;
      end.line.setAttribute("x2", 38 * x);
      end.line.setAttribute("y2", 38 * y);
      end.knob.setAttribute("transform", `translate(${38 * x} ${38 * y})`);
      end.group.classList.toggle("behind", away > 0.1);
    }
    node.replaceChildren(...ends.toSorted((a, b) => b.away - a.away).map((end) => end.group));
  };
  return { node, turn };
}

/** A dot for each camera, lit by its share in the picture. `choose` gets the [row, column] that is clicked. */
export function cameraPad(choose) {
  const node = svg("svg", { class: "pad", "aria-label": "Cameras" });
  const light = ({ rows, columns }, taps) => {
    const box = `-0.5 -0.5 ${columns} ${rows}`;
    if (node.getAttribute("viewBox") !== box) {
      node.setAttribute("viewBox", box);
      node.style.width = `${Math.min(11 * columns, 240)}px`;
      node.replaceChildren();
      for (let view = 0; view < rows * columns; view++) {
        const [cy, cx] = [Math.floor(view / columns), view % columns];
        node.append(Object.assign(svg("circle", { cx, cy, r: 0.3 }), { onclick: () => choose([cy, cx]) }));
      }
    }
    const weights = new Map(taps.map(([, , view, weight]) => [view, weight]));
    [...node.children].forEach((dot, view) => (dot.style.opacity = 0.2 + 0.8 * (weights.get(view) ?? 0)));
  };
  return { node, light };
}

export function legendFor({ colours, low, high, unit }) {
  const bar = html("i");
  bar.style.background = `linear-gradient(to right, ${colours.map((rgb) => hexOf(scaled(rgb, 1 / 255)))})`;
  return html("div.legend", {}, `${rounded(low, 3)}`, bar, `${rounded(high, 3)} ${unit}`);
}
