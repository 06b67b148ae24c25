// The controls of what is cut away, and of how the cuts look.
/** @import { Desk } from "./desk.js" */
/** @import { ClipPlane } from "./messages.d.ts" */
import { html, slider } from "../../fields/player/page/dom.js";
import { inWords } from "../../fields/player/page/lens.js";
import { clamp, plus } from "../../fields/player/page/maths.js";
import { boxControls } from "./box.js";
import { button, buttonRow, flag, numberSlider, select, shownIf, toggle } from "./controls.js";
import { axesOf } from "./orbit.js";
import { dot, scaled } from "./vectors.js";

/** @type {Record<string, number[]>} */
const PATIENT_PLANES = { Sagittal: [1, 0, 0], Coronal: [0, 1, 0], Axial: [0, 0, 1] };
/** @type {Record<string, number[]>} */
const AXIS_PLANES = { YZ: [1, 0, 0], XZ: [0, 1, 0], XY: [0, 0, 1] };

/** @param {Desk} desk */
function clipControls({ about: { bounds, anatomical, unit }, settings, change }) {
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
  const flip = buttonRow(button("Keep the other side", () => setPlane({ normal: scaled(plane().normal, -1) })));
  return [
    select("Clip plane", ["None", ...Object.keys(planes), "Facing the camera"], kind, choose),
    shownIf(() => settings.clip.length, position, flip),
  ];
}

/** @param {Desk} desk */
function cropControls({ about, settings, change }) {
  const remove = button("Remove the crop", () => change({ crop: null }));
  const faces = boxControls(
    "Crop",
    about,
    about.bounds,
    () => settings.crop ?? about.bounds,
    (crop) => change({ crop }),
  );
  const heading = html("span", {}, `Crop, in ${about.unit.name}`);
  return [
    html(
      "div.row",
      {},
      heading,
      shownIf(() => settings.crop, remove),
    ),
    ...faces,
  ];
}

/** @param {Desk} desk */
function cutawayControls({ about, settings, change }) {
  const margin = Math.max(...about.spacing);
  const bounds = about.bounds.map((corner, end) => corner.map((length) => length + (end ? margin : -margin)));
  // From the camera's target to the corner that faces it. Where two do, it takes the upper right one.
  function nearCorner() {
    const [right, down, forward] = axesOf(settings.camera);
    const towards = plus(plus(scaled(forward, -1), right, 0.05), down, -0.02);
    const middle = settings.camera.target.map((length, axis) =>
      clamp(length, about.bounds[0][axis], about.bounds[1][axis]),
    );
    return bounds.map((corner, end) =>
      corner.map((length, axis) => (towards[axis] > 0 === end > 0 ? length : middle[axis])),
    );
  }
  const faces = boxControls(
    "Cutaway",
    about,
    bounds,
    () => settings.cutaway ?? bounds,
    (cutaway) => change({ cutaway }),
  );
  return [
    toggle(
      "Cut away a corner",
      () => Boolean(settings.cutaway),
      (on) => change({ cutaway: on ? nearCorner() : null }),
    ),
    shownIf(() => settings.cutaway, ...faces),
  ];
}

/** @param {Desk} desk */
export function cutControls(desk) {
  const { about, settings, change } = desk;
  const { low, high } = about.layers[0].histogram;
  const greys = [
    numberSlider(
      "Cut window",
      () => ({ min: (high - low) / 500, max: high - low }),
      () => settings.cut_window ?? about.cut_greys.window,
      (cut_window) => change({ cut_window }),
      () => ({ min: (high - low) / 1e6 }),
    ),
    numberSlider(
      "Cut level",
      () => ({ min: low, max: high }),
      () => settings.cut_level ?? about.cut_greys.level,
      (cut_level) => change({ cut_level }),
    ),
  ];
  return [
    ...clipControls(desk),
    ...cropControls(desk),
    ...cutawayControls(desk),
    flag(desk, "Grey values on cuts", "grey_cuts"),
    shownIf(() => settings.grey_cuts, ...greys),
    about.labels !== null && flag(desk, "Spare the labels", "spare_labels"),
    about.may_have_table && flag(desk, "Keep the table", "keep_table"),
  ];
}
