// The controls of the clip plane and the crop box.
import { button, html, range, row, select, shownIf, slider } from "./dom.js";
import { dot, plus, scaled } from "./maths.js";
import { axesOf } from "./orbit.js";

const PLANES = { Sagittal: [1, 0, 0], Coronal: [0, 1, 0], Axial: [0, 0, 1] };
const CROP_AXES = [
  ["left", "right"],
  ["posterior", "anterior"],
  ["inferior", "superior"],
];

export function clipControls(settings, change, bounds) {
  const plane = () => settings.clip[0] ?? { point: [0, 0, 0], normal: [0, 0, 1] };
  const setPlane = (parts) => change({ clip: [{ ...plane(), ...parts }, ...settings.clip.slice(1)] });
  const kind = () => {
    const square = Object.keys(PLANES).find((name) => Math.abs(dot(PLANES[name], plane().normal)) > 0.9999);
    return settings.clip.length ? (square ?? "Oblique") : "None";
  };

  function choose(name) {
    if (name === "None") return change({ clip: [] });
    const forward = axesOf(settings.camera)[2];
    const normal = PLANES[name] ?? forward;
    setPlane({ point: settings.camera.target, normal: scaled(normal, dot(normal, forward) < 0 ? -1 : 1) }); // opens the near side
  }

  // Measured along the normal, or against it: so that it stays put when the kept side is flipped.
  const along = () =>
    scaled(plane().normal, Math.sign(plane().normal.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a))));
  const offset = () => dot(plane().point, along());
  const end = (pick) =>
    along().reduce((sum, part, axis) => sum + pick(part * bounds[0][axis], part * bounds[1][axis]), 0);
  const slide = (to) => setPlane({ point: plus(plane().point, along(), to - offset()) });
  return [
    select("Clip plane", ["None", ...Object.keys(PLANES), ["Oblique", "Facing the camera"]], kind, choose),
    shownIf(
      () => settings.clip.length,
      html(
        "div",
        {},
        slider(
          "Position",
          () => ({ min: end(Math.min), max: end(Math.max) }),
          offset,
          slide,
          (mm) => mm.toPrecision(3),
        ),
        html(
          "div.row",
          {},
          html("span"),
          button("Keep the other side", () => setPlane({ normal: scaled(plane().normal, -1) })),
        ),
      ),
    ),
  ];
}

export function cropControls(settings, change, bounds) {
  const box = () => settings.crop ?? bounds;
  const sliders = CROP_AXES.map((sides, axis) => {
    const limits = { min: bounds[0][axis], max: bounds[1][axis] };
    const gap = (limits.max - limits.min) / 100;
    const ends = sides.map((side, end) => {
      const set = (value) => {
        const apart = end ? Math.max(value, box()[0][axis] + gap) : Math.min(value, box()[1][axis] - gap);
        change({ crop: box().with(end, box()[end].with(axis, apart)) });
      };
      return range(`Crop ${side}`, limits, () => box()[end][axis], set);
    });
    return row(`Crop ${sides.map((side) => side[0].toUpperCase()).join("–")}`, html("div.pair", {}, ...ends));
  });
  const uncrop = html(
    "div.row",
    {},
    html("span"),
    button("Remove the crop", () => change({ crop: null })),
  );
  return [...sliders, shownIf(() => settings.crop, uncrop)];
}
