// The bar under the picture: aperture, focus, what the picture shows, and a hint.
/** @import { Desk } from "./desk.js" */
/** @import { Settings } from "./messages.d.ts" */
import { assign, html, live, slider } from "../../fields/player/page/dom.js";
import { inWords } from "../../fields/player/page/lens.js";
import { apertureSlider } from "../../fields/player/page/viewport.js";
import { iconButton, shownIf } from "./controls.js";
import { distanceBetween } from "./vectors.js";

/** @type {Settings["mode"][]} */
const FOCUSING = ["parallax", "grid", "stereo", "anaglyph", "quilt", "panel", "disparity", "epipolar"];
const TOUCH = matchMedia("(hover: none)").matches;
const STEERING = TOUCH ? "Drag: orbit · Pinch: zoom" : "Drag: orbit · Shift: pan · Wheel: zoom";
/** @type {Partial<Record<Settings["mode"], string>>} */
const HINTS = {
  parallax: TOUCH ? `${STEERING} · Tap: focus` : `${STEERING} · Click: focus`,
  split: "Move the divider with the pointer · choose a view from the dots",
  error: "Choose a view from the dots",
  epipolar: "Point to choose the lines · the more a streak slants, the further it is from focus",
  panel: "Move this window to the Looking Glass, and go full screen",
};

/** @param {Desk} desk */
export function lensBar({ about, settings, change, viewport }) {
  const radius = distanceBetween(about.bounds[0], about.bounds[1]) / 2;
  const limits = () => {
    const reach = Math.min(radius, distanceBetween(settings.camera.target, settings.camera.position) / 2);
    return { min: -reach, max: reach };
  };
  const aperture = apertureSlider(
    () => settings.aperture,
    (aperture) => change({ aperture }),
  );
  const focus = slider(
    "Focus",
    limits,
    () => settings.focus,
    (focus) => change({ focus }),
    (mm) => inWords(about.unit, [mm], 2),
  );
  const hint = live(html("span.hint"), (node) => {
    const text = HINTS[settings.mode] ?? STEERING;
    assign(node, { textContent: text, title: text });
  });
  return html(
    "div.lens",
    {},
    shownIf(() => settings.mode === "parallax", aperture),
    shownIf(() => FOCUSING.includes(settings.mode), focus),
    viewport.caption,
    hint,
    document.fullscreenEnabled && iconButton("screen", "Full screen", () => viewport.node.requestFullscreen()),
  );
}
