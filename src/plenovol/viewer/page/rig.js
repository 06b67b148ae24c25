// The controls of the light field: its method and its cameras.
/** @import { Desk } from "./desk.js" */
/** @import { Warp } from "./messages.d.ts" */
import { slider } from "../../fields/player/page/dom.js";
import { select, shownIf, toggle } from "./controls.js";
import { alike } from "./store.js";

/** @param {Desk} desk */
export function rigControls(desk) {
  const { about, settings, change } = desk;
  /** @type {(name: string) => (value: string) => string | undefined} */
  const refusal = (name) => (value) => desk.refusals[`${name}:${value}`];
  /** @type {(label: string, key: "grid" | "size", options: number[][]) => HTMLElement} */
  const pairs = (label, key, options) =>
    select(
      label,
      options.map((pair) => pair.join(" × ")),
      () => settings[key].join(" × "),
      (text) => change({ [key]: text.split(" × ").map(Number) }),
      (text) => refusal(key)(text.replace(" × ", "x")),
    );
  /** @param {Warp["heuristic"]} heuristic */
  const setHeuristic = (heuristic) =>
    change({ warp: { ...settings.warp, heuristic, low: null, high: null, iso: null } });
  const warp = [
    select("Depth", about.heuristics, () => settings.warp.heuristic, setHeuristic),
    toggle(
      "The paper's warp",
      () => alike(settings.warp, about.warps.paper),
      (on) => change({ warp: on ? about.warps.paper : about.warps.default }),
    ),
  ];
  const grid = [
    pairs("Views", "grid", about.grids),
    pairs("Pixels", "size", about.sizes),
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
  // A quilt needs some display, and a panel its own.
  const display = () =>
    settings.mode === "panel" || (settings.mode === "quilt" && !settings.display)
      ? about.usual_display
      : settings.display;
  return [
    select(
      "Method",
      about.methods,
      () => settings.method,
      (method) => change({ method }),
      refusal("method"),
    ),
    shownIf(() => settings.method === "warp", ...warp),
    select(
      "Cameras",
      [["", "A grid"], ...displays],
      () => display() ?? "",
      (name) => change({ display: name || null }),
      refusal("display"),
    ),
    shownIf(() => !display(), ...grid),
    shownIf(display, depthiness),
  ];
}
