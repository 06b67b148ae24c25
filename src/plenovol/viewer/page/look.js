// The controls of how one layer looks: the scan, a channel or an overlay.
/** @import { Desk } from "./desk.js" */
/** @import { Layer, Moment, Restyle } from "./messages.d.ts" */
import { row } from "../../fields/player/page/dom.js";
import { colourBox, numberSlider, select, toggle } from "./controls.js";
import { stretched } from "./curve.js";
import { transferEditor } from "./transfer.js";

/** @type {(desk: Desk, index: number, parts: Partial<Layer>) => void} */
export const changeLayer = ({ settings, change }, index, parts) =>
  change({ layers: settings.layers.with(index, { ...settings.layers[index], ...parts }) });

/**
 * A maximum projection is made afresh from an edited curve; but the curve that one was made from is kept.
 * @type {(desk: Desk, index: number, parts: Partial<Layer>) => void}
 */
export function changeCurve(desk, index, parts) {
  const { look, other_projection } = desk.settings.layers[index];
  changeLayer(desk, index, { ...parts, other_projection: look.projection === "maximum" ? other_projection : null });
}

/**
 * The window of one look does not suit another.
 * @param {Moment} keyframe
 */
function unwindowed({ rest: { window, level, ...rest }, ...keyframe }) {
  return { ...keyframe, rest };
}

/**
 * Has the renderer choose a look, as the command would.
 * @param {Desk} desk
 * @param {number} layer
 * @param {Partial<Pick<Restyle, "preset" | "colormap" | "projection">>} choice
 */
export function restyle(desk, layer, { preset = null, colormap = null, projection = null }) {
  return desk.choose(
    () => ({ type: /** @type {const} */ ("restyle"), settings: desk.settings, layer, preset, colormap, projection }),
    ({ layers }) => ({
      layers,
      keyframes: desk.settings.keyframes.map(layer || colormap ? (same) => same : unwindowed),
    }),
  );
}

/**
 * @param {Desk} desk
 * @param {() => number} chosen the layer that is edited
 */
export function lookControls(desk, chosen) {
  const { about, settings } = desk;
  const layer = () => settings.layers[chosen()];
  const histogram = () => about.layers[chosen()].histogram;

  /** @param {number[]} window */
  function setWindow(window, from = layer()) {
    const look = { ...from.look, points: stretched(from.look.points, from.window, window) };
    changeCurve(desk, chosen(), { look, window, windowed: true });
  }
  const signedWidth = () => layer().window[1] - layer().window[0];
  const level = () => (layer().window[0] + layer().window[1]) / 2;
  const extent = () => histogram().high - histogram().low;
  /** @type {(width: number, middle: number) => void} */
  const setWidthAndLevel = (width, middle) =>
    setWindow([-0.5, 0.5].map((side) => middle + side * width * (Math.sign(signedWidth()) || 1)));

  const editor = transferEditor({
    histogram,
    points: () => layer().look.points,
    setPoints: (points) => changeCurve(desk, chosen(), { look: { ...layer().look, points }, preset: "custom" }),
    startShift() {
      const from = layer();
      return (by) =>
        setWindow(
          from.window.map((end) => end + by),
          from,
        );
    },
  });
  return [
    select(
      "Preset",
      ["automatic", ...about.presets],
      () => layer().preset,
      (preset) => restyle(desk, chosen(), { preset }),
      (preset) => (about.layers[chosen()].blank_presets.includes(preset) ? "It would show nothing" : undefined),
    ),
    editor,
    numberSlider(
      "Window",
      () => ({ min: extent() / 500, max: extent() }),
      () => Math.abs(signedWidth()),
      (width) => setWidthAndLevel(width, level()),
      () => ({ min: extent() / 1e6 }),
    ),
    numberSlider(
      "Level",
      () => ({ min: histogram().low, max: histogram().high }),
      level,
      (middle) => setWidthAndLevel(Math.abs(signedWidth()), middle),
    ),
    select(
      "Colours",
      about.colormaps,
      () => layer().colormap ?? "the look's own",
      (colormap) => restyle(desk, chosen(), { colormap }),
    ),
  ];
}

/**
 * The controls of the look of the whole scene.
 * @param {Desk} desk
 */
export function projectionControls(desk) {
  const { settings, change } = desk;
  return [
    toggle(
      "Maximum intensity",
      () => settings.layers[0].look.projection === "maximum",
      (maximum) => restyle(desk, 0, { projection: maximum ? "maximum" : "composite" }),
    ),
    row(
      "Background",
      colourBox(
        "Background",
        () => settings.background,
        (background) => change({ background }),
      ),
    ),
  ];
}
