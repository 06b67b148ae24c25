// Parallax and refocus of one finished light field.
/** @import { FinishedField, Picture } from "./headers.d.ts" */
/** @import { Field } from "./viewport.js" */
import { html, onKeys, refresh, slider } from "./dom.js";
import { depthBeyondTarget, inWords, mappedDisparity, searchedDisparity } from "./lens.js";
import { painterFor } from "./painter.js";
import { apertureSlider, inOrder, Viewport } from "./viewport.js";

const PLAYER_NAME = "The light field. The arrow keys look around, and Enter focuses on its middle.";

/**
 * Returns the function that takes the field's messages.
 * @param {HTMLElement} parent
 */
export function mountPlayer(parent) {
  /** @type {Viewport<FinishedField>} */
  const viewport = new Viewport(painterFor(parent), PLAYER_NAME);
  const controls = html("div.lens", { hidden: true });
  const main = html("main", {}, html("h1.unseen", {}, "Light field"), viewport.node, controls);
  parent.append(html("div.plenovol.player", {}, main));

  const lens = { aperture: 0, focus: 0 };
  /** @param {Partial<typeof lens>} changes */
  function setLens(changes) {
    Object.assign(lens, changes);
    viewport.redraw();
    refresh(main);
  }

  /**
   * @param {Field<FinishedField>} field
   * @param {number[]} place
   * @param {number[]} range is searched where the field has no depth map
   */
  function focusAt(field, place, range) {
    const pixel = place.map((share, axis) => Math.floor(share * field.size[axis]));
    const { eye, focus } = viewport.lens(field);
    const found = field.disparities.length
      ? mappedDisparity(field, eye, focus, pixel)
      : searchedDisparity(viewport.painter, field, eye, focus, pixel, range);
    setLens({ focus: found ?? focus });
  }

  viewport.aperture = () => lens.aperture;
  viewport.focus = () => lens.focus;
  viewport.onField = (field) => {
    const { camera, focus_range, aperture } = field;
    const [far, near] = [Math.min(focus_range[0], 0), Math.max(focus_range[1], 0)];
    const spare = 0.25 * (near - far) || 1;
    const range = [far - spare, near + spare];
    /** @param {number} away */
    const depthInWords = (away) =>
      camera?.disparity_scale
        ? inWords(camera.unit, [depthBeyondTarget(camera, -away)], 2)
        : `${(-away).toFixed(2)} px`;
    const byTouch = matchMedia("(hover: none)").matches;
    controls.replaceChildren(
      apertureSlider(
        () => lens.aperture,
        (aperture) => setLens({ aperture }),
      ),
      // The slider runs from near to far, against the disparity.
      slider(
        "Focus",
        { min: -range[1], max: -range[0] },
        () => -lens.focus,
        (away) => setLens({ focus: -away }),
        depthInWords,
      ),
      html("span.hint", {}, byTouch ? "Drag to look around · tap to focus" : "Move to look around · click to focus"),
    );
    controls.hidden = false;
    viewport.onPlace((place) => focusAt(field, place, range));
    setLens({ aperture });
  };
  onKeys(viewport.surface, viewport.viewKeys);

  return inOrder(
    (/** @type {FinishedField | Picture} */ header, payload) =>
      header.type === "field" ? viewport.beginField(header, payload) : viewport.addPicture(header, payload),
    (text) => viewport.say(text),
  );
}
