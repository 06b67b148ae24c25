// The live viewer. It holds the settings, and sends them all with every request.
import { assign, button, html, live, placeIn, refresh, shownIf, slider } from "./dom.js";
import { beyondAt, disparityBeyond } from "./lens.js";
import { clamp, plus } from "./maths.js";
import { steer } from "./orbit.js";
import { sidebar } from "./sidebar.js";
import { Stage, floatsIn } from "./stage.js";
import { statusBar } from "./status.js";
import { toolbar } from "./toolbar.js";

const CONVERGED = ["stereo", "anaglyph", "quilt", "panel"]; // Their focus is the renderer's, not the shader's.
const COMPARING = ["split", "error"];
const STEERING = "Drag: orbit · Shift: pan · Wheel: zoom";
const HINTS = {
  parallax: `${STEERING} · Click: focus`,
  split: "Move the divider with the pointer · choose a view from the dots",
  error: "Choose a view from the dots",
  epipolar: "Point to choose the lines · the more a streak slants, the further it is from focus",
  panel: "Move this window to the Looking Glass, and go full screen",
};

/** Returns the function that takes the renderer's messages. */
export function mountViewer(parent, send) {
  const settings = {};
  const shown = { mode: "parallax", id: 0, view: [0, 0], point: [0.4, 0.4] };
  const answers = {};
  let about;
  let queued = false;

  const status = statusBar();
  const toast = html("p.toast", { role: "alert", onclick: () => (toast.textContent = "") });
  const stage = new Stage({
    focus: (field) => disparityBeyond(field, settings.focus),
    onField,
    onSide: async (side) => change({ ...(await ask("side", side)), focus: 0 }),
    onView: (view) => COMPARING.includes(shown.mode) && look({ view }),
  });
  const root = html("div.plenovol.viewer", {}, stage.node, status.node);
  stage.node.append(toast);
  parent.append(root);

  /** The settings for a mode. A quilt needs some display, and a panel its own. */
  function settingsFor(mode) {
    const needed = { quilt: settings.display ?? (about.panel ? "calibrated" : "portrait"), panel: "calibrated" };
    return {
      ...settings,
      display: needed[mode] ?? settings.display,
      focus: CONVERGED.includes(mode) ? settings.focus : 0,
    };
  }

  /** Asks for a new picture, at most once for each frame of the screen. */
  function look(changes = {}) {
    Object.assign(shown, changes, { id: shown.id + 1 });
    if (!changes.point) status.setState("working", stage.field?.checked === false ? "Draft" : "Rendering");
    if (queued) return;
    queued = true;
    requestAnimationFrame(() => {
      queued = false;
      send({ type: "show", ...shown, settings: settingsFor(shown.mode) });
      refresh(root);
    });
  }

  function change(changes) {
    Object.assign(settings, changes);
    look();
  }

  function setFocus(focus) {
    if (CONVERGED.includes(shown.mode)) return change({ focus });
    settings.focus = focus;
    stage.redraw();
    return refresh(root);
  }

  function focusOn(event) {
    const { field } = stage;
    if (!field?.disparities.length || !field.camera.disparityScale) return;
    const disparity = stage.disparityUnder(event);
    if (disparity !== undefined) setFocus(field.focus + beyondAt(field, disparity));
  }

  function ask(type, name) {
    status.setState("working", "Rendering");
    send({ type, name, settings: settingsFor("parallax") });
    return new Promise((resolve) => (answers[type === "side" ? "camera" : "look"] = resolve));
  }

  function tell(text, kind) {
    toast.textContent = text.replace(/^./, (letter) => letter.toUpperCase());
    toast.dataset.kind = kind;
  }

  function save(name) {
    const { format, needs } = about.exports[name] ?? {};
    const mode = needs === "calibration" ? "panel" : CONVERGED.includes(format) ? format : shown.mode;
    tell("Saving…", "busy");
    send({ type: "save", name, settings: settingsFor(mode) });
  }

  function cast() {
    tell("Casting…", "busy");
    send({ type: "cast", settings: settingsFor("quilt") });
  }

  function onField(field) {
    status.describe(field);
    if (!field.checked) status.setState("working", "Draft");
    else if (field.id === shown.id) status.setState("checked", "Checked");
    if (field.checked && COMPARING.includes(field.mode)) {
      const [row, column] = [Math.min(shown.view[0], field.rows - 1), Math.min(shown.view[1], field.columns - 1)];
      stage.pad.light(field, [[0, 0, row * field.columns + column, 1]]);
    }
  }

  function lensBar() {
    const radius = Math.hypot(...plus(about.bounds[1], about.bounds[0], -1)) / 2;
    const limits = () => {
      const distance = Math.hypot(...plus(settings.camera.target, settings.camera.position, -1));
      return { min: -Math.min(radius, distance / 2), max: Math.min(radius, distance / 2) };
    };
    const focus = slider(
      "Focus",
      limits,
      () => settings.focus,
      setFocus,
      (mm) => `${Number(mm.toPrecision(2))} mm`,
    );
    return html(
      "div.lens",
      {},
      shownIf(
        () => shown.mode === "parallax",
        stage.apertureSlider(() => refresh(root)),
      ),
      shownIf(() => ["parallax", ...CONVERGED].includes(shown.mode), focus),
      stage.caption,
      live(html("span.hint"), (hint) => assign(hint, { textContent: HINTS[shown.mode] ?? STEERING })),
      button("Full screen", () => stage.node.requestFullscreen()),
    );
  }

  function opened(header, payload) {
    if (about) return; // In a notebook, another copy of the widget has opened.
    about = header;
    Object.assign(settings, about.settings);
    if (about.panel) {
      stage.painter.calibrate(about.panel, floatsIn(payload));
      stage.node.style.setProperty("--panel-width", `${about.panel.width}px`);
    }
    const display = () => settingsFor(shown.mode).display;
    root.prepend(toolbar(about, { mode: () => shown.mode, setMode: (mode) => look({ mode }), save, cast }));
    stage.node.after(lensBar(), sidebar(about, settings, { change, ask, display, reset: () => change(about.initial) }));
    steer(
      stage,
      () => settings.camera,
      (camera) => change({ camera }),
      focusOn,
    );
    stage.surface.addEventListener("pointermove", (event) => {
      if (shown.mode === "epipolar") look({ point: placeIn(stage.picture, event).map((share) => clamp(share)) });
    });
    look();
  }

  return stage.receiver({
    opened,
    chosen: ({ type, ...choice }) => answers[Object.keys(choice)[0]]?.(choice),
    done: ({ text }) => tell(text, "done"),
    problem({ text, request, id }) {
      if (request !== "show") {
        tell(text, "problem");
        if (["preset", "side"].includes(request)) look(); // The choice cancelled the picture.
      } else if (id === shown.id) {
        stage.blank(text);
        status.setState("problem", "No picture");
      }
    },
    closed({ text }) {
      stage.say(text);
      status.setState("problem", "Stopped");
      root.inert = true;
    },
  });
}
