// The picture: it takes light fields as they arrive, and draws them from wherever the pointer puts the eye.
/** @import { FieldHeader, Picture } from "./headers.d.ts" */
/** @import { Painter, Views } from "./painter.js" */
import { arrowKeys, html, onKeys, placeIn, slider } from "./dom.js";
import { tapsFor } from "./lens.js";
import { cameraPad, orientationMarker } from "./marks.js";
import { clamp, plus } from "./maths.js";

/** @typedef {Uint8Array<ArrayBuffer>} Payload */
/**
 * A header with what came after it. `disparities` is empty if there is no depth map. `arrived` numbers its pictures.
 * @template {FieldHeader} [Header=FieldHeader]
 * @typedef {Header & {disparities: Float32Array, views: Views, arrived: Set<number>}} Field
 */

const REST = 160; // ms of stillness, after which the eye settles on one view, which is sharper than a blend
const GLIDE = 45; // ms: the time constant with which the eye follows the pointer

/** @type {(bytes: Payload) => Float32Array} */
export const floatsIn = (bytes) => new Float32Array(bytes.slice().buffer);

/** @type {(text: string) => string} */
export const capitalised = (text) => text.replace(/^./, (letter) => letter.toUpperCase());

/** @type {(field: Field) => boolean} */
export const isWhole = (field) => field.arrived.size === field.pictures.count;

/** @type {(get: () => number, set: (aperture: number) => void) => HTMLElement} */
export const apertureSlider = (get, set) =>
  slider("Aperture", { min: 0, max: 1, step: 0.01 }, get, set, (share) =>
    share ? `${Math.round(100 * share)}%` : "pinhole",
  );

/**
 * Makes `handle` take messages in order, although JPEG takes time to decode.
 * @template Message
 * @param {(header: Message, payload: Payload) => unknown} handle
 * @param {(text: string) => void} report shows any error that it throws
 * @returns {(header: Message, payload?: Payload) => void}
 */
export function inOrder(handle, report) {
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();
  return (header, payload = new Uint8Array()) => {
    queue = queue
      .then(() => handle(header, payload))
      .catch((error) => {
        report(error.message);
        console.error(error);
      });
  };
}

/**
 * Its node's `data-settled` is true while the picture is up to date and the eye is at rest.
 * @template {FieldHeader} Header
 */
export class Viewport {
  /** @type {Field<Header> | undefined} */
  field;
  background = [0, 0, 0];
  /** @type {number[] | undefined} where the pointer is in the picture, as from `placeIn` */
  pointer;
  aperture = () => 0;
  /** @type {(field: Field<Header>) => number} gives the disparity that is in focus */
  focus = () => 0;
  /** @type {(field: Field<Header>) => void} is told when a field is first drawable, and when it is whole */
  onField = () => {};
  /** @type {(view: number[]) => void} is told the row and column that the dots or the keys choose */
  onView = () => {};

  /** @type {Field<Header> | undefined} */
  #arriving;
  #eye = [0, 0];
  /** @type {number[] | undefined} the view that the eye goes to while the pointer is elsewhere */
  #chosenView;
  #movedAt = 0;
  #drawnAt = 0;
  #queued = false;

