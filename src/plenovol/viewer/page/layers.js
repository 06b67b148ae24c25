// The list of the scan, its channels and its overlays.
/** @import { Desk } from "./desk.js" */
/** @import { Layer } from "./messages.d.ts" */
import { assign, html, live, rangeInput } from "../../fields/player/page/dom.js";
import { button, checkBox, colourBox } from "./controls.js";
import { changeCurve, changeLayer } from "./look.js";
import { scaled } from "./vectors.js";

/**
 * One row of a list of things that are drawn.
 * @param {string} name
 * @param {Node} title
 * @param {() => {shown: boolean, colour: number[], opacity: number}} get
 * @param {(parts: {shown?: boolean, opacity?: number}) => void} set
 * @param {(colour: number[]) => unknown} setColour
 */
export const listRow = (name, title, get, set, setColour) =>
  html(
    "li",
    {},
    checkBox(
      `Show ${name}`,
      () => get().shown,
      (shown) => set({ shown }),
    ),
    colourBox(`Colour of ${name}`, () => get().colour, setColour),
    title,
    rangeInput(
      `Opacity of ${name}`,
      { min: 0, max: 1, step: 0.01 },
      () => get().opacity,
      (opacity) => set({ opacity, shown: true }),
    ),
  );

/** @param {number[]} point */
const brightness = (point) => Math.max(...point.slice(1, 4));

/** @param {number[][]} points */
const brightestOf = (points) => points.reduce((best, next) => (brightness(next) >= brightness(best) ? next : best));

/**
 * In one colour, with each point as bright, against the brightest, as it was.
 * @type {(layer: Layer, colour: number[]) => Partial<Layer>}
 */
function tinted({ look }, colour) {
  const brightest = brightness(brightestOf(look.points));
  const points = look.points.map((point) =>
    point.toSpliced(1, 3, ...scaled(colour, brightest ? brightness(point) / brightest : 1)),
  );
  return { look: { ...look, points }, preset: "custom", colormap: null };
}

/**
 * @param {Desk} desk
 * @param {() => number} chosen the layer whose look is edited
 * @param {(index: number) => void} choose
 */
export function layerList(desk, chosen, choose) {
  const rows = desk.about.layers.map(({ name }, index) => {
    const title = button(name, () => choose(index), "Edit its look");
    live(title, () => assign(title, { ariaPressed: chosen() === index }));
    const get = () => {
      const { shown, opacity, look } = desk.settings.layers[index];
      return { shown, colour: brightestOf(look.points).slice(1, 4), opacity };
    };
    /** @param {number[]} colour */
    const setColour = (colour) => changeCurve(desk, index, tinted(desk.settings.layers[index], colour));
    return listRow(name, title, get, (parts) => changeLayer(desk, index, parts), setColour);
  });
  return html("ul.list", {}, ...rows.slice(desk.about.scan_drawn ? 0 : 1));
}
