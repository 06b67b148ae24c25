// The editor of a transfer function, by pointer, keys and typed numbers.
/** @import { Points } from "./curve.js" */
/** @import { Histogram } from "./messages.d.ts" */
import { arrowKeys, html, live, onKeys, refresh } from "../../fields/player/page/dom.js";
import { clamp } from "../../fields/player/page/maths.js";
import { colourBox, iconButton, numberBox } from "./controls.js";
import { handlesOf, neighboursOf, pointAt, reshaped } from "./curve.js";
import { Plot } from "./plot.js";

const REACH = 9; // pixels from a handle within which it is grabbed
const NUDGE = 2; // pixels that an arrow key moves it
const EDITOR_NAME =
  "Transfer function. The arrow keys move the chosen point, Page Up and Page Down choose another, " +
  "Enter adds one and Delete removes it.";

/**
 * A "reset" event on its node undoes any zoom.
 * @param {object} curve
 * @param {() => Histogram} curve.histogram
 * @param {() => Points} curve.points
 * @param {(points: Points) => void} curve.setPoints
 * @param {() => (by: number) => void} curve.startShift gives the function that moves the curve from where it is now
 */
export function transferEditor({ histogram, points, setPoints, startShift }) {
  const plot = new Plot();
  const { canvas } = plot;
  let chosen = 0;
  /** @type {((event: MouseEvent) => void) | null} */
  let drag = null;

  const current = () => {
    chosen = Math.min(chosen, points().length - 1);
    return points()[chosen];
  };
  /** @type {{of?: Points, all: number[]}} */
  let found = { all: [] };
  const handles = () => {
    if (found.of !== points()) found = { of: points(), all: handlesOf(points()) };
    return found.all;
  };
  const neighbours = () => neighboursOf(points(), chosen, handles());
  /** @type {(all: Points, neighbours: number[]) => {min: number, max: number}} */
  const roomBetween = (all, [before, after]) => ({
    min: all[before]?.[0] ?? -Infinity,
    max: all[after]?.[0] ?? Infinity,
  });

  /** @param {{points: Points, index: number}} result */
  function adopt(result) {
    chosen = result.index;
    setPoints(result.points);
  }

  /** Returns the function that moves the point `index` of `all`. */
  function mover(all = points(), index = chosen, around = neighbours()) {
    const { min, max } = roomBetween(all, around);
    const ridesOnColours = around[1] - around[0] > 2;
    return (value = all[index][0], opacity = all[index][4]) => {
      const inOrder = clamp(value, min, max);
      const point = ridesOnColours ? pointAt(all, inOrder) : all[index].with(0, inOrder);
      adopt(reshaped(all, index, around, [point.with(4, opacity)]));
    };
  }

  /**
   * As `mover`, for a new point.
   * @param {number} value
   */
  function adder(value) {
    const index = points().filter((point) => point[0] <= value).length;
    const all = points().toSpliced(index, 0, pointAt(points(), value));
    const moved = handles().map((handle) => (handle < index ? handle : handle + 1));
    return mover(all, index, neighboursOf(all, index, moved));
  }

  function add() {
    const [value] = current();
    const { min, max } = roomBetween(points(), neighbours());
    const [other] = [max, min, ...plot.span].filter((end) => Number.isFinite(end) && end !== value);
    adder((value + other) / 2)();
  }

  const remove = () => handles().length > 1 && adopt(reshaped(points(), chosen, neighbours(), []));

  /** @param {number[]} colour */
  function recolour(colour) {
    const [before, after] = neighbours();
    const point = current().toSpliced(1, 3, ...colour);
    adopt({ points: points().toSpliced(before + 1, after - before - 1, point), index: before + 1 });
  }

  /** @param {0 | 1} side */
  function step(side) {
    const index = neighbours()[side];
    chosen = points()[index] ? index : side ? 0 : points().length - 1;
    refresh(root);
  }

  /** @param {MouseEvent} event */
  function handleAt(event) {
    const { x, y } = plot.pointerAt(event);
    const all = [...handles(), chosen];
    const distances = all.map((index) => plot.placeOf(points()[index])).map((at) => Math.hypot(at[0] - x, at[1] - y));
    return all[distances.findLastIndex((distance) => distance < REACH && distance === Math.min(...distances))];
  }

  canvas.onpointerdown = (event) => {
    canvas.focus({ preventScroll: true }); // A number that is being typed belongs to the point chosen until now.
    canvas.setPointerCapture(event.pointerId);
    const [start, hit] = [plot.pointerAt(event), handleAt(event)];
    if (hit === undefined && start.onStrip) {
      const shift = startShift();
      drag = (to) => shift(plot.valueAt(plot.pointerAt(to).x) - plot.valueAt(start.x));
      return;
    }
    chosen = hit ?? chosen;
    const move = hit === undefined ? adder(plot.valueAt(start.x)) : mover();
    drag = (to) => {
      const { x, y } = plot.pointerAt(to);
      move(clamp(plot.valueAt(x), ...plot.span), plot.opacityAt(y));
    };
    if (hit === undefined) drag(event);
    refresh(root);
  };
  canvas.onpointermove = (event) => {
    const { onStrip } = plot.pointerAt(event);
    canvas.style.cursor = handleAt(event) !== undefined ? "grab" : onStrip ? "ew-resize" : "crosshair";
    drag?.(event);
  };
  canvas.onlostpointercapture = () => {
    drag = null;
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const [middle, factor] = [plot.valueAt(plot.pointerAt(event).x), Math.exp(clamp(event.deltaY, -100, 100) / 500)];
    const [least, most] = [Math.min(histogram().low, points()[0][0]), Math.max(histogram().high, pointsEnd())];
    if (factor * (plot.span[1] - plot.span[0]) < (most - least) / 1000) return;
    plot.span = plot.span.map((end) => clamp(middle + factor * (end - middle), least, most));
    refresh(root);
  };
  const pointsEnd = () => points()[points().length - 1][0];
  onKeys(canvas, {
    ...arrowKeys(([right, down], { shiftKey }) => {
      const [[x, y], pixels] = [plot.placeOf(current()), shiftKey ? 5 * NUDGE : NUDGE];
      mover()(
        right ? plot.valueAt(x + pixels * right) : undefined,
        down ? plot.opacityAt(y + pixels * down) : undefined,
      );
    }),
    PageUp: () => step(0),
    PageDown: () => step(1),
    Enter: add,
    Delete: remove,
    Backspace: remove,
  });

  /** @type {Histogram | undefined} the one that the plot's span was fitted to */
  let fitted;
  /** @type {unknown[]} what the canvas was last drawn from */
  let drawn = [];
  live(canvas, () => {
    if (fitted !== histogram()) [fitted, plot.span] = [histogram(), [histogram().low, histogram().high]];
    const state = [current(), points(), plot.span];
    if (state.some((part, index) => part !== drawn[index])) plot.draw(histogram(), points(), handles(), chosen);
    drawn = state;
  });

  const title = "Click to add a point. Drag the colour strip to shift them all. Scroll to zoom.";
  Object.assign(canvas, { tabIndex: 0, role: "application", ariaLabel: EDITOR_NAME, title });
  const value = numberBox(
    "Value",
    () => current()[0],
    (to) => mover()(to),
    () => roomBetween(points(), neighbours()),
  );
  const opacity = numberBox(
    "Opacity",
    () => current()[4],
    (to) => mover()(undefined, to),
    () => ({ min: 0, max: 1 }),
    3,
  );
  const root = html(
    "div.transfer",
    {},
    canvas,
    html(
      "div.point",
      {},
      iconButton("previous", "Previous point", () => step(0)),
      iconButton("next", "Next point", () => step(1)),
      colourBox("Colour of the point", () => current().slice(1, 4), recolour),
      html("label", {}, html("span", {}, "Value"), value),
      html("label", {}, html("span", {}, "Opacity"), opacity),
      iconButton("add", "Add a point", add),
      iconButton("close", "Remove the point", remove),
    ),
  );
  root.addEventListener("reset", () => {
    [fitted, chosen] = [undefined, 0];
  });
  return root;
}
