// All that touches WebGL. The canvas has one pixel for each pixel of a view, or of the panel.
import { BLEND, COVER, INTERLEAVE } from "./shaders.js";

const UNITS = { views: 0, taps: 1, across: 2, down: 3 };

export class Painter {
  constructor(canvas) {
    const options = { alpha: false, antialias: false, depth: false, preserveDrawingBuffer: true };
    const gl = (this.gl = canvas.getContext("webgl2", options));
    if (!gl) throw new Error("This page needs WebGL2, which the browser lacks or has turned off.");
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    gl.enable(gl.SCISSOR_TEST);
    this.blending = this.#program(BLEND);
    this.interleaving = this.#program(INTERLEAVE);
    for (const name of ["taps", "across", "down"]) this.#texture(name, gl.TEXTURE_2D, gl.NEAREST);
  }

  /** Room for some pictures of one size. */
  allocate({ width, height, count }) {
    const texture = this.#texture("views", this.gl.TEXTURE_2D_ARRAY, this.gl.LINEAR);
    this.gl.texStorage3D(this.gl.TEXTURE_2D_ARRAY, 1, this.gl.RGB8, width, height, count);
    return { texture, width, height };
  }

  release(views) {
    if (views) this.gl.deleteTexture(views.texture);
  }

  /** `source` is RGB bytes or a decoded picture. */
  upload(views, index, source) {
    const { gl } = this;
    this.#bind(views);
    gl.texSubImage3D(
      gl.TEXTURE_2D_ARRAY,
      0,
      0,
      0,
      index,
      views.width,
      views.height,
      1,
      gl.RGB,
      gl.UNSIGNED_BYTE,
      source,
    );
  }

  /** `taps` are rows of shift in x and y, view and weight. `box` is the left, top, width and height to draw. */
  blend(views, taps, background, box) {
    const { gl } = this;
    this.#floats("taps", gl.RGBA32F, gl.RGBA, taps.length, new Float32Array(taps.flat()));
    gl.useProgram(this.blending);
    gl.uniform3fv(gl.getUniformLocation(this.blending, "background"), background);
    this.#draw(views, views, box);
  }

  calibrate(panel, phases) {
    const { gl } = this;
    this.panel = panel;
    this.#floats("across", gl.RGB32F, gl.RGB, panel.width, phases.subarray(0, -panel.height), 3);
    this.#floats("down", gl.R32F, gl.RED, panel.height, phases.subarray(-panel.height), 1);
  }

  interleave(views) {
    this.gl.useProgram(this.interleaving);
    this.#draw(views, this.panel);
  }

  /** RGBA bytes of a box of the canvas. */
  read([left, top, width, height]) {
    const { gl } = this;
    const pixels = new Uint8Array(4 * width * height);
    gl.readPixels(left, gl.canvas.height - top - height, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    return pixels;
  }

  #draw(views, { width, height }, [left, top, wide, tall] = [0, 0, width, height]) {
    const { gl } = this;
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.scissor(left, height - top - tall, wide, tall);
    this.#bind(views);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  #bind(views) {
    this.gl.activeTexture(this.gl.TEXTURE0 + UNITS.views);
    this.gl.bindTexture(this.gl.TEXTURE_2D_ARRAY, views.texture);
  }

  #floats(name, storage, format, width, values, channels = 4) {
    const { gl } = this;
    gl.activeTexture(gl.TEXTURE0 + UNITS[name]);
    gl.texImage2D(gl.TEXTURE_2D, 0, storage, width, values.length / (width * channels), 0, format, gl.FLOAT, values);
  }

  #texture(name, target, filter) {
    const { gl } = this;
    const texture = gl.createTexture();
    gl.activeTexture(gl.TEXTURE0 + UNITS[name]);
    gl.bindTexture(target, texture);
    for (const key of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(target, key, filter);
    for (const key of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(target, key, gl.CLAMP_TO_EDGE);
    return texture;
  }

  #program(fragment) {
    const { gl } = this;
    const program = gl.createProgram();
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, COVER],
      [gl.FRAGMENT_SHADER, fragment],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    gl.useProgram(program);
    for (const [name, index] of Object.entries(UNITS)) gl.uniform1i(gl.getUniformLocation(program, name), index);
    return program;
  }
}
