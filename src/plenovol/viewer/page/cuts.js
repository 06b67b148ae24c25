// The controls of the clip plane and the crop box.
/** @import { ClipPlane, Opened, Settings } from "./messages.d.ts" */
/** @import { Change } from "./viewer.js" */
import { html, rangeInput, row, slider } from "../../fields/player/page/dom.js";
import { AXIS_ENDS, SIDES } from "../../fields/player/page/marks.js";
import { plus } from "../../fields/player/page/maths.js";
import { button, inWords, select, shownIf } from "./controls.js";
import { axesOf } from "./orbit.js";
import { dot, scaled } from "./vectors.js";

/** @type {Record<string, number[]>} */
const PATIENT_PLANES = { Sagittal: [1, 0, 0], Coronal: [0, 1, 0], Axial: [0, 0, 1] };
/** @type {Record<string, number[]>} */
const AXIS_PLANES = { YZ: [1, 0, 0], XZ: [0, 1, 0], XY: [0, 0, 1] };

/** @type {(label: string, onclick: () => void) => HTMLElement} */
const buttonRow = (label, onclick) => html("div.row", {}, html("span"), button(label, onclick));

/**
 * @param {Settings} settings
 * @param {Change} change
 * @param {Opened} about
 */
export function clipControls(settings, change, { bounds, anatomical, unit }) {
  const planes = anatomical ? PATIENT_PLANES : AXIS_PLANES;
  const plane = () => settings.clip[0] ?? { point: [0, 0, 0], normal: [0, 0, 1] };
  /** @param {Partial<ClipPlane>} parts */
  const setPlane = (parts) => change({ clip: [{ ...plane(), ...parts }, ...settings.clip.slice(1)] });
  const kind = () => {
    const aligned = Object.keys(planes).find((name) => Math.abs(dot(planes[name], plane().normal)) > 0.9999);
    return settings.clip.length ? (aligned ?? "Oblique") : "None";
  };

  /** @param {string} name */
  function choose(name) {
    if (name === "None") return change({ clip: [] });
    const forward = axesOf(settings.camera)[2];
    const normal = planes[name] ?? forward;
    // Keep the far side, so that the cut faces the camera.
    setPlane({ point: settings.camera.target, normal: scaled(normal, dot(normal, forward) < 0 ? -1 : 1) });
  }

  // The slider's direction ignores the normal's sign, so that the slider stays put when the kept side is flipped.
  const along = () =>
    scaled(plane().normal, Math.sign(plane().normal.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a))));
  const offset = () => dot(plane().point, along());
  /** @param {(a: number, b: number) => number} pick */
  const end = (pick) =>
    along().reduce((sum, part, axis) => sum + pick(part * bounds[0][axis], part * bounds[1][axis]), 0);
  const position = slider(
    "Position",
    () => ({ min: end(Math.min), max: end(Math.max) }),
    offset,
    (to) => setPlane({ point: plus(plane().point, along(), to - offset()) }),
    (mm) => inWords(unit, [mm], 3),
  );
  const flip = buttonRow("Keep the other side", () => setPlane({ normal: scaled(plane().normal, -1) }));
  return [
    select("Clip plane", ["None", ...Object.keys(planes), ["Oblique", "Facing the camera"]], kind, choose),
    shownIf(() => settings.clip.length, html("div", {}, position, flip)),
  ];
}

/**
 * @param {Settings} settings
 * @param {Change} change
 * @param {Opened} about
 */
export function cropControls(settings, change, { bounds, anatomical }) {
  const box = () => settings.crop ?? bounds;
  const sliders = (anatomical ? SIDES : AXIS_ENDS).map((sides, axis) => {
    const limits = { min: bounds[0][axis], max: bounds[1][axis] };
    const gap = (limits.max - limits.min) / 100;
    const ends = sides.map((side, end) => {
      /** @param {number} value */
      const set = (value) => {
        const apart = end ? Math.max(value, box()[0][axis] + gap) : Math.min(value, box()[1][axis] - gap);
        change({ crop: box().with(end, box()[end].with(axis, apart)) });
      };
      return rangeInput(`Crop ${side}`, limits, () => box()[end][axis], set);
    });
    const name = anatomical ? sides.map((side) => side[0].toUpperCase()).join("–") : "xyz"[axis];
    return row(`Crop ${name}`, html("div.pair", {}, ...ends));
  });
  const uncrop = buttonRow("Remove the crop", () => change({ crop: null }));
  return [...sliders, shownIf(() => settings.crop, uncrop)];
}