  /**
   * @param {Painter} painter
   * @param {string} name tells a screen reader what the picture is, and its keys
   */
  constructor(painter, name) {
    this.painter = painter;
    this.picture = html("div.picture", { hidden: true }, painter.canvas);
    this.surface = html("div.surface", { tabIndex: 0, role: "application", ariaLabel: name }, this.picture);
    this.marker = orientationMarker();
    this.pad = cameraPad((view) => this.#choose(view));
    this.notice = html("p.banner.notice", { role: "status" }, "Loading…");
    this.node = html("div.viewport", {}, this.surface, this.marker.node, this.pad.node, this.notice);

    this.viewKeys = arrowKeys(([right, down]) => this.#choose(plus(this.view, [down, right])));
    onKeys(this.pad.node, this.viewKeys);
    this.surface.addEventListener("pointermove", (event) => this.#point(placeIn(this.picture, event)));
    this.surface.addEventListener("pointerleave", () => this.#point());
    painter.canvas.addEventListener("webglcontextlost", () =>
      this.say("The browser ran out of graphics memory: reload."),
    );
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
    if (this.#arriving !== this.field) this.painter.release(this.#arriving?.views);
    const views = this.painter.allocate(header.pictures);
    this.#arriving = { ...header, disparities: floatsIn(payload), views, arrived: new Set() };
  }

  /**
   * @param {Picture} header
   * @param {Payload} payload
   */
  async addPicture({ index, jpeg }, payload) {
    const field = this.#arriving;
    if (!field) return;
    this.painter.upload(field.views, index, jpeg ? await createImageBitmap(new Blob([payload])) : payload);
    field.arrived.add(index);
    if (field !== this.field && this.isDrawable(field)) {
      if (!isWhole(field) || `${this.field?.centre}` !== `${field.centre}`) this.#eye = field.centre;
      this.painter.release(this.field?.views);
      this.field = field;
      this.layOut(field);
    } else if (!isWhole(field)) return;
    this.onField(field);
    this.redraw();
  }

  /** @param {Field<Header>} field */
  isDrawable(field) {
    return isWhole(field);
  }

  /** Gives the painter its memory back. */
  close() {
    for (const field of new Set([this.field, this.#arriving])) this.painter.release(field?.views);
    this.field = this.#arriving = undefined;
  }

  /** The row and column that were last chosen, or else the middle ones. */
  get view() {
    const { rows = 1, columns = 1, centre = [0, 0] } = this.field ?? {};
    return (this.#chosenView ?? centre).map((index, axis) => clamp(index, 0, [rows, columns][axis] - 1));
  }

  /** @param {number[]} view */
  #choose(view) {
    this.#chosenView = view;
    this.#point();
    this.onView(this.view);
  }

  /**
   * Fits all but the canvas to a new field.
   * @param {Field<Header>} field
   */
  layOut(field) {
    this.node.style.setProperty("--aspect", `${field.pictures.aspect}`);
    this.picture.hidden = false;
    if (field.camera) this.marker.turn(field.camera);
    this.say("");
  }

  followsPointer() {
    return true;
  }

  /** @param {number[]} [place] */
  #point(place) {
    this.pointer = this.picture.hidden ? undefined : place?.map((share) => clamp(share));
    this.#movedAt = performance.now();
    if (this.followsPointer()) this.redraw();
  }

  redraw() {
    if (this.#queued || !this.field) return;
    this.#queued = true;
    this.node.dataset.settled = "false";
    requestAnimationFrame(() => {
      this.#queued = false;
      if (!this.field) return;
      if (this.draw(this.field)) this.node.dataset.settled = `${isWhole(this.field)}`;
      else this.redraw();
    });
  }

  /**
   * Returns false if another frame must follow.
   * @param {Field<Header>} field
   */
  draw(field) {
    const settled = !isWhole(field) || this.#glide(field);
    const wanted = tapsFor(field, this.#eye, this.aperture(), this.focus(field));
    const taps = wanted.filter(([, , view]) => field.arrived.has(view));
    this.painter.blend(field.views, taps, this.background);
    if (field.pictures.count > 1) this.pad.light(field, taps);
    return settled;
  }

  /**
   * Moves the eye on towards the pointer. True once it is at rest.
   * @param {FieldHeader} field
   */
  #glide({ rows, columns }) {
    const now = performance.now();
    const resting = now - this.#movedAt > REST || rows * columns === 1;
    const pointed = this.pointer ? [this.pointer[1] * (rows - 1), this.pointer[0] * (columns - 1)] : this.view;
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
   * Has a click, or Enter for the middle, ring a place in the picture and tell `choose` where it is.
   * @param {(place: number[]) => void} choose takes a place as from `placeIn`
   * @param {() => boolean} counts whether a click does so now
   */
  onPlace(choose, counts = () => true) {
    /** @param {number[]} place */
    const mark = (place) => {
      if (this.picture.hidden || place.some((share) => share !== clamp(share))) return;
      const ring = html("div.ring", { onanimationend: () => ring.remove() });
      Object.assign(ring.style, { left: `${100 * place[0]}%`, top: `${100 * place[1]}%` });
      this.picture.append(ring);
      choose(place);
    };
    this.surface.addEventListener("click", (event) => counts() && mark(placeIn(this.picture, event)));
    onKeys(this.surface, { Enter: () => counts() && mark([0.5, 0.5]) });
  }
}
