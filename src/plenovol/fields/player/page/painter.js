// Draws views with WebGL, on a canvas that has one pixel for each pixel of a view.
/** @import { PictureShape } from "./headers.d.ts" */
import { html } from "./dom.js";
import { BLEND, COVER } from "./shaders.js";

/** @typedef {{width: number, height: number}} Size */
/** @typedef {Size & {count: number, texture: WebGLTexture}} Views */
/** @typedef {[shiftX: number, shiftY: number, view: number, weight: number]} Tap */

const VIEWS_UNIT = 0;
const TAPS_UNIT = 1;
export const FIRST_FREE_UNIT = 2;

/**
 * Where the browser cannot draw, this says why in `parent`, and throws.
 * @param {HTMLElement} parent
 */
export function painterFor(parent) {
  try {
    return new Painter();
  } catch (error) {
    parent.append(html("p", { role: "alert" }, error instanceof Error ? error.message : `${error}`));
    throw error;
  }
}

export class Painter {
  canvas = html("canvas", { ariaHidden: "true" });
  /** @type {Views | undefined} the last light field's room, since clearing new room takes longer than drawing */
  #spare;

  constructor() {
    /** @type {WebGLContextAttributes} */
    const options = { alpha: false, antialias: false, depth: false, preserveDrawingBuffer: true };
    const gl = this.canvas.getContext("webgl2", options);
    if (!gl) throw new Error("This page needs WebGL2, which the browser lacks or has turned off.");
    this.gl = gl;
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    gl.enable(gl.SCISSOR_TEST);
    this.blending = this.program(BLEND, { taps: TAPS_UNIT });
  }

  /**
   * Room for some pictures of one size.
   * @param {PictureShape} shape
   * @returns {Views}
   */
  allocate({ width, height, count }) {
    const { gl } = this;
    const spare = this.#spare;
    if (spare && count > 1) {
      this.#spare = undefined;
      if (spare.width === width && spare.height === height && spare.count === count) return spare;
      gl.deleteTexture(spare.texture);
    }
    const texture = this.#texture(VIEWS_UNIT, gl.TEXTURE_2D_ARRAY, gl.LINEAR);
    gl.texStorage3D(gl.TEXTURE_2D_ARRAY, 1, gl.RGB8, width, height, count);
    return { texture, width, height, count };
  }

  /** @param {Views} [views] */
  release(views) {
    if (views && views.count > 1 && !this.#spare) this.#spare = views;
    else if (views) this.gl.deleteTexture(views.texture);
  }

  /**
   * @param {Views} views
   * @param {number} index
   * @param {Uint8Array | ImageBitmap} source RGB bytes, or a decoded picture
   */
  upload(views, index, source) {
    const { gl } = this;
    const { width, height } = views;
    this.#bind(views);
    // @ts-expect-error: each kind of source has an overload, but their union has none.
    gl.texSubImage3D(gl.TEXTURE_2D_ARRAY, 0, 0, 0, index, width, height, 1, gl.RGB, gl.UNSIGNED_BYTE, source);
  }

  /**
   * Draws the weighted mean of shifted views.
   * @param {Views} views
   * @param {Tap[]} taps
   * @param {number[]} background
   * @param {number[]} [box] the left, top, width and height to draw
   */
  blend(views, taps, background, box) {
    const { gl } = this;
    this.setTable(TAPS_UNIT, 4, taps.length, new Float32Array(taps.flat()));
    gl.useProgram(this.blending);
    gl.uniform3fv(gl.getUniformLocation(this.blending, "background"), background);
    this.draw(this.blending, views, views, box);
  }

  /**
   * RGBA bytes of a box of the canvas.
   * @param {number[]} box
   */
  read([left, top, width, height]) {
    const { gl } = this;
    const pixels = new Uint8Array(4 * width * height);
    gl.readPixels(left, gl.canvas.height - top - height, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    return pixels;
  }

  /**
   * @param {WebGLProgram} program
   * @param {Views} views
   * @param {Size} size of the canvas
   * @param {number[]} box
   */
  draw(program, views, { width, height }, [left, top, wide, tall] = [0, 0, width, height]) {
    const { gl } = this;
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    gl.useProgram(program);
    gl.viewport(0, 0, width, height);
    gl.scissor(left, height - top - tall, wide, tall);
    this.#bind(views);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  /**
   * @param {string} fragment a shader's source
   * @param {Record<string, number>} tables a texture unit for each of its samplers but `views`, for `setTable` to fill
   */
  program(fragment, tables) {
    const { gl } = this;
    const program = gl.createProgram();
    for (const [index, source] of [COVER, fragment].entries()) {
      const shader = /** @type {WebGLShader} */ (gl.createShader(index ? gl.FRAGMENT_SHADER : gl.VERTEX_SHADER));
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(`WebGL: ${gl.getProgramInfoLog(program)}`);
    gl.useProgram(program);
    gl.uniform1i(gl.getUniformLocation(program, "views"), VIEWS_UNIT);
    for (const [name, unit] of Object.entries(tables)) {
      gl.uniform1i(gl.getUniformLocation(program, name), unit);
      this.#texture(unit, gl.TEXTURE_2D, gl.NEAREST);
    }
    return program;
  }

  /**
   * @param {number} unit
   * @param {1 | 3 | 4} channels
   * @param {number} width
   * @param {Float32Array} values
   */
  setTable(unit, channels, width, values) {
    const { gl } = this;
    const [storage, format] = { 1: [gl.R32F, gl.RED], 3: [gl.RGB32F, gl.RGB], 4: [gl.RGBA32F, gl.RGBA] }[channels];
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.texImage2D(gl.TEXTURE_2D, 0, storage, width, values.length / (width * channels), 0, format, gl.FLOAT, values);
  }

  /** @param {Views} views */
  #bind(views) {
    this.gl.activeTexture(this.gl.TEXTURE0 + VIEWS_UNIT);
    this.gl.bindTexture(this.gl.TEXTURE_2D_ARRAY, views.texture);
  }

  /**
   * @param {number} unit
   * @param {GLenum} target
   * @param {GLenum} filter
   */
  #texture(unit, target, filter) {
    const { gl } = this;
    const texture = gl.createTexture();
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(target, texture);
    for (const key of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(target, key, filter);
    for (const key of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(target, key, gl.CLAMP_TO_EDGE);
    return texture;
  }
}
