// The live viewer. It holds the settings, and sends them all with every request.
/** @import { FieldCamera } from "../../fields/player/page/headers.d.ts" */
/** @import { Payload } from "../../fields/player/page/viewport.js" */
/** @import { Choose, Opened, Problem, Reply, Request, Settings, Show } from "./messages.d.ts" */
import { assign, html, live, placeIn, refresh, slider } from "../../fields/player/page/dom.js";
import { depthBeyondTarget } from "../../fields/player/page/lens.js";
import { AXIS_ENDS } from "../../fields/player/page/marks.js";
import { clamp } from "../../fields/player/page/maths.js";
import { painterFor } from "../../fields/player/page/painter.js";
import { capitalised, floatsIn } from "../../fields/player/page/viewport.js";
import { button, inWords, shownIf } from "./controls.js";
import { ModeViewport } from "./modes.js";
import { steer } from "./orbit.js";
import { interleaver } from "./panel.js";
import { sidebar } from "./sidebar.js";
import { statusBar } from "./status.js";
import { toolbar } from "./toolbar.js";
import { distanceBetween } from "./vectors.js";

/** @typedef {Show["mode"]} Mode */
/** @typedef {(changes: Partial<Settings>) => void} Change */
/** @typedef {{root: HTMLElement, viewport: ModeViewport, status: ReturnType<typeof statusBar>}} Parts */

/** @type {Mode[]} In these, the cameras converge on the focus, so that changing it needs a new render. */
const CONVERGED = ["stereo", "anaglyph", "quilt", "panel"];
/** @type {Mode[]} */
const COMPARING = ["split", "error"];
const STEERING = "Drag: orbit · Shift: pan · Wheel: zoom";
/** @type {Partial<Record<Mode, string>>} */
const HINTS = {
  parallax: `${STEERING} · Click: focus`,
  split: "Move the divider with the pointer · choose a view from the dots",
  error: "Choose a view from the dots",
  epipolar: "Point to choose the lines · the more a streak slants, the further it is from focus",
  panel: "Move this window to the Looking Glass, and go full screen",
};

/** @type {(camera: FieldCamera, mm: number) => number} */
const disparityBeyondTarget = (camera, mm) =>
  camera.disparity_scale * (1 / (camera.distance + mm) - camera.convergence);

/**
 * Returns the function that takes the renderer's replies. The caller sends the first request, "open".
 * @param {HTMLElement} parent
 * @param {(request: Request) => void} send
 */
export function mountViewer(parent, send) {
  const viewport = new ModeViewport(painterFor(parent));
  const status = statusBar();
  const root = html("div.plenovol.viewer", {}, viewport.node, status.node);
  parent.append(root);

  /** @type {ReturnType<typeof startControls> | undefined} */
  let controls;
  return viewport.inOrder((/** @type {Reply | {type: "closed", text: string}} */ reply, payload) => {
    // In a notebook, each copy of the widget also gets the replies to the others.
    switch (reply.type) {
      case "opened":
        controls ??= startControls(reply, payload, { root, viewport, status }, send);
        return;
      case "field":
        return viewport.beginField(reply, payload);
      case "picture":
        return viewport.addPicture(reply, payload);
      case "waiting":
        return viewport.say(reply.text);
      case "chosen":
        return "look" in reply ? controls?.answers.look?.(reply.look) : controls?.answers.camera?.(reply.camera);
      case "done":
        return controls?.tell(reply.text, "done");
      case "problem":
        return controls ? controls.onProblem(reply) : viewport.say(reply.text);
      case "closed":
        root.inert = true;
        status.setState("problem", "Stopped");
        return viewport.say(reply.text);
      default:
        return /** @satisfies {never} */ (reply);
    }
  });
}

/**
 * Adds the controls for an opened volume, and asks for the first picture.
 * @param {Opened} about
 * @param {Payload} phases of the calibrated panel, if there is one
 * @param {Parts} parts
 * @param {(request: Request) => void} send
 */
