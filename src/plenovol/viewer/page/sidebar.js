// The panel of settings, section by section.
/** @import { Desk } from "./desk.js" */
import { assign, html, live, refresh, slider } from "../../fields/player/page/dom.js";
import { annotationControls } from "./annotations.js";
import { button, section, select } from "./controls.js";
import { cutControls } from "./cuts.js";
import { keyframeControls } from "./keyframes.js";
import { labelControls } from "./labels.js";
import { layerList } from "./layers.js";
import { lightControls } from "./light.js";
import { lookControls, projectionControls } from "./look.js";
import { rigControls } from "./rig.js";

/** @type {(desk: Desk, openSeries: (series: number | null) => Promise<void>) => HTMLElement[]} */
function sourceControls({ about, settings, change }, openSeries) {
  const series = select(
    "Series",
    about.series_choices.map(([number, text]) => /** @type {[string, string]} */ ([`${number}`, `${text}`])),
    () => `${about.series}`,
    (number) => openSeries(JSON.parse(number)),
  );
  const frame = slider(
    "Frame",
    { min: 1, max: about.frames, step: 1 },
    () => settings.frame + 1,
    (counted) => change({ frame: counted - 1 }),
    (counted) => `${counted} of ${about.frames}`,
  );
  return [...(about.series_choices.length > 1 ? [series] : []), ...(about.frames > 1 ? [frame] : [])];
}

/**
 * @param {Desk} desk
 * @param {(series: number | null) => Promise<void>} openSeries
 */
export function sidebar(desk, openSeries) {
  const { about, settings } = desk;
  let edited = about.scan_drawn ? 0 : 1;
  /** @param {number} layer */
  const edit = (layer) => {
    [edited, look.open] = [layer, true];
    refresh(aside);
  };
  function reset() {
    aside.querySelector(".transfer")?.dispatchEvent(new Event("reset"));
    desk.change({ ...about.initial, mode: settings.mode });
  }

  const source = sourceControls(desk, openSeries);
  const editable = edited < about.layers.length;
  const layered = editable && (about.layers.length > 1 || about.labels !== null);
  const ofLayer = editable ? lookControls(desk, () => edited) : [];
  const look = section("Look", !about.labels, ...ofLayer, ...projectionControls(desk));
  const lookOf = live(html("small"), (node) => assign(node, { textContent: about.layers[edited].name }));
  if (layered) look.firstElementChild?.append(lookOf);
  const aside = html(
    "aside",
    { ariaLabel: "Settings" },
    source.length > 0 && section("Scan", true, ...source),
    layered &&
      section(
        "Layers",
        true,
        layerList(desk, () => edited, edit),
      ),
    about.labels !== null && section("Labels", true, ...labelControls(desk, about.labels)),
    look,
    section("Cuts", true, ...cutControls(desk)),
    section("Lighting", false, ...lightControls(desk)),
    section("Light field", true, ...rigControls(desk)),
    section("Annotations", false, ...annotationControls(desk)),
    section("Keyframes", settings.keyframes.length > 0, ...keyframeControls(desk)),
    html("div.reset", {}, button("Reset all", reset, "Back to how the viewer opened")),
  );
  return aside;
}
