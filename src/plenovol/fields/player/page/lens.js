// A synthetic aperture, and finding the focus. An eye is a fractional [row, column]; a focus is a disparity.
/** @import { FieldCamera, FieldHeader, LengthUnit } from "./headers.d.ts" */
/** @import { Painter, Tap } from "./painter.js" */
/** @import { Field } from "./viewport.js" */
import { clamp, interpolated, plus, rounded } from "./maths.js";

const PATCH = 24; // pixels along the side of the square that a search compares
const TRIALS = 48; // disparities that it tries

/**
 * The eye's x and y from the rig's camera, in baselines: the pixels that a point of unit disparity moves the other way.
 * @type {(field: FieldHeader, eye: number[]) => number[]}
 */
export const offsetOf = ({ offsets }, [row, column]) => [
  interpolated(offsets.across, column),
  interpolated(offsets.down, row),
];

/**
 * The views that the aperture takes in, each shifted so that the plane in focus lines up. See also aperture.py.
 * @param {FieldHeader} field
 * @param {number[]} eye
 * @param {number} aperture from 0, a pinhole, to 1
 * @param {number} focus
 * @param {number[]} pivot the offset of the camera in whose picture that plane stays still
 */
export function tapsFor(field, eye, aperture, focus, pivot = [0, 0]) {
  const middle = offsetOf(field, eye);
  const { across, down } = field.offsets;
  const radius = aperture * Math.hypot(...[across, down].map((offsets) => Math.max(...offsets.map(Math.abs))));
  const rim = Math.min(radius, 0.5); // Views fade in, so that the aperture opens smoothly.
  /** @type {Tap[]} */
  const taps = [];
  for (let view = 0; view < field.rows * field.columns; view++) {
    const place = [Math.floor(view / field.columns), view % field.columns];
    const offset = offsetOf(field, place);
    const bilinear = clamp(1 - Math.abs(place[0] - eye[0])) * clamp(1 - Math.abs(place[1] - eye[1]));
    const open = rim && clamp(1 + (radius - Math.hypot(...plus(offset, middle, -1))) / rim);
    const weight = Math.max(bilinear, open);
    if (weight > 1e-3) taps.push([focus * (pivot[0] - offset[0]), focus * (pivot[1] - offset[1]), view, weight]);
  }
  return taps;
}

/**
 * From the field's map: the disparity of what the eye sees at `pixel`, or of something near it.
 * @param {Field} field
 * @param {number[]} eye
 * @param {number} focus
 * @param {number[]} pixel
 */
export function mappedDisparity(field, eye, focus, pixel) {
  const [width, height] = field.size;
  const offset = offsetOf(field, eye);
  const reach = Math.ceil(width / 16);
  let best = { miss: width / 50, disparity: NaN };
  for (let y = Math.max(pixel[1] - reach, 0); y < Math.min(pixel[1] + reach, height); y++) {
    for (let x = Math.max(pixel[0] - reach, 0); x < Math.min(pixel[0] + reach, width); x++) {
      const disparity = field.disparities[y * width + x];
      const miss = Math.hypot(...plus(plus([x, y], offset, focus - disparity), pixel, -1));
      // Of the points that land on the pixel, the nearest hides the others.
      if (miss < 1 && best.miss < 1 ? disparity > best.disparity : miss < best.miss) best = { miss, disparity };
    }
  }
  return Number.isNaN(best.disparity) ? undefined : best.disparity;
}

/**
 * With no map: the disparity at which the mean of many views is most like the eye's nearest view, around `pixel`.
 * @param {Painter} painter
 * @param {Field} field
 * @param {number[]} eye
 * @param {number} focus
 * @param {number[]} pixel
 * @param {number[]} range the farthest and the nearest disparity to try
 */
export function searchedDisparity(painter, field, eye, focus, pixel, [far, near]) {
  // A moving eye sees a blend of views, whose double image would match a wrong focus best.
  const view = eye.map(Math.round);
  const offset = offsetOf(field, view);
  const corner = plus(pixel, offset, -focus).map((middle, axis) =>
    Math.round(clamp(middle - PATCH / 2, 0, field.size[axis] - PATCH)),
  );
  const box = [...corner, PATCH, PATCH];
  /** @type {(aperture: number, disparity: number) => Uint8Array} */
  const patch = (aperture, disparity) => {
    painter.blend(field.views, tapsFor(field, view, aperture, disparity, offset), [0, 0, 0], box);
    return painter.read(box);
  };
  const sharp = patch(0, 0);
  const trials = Array.from({ length: TRIALS }, (_, index) => far + ((near - far) * index) / (TRIALS - 1));
  const errors = trials.map((trial) => patch(1, trial).reduce((sum, value, at) => sum + (value - sharp[at]) ** 2, 0));
  return Math.max(...errors) > 0 ? trials[errors.indexOf(Math.min(...errors))] : undefined;
}

/**
 * How many millimetres beyond the camera's target a disparity lies.
 * @type {(camera: FieldCamera, disparity: number) => number}
 */
export const depthBeyondTarget = (camera, disparity) =>
  Number((1 / (disparity / camera.disparity_scale + camera.convergence) - camera.distance).toFixed(9));

/** @type {(unit: LengthUnit, lengths: number[], digits: number) => string} `lengths` are in mm. */
export const inWords = (unit, lengths, digits) =>
  `${lengths.map((mm) => rounded(mm / unit.mm, digits)).join(" × ")} ${unit.name}`;
