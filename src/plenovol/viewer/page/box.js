// The six faces of a box, as a pair of sliders and a pair of numbers for each axis.
/** @import { Limits } from "../../fields/player/page/dom.js" */
/** @import { Opened } from "./messages.d.ts" */
import { html, placeIn, rangeInput } from "../../fields/player/page/dom.js";
import { AXIS_ENDS, SIDES } from "../../fields/player/page/marks.js";
import { clamp } from "../../fields/player/page/maths.js";
import { numberBox } from "./controls.js";

const THUMB = 13; // pixels, as in player.css

/**
 * Two ranges on one track. The pointer takes the nearer handle or, where they touch, the one that it moves away.
 * @param {HTMLInputElement[]} ranges
 * @param {Limits} limits
 * @param {((value: number) => void)[]} setters
 */
function pair(ranges, { min, max }, setters) {
  const node = html("div.pair", {}, ...ranges);
  node.onpointerdown = (press) => {
    const perPixel = (max - min) / (node.clientWidth - THUMB);
    /** @param {MouseEvent} event */
    const valueAt = (event) =>
      clamp(min + perPixel * (placeIn(node, event)[0] * node.clientWidth - THUMB / 2), min, max);
    const distances = ranges.map((range) => Math.abs(range.valueAsNumber - valueAt(press)) / perPixel);
    /** @type {number | undefined} */
    let end = Math.max(...distances) < THUMB ? undefined : Number(distances[1] < distances[0]);
    if (end !== undefined && distances[end] > THUMB / 2) setters[end](valueAt(press));
    node.setPointerCapture(press.pointerId);
    node.onpointermove = (event) => {
      if (!node.hasPointerCapture(event.pointerId) || event.clientX === press.clientX) return;
      end ??= Number(event.clientX > press.clientX);
      setters[end](valueAt(event));
    };
  };
  return node;
}

/**
 * @param {string} name such as "Crop"
 * @param {Opened} about
 * @param {number[][]} bounds the box that the sliders span
 * @param {() => number[][]} get
 * @param {(box: number[][]) => void} set
 */
export function boxControls(name, { anatomical, unit }, bounds, get, set) {
  return (anatomical ? SIDES : AXIS_ENDS).map((sides, axis) => {
    const limits = { min: bounds[0][axis], max: bounds[1][axis] };
    const gap = (limits.max - limits.min) / 200;
    /** @type {(end: number, scale?: number) => Partial<Limits>} */
    const room = (end, scale = 1) =>
      end ? { min: (get()[0][axis] + gap) / scale } : { max: (get()[1][axis] - gap) / scale };
    const setters = [0, 1].map((end) => (/** @type {number} */ value) => {
      const { min = -Infinity, max = Infinity } = room(end);
      set(get().with(end, get()[end].with(axis, clamp(value, min, max))));
    });
    const ranges = sides.map((side, end) =>
      rangeInput(`${name} ${side}`, limits, () => get()[end][axis], setters[end]),
    );
    const [low, high] = sides.map((side, end) =>
      numberBox(
        `${name} ${side}, in ${unit.name}`,
        () => get()[end][axis] / unit.mm,
        (value) => setters[end](value * unit.mm),
        () => room(end, unit.mm),
        4,
      ),
    );
    const letters = anatomical ? sides.map((side) => side[0].toUpperCase()).join("–") : "xyz"[axis];
    return html("div.row.faces", {}, html("span", {}, letters), low, pair(ranges, limits, setters), high);
  });
}
