// The transfer function, edited over the histogram. A point is [value, red, green, blue, opacity].
/** @import { Histogram } from "./messages.d.ts" */
import { html, live, placeIn, refresh } from "../../fields/player/page/dom.js";
import { clamp, plus } from "../../fields/player/page/maths.js";
import { button, colourBox, hexOf, numberBox, rounded } from "./controls.js";

const [WIDTH, HEIGHT, MARGIN, FLOOR, STRIP] = [288, 156, 8, 126, 10]; // CSS pixels; the colour strip is below FLOOR
const REACH = 9; // pixels from a handle within which it is grabbed
const MOST_HANDLES = 40; // With more points, only the chosen one has a handle.
const POWER = 3; // The opacity axis is stretched near zero, where 0.002 and 0.02 look quite different.

/**
 * The point that the curve passes through at `value`.
 * @param {number[][]} points
 * @param {number} value
 */
function pointAt(points, value) {
  const last = points.length - 1;
  const after = points.findIndex((point) => point[0] > value);
  const [low, high] = after < 0 ? [points[last], points[last]] : [points[Math.max(after - 1, 0)], points[after]];
  const share = high[0] > low[0] ? (value - low[0]) / (high[0] - low[0]) : 0;
  return [
    value,
    ...plus(low, plus(high, low, -1), share)
      .slice(1)
      .map((channel) => clamp(channel)),
  ];
}

/**
 * @param {Histogram} histogram
 * @param {() => number[][]} getPoints
 * @param {(points: number[][]) => void} setPoints
 */
