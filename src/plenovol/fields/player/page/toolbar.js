// The modes, and the buttons that cast, export and save.
import { assign, button, html, live } from "./dom.js";

const MODE_GROUPS = [
  {
    parallax: "Move the pointer to look around",
    grid: "All views, side by side",
    stereo: "Left eye and right eye",
    anaglyph: "For red and cyan glasses",
    quilt: "All views for a Looking Glass",
    panel: "The live image for a Looking Glass panel",
  },
  {
    split: "One view beside its ray-cast truth",
    error: "Where one view differs from its ray-cast truth",
    depth: "Distance from the camera",
    disparity: "How far each point moves between views",
    epipolar: "One line of every view, stacked",
  },
];
const UNCALIBRATED = "Start the viewer with --calibration and the display's visual.json";

export function toolbar(about, { mode, setMode, save, cast }) {
  const tab = ([name, title]) => {
    const node = button(name[0].toUpperCase() + name.slice(1), () => setMode(name), title);
    if (name === "panel" && !about.panel) Object.assign(node, { disabled: true, title: UNCALIBRATED });
    return live(node, () => assign(node, { ariaPressed: mode() === name }));
  };
  const item = ([name, { label, suffix, needs }]) => {
    const node = button(label, () => ((menu.open = false), save(name)));
    if (needs === "calibration" && !about.panel) Object.assign(node, { disabled: true, title: UNCALIBRATED });
    node.append(html("small", {}, suffix));
    return node;
  };
  const items = html("div", {}, ...Object.entries(about.exports).map(item));
  const menu = html("details.menu", {}, html("summary", {}, "Export"), items);
  menu.onpointerleave = (event) => event.pointerType === "mouse" && (menu.open = false);

  const voxels = `${about.shape.join(" × ")} voxels of ${about.spacing.map((mm) => Number(mm.toPrecision(3))).join(" × ")} mm`;
  return html(
    "header",
    {},
    html("div.title", { title: voxels }, html("b", {}, "plenovol"), html("span.name", {}, about.name)),
    html("nav", {}, ...MODE_GROUPS.map((group) => html("div.tabs", {}, ...Object.entries(group).map(tab)))),
    html(
      "div.actions",
      {},
      button("Cast", cast, "Show this on a Looking Glass, through Looking Glass Bridge"),
      button("Save recipe", () => save("recipe"), "A file from which plenovol render makes the same pixels"),
      menu,
    ),
  );
}
