// The drawing of a transfer function over a histogram, and the axes that it is drawn on.
/** @import { Points } from "./curve.js" */
/** @import { Histogram } from "./messages.d.ts" */
import { html, placeIn } from "../../fields/player/page/dom.js";
import { clamp, rounded } from "../../fields/player/page/maths.js";
import { hexOf } from "./controls.js";
import { pointAt } from "./curve.js";

const [WIDTH, HEIGHT, MARGIN, FLOOR, STRIP] = [288, 156, 8, 126, 10]; // CSS pixels; the colour strip is below FLOOR
const POWER = 3; // The opacity axis is stretched near zero, where 0.002 and 0.02 look quite different.

export class Plot {
  canvas = html("canvas", { width: 2 * WIDTH, height: 2 * HEIGHT });
  /** The values at its left and right. */
  span = [0, 1];

  /** @type {(point: number[]) => number[]} */
  placeOf([value, , , , opacity = 0]) {
    const [low, high] = this.span;
    return [
      MARGIN + ((WIDTH - 2 * MARGIN) * (value - low)) / (high - low),
      FLOOR - (FLOOR - MARGIN) * opacity ** (1 / POWER),
    ];
  }

  /** @param {number} x */
  valueAt(x) {
    const [low, high] = this.span;
    return low + ((high - low) * (x - MARGIN)) / (WIDTH - 2 * MARGIN);
  }

  /** @param {number} y */
  opacityAt(y) {
    return clamp((FLOOR - y) / (FLOOR - MARGIN)) ** POWER;
  }

  /** @param {MouseEvent} event */
  pointerAt(event) {
    const [x, y] = placeIn(this.canvas, event);
    return { x: x * WIDTH, y: y * HEIGHT, onStrip: y * HEIGHT > FLOOR };
  }

  /** @type {(histogram: Histogram, points: Points, handles: number[], chosen: number) => void} */
  draw(histogram, points, handles, chosen) {
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    pen.reset();
    pen.scale(2, 2);
    this.#drawHistogram(pen, histogram);
    this.#drawCurve(pen, points);
    for (const index of [...handles, chosen]) {
      const [[x, y], handle, isChosen] = [this.placeOf(points[index]), new Path2D(), index === chosen];
      handle.arc(x, y, isChosen ? 5.5 : 4, 0, 2 * Math.PI);
      Object.assign(pen, { fillStyle: hexOf(points[index].slice(1, 4)), strokeStyle: isChosen ? "#5ac8fa" : "#fff" });
      pen.lineWidth = isChosen ? 2.5 : 1.25;
      pen.fill(handle);
      pen.stroke(handle);
    }
    const [low, high] = this.span;
    Object.assign(pen, { fillStyle: "#9aa3b2", font: "10px system-ui, sans-serif" });
    for (const [index, align] of /** @type {const} */ (["left", "center", "right"]).entries()) {
      const value = low + (index / 2) * (high - low);
      pen.textAlign = align;
      pen.fillText(`${high - low > 50 ? Math.round(value) : rounded(value, 3)}`, this.placeOf([value])[0], HEIGHT - 3);
    }
  }

  /** @type {(pen: CanvasRenderingContext2D, histogram: Histogram) => void} */
  #drawHistogram(pen, { low, high, counts }) {
    /** @param {number} bin */
    const edge = (bin) => this.placeOf([low + ((high - low) * bin) / counts.length])[0];
    const tallest = Math.log1p(Math.max(...counts));
    pen.beginPath();
    counts.forEach((count, bin) => {
      pen.rect(edge(bin), FLOOR, edge(bin + 1) - edge(bin), (-(FLOOR - MARGIN) * Math.log1p(count)) / tallest);
    });
    pen.fillStyle = "#272d37";
    pen.fill();
  }

  /** @type {(pen: CanvasRenderingContext2D, points: Points) => void} */
  #drawCurve(pen, points) {
    const curve = new Path2D();
    for (let x = 0; x <= WIDTH; x += 0.5) {
      const point = pointAt(points, this.valueAt(x));
      const y = this.placeOf(point)[1];
      curve.lineTo(x, y);
      pen.fillStyle = hexOf(point.slice(1, 4));
      pen.fillRect(x, FLOOR + 4, 0.5, STRIP);
      pen.globalAlpha = 0.45;
      pen.fillRect(x, y, 0.5, FLOOR - y);
      pen.globalAlpha = 1;
    }
    Object.assign(pen, { strokeStyle: "#e6e9ef", lineWidth: 1.25 });
    pen.stroke(curve);
  }
}
