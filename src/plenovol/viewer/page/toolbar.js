// The modes, undo and redo, and the buttons that cast, export and save.
/** @import { Desk } from "./desk.js" */
/** @import { Export, Settings } from "./messages.d.ts" */
import { assign, html, live, onKeys, refresh } from "../../fields/player/page/dom.js";
import { inWords } from "../../fields/player/page/lens.js";
import { capitalised } from "../../fields/player/page/viewport.js";
import { button, iconButton, refusable } from "./controls.js";

/** @type {[mode: Settings["mode"], tooltip: string][][]} */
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

/** @param {Desk} desk */
function modeTabs(desk) {
  const groups = MODE_GROUPS.map((group) =>
    group.map(([mode, tooltip]) => {
      const tab = button(capitalised(mode), () => desk.change({ mode }), tooltip);
      refusable(tab, () => desk.refusals[`mode:${mode}`]);
      return live(tab, () => assign(tab, { ariaPressed: desk.settings.mode === mode }));
    }),
  );
  return html("nav", { ariaLabel: "Modes" }, ...groups.map((tabs) => html("div.tabs", {}, ...tabs)));
}

/** @param {Desk} desk */
function exportMenu(desk) {
  const summary = html("summary", {}, "Export");
  const menu = html("details.menu", {}, summary);
  const close = () => {
    if (menu.contains(document.activeElement)) summary.focus();
    menu.open = false;
  };
  /** @param {[string, Export]} entry */
  const item = ([name, { label, suffix }]) => {
    const node = button(label, () => [close(), desk.save(name)]);
    node.append(html("small", {}, suffix));
    return refusable(node, () => desk.refusals[`export:${name}`]);
  };
  menu.append(html("div", {}, ...Object.entries(desk.about.exports).map(item)));
  onKeys(menu, { Escape: close });
  for (const type of ["pointerdown", "focusin"]) {
    desk.root.addEventListener(type, ({ target }) => {
      menu.open &&= menu.contains(/** @type {Node} */ (target));
    });
  }
  return menu;
}

/** @param {Desk} desk */
export function toolbar(desk) {
  const { about, store, root } = desk;
  // They stay focusable when there is nothing to do, or the keyboard would lose its place.
  const undo = iconButton("undo", "Undo", () => store.undo(), "Undo (Ctrl+Z)");
  const redo = iconButton("redo", "Redo", () => store.redo(), "Redo (Ctrl+Shift+Z)");
  live(undo, () => assign(undo, { ariaDisabled: !store.canUndo }));
  live(redo, () => assign(redo, { ariaDisabled: !store.canRedo }));

  const cast = button("Cast", () => desk.toggleCasting(), "Keep a Looking Glass showing this, through its Bridge");
  live(cast, () => assign(cast, { ariaPressed: desk.casting }));
  const fold = iconButton("panel", "Settings", () => {
    root.dataset.panel = `${root.dataset.panel !== "true"}`;
    refresh(root);
  });
  live(fold, () => assign(fold, { ariaExpanded: root.dataset.panel }));

  const voxels = `${about.shape.join(" × ")} voxels of ${inWords(about.unit, about.spacing, 3)}`;
  const recipe = button("Save recipe", () => desk.save("recipe"), "A file that render and view both open");
  return html(
    "header",
    {},
    html("div.title", { title: voxels }, html("h1", {}, "plenovol"), html("span.name", {}, about.name)),
    modeTabs(desk),
    html("div.actions", {}, undo, redo, cast, recipe, exportMenu(desk), fold),
  );
}
