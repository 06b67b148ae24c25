// The controls of the scene and of the light field. `change` takes the settings that differ.
import { clipControls, cropControls } from "./cuts.js";
import { button, colourBox, html, row, section, select, shownIf, slider, toggle } from "./dom.js";
import { transferEditor } from "./transfer.js";

const LIGHTING = { ambient: 0.3, diffuse: 0.7, specular: 0.2, shininess: 15, direction: [0, 0, 1] };
const DEGREE = Math.PI / 180;
const degrees = (value) => `${Math.round(value)}°`;

function lookControls(about, settings, change, ask) {
  const setLook = (parts) => change({ look: { ...settings.look, ...parts } });
  // A preset's name is shown until its points are edited.
  const preset = { name: "", points: null };
  const presetName = () =>
    (settings.look.points === (preset.points ?? settings.look.points) && preset.name) || "custom";
  async function choosePreset(name) {
    if (name === "custom") return;
    Object.assign(preset, { name, points: null });
    const { look } = await ask("preset", name === "automatic" ? "" : name);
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

function lightControls(settings, change) {
  let last = LIGHTING;
  const lighting = () => (last = settings.look.lighting || last);
  const setLighting = (value) => change({ look: { ...settings.look, lighting: value } });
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
  const angle = (label, index) => {
    const set = (value) => {
      const [side, rise] = bearing()
        .with(index, value)
        .map((part) => part * DEGREE);
      const direction = [-Math.sin(side) * Math.cos(rise), Math.sin(rise), Math.cos(side) * Math.cos(rise)];
      setLighting({ ...lighting(), direction });
    };
    return slider(label, { min: -85, max: 85, step: 1 }, () => bearing()[index], set, degrees);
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

function fieldControls(about, settings, change, display) {
  const setWarp = (parts) => change({ warp: { ...settings.warp, ...parts } });
  const pairs = (label, key, options) =>
    select(
      label,
      options,
      () => settings[key].join(" × "),
      (text) => change({ [key]: text.split(" × ").map(Number) }),
    );
  const setHeuristic = (heuristic) => setWarp({ heuristic, low: null, high: null, iso: null });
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
  const displays = about.displays.map((name) => [name, `Display: ${name}`]);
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

/** `ask(type, name)` promises the renderer's choice. `display()` is the display that the views are for, or null. */
export function sidebar(about, settings, { change, ask, display, reset }) {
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
    section("Look", true, ...lookControls(about, settings, change, ask)),
    section("Light field", true, ...fieldControls(about, settings, change, display)),
    section(
      "Clip and crop",
      true,
      ...clipControls(settings, change, about.bounds),
      ...cropControls(settings, change, about.bounds),
    ),
    section("Lighting", false, ...lightControls(settings, change)),
    html("div.reset", {}, button("Reset all", reset, "Back to how the viewer opened")),
  );
}
