// The controls of the scene and of the light field.
/** @import { LightingTable, Opened, Settings, Warp } from "./messages.d.ts" */
/** @import { Change } from "./viewer.js" */
import { html, row, slider } from "../../fields/player/page/dom.js";
import { button, colourBox, section, select, shownIf, toggle } from "./controls.js";
import { clipControls, cropControls } from "./cuts.js";
import { transferEditor } from "./transfer.js";

/**
 * @typedef {object} SidebarActions
 * @property {Change} change
 * @property {(name: string) => Promise<Settings["look"]>} presetLook asks the renderer; "" is its automatic look
 * @property {() => string | null} display the display that the views are for
 */

const DEGREE = Math.PI / 180;

/**
 * @param {Opened} about
 * @param {Settings} settings
 * @param {SidebarActions} actions
 */
function lookControls(about, settings, { change, presetLook }) {
  /** @param {Partial<Settings["look"]>} parts */
  const setLook = (parts) => change({ look: { ...settings.look, ...parts } });
  /** @type {{name: string, points?: number[][]}} Its name is shown until its points are edited. */
  let preset = { name: "custom" };
  const presetName = () => (!preset.points || preset.points === settings.look.points ? preset.name : "custom");
  /** @param {string} name */
  async function choosePreset(name) {
    if (name === "custom") return;
    preset = { name };
    const look = await presetLook(name === "automatic" ? "" : name);
    preset.points = look.points;
    change({ look });
  }
  return [
    select("Preset", [["custom", "Choose…"], "automatic", ...about.presets], presetName, choosePreset),
    transferEditor(
      about.histogram,
      () => settings.look.points,
      (points) => setLook({ points }),
    ),
    toggle(
      "Maximum intensity",
      () => settings.look.projection === "maximum",
      (maximum) => setLook({ projection: maximum ? "maximum" : "composite" }),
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

/**
 * @param {Opened} about
 * @param {Settings} settings
 * @param {SidebarActions} actions
 */
function lightControls(about, settings, { change }) {
  let lastLit = about.default_lighting; // what comes back when the light is turned on
  const lighting = () => {
    lastLit = settings.look.lighting || lastLit;
    return lastLit;
  };
  /** @param {LightingTable | false} value */
  const setLighting = (value) => change({ look: { ...settings.look, lighting: value } });
  /**
   * @param {string} label
   * @param {"ambient" | "diffuse" | "specular" | "shininess"} key
   * @param {number} max
   * @param {(value: number) => number} [format]
   */
  const part = (label, key, max, format) =>
    slider(
      label,
      { min: 0, max },
      () => lighting()[key],
      (value) => setLighting({ ...lighting(), [key]: value }),
      format,
    );

  // Where the light comes from: degrees to the right, and above.
  const bearing = () => {
    const [x, y, z] = lighting().direction;
    return [Math.atan2(-x, z) / DEGREE, Math.atan2(y, Math.hypot(x, z)) / DEGREE];
  };
  /** @type {(label: string, index: 0 | 1) => HTMLElement} */
  const angle = (label, index) => {
    /** @param {number} value */
    const set = (value) => {
      const [side, rise] = bearing()
        .with(index, value)
        .map((part) => part * DEGREE);
      const direction = [-Math.sin(side) * Math.cos(rise), Math.sin(rise), Math.cos(side) * Math.cos(rise)];
      setLighting({ ...lighting(), direction });
    };
    return slider(
      label,
      { min: -85, max: 85, step: 1 },
      () => bearing()[index],
      set,
      (degrees) => `${Math.round(degrees)}°`,
    );
  };
  const parts = [part("Ambient", "ambient", 1), part("Diffuse", "diffuse", 1.5), part("Specular", "specular", 1)];
  parts.push(part("Shininess", "shininess", 100, Math.round), angle("From the right", 0), angle("From above", 1));
  return [
    toggle(
      "Lit",
      () => Boolean(settings.look.lighting),
      (lit) => setLighting(lit && lighting()),
    ),
    shownIf(() => settings.look.lighting, html("div", {}, ...parts)),
  ];
}

/**
 * @param {Opened} about
 * @param {Settings} settings
 * @param {SidebarActions} actions
 */
function fieldControls(about, settings, { change, display }) {
  /** @param {Partial<Warp>} parts */
  const setWarp = (parts) => change({ warp: { ...settings.warp, ...parts } });
  /** @type {(label: string, key: "grid" | "size", options: string[]) => HTMLElement} */
  const pairs = (label, key, options) =>
    select(
      label,
      options,
      () => settings[key].join(" × "),
      (text) => change({ [key]: text.split(" × ").map(Number) }),
    );
  /** @param {Warp["heuristic"]} heuristic */
  const setHeuristic = (heuristic) => setWarp({ heuristic, low: null, high: null, iso: null });
  /** @param {boolean} on */
  const setPapers = (on) => change({ warp: on ? about.warps.paper : about.warps.default });
  const isPapers = () => JSON.stringify(settings.warp) === JSON.stringify(about.warps.paper);
  const warp = [
    select("Depth", about.heuristics, () => settings.warp.heuristic, setHeuristic),
    toggle("The paper's warp", isPapers, setPapers),
  ];
  const grid = [
    pairs("Views", "grid", ["3 × 3", "5 × 5", "8 × 8", "12 × 12", "1 × 16"]),
    pairs("Pixels", "size", ["256 × 256", "512 × 512", "768 × 768", "1024 × 1024"]),
    slider(
      "View step",
      { min: 0.1, max: 3, step: 0.05 },
      () => settings.view_angle,
      (view_angle) => change({ view_angle }),
      (value) => `${value.toFixed(2)}°`,
    ),
  ];
  const depthiness = slider(
    "Depthiness",
    { min: 0, max: 2, step: 0.05 },
    () => settings.depthiness ?? 1,
    (value) => change({ depthiness: value }),
    (value) => (settings.depthiness === null ? "auto" : value.toFixed(2)),
  );
  /** @type {[string, string][]} */
  const displays = about.displays.map((name) => [name, `Display: ${name}`]);
  /** @param {string} name */
  const setDisplay = (name) => change({ display: name || null });
  return [
    select(
      "Method",
      about.methods,
      () => settings.method,
      (method) => change({ method }),
    ),
    shownIf(() => settings.method === "warp", html("div", {}, ...warp)),
    select("Cameras", [["", "A grid"], ...displays], () => display() ?? "", setDisplay),
    shownIf(() => !display(), html("div", {}, ...grid)),
    shownIf(display, depthiness),
  ];
}

/**
 * @param {Opened} about
 * @param {Settings} settings
 * @param {SidebarActions} actions
 */
export function sidebar(about, settings, actions) {
  const { change } = actions;
  const reset = () => change(about.initial);
  const frame = slider(
    "Frame",
    { min: 0, max: about.frames - 1, step: 1 },
    () => settings.frame,
    (value) => change({ frame: value }),
    (value) => `${value} of ${about.frames - 1}`,
  );
  return html(
    "aside",
    {},
    about.frames > 1 && section("Time", true, frame),
    section("Look", true, ...lookControls(about, settings, actions)),
    section("Light field", true, ...fieldControls(about, settings, actions)),
    section("Clip and crop", true, ...clipControls(settings, change, about), ...cropControls(settings, change, about)),
    section("Lighting", false, ...lightControls(about, settings, actions)),
    html("div.reset", {}, button("Reset all", reset, "Back to how the viewer opened")),
  );
}