export function transferEditor(histogram, getPoints, setPoints) {
  const canvas = html("canvas", { width: 2 * WIDTH, height: 2 * HEIGHT, tabIndex: 0, ariaLabel: "Transfer function" });
  let [low, high] = [histogram.low, histogram.high];
  let chosen = 0;
  /** @type {((to: number[]) => void) | null} */
  let drag = null;

  /** @param {number} value */
  const xOf = (value) => MARGIN + ((WIDTH - 2 * MARGIN) * (value - low)) / (high - low);
  /** @param {number} opacity */
  const yOf = (opacity) => FLOOR - (FLOOR - MARGIN) * opacity ** (1 / POWER);
  /** @param {number} x */
  const valueAt = (x) => low + ((high - low) * (x - MARGIN)) / (WIDTH - 2 * MARGIN);
  /** @param {number} y */
  const opacityAt = (y) => clamp((FLOOR - y) / (FLOOR - MARGIN)) ** POWER;
  /** @param {MouseEvent} event */
  const pointerAt = (event) => placeIn(canvas, event).map((share, axis) => share * (axis ? HEIGHT : WIDTH));
  const current = () => {
    chosen = Math.min(chosen, getPoints().length - 1);
    return getPoints()[chosen];
  };

  /** @param {number[]} pointer */
  function handleAt([x, y]) {
    const distances = getPoints().map((point) => Math.hypot(xOf(point[0]) - x, yOf(point[4]) - y));
    return distances.findLastIndex((distance) => distance < REACH && distance === Math.min(...distances));
  }

  function edit({ value = current()[0], colour = current().slice(1, 4), opacity = current()[4] }) {
    const points = getPoints();
    const inOrder = clamp(value, points[chosen - 1]?.[0] ?? -Infinity, points[chosen + 1]?.[0] ?? Infinity);
    setPoints(points.with(chosen, [inOrder, ...colour, clamp(opacity)]));
  }

  const remove = () => getPoints().length > 1 && setPoints(getPoints().toSpliced(chosen, 1));

  canvas.onpointerdown = (event) => {
    const [x, y] = pointerAt(event);
    const [points, hit] = [getPoints(), handleAt([x, y])];
    canvas.setPointerCapture(event.pointerId);
    if (hit < 0 && y > FLOOR) {
      drag = ([to]) => setPoints(points.map(([value, ...rest]) => [value + valueAt(to) - valueAt(x), ...rest]));
      return;
    }
    drag = ([toX, toY]) => edit({ value: valueAt(clamp(toX, MARGIN, WIDTH - MARGIN)), opacity: opacityAt(toY) });
    chosen = hit < 0 ? points.filter(([value]) => value <= valueAt(x)).length : hit;
    if (hit < 0) setPoints(points.toSpliced(chosen, 0, pointAt(points, valueAt(x)).with(4, opacityAt(y))));
    refresh(root);
  };
  canvas.onpointermove = (event) => {
    const at = pointerAt(event);
    canvas.style.cursor = handleAt(at) >= 0 ? "grab" : at[1] > FLOOR ? "ew-resize" : "crosshair";
    drag?.(at);
  };
  canvas.onlostpointercapture = () => {
    drag = null;
  };
  canvas.onkeydown = (event) => {
    if (["Delete", "Backspace"].includes(event.key)) remove();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const [middle, factor] = [valueAt(pointerAt(event)[0]), Math.exp(clamp(event.deltaY, -100, 100) / 500)];
    const values = getPoints().map(([value]) => value);
    const [least, most] = [Math.min(histogram.low, ...values), Math.max(histogram.high, ...values)];
    if (factor * (high - low) < (most - least) / 1000) return;
    [low, high] = [low, high].map((end) => clamp(middle + factor * (end - middle), least, most));
    refresh(root);
  };

  /** @param {CanvasRenderingContext2D} pen */
  function drawHistogram(pen) {
    const { counts } = histogram;
    /** @param {number} bin */
    const edge = (bin) => xOf(histogram.low + ((histogram.high - histogram.low) * bin) / counts.length);
    const tallest = Math.log1p(Math.max(...counts));
    pen.beginPath();
    counts.forEach((count, bin) => {
      pen.rect(edge(bin), FLOOR, edge(bin + 1) - edge(bin), (-(FLOOR - MARGIN) * Math.log1p(count)) / tallest);
    });
    pen.fillStyle = "#272d37";
    pen.fill();
  }

  /** @param {CanvasRenderingContext2D} pen */
  function drawCurve(pen) {
    const curve = new Path2D();
    for (let x = 0; x <= WIDTH; x += 0.5) {
      const [, red, green, blue, opacity] = pointAt(getPoints(), valueAt(x));
      curve.lineTo(x, yOf(opacity));
      pen.fillStyle = hexOf([red, green, blue]);
      pen.fillRect(x, FLOOR + 4, 0.5, STRIP);
      pen.globalAlpha = 0.45;
      pen.fillRect(x, yOf(opacity), 0.5, FLOOR - yOf(opacity));
      pen.globalAlpha = 1;
    }
    Object.assign(pen, { strokeStyle: "#e6e9ef", lineWidth: 1.25 });
    pen.stroke(curve);
    getPoints().forEach((point, index, points) => {
      if (index !== chosen && points.length > MOST_HANDLES) return;
      const handle = new Path2D();
      handle.arc(xOf(point[0]), yOf(point[4]), index === chosen ? 5.5 : 4, 0, 2 * Math.PI);
      Object.assign(pen, { fillStyle: hexOf(point.slice(1, 4)), strokeStyle: index === chosen ? "#5ac8fa" : "#fff" });
      pen.lineWidth = index === chosen ? 2.5 : 1.25;
      pen.fill(handle);
      pen.stroke(handle);
    });
  }

  /** @type {unknown[]} what the canvas was last drawn from */
  let drawn = [];
  live(canvas, () => {
    const state = [current(), getPoints(), low, high];
    if (state.every((part, index) => part === drawn[index])) return;
    drawn = state;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.reset();
    pen.scale(2, 2);
    drawHistogram(pen);
    drawCurve(pen);
    Object.assign(pen, { fillStyle: "#8b94a3", font: "10px system-ui, sans-serif" });
    for (const [index, align] of /** @type {const} */ (["left", "center", "right"]).entries()) {
      const value = low + (index / 2) * (high - low);
      pen.textAlign = align;
      pen.fillText(`${high - low > 50 ? Math.round(value) : rounded(value, 3)}`, xOf(value), HEIGHT - 3);
    }
  });

  const fields = [
    colourBox(
      "Colour of the point",
      () => current().slice(1, 4),
      (colour) => edit({ colour }),
    ),
    numberBox(
      "Value",
      () => rounded(current()[0]),
      (value) => edit({ value }),
    ),
    numberBox(
      "Opacity",
      () => rounded(current()[4], 2),
      (opacity) => edit({ opacity }),
    ),
    button("×", remove, "Remove the point"),
  ];
  canvas.title = "Click to add a point. Drag the colour strip to shift them all. Scroll to zoom.";
  const root = html("div.transfer", {}, canvas, html("div.point", {}, ...fields));
  return root;
}
