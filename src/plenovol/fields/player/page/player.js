// Parallax and refocus of one finished light field.
import { html, refresh, slider } from "./dom.js";
import { beyondAt } from "./lens.js";
import { Stage } from "./stage.js";

/** Returns the function that takes the field's messages. */
export function mountPlayer(parent) {
  let focus = 0;
  let range;
  const stage = new Stage({ focus: () => focus, onField });
  const root = html("div.plenovol.player", {}, stage.node);
  parent.append(root);

  function setFocus(disparity = focus) {
    focus = disparity;
    stage.redraw();
    refresh(root);
  }

  function onField(field) {
    if (range) return;
    const [far, near] = [Math.min(field.range[0], 0), Math.max(field.range[1], 0)];
    const spare = 0.25 * (near - far) || 1;
    range = [far - spare, near + spare];
    const label = (away) =>
      field.camera?.disparityScale ? `${Math.round(beyondAt(field, -away))} mm` : `${(-away).toFixed(2)} px`;
    root.append(
      html(
        "div.lens",
        {},
        stage.apertureSlider(() => refresh(root)),
        slider(
          "Focus",
          { min: -range[1], max: -range[0] },
          () => -focus,
          (away) => setFocus(-away),
          label,
        ),
        html("span.hint", {}, "Move to look around · click to focus"),
      ),
    );
    stage.surface.onclick = (event) => setFocus(stage.disparityUnder(event, range));
    refresh(root);
  }

  return stage.receiver();
}
