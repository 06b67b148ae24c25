// The picture: it takes light fields as they arrive, and draws them from wherever the pointer puts the eye.
/** @import { FieldHeader, Picture } from "./headers.d.ts" */
/** @import { Painter, Views } from "./painter.js" */
import { html, placeIn, slider } from "./dom.js";
import { mappedDisparity, searchedDisparity, tapsFor } from "./lens.js";
import { cameraPad, orientationMarker } from "./marks.js";
import { clamp, plus } from "./maths.js";

/** @typedef {Uint8Array<ArrayBuffer>} Payload */
/**
 * A header with what came after it. `disparities` is empty if there is no depth map.
 * @template {FieldHeader} [Header=FieldHeader]
 * @typedef {Header & {disparities: Float32Array, views: Views}} Field
 */

const REST = 160; // ms of stillness, after which the eye settles on one view, which is sharper than a blend
const GLIDE = 45; // ms: the time constant with which the eye follows the pointer

/** @type {(bytes: Payload) => Float32Array} */
export const floatsIn = (bytes) => new Float32Array(bytes.slice().buffer);

/** @type {(text: string) => string} */
export const capitalised = (text) => text.replace(/^./, (letter) => letter.toUpperCase());

/**
 * Its node's `data-settled` is true while the picture is up to date and the eye is at rest.
 * @template {FieldHeader} Header
 */
export class Viewport {
  /** @type {Field<Header> | undefined} */
  field;
  aperture = 0;
  background = [0, 0, 0];
  /** @type {number[] | undefined} where the pointer is in the picture, as from `placeIn` */
  pointer;
  /** @type {(field: Field<Header>) => number} gives the disparity that is in focus */
  focus = () => 0;
  /** @type {(field: Field<Header>) => void} is told when a field has arrived whole */
  onField = () => {};

  /** @type {Field<Header> | undefined} */
  #arriving;
  #eye = [0, 0];
  #movedAt = 0;
  #drawnAt = 0;
  #queued = false;

