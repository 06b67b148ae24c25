// Parallax and refocus of one finished light field.
/** @import { FinishedField, Picture } from "./headers.d.ts" */
import { html, refresh, slider } from "./dom.js";
import { depthBeyondTarget } from "./lens.js";
import { painterFor } from "./painter.js";
import { Viewport } from "./viewport.js";

/**
 * Returns the function that takes the field's messages.
 * @param {HTMLElement} parent
 */
export function mountPlayer(parent) {
  /** @type {Viewport<FinishedField>} */
  const viewport = new Viewport(painterFor(parent));
  const controls = html("div.lens", { hidden: true });
  const root = html("div.plenovol.player", {}, viewport.node, controls);
  parent.append(root);

  let focus = 0;
  function setFocus(disparity = focus) {
    focus = disparity;
    viewport.redraw();
    refresh(root);
  }

  viewport.focus = () => focus;
  viewport.onField = ({ camera, focus_range }) => {
    const [far, near] = [Math.min(focus_range[0], 0), Math.max(focus_range[1], 0)];
    const spare = 0.25 * (near - far) || 1;
    const range = [far - spare, near + spare];
    controls.replaceChildren(
      viewport.apertureSlider(() => refresh(root)),
      // The slider runs from near to far, against the disparity.
      slider(
        "Focus",
        { min: -range[1], max: -range[0] },
        () => -focus,
        (away) => setFocus(-away),
        (away) =>
          camera?.disparity_scale ? `${Math.round(depthBeyondTarget(camera, -away))} mm` : `${(-away).toFixed(2)} px`,
      ),
      html("span.hint", {}, "Move to look around · click to focus"),
    );
    controls.hidden = false;
    viewport.surface.onclick = (event) => setFocus(viewport.disparityUnder(event, range));
    refresh(root);
  };

  return viewport.inOrder((/** @type {FinishedField | Picture} */ header, payload) =>
    header.type === "field" ? viewport.beginField(header, payload) : viewport.addPicture(header, payload),
  );
}
