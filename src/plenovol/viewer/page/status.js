// How the picture on show was made: its method, its stage times, and how close it is to the true picture.
/** @import { LiveField } from "./messages.d.ts" */
import { assign, html } from "../../fields/player/page/dom.js";

const READABLE = 250; // ms that a draft's figures stay, during a drag

/** @param {number} seconds */
const duration = (seconds) => (seconds < 1 ? `${Math.round(1000 * seconds)} ms` : `${seconds.toFixed(2)} s`);

/** @param {LiveField["estimated_psnr"]} psnr */
function closeness(psnr) {
  if (psnr === null) return [];
  if (psnr === "exact") return ["The true picture"];
  return [
    html("span", {}, "About "),
    html("b", {}, `${psnr.toFixed(1)} dB`),
    html("span", {}, " PSNR from the true picture"),
  ];
}

export function statusBar() {
  const [badge, what, quality, times] = [html("b.badge"), html("span.what"), html("span.quality"), html("span.times")];
  quality.title = "Estimated over all views. Higher is closer.";
  const node = html("footer", {}, badge, what, quality, times);

  /**
   * @param {"working" | "checked" | "problem"} state
   * @param {string} text
   */
  function setState(state, text) {
    if (node.dataset.state !== state) node.dataset.state = state;
    assign(badge, { textContent: text });
  }

  let describedAt = -Infinity;
  /** @param {LiveField} field */
  function describe(field) {
    if (!field.checked && performance.now() - describedAt < READABLE) return;
    describedAt = field.checked ? -Infinity : performance.now();
    const views = field.rows * field.columns > 1 ? `${field.rows} × ${field.columns} views` : "1 view";
    const rig = `${views} of ${field.size.join(" × ")}${field.display ? ` for the display ${field.display}` : ""}`;
    const method = `${field.method}${field.heuristic ? ` by ${field.heuristic}` : ""}`;
    assign(what, { textContent: `${rig} · ${field.checked ? method : "draft"}` });
    quality.replaceChildren(...closeness(field.estimated_psnr));
    const stages = Object.entries(field.times);
    const total = stages.reduce((sum, [, seconds]) => sum + seconds, 0);
    const parts = stages.map(([stage, seconds]) => html("span", {}, `${stage} ${duration(seconds)}`));
    times.dataset.seconds = `${total}`; // for the benchmark
    times.replaceChildren(...parts, html("b", {}, duration(total)));
  }

  function clear() {
    for (const part of [what, quality, times]) part.replaceChildren();
  }

  return { node, setState, describe, clear };
}