  /** @param {Painter} painter */
  constructor(painter) {
    this.painter = painter;
    this.picture = html("div.picture", { hidden: true }, painter.canvas);
    this.surface = html("div.surface", { tabIndex: 0 }, this.picture);
    this.marker = orientationMarker();
    this.pad = cameraPad();
    this.notice = html("p.banner.notice", { role: "status" }, "Loading…");
    this.node = html("div.viewport", {}, this.surface, this.marker.node, this.pad.node, this.notice);

    this.surface.addEventListener("pointermove", (event) => this.#point(placeIn(this.picture, event)));
    this.surface.addEventListener("pointerleave", () => this.#point());
    painter.canvas.addEventListener("webglcontextlost", () =>
      this.say("The browser ran out of graphics memory: reload."),
    );
  }

  /**
   * Makes `handle` take messages in order, although JPEG takes time to decode, and shows any error that it throws.
   * @template Message
   * @param {(header: Message, payload: Payload) => unknown} handle
   * @returns {(header: Message, payload?: Payload) => void}
   */
  inOrder(handle) {
    /** @type {Promise<unknown>} */
    let queue = Promise.resolve();
    return (header, payload = new Uint8Array()) => {
      queue = queue
        .then(() => handle(header, payload))
        .catch((error) => {
          this.say(error.message);
          console.error(error);
        });
    };
  }

  /** @param {string} text */
  say(text) {
    this.notice.textContent = capitalised(text);
  }

  /**
   * @param {Header} header
   * @param {Payload} payload
   */
  beginField(header, payload) {
    this.painter.release(this.#arriving?.views);
    this.#arriving = { ...header, disparities: floatsIn(payload), views: this.painter.allocate(header.pictures) };
  }

  /**
   * @param {Picture} header
   * @param {Payload} payload
   */
  async addPicture({ index, jpeg }, payload) {
    const field = this.#arriving;
    if (!field) return; // In a notebook, a second copy of the widget can join halfway.
    this.painter.upload(field.views, index, jpeg ? await createImageBitmap(new Blob([payload])) : payload);
    if (index < field.pictures.count - 1) return;

    if (`${this.field?.centre}` !== `${field.centre}`) this.#eye = field.centre;
    this.painter.release(this.field?.views);
    [this.field, this.#arriving] = [field, undefined];
    this.layOut(field);
    this.onField(field);
    this.redraw();
  }

  /**
   * Fits all but the canvas to a new field.
   * @param {Field<Header>} field
   */
  layOut(field) {
    this.node.style.setProperty("--aspect", `${field.pictures.aspect}`);
    this.picture.hidden = false;
    if (field.camera) this.marker.turn(field.camera.axes);
    this.say("");
  }

  followsPointer() {
    return true;
  }

  /** @param {number[]} [place] */
  #point(place) {
    this.pointer = place?.map((share) => clamp(share));
    this.#movedAt = performance.now();
    if (this.followsPointer()) this.redraw();
  }

  redraw() {
    if (this.#queued || !this.field) return;
    this.#queued = true;
    this.node.dataset.settled = "false";
    requestAnimationFrame(() => {
      this.#queued = false;
      if (this.field && this.draw(this.field)) this.node.dataset.settled = "true";
      else this.redraw();
    });
  }

  /**
   * Returns false if another frame must follow.
   * @param {Field<Header>} field
   */
  draw(field) {
    const settled = this.#glide(field);
    const taps = tapsFor(field, this.#eye, this.aperture, this.focus(field));
    this.painter.blend(field.views, taps, this.background);
    if (field.pictures.count > 1) this.pad.light(field, taps);
    return settled;
  }

  /**
   * Moves the eye on towards the pointer. True once it is at rest.
   * @param {FieldHeader} field
   */
  #glide({ rows, columns, centre }) {
    const now = performance.now();
    const resting = now - this.#movedAt > REST || rows * columns === 1;
    const pointed = this.pointer ? [this.pointer[1] * (rows - 1), this.pointer[0] * (columns - 1)] : centre;
    const goal = resting ? pointed.map(Math.round) : pointed;
    const way = plus(goal, this.#eye, -1);
    const arrived = Math.hypot(...way) < 0.02;
    const eye = arrived ? goal : plus(this.#eye, way, 1 - Math.exp(-Math.min(now - this.#drawnAt, GLIDE) / GLIDE));
    this.#eye = [clamp(eye[0], 0, rows - 1), clamp(eye[1], 0, columns - 1)];
    this.#drawnAt = now;
    return arrived && resting;
  }

  /**
   * The eye and the focus of the picture on show.
   * @param {Field<Header>} field
   */
  lens(field) {
    return { eye: this.#eye, focus: this.focus(field) };
  }

  /**
   * The disparity of what is under a click, if there is anything.
   * @param {MouseEvent} event
   * @param {number[]} [range] is searched where the field has no depth map
   */
  disparityUnder(event, range) {
    const { field } = this;
    const place = placeIn(this.picture, event);
    if (!field || this.picture.hidden || place.some((share) => share !== clamp(share))) return undefined;
    const pixel = place.map((share, axis) => Math.floor(share * field.size[axis]));
    const { eye, focus } = this.lens(field);
    const ring = html("div.ring");
    ring.onanimationend = () => ring.remove();
    Object.assign(ring.style, { left: `${100 * place[0]}%`, top: `${100 * place[1]}%` });
    this.picture.append(ring);
    if (field.disparities.length) return mappedDisparity(field, eye, focus, pixel);
    this.redraw(); // The search draws on the canvas.
    return range && searchedDisparity(this.painter, field, eye, focus, pixel, range);
  }

  /** @param {() => void} onChange */
  apertureSlider(onChange) {
    return slider(
      "Aperture",
      { min: 0, max: 1, step: 0.01 },
      () => this.aperture,
      (aperture) => {
        this.aperture = aperture;
        this.redraw();
        onChange();
      },
      (aperture) => (aperture ? `${Math.round(100 * aperture)}%` : "pinhole"),
    );
  }
}
