// A synthetic aperture, and finding the focus. An eye is a fractional [row, column]; a focus is a disparity.
import { between, clamp, plus } from "./maths.js";

const PATCH = 24; // pixels
const TRIALS = 48;

/** Pixels, in x and y, that a point of unit disparity moves back as the eye moves to its place. */
const leverAt = ({ levers }, [row, column]) => [between(levers.across, column), between(levers.down, row)];

/** The taps that `Painter.blend` takes. What is in focus stays where the camera at the lever `pivot` sees it. */
export function tapsFor(field, eye, aperture, focus, pivot = [0, 0]) {
  const middle = leverAt(field, eye);
  const { across, down } = field.levers;
  const reach = aperture * Math.hypot(...[across, down].map((levers) => Math.max(...levers.map(Math.abs))));
  const rim = Math.min(reach, 0.5); // Views fade in, so that the aperture opens smoothly.
  const taps = [];
  for (let view = 0; view < field.rows * field.columns; view++) {
    const place = [Math.floor(view / field.columns), view % field.columns];
    const lever = leverAt(field, place);
    const nearest = clamp(1 - Math.abs(place[0] - eye[0])) * clamp(1 - Math.abs(place[1] - eye[1]));
    const open = rim && clamp(1 + (reach - Math.hypot(...plus(lever, middle, -1))) / rim);
    const weight = Math.max(nearest, open);
    if (weight > 1e-3) taps.push([focus * (pivot[0] - lever[0]), focus * (pivot[1] - lever[1]), view, weight]);
  }
  return taps;
}

/** From the field's map: the disparity of what the eye sees at `pixel`, or of something near it; or undefined. */
export function mappedDisparity(field, eye, focus, pixel) {
  const [width, height] = field.size;
  const lever = leverAt(field, eye);
  const reach = Math.ceil(width / 16);
  let best = { miss: width / 50 };
  for (let y = Math.max(pixel[1] - reach, 0); y < Math.min(pixel[1] + reach, height); y++) {
    for (let x = Math.max(pixel[0] - reach, 0); x < Math.min(pixel[0] + reach, width); x++) {
      const disparity = field.disparities[y * width + x];
      const miss = Math.hypot(...plus(plus([x, y], lever, focus - disparity), pixel, -1));
      // Of the points that land on the pixel, the nearest hides the others.
      if (miss < 1 && best.miss < 1 ? disparity > best.disparity : miss < best.miss) best = { miss, disparity };
    }
  }
  return best.disparity;
}

/** With no map: the disparity at which the mean of many views is most like the eye's own, around `pixel`. */
export function searchedDisparity(painter, field, eye, focus, pixel, [far, near]) {
  const lever = leverAt(field, eye);
  const corner = plus(pixel, lever, -focus).map((middle, axis) =>
    Math.round(clamp(middle - PATCH / 2, 0, field.size[axis] - PATCH)),
  );
  const box = [...corner, PATCH, PATCH];
  const patch = (aperture, disparity) => {
    painter.blend(field.views, tapsFor(field, eye, aperture, disparity, lever), [0, 0, 0], box);
    return painter.read(box);
  };
  const sharp = patch(0, 0);
  const trials = Array.from({ length: TRIALS }, (_, index) => far + ((near - far) * index) / (TRIALS - 1));
  const errors = trials.map((trial) => patch(1, trial).reduce((sum, value, at) => sum + (value - sharp[at]) ** 2, 0));
  return Math.max(...errors) > 0 ? trials[errors.indexOf(Math.min(...errors))] : undefined;
}

/** Millimetres beyond the camera's target, and the disparity there. */
export const disparityBeyond = ({ camera }, mm) =>
  camera.disparityScale * (1 / (camera.distance + mm) - camera.convergence);
export const beyondAt = ({ camera }, disparity) =>
  1 / (disparity / camera.disparityScale + camera.convergence) - camera.distance;
