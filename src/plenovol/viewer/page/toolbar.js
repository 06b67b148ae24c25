// The modes, and the buttons that cast, export and save.
/** @import { Export, Opened } from "./messages.d.ts" */
/** @import { Mode } from "./viewer.js" */
import { assign, html, live } from "../../fields/player/page/dom.js";
import { capitalised } from "../../fields/player/page/viewport.js";
import { button, inWords } from "./controls.js";

/** @type {[mode: Mode, tooltip: string][][]} */
const MODE_GROUPS = [
  [
    ["parallax", "Move the pointer to look around"],
    ["grid", "All views, side by side"],
    ["stereo", "Left eye and right eye"],
    ["anaglyph", "For red and cyan glasses"],
    ["quilt", "All views for a Looking Glass"],
    ["panel", "The live image for a Looking Glass panel"],
  ],
  [
    ["split", "One view beside its true picture"],
    ["error", "Where one view differs from its true picture"],
    ["depth", "Distance from the camera"],
    ["disparity", "How far each point moves between views"],
    ["epipolar", "One line of every view, stacked"],
  ],
];
const UNCALIBRATED = "Start the viewer with --calibration and the display's visual.json";

/**
 * @param {Opened} about
 * @param {{mode: () => Mode, setMode: (mode: Mode) => void, save: (name: string) => void, cast: () => void}} actions
 */
export function toolbar(about, { mode, setMode, save, cast }) {
  /** @param {[Mode, string]} entry */
  const tab = ([name, tooltip]) => {
    const node = button(capitalised(name), () => setMode(name), tooltip);
    if (name === "panel" && !about.panel) assign(node, { disabled: true, title: UNCALIBRATED });
    return live(node, () => assign(node, { ariaPressed: mode() === name }));
  };
  const menu = html("details.menu", {}, html("summary", {}, "Export"));
  /** @param {[string, Export]} entry */
  const item = ([name, { label, suffix, needs }]) => {
    const node = button(label, () => {
      menu.open = false;
      save(name);
    });
    if (needs === "calibration" && !about.panel) assign(node, { disabled: true, title: UNCALIBRATED });
    node.append(html("small", {}, suffix));
    return node;
  };
  menu.append(html("div", {}, ...Object.entries(about.exports).map(item)));
  menu.onpointerleave = (event) => {
    if (event.pointerType === "mouse") menu.open = false;
  };

  const voxels = `${about.shape.join(" × ")} voxels of ${inWords(about.unit, about.spacing, 3)}`;
  return html(
    "header",
    {},
    html("div.title", { title: voxels }, html("b", {}, "plenovol"), html("span.name", {}, about.name)),
    html("nav", {}, ...MODE_GROUPS.map((group) => html("div.tabs", {}, ...group.map(tab)))),
    html(
      "div.actions",
      {},
      button("Cast", cast, "Show this on a Looking Glass, through Looking Glass Bridge"),
      button("Save recipe", () => save("recipe"), "A file from which plenovol render makes the same pixels"),
      menu,
    ),
  );
}
