// The picture: it takes light fields as they arrive, and draws them from wherever the pointer puts the eye.
import { hexOf, html, placeIn, slider } from "./dom.js";
import { mappedDisparity, searchedDisparity, tapsFor } from "./lens.js";
import { cameraPad, legendFor, orientationMarker } from "./marks.js";
import { clamp, plus } from "./maths.js";
import { Painter } from "./painter.js";

const REST = 160; // ms, after which the eye settles on a true view, which is sharper than a blend
const GLIDE = 45; // ms

export const floatsIn = (bytes) => new Float32Array(bytes.slice().buffer);

export class Stage {
  field = null;
  aperture = 0;
  #arriving = null;
  #pointer = null;
  #eye = [0, 0];
  #movedAt = 0;
  #drawnAt = 0;
  #queued = false;

  /** `focus(field)` gives the disparity that is in focus. The others are told what the user or the renderer did. */
  constructor({ focus, onField, onSide, onView = () => {} }) {
    Object.assign(this, { focus, onField });
    this.canvas = html("canvas", { role: "img", ariaLabel: "The light field" });
    this.divider = html("div.divider", { hidden: true });
    this.picture = html("div.picture", { hidden: true }, this.canvas, this.divider);
    this.surface = html("div.surface", { tabIndex: 0 }, this.picture);
    this.marker = orientationMarker(onSide);
    this.pad = cameraPad(onView);
    this.caption = html("div.caption");
    this.notice = html("p.notice", { role: "status" }, "Loading…");
    this.node = html("div.stage", {}, this.surface, this.marker.node, this.pad.node, this.notice);

    this.surface.addEventListener("pointermove", (event) => this.#point(placeIn(this.picture, event)));
    this.surface.addEventListener("pointerleave", () => this.#point(null));
    // The window may have moved to a screen with another scale.
    new ResizeObserver(() => this.node.style.setProperty("--scale", devicePixelRatio)).observe(this.node);
    this.canvas.addEventListener("webglcontextlost", () => this.say("The browser ran out of graphics memory: reload."));
  }

  /** A function of (header, payload) that handles messages in order, although JPEG takes time to decode. */
  receiver(handlers = {}) {
    const all = { field: this.#begin.bind(this), picture: this.#add.bind(this), ...handlers };
    let queue = Promise.resolve().then(() => (this.painter = new Painter(this.canvas)));
    const report = (error) => (this.say(error.message), console.error(error));
    return (header, payload) => {
      queue = queue.then(() => this.painter && all[header.type](header, payload)).catch(report);
    };
  }

  say(text) {
    this.notice.textContent = text.replace(/^./, (letter) => letter.toUpperCase());
  }

  /** An old picture must not pass for the answer to a request that failed. */
  blank(text) {
    this.picture.hidden = true;
    this.caption.replaceChildren();
    this.say(text);
  }

  #begin(header, payload) {
    this.painter.release(this.#arriving?.views);
    this.#arriving = { ...header, disparities: floatsIn(payload), views: this.painter.allocate(header.pictures) };
  }

  async #add({ index, jpeg }, payload) {
    const field = this.#arriving;
    if (!field) return; // In a notebook, a second copy of the widget can join halfway.
    const source = jpeg ? await createImageBitmap(new Blob([payload])) : payload;
    this.painter.upload(field.views, index, source);
    if (index < field.pictures.count - 1) return;

    if (`${this.field?.centre}` !== `${field.centre}`) this.#eye = field.centre;
    this.painter.release(this.field?.views);
    [this.field, this.#arriving] = [field, null];
    this.#dress(field);
    this.onField(field);
    this.redraw();
  }

  #dress(field) {
    this.node.dataset.mode = field.mode;
    this.node.style.setProperty("--aspect", field.pictures.aspect);
    this.node.style.background = hexOf(field.background ?? [0, 0, 0]);
    this.picture.hidden = false;
    this.divider.hidden = !(field.mode === "split" && field.checked);
    this.divider.dataset.method = field.method;
    this.caption.replaceChildren(field.caption ?? "", field.legend ? legendFor(field.legend) : "");
    if (field.camera) this.marker.turn(field.camera.axes);
    this.say("");
  }

  #point(place) {
    this.#pointer = place?.map((share) => clamp(share));
    this.#movedAt = performance.now();
    if (["parallax", "split"].includes(this.field?.mode)) this.redraw();
  }

  redraw() {
    if (this.#queued || !this.field) return;
    this.#queued = true;
    requestAnimationFrame(() => {
      this.#queued = false;
      this.#draw();
    });
  }

  #draw() {
    const { field, painter } = this;
    const { views, background = [0, 0, 0] } = field;
    const settled = field.mode !== "parallax" || this.#glide();
    if (field.mode === "panel") {
      painter.interleave(views);
    } else if (field.mode === "parallax") {
      const taps = tapsFor(field, this.#eye, this.aperture, this.focus(field));
      painter.blend(views, taps, background);
      if (field.pictures.count > 1) this.pad.light(field, taps);
    } else {
      painter.blend(views, [[0, 0, 0, 1]], background);
    }
    if (!this.divider.hidden) {
      const share = this.#pointer?.[0] ?? 0.5;
      this.divider.style.left = `${100 * share}%`;
      painter.blend(views, [[0, 0, 1, 1]], background, [Math.round(share * views.width), 0, views.width, views.height]);
    }
    this.node.dataset.drawn = settled ? (field.id ?? 0) : "";
    if (!settled) this.redraw();
  }

  /** Moves the eye on towards the pointer. True once it is at rest. */
  #glide() {
    const { rows, columns, centre } = this.field;
    const now = performance.now();
    const resting = now - this.#movedAt > REST || rows * columns === 1;
    const aim = this.#pointer ? [this.#pointer[1] * (rows - 1), this.#pointer[0] * (columns - 1)] : centre;
    const goal = resting ? aim.map(Math.round) : aim;
    const way = plus(goal, this.#eye, -1);
    const arrived = Math.hypot(...way) < 0.02;
    const eye = arrived ? goal : plus(this.#eye, way, 1 - Math.exp(-Math.min(now - this.#drawnAt, GLIDE) / GLIDE));
    this.#eye = [clamp(eye[0], 0, rows - 1), clamp(eye[1], 0, columns - 1)];
    this.#drawnAt = now;
    return arrived && resting;
  }

  /** The disparity of what is under a click, or undefined. `range` is searched where the field has no depth map. */
  disparityUnder(event, range) {
    const { field } = this;
    const place = placeIn(this.picture, event);
    if (!field || this.picture.hidden || place.some((share) => share !== clamp(share))) return undefined;
    const pixel = place.map((share, axis) => Math.floor(share * field.size[axis]));
    const [eye, focus] = field.mode === "parallax" ? [this.#eye, this.focus(field)] : [field.centre, 0];
    const ring = html("div.ring", { onanimationend: () => ring.remove() });
    Object.assign(ring.style, { left: `${100 * place[0]}%`, top: `${100 * place[1]}%` });
    this.picture.append(ring);
    if (field.disparities.length) return mappedDisparity(field, eye, focus, pixel);
    this.redraw();
    return range && searchedDisparity(this.painter, field, eye, focus, pixel, range);
  }

  apertureSlider(onChange) {
    const set = (aperture) => ((this.aperture = aperture), this.redraw(), onChange());
    const percent = (aperture) => (aperture ? `${Math.round(100 * aperture)}%` : "pinhole");
    return slider("Aperture", { min: 0, max: 1, step: 0.01 }, () => this.aperture, set, percent);
  }
}
