export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);
export const rounded = (value, digits = 4) => Number(value.toPrecision(digits));
export const scaled = (a, factor) => a.map((value) => value * factor);
export const plus = (a, b, factor = 1) => a.map((value, axis) => value + factor * b[axis]);
export const dot = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);
export const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];
export const unit = (a) => scaled(a, 1 / Math.hypot(...a));

/** About a unit `axis`, anticlockwise as seen from its tip. */
export function rotated(a, axis, angle) {
  const turned = plus(scaled(a, Math.cos(angle)), cross(axis, a), Math.sin(angle));
  return plus(turned, axis, dot(axis, a) * (1 - Math.cos(angle)));
}

/** The value at a fractional index. */
export function between(values, index) {
  const before = Math.floor(index);
  return values[before] + (index - before) * (values[Math.ceil(index)] - values[before]);
}
