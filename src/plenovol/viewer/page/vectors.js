import { plus } from "../../fields/player/page/maths.js";

/** @type {(a: number[], factor: number) => number[]} */
export const scaled = (a, factor) => a.map((value) => value * factor);

/** @type {(a: number[], b: number[]) => number} */
export const dot = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);

/** @type {(a: number[], b: number[]) => number[]} */
export const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];

/** @type {(a: number[]) => number[]} */
export const normalised = (a) => scaled(a, 1 / Math.hypot(...a));

/** @type {(a: number[], b: number[]) => number} */
export const distanceBetween = (a, b) => Math.hypot(...plus(a, b, -1));

/**
 * About a unit `axis`, anticlockwise as seen from its tip.
 * @param {number[]} a
 * @param {number[]} axis
 * @param {number} angle in radians
 */
export function rotated(a, axis, angle) {
  const turned = plus(scaled(a, Math.cos(angle)), cross(axis, a), Math.sin(angle));
  return plus(turned, axis, dot(axis, a) * (1 - Math.cos(angle)));
}
