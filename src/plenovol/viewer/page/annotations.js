// The controls of what is written on the picture.
/** @import { Desk } from "./desk.js" */
import { row } from "../../fields/player/page/dom.js";
import { flag, textBox } from "./controls.js";

/** @param {Desk} desk */
export function annotationControls(desk) {
  const caption = textBox(
    "Caption",
    () => desk.settings.caption,
    (caption) => desk.change({ caption }),
  );
  return [
    row("Caption", Object.assign(caption, { maxLength: 2000 })),
    flag(desk, "Scale bar", "scale_bar"),
    flag(desk, "Colour bar", "color_bar"),
    flag(desk, "Legend", "legend"),
    flag(desk, "Orientation marker", "orientation_marker"),
  ];
}
