// A transfer function as a list of points, each [value, red, green, blue, opacity].
import { clamp, plus } from "../../fields/player/page/maths.js";

/** @typedef {number[][]} Points */

const LONGEST_RUN = 3; // of points from one corner to the next, for all to have handles
const MOST_CORNERS = 24;
const STRAIGHT = 1e-5; // of opacity

/**
 * The point that the curve passes through at `value`.
 * @type {(points: Points, value: number) => number[]}
 */
export function pointAt(points, value) {
  const last = points.length - 1;
  const after = points.findIndex((point) => point[0] > value);
  const [low, high] = after < 0 ? [points[last], points[last]] : [points[Math.max(after - 1, 0)], points[after]];
  const share = high[0] > low[0] ? (value - low[0]) / (high[0] - low[0]) : 0;
  const [, ...channels] = plus(low, plus(high, low, -1), share);
  return [value, ...channels.map((channel) => clamp(channel))];
}

/**
 * The indices of the points where the opacity bends most, and of the two ends, rising.
 * @param {Points} points
 */
function cornersOf(points) {
  const corners = [...new Set([0, points.length - 1])];
  while (corners.length < MOST_CORNERS) {
    const lines = corners.map((index) => points[index]);
    const misses = points.map((point, index) =>
      corners.includes(index) ? 0 : Math.abs(point[4] - pointAt(lines, point[0])[4]),
    );
    const worst = misses.reduce((best, miss, index) => (miss > misses[best] ? index : best), 0);
    if (misses[worst] < STRAIGHT) break;
    corners.push(worst);
    corners.sort((a, b) => a - b);
  }
  return corners;
}

/**
 * The indices of the points that get a handle, rising: all but those that only carry a colour map along a line.
 * @param {Points} points
 */
export function handlesOf(points) {
  return cornersOf(points).flatMap((corner, index, corners) => {
    const run = (corners[index + 1] ?? corner + 1) - corner;
    return Array.from({ length: run > LONGEST_RUN ? 1 : run }, (_, step) => corner + step);
  });
}

/**
 * The indices of the handles on each side of the point `index`; beyond the list where there is none.
 * @type {(points: Points, index: number, handles?: number[]) => number[]}
 */
export const neighboursOf = (points, index, handles = handlesOf(points)) => [
  handles.findLast((handle) => handle < index) ?? -1,
  handles.find((handle) => handle > index) ?? points.length,
];

/**
 * The curve with the point `index` moved or removed, and where that point now is. The points up to its `neighbours`
 * keep their colours, and take their opacity from the new straight lines.
 * @param {Points} points
 * @param {number} index
 * @param {number[]} neighbours
 * @param {Points} replacement the moved point, or nothing
 */
export function reshaped(points, index, [before, after], replacement) {
  const corners = [points[before], ...replacement, points[after]].filter(Boolean);
  const between = [...points.slice(before + 1, index), ...points.slice(index + 1, after)];
  const laid = between.map((point) => point.with(4, pointAt(corners, point[0])[4]));
  const place = laid.filter((point) => point[0] <= replacement[0]?.[0]).length;
  return {
    points: [...points.slice(0, before + 1), ...laid.toSpliced(place, 0, ...replacement), ...points.slice(after)],
    index: Math.max(before + place + replacement.length, 0),
  };
}

/**
 * The curve, moved and stretched so that the two values `from` become the two values `to`.
 * @type {(points: Points, from: number[], to: number[]) => Points}
 */
export function stretched(points, from, to) {
  const scale = (to[1] - to[0]) / (from[1] - from[0]) || 1;
  return points.map((point) => point.with(0, to[0] + scale * (point[0] - from[0])));
}
