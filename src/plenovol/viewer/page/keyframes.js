// The list of keyframes, and their preview.
/** @import { Desk } from "./desk.js" */
/** @import { Moment } from "./messages.d.ts" */
import { assign, html, live, refresh, slider } from "../../fields/player/page/dom.js";
import { button, iconButton, numberBox, shownIf } from "./controls.js";

const SPACING = 2; // seconds from the last keyframe to a new one
const CLOSEST = 0.01;

/** @param {Desk} desk */
export function keyframeControls(desk) {
  const { settings, change, glance } = desk;
  const duration = () => settings.keyframes.at(-1)?.time ?? 0;

  /** @param {number} [index] of the keyframe to replace */
  const record = (index) =>
    desk.choose(
      () => {
        const time = settings.keyframes[index ?? -1]?.time ?? (settings.keyframes.length && duration() + SPACING);
        return { type: /** @type {const} */ ("keyframe"), settings, time };
      },
      ({ keyframe }) => ({ keyframes: settings.keyframes.toSpliced(index ?? Infinity, 1, keyframe) }),
    );

  /** @param {number} index */
  function rowOf(index) {
    const name = `keyframe ${index + 1}`;
    /** @returns {Moment} */
    const moment = () => settings.keyframes[index] ?? { time: 0 };
    const time = numberBox(
      `Time of ${name}`,
      () => moment().time,
      (time) => change({ keyframes: settings.keyframes.with(index, { ...moment(), time }) }),
      () => ({
        min: index && settings.keyframes[index - 1].time + CLOSEST,
        max: (settings.keyframes[index + 1]?.time ?? Infinity) - CLOSEST,
      }),
    );
    function visit() {
      change({ camera: moment().camera ?? settings.camera });
      desk.look({ time: duration() ? moment().time : null });
    }
    const remove = () => {
      change({ keyframes: settings.keyframes.toSpliced(index, 1) });
      add.focus();
    };
    return html(
      "li",
      {},
      button(`Keyframe ${index + 1}`, visit, "Show it"),
      html("label", {}, time, " s"),
      iconButton("record", `Replace ${name} with what is on show`, () => record(index)),
      iconButton("close", `Remove ${name}`, remove),
    );
  }
  const list = live(html("ul.list"), (node) => {
    if (node.children.length === settings.keyframes.length) return;
    node.replaceChildren(...settings.keyframes.map((_, index) => rowOf(index)));
    refresh(node);
  });

  let playing = false;
  /** It keeps to the clock, and so skips frames on a slow machine. Any edit ends it, and the preview. */
  function playOrPause() {
    playing = !playing;
    const start = performance.now() / 1000 - ((glance.time ?? 0) % duration());
    const advance = () => {
      const time = Math.min(performance.now() / 1000 - start, duration());
      playing &&= time < duration();
      desk.look({ time });
      requestAnimationFrame(() => {
        playing &&= glance.time === time;
        if (playing) advance();
        else refresh(desk.root);
      });
    };
    if (playing) advance();
  }
  const play = live(button("Play", playOrPause), (node) => assign(node, { textContent: playing ? "Pause" : "Play" }));
  const add = button("Add a keyframe", () => record(), "It holds the camera, focus, cuts, window and opacities");
  const preview = slider(
    "Preview",
    () => ({ min: 0, max: duration() }),
    () => glance.time ?? 0,
    (time) => desk.look({ time }),
    (time) => (glance.time === null ? "off" : `${time.toFixed(1)} s`),
  );
  return [list, html("div.row", {}, add, shownIf(duration, play)), shownIf(duration, preview)];
}
