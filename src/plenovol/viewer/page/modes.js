// The viewport with all the viewer's modes: parallax as in the player, and pictures that the renderer made.
/** @import { Painter, Size, Views } from "../../fields/player/page/painter.js" */
/** @import { Field } from "../../fields/player/page/viewport.js" */
/** @import { Legend, LiveField } from "./messages.d.ts" */
import { html } from "../../fields/player/page/dom.js";
import { rounded } from "../../fields/player/page/maths.js";
import { isWhole, Viewport } from "../../fields/player/page/viewport.js";
import { hexOf } from "./controls.js";
import { interleaver } from "./panel.js";
import { scaled } from "./vectors.js";

const VIEWER_NAME =
  "The light field. The arrow keys orbit, and with Shift pan. Plus and minus zoom. Enter focuses on its middle.";

/** @param {Legend} legend */
function legendFor({ colours, low, high, unit }) {
  const bar = html("i");
  bar.style.background = `linear-gradient(to right, ${colours.map((rgb) => hexOf(scaled(rgb, 1 / 255)))})`;
  return html("div.legend", {}, `${rounded(low, 3)}`, bar, `${rounded(high, 3)} ${unit}`);
}

/** @extends {Viewport<LiveField>} */
export class ModeViewport extends Viewport {
  caption = html("div.caption");
  /** @type {((views: Views) => void) | undefined} draws a panel's image, if there is a calibration */
  #interleave;
  dragging = false;
  #divider = html("div.divider", { hidden: true });

  /** @param {Painter} painter */
  constructor(painter) {
    super(painter, VIEWER_NAME);
    this.picture.append(this.#divider);
    // The window may have moved to a screen with another scale.
    new ResizeObserver(() => this.node.style.setProperty("--scale", `${devicePixelRatio}`)).observe(this.node);
  }

  /** @type {(panel: Size, phases: Float32Array) => void} */
  calibrate(panel, phases) {
    this.#interleave = interleaver(this.painter, panel, phases);
    this.node.style.setProperty("--panel-width", `${panel.width}px`);
  }

  /** Whether the picture is of one view against its true picture. */
  get compares() {
    return this.field?.mode === "split" || this.field?.mode === "error";
  }

  /**
   * The middle view comes first, and is shown while the others follow.
   * @param {Field<LiveField>} field
   */
  isDrawable(field) {
    return field.mode === "parallax" || isWhole(field);
  }

  /**
   * An old picture must not pass for the answer to a request that failed.
   * @param {string} text
   */
  blank(text) {
    this.picture.hidden = true;
    this.caption.replaceChildren();
    this.say(text);
  }

  /** @param {Field<LiveField>} field */
  layOut(field) {
    super.layOut(field);
    this.background = field.background;
    this.node.dataset.mode = field.mode;
    this.node.style.background = hexOf(field.background);
    this.#divider.hidden = !(field.mode === "split" && field.checked);
    this.#divider.dataset.method = field.method;
    if (this.compares && field.checked) this.pad.light(field, [[0, 0, this.view[0] * field.columns + this.view[1], 1]]);
    this.caption.replaceChildren(field.caption, field.legend ? legendFor(field.legend) : "");
  }

  followsPointer() {
    return !!this.field?.checked && (this.field.mode === "parallax" || this.field.mode === "split");
  }

  /** @param {Field<LiveField>} field */
  draw(field) {
    const { mode, views } = field;
    Object.assign(this.node.dataset, { whole: isWhole(field), drawn: field.to }); // for the benchmark
    if (mode === "parallax") return super.draw(field);
    if (mode === "panel") this.#interleave?.(views);
    else this.painter.blend(views, [[0, 0, 0, 1]], this.background);
    if (!this.#divider.hidden) {
      const share = this.pointer?.[0] ?? 0.5;
      const rightPart = [Math.round(share * views.width), 0, views.width, views.height];
      this.#divider.style.left = `${100 * share}%`;
      this.painter.blend(views, [[0, 0, 1, 1]], this.background, rightPart);
    }
    return true;
  }

  /** @param {Field<LiveField>} field */
  lens(field) {
    return field.mode === "parallax" ? super.lens(field) : { eye: field.centre, focus: 0 };
  }
}
