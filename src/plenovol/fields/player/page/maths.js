/** @type {(value: number, low?: number, high?: number) => number} */
export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

/** @type {(a: number[], b: number[], factor?: number) => number[]} */
export const plus = (a, b, factor = 1) => a.map((value, axis) => value + factor * b[axis]);

/**
 * The value at a fractional index.
 * @param {number[]} values
 * @param {number} index
 */
export function interpolated(values, index) {
  const before = Math.floor(index);
  return values[before] + (index - before) * (values[Math.ceil(index)] - values[before]);
}

/** @type {(value: number, digits?: number) => number} */
export const rounded = (value, digits = 4) => Number(value.toPrecision(digits));