function startControls(about, phases, { root, viewport, status }, send) {
  const settings = { ...about.settings };
  /** @type {Omit<Show, "type" | "settings">} */
  const shown = { mode: "parallax", id: 0, view: [0, 0], point: [0.4, 0.4] };
  /** @type {{look?: (look: Settings["look"]) => void, camera?: (camera: Settings["camera"]) => void}} */
  const answers = {};
  const toast = html("p.banner.toast", { role: "alert" });
  let queued = false;

  /**
   * A quilt needs some display, and a panel its own.
   * @param {Mode} mode
   * @returns {Settings}
   */
  function settingsFor(mode) {
    let { display } = settings;
    if (mode === "quilt") display ??= about.panel ? "calibrated" : "portrait";
    if (mode === "panel") display = "calibrated";
    return { ...settings, display, focus: CONVERGED.includes(mode) ? settings.focus : 0 };
  }

  /**
   * Asks for a new picture, at most once for each frame of the screen.
   * @param {Partial<typeof shown>} changes
   */
  function show(changes = {}) {
    Object.assign(shown, changes, { id: shown.id + 1 });
    if (!changes.point) status.setState("working", viewport.field?.checked === false ? "Draft" : "Rendering");
    if (queued) return;
    queued = true;
    requestAnimationFrame(() => {
      queued = false;
      send({ type: "show", ...shown, settings: settingsFor(shown.mode) });
      refresh(root);
    });
  }

  /** @type {Change} */
  const change = (changes) => {
    Object.assign(settings, changes);
    show();
  };

  /**
   * @param {Choose["type"]} type
   * @param {string} name
   */
  function ask(type, name) {
    status.setState("working", "Rendering");
    send({ type, name, settings: settingsFor("parallax") });
  }

  /** @type {(name: string) => Promise<Settings["look"]>} */
  const presetLook = (name) =>
    new Promise((resolve) => {
      answers.look = resolve;
      ask("preset", name);
    });

  /** @param {number} focus mm beyond the camera's target */
  function setFocus(focus) {
    if (CONVERGED.includes(shown.mode)) return change({ focus });
    settings.focus = focus;
    viewport.redraw();
    refresh(root);
  }

  /** @param {MouseEvent} event */
  function focusOn(event) {
    const { field } = viewport;
    if (!field?.disparities.length || !field.camera?.disparity_scale) return;
    const disparity = viewport.disparityUnder(event);
    if (disparity !== undefined) setFocus(field.focus + depthBeyondTarget(field.camera, disparity));
  }

  /**
   * @param {string} text
   * @param {"busy" | "done" | "problem"} kind
   */
  function tell(text, kind) {
    toast.textContent = capitalised(text);
    toast.dataset.kind = kind;
  }

  /** @param {string} name "recipe", or one of the exports */
  function save(name) {
    const { format, needs } = about.exports[name] ?? {};
    const mode = needs === "calibration" ? "panel" : (CONVERGED.find((mode) => mode === format) ?? shown.mode);
    tell("Saving…", "busy");
    send({ type: "save", name, settings: settingsFor(mode) });
  }

  function cast() {
    tell("Casting…", "busy");
    send({ type: "cast", settings: settingsFor("quilt") });
  }

  /** @param {Problem} problem */
  function onProblem({ text, request, id }) {
    if (request !== "show") {
      tell(text, "problem");
      if (request === "preset" || request === "side") show(); // The choice cancelled the picture.
    } else if (id === shown.id) {
      viewport.blank(text);
      status.setState("problem", "No picture");
    }
  }

  function lensBar() {
    const radius = distanceBetween(about.bounds[0], about.bounds[1]) / 2;
    const limits = () => {
      const reach = Math.min(radius, distanceBetween(settings.camera.target, settings.camera.position) / 2);
      return { min: -reach, max: reach };
    };
    const aperture = viewport.apertureSlider(() => refresh(root));
    const focus = slider(
      "Focus",
      limits,
      () => settings.focus,
      setFocus,
      (mm) => inWords(about.unit, [mm], 2),
    );
    return html(
      "div.lens",
      {},
      shownIf(() => shown.mode === "parallax", aperture),
      shownIf(() => shown.mode === "parallax" || CONVERGED.includes(shown.mode), focus),
      viewport.caption,
      live(html("span.hint"), (hint) => assign(hint, { textContent: HINTS[shown.mode] ?? STEERING })),
      button("Full screen", () => viewport.node.requestFullscreen()),
    );
  }

  viewport.focus = ({ camera }) => (camera ? disparityBeyondTarget(camera, settings.focus) : 0);
  viewport.onField = (field) => {
    status.describe(field);
    if (!field.checked) status.setState("working", "Draft");
    else if (field.id === shown.id) status.setState("checked", "Checked");
    if (field.checked && COMPARING.includes(field.mode)) {
      const [row, column] = [Math.min(shown.view[0], field.rows - 1), Math.min(shown.view[1], field.columns - 1)];
      viewport.pad.light(field, [[0, 0, row * field.columns + column, 1]]);
    }
  };
  for (const { side, axis, end, knob, title, letter } of viewport.marker.ends) {
    if (!about.anatomical) letter.textContent = AXIS_ENDS[axis][end];
    title.textContent = `Look from ${about.anatomical ? side : AXIS_ENDS[axis][end]}`;
    knob.onclick = () => {
      answers.camera = (camera) => change({ camera, focus: 0 });
      ask("side", side);
    };
  }
  viewport.pad.node.onclick = ({ target }) => {
    if (!(target instanceof SVGCircleElement && COMPARING.includes(shown.mode))) return;
    show({ view: [target.cy.baseVal.value, target.cx.baseVal.value] });
  };
  viewport.surface.addEventListener("pointermove", (event) => {
    if (shown.mode === "epipolar") show({ point: placeIn(viewport.picture, event).map((share) => clamp(share)) });
  });
  steer(viewport, { getCamera: () => settings.camera, setCamera: (camera) => change({ camera }), onClick: focusOn });
  if (about.panel) {
    viewport.interleave = interleaver(viewport.painter, about.panel, floatsIn(phases));
    viewport.node.style.setProperty("--panel-width", `${about.panel.width}px`);
  }
  toast.onclick = () => toast.replaceChildren();

  const display = () => settingsFor(shown.mode).display;
  root.prepend(toolbar(about, { mode: () => shown.mode, setMode: (mode) => show({ mode }), save, cast }));
  viewport.node.append(toast);
  viewport.node.after(lensBar(), sidebar(about, settings, { change, presetLook, display }));
  show();
  return { answers, tell, onProblem };
}
