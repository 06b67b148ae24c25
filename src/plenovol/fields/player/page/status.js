// How the picture on show was made: its method, stage times and estimated error.
import { assign, html } from "./dom.js";

const READABLE = 250; // ms that a draft's figures stay, during a drag
const duration = (seconds) => (seconds < 1 ? `${Math.round(1000 * seconds)} ms` : `${seconds.toFixed(2)} s`);

export function statusBar() {
  const [badge, what, error, times] = [html("b.badge"), html("span"), html("span.error"), html("span.times")];
  const node = html("footer", {}, badge, what, error, times);

  function setState(state, text) {
    node.dataset.state = state;
    assign(badge, { textContent: text });
  }

  let describedAt = -Infinity;
  function describe(field) {
    if (!field.checked && performance.now() - describedAt < READABLE) return;
    describedAt = field.checked ? -Infinity : performance.now();
    const views = field.rows * field.columns > 1 ? `${field.rows} × ${field.columns} views` : "1 view";
    assign(what, { textContent: `${views} of ${field.size.join(" × ")} · ${field.checked ? field.method : "draft"}` });
    const estimate = field.error === "exact" ? "none" : `${field.error} PSNR`;
    error.replaceChildren("Estimated error ", html("b", {}, estimate));
    const stages = Object.entries(field.times);
    const total = stages.reduce((sum, [, seconds]) => sum + seconds, 0);
    const parts = stages.map(([stage, seconds]) => html("span", {}, `${stage} ${duration(seconds)}`));
    times.replaceChildren(...parts, html("b", {}, duration(total)));
  }

  return { node, setState, describe };
}
