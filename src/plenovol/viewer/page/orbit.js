// Orbit, pan and zoom, by pointer, fingers, wheel and keys.
/** @import { Pose } from "./messages.d.ts" */
/** @import { ModeViewport } from "./modes.js" */
import { arrowKeys, onKeys } from "../../fields/player/page/dom.js";
import { clamp, plus } from "../../fields/player/page/maths.js";
import { cross, distanceBetween, dot, normalised, rotated, scaled } from "./vectors.js";

const CLICK = 4; // pixels that a click may wander
const KEY_STEP = 0.04; // heights of the picture
const KEY_ZOOM = 0.9;

/**
 * Right, down and forward.
 * @param {Pose} camera
 */
export function axesOf({ position, target, up }) {
  const forward = normalised(plus(target, position, -1));
  const right = normalised(cross(forward, up));
  return [right, cross(forward, right), forward];
}

/**
 * What a sideways drag turns about: a world axis that is upright in the picture, or else the picture's own vertical.
 * @param {Pose} camera
 */
function poleOf(camera) {
  const [right, down] = axesOf(camera);
  const upright = [
    [0, 0, 1],
    [0, 1, 0],
    [1, 0, 0],
  ].filter((axis) => Math.abs(dot(axis, right)) < 1e-6);
  return upright.sort((a, b) => Math.abs(dot(b, down)) - Math.abs(dot(a, down)))[0] ?? down;
}

/**
 * @param {Pose} camera
 * @param {number[]} move in heights of the picture, each of which is half a turn
 */
function orbited(camera, [x, y]) {
  const [right, down] = axesOf(camera);
  const pole = poleOf(camera);
  const spin = Math.PI * x * (dot(pole, down) > 0 ? 1 : -1);
  /** @param {number[]} vector */
  const turned = (vector) => rotated(rotated(vector, right, -Math.PI * y), pole, spin);
  const position = plus(camera.target, turned(plus(camera.position, camera.target, -1)));
  return { ...camera, position, up: turned(scaled(down, -1)) };
}

/**
 * @param {Pose} camera
 * @param {number[]} move in heights of the picture
 * @param {number} height of the picture at the target, in mm
 */
function panned(camera, [x, y], height) {
  const [right, down] = axesOf(camera);
  const move = plus(scaled(right, -x * height), down, -y * height);
  return { ...camera, position: plus(camera.position, move), target: plus(camera.target, move) };
}

/**
 * Zoom narrows the field of view, so that the camera never enters the scene.
 * @type {(camera: Pose, factor: number) => Pose}
 */
const zoomed = (camera, factor) => ({ ...camera, fov: clamp(camera.fov * factor, 0.2, 100) });

/**
 * One pointer orbits or pans; two pinch to zoom, and pan. The result says whether the last press was a drag.
 * @param {ModeViewport} viewport
 * @param {() => Pose} getCamera
 * @param {(camera: Pose) => void} setCamera
 */
export function steer(viewport, getCamera, setCamera) {
  const { surface, picture } = viewport;
  /** @type {Map<number, number[]>} where each pressed pointer last moved the camera */
  const pointers = new Map();
  const gesture = { dragged: false };

  /** @type {(camera: Pose, by: number[], pan: boolean) => Pose} */
  const moved = (camera, by, pan) =>
    pan ? panned(camera, by, viewport.field?.camera?.height ?? 0) : orbited(camera, by);
  surface.oncontextmenu = (event) => event.preventDefault();
  surface.onpointerdown = (event) => {
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    gesture.dragged = pointers.size > 1;
    surface.setPointerCapture(event.pointerId);
  };
  surface.onpointermove = (event) => {
    const [last, now] = [pointers.get(event.pointerId), [event.clientX, event.clientY]];
    if (!last || (!gesture.dragged && distanceBetween(now, last) < CLICK)) return;
    pointers.set(event.pointerId, now);
    gesture.dragged = viewport.dragging = true;
    const by = scaled(plus(now, last, -1), 1 / (pointers.size * (picture.clientHeight || surface.clientHeight)));
    const other = [...pointers.values()].find((place) => place !== now);
    const pinch = other ? Math.max(distanceBetween(last, other), 1) / Math.max(distanceBetween(now, other), 1) : 1;
    setCamera(moved(zoomed(getCamera(), pinch), by, Boolean(other) || event.shiftKey || event.buttons > 1));
  };
  surface.onlostpointercapture = (event) => {
    pointers.delete(event.pointerId);
    viewport.dragging = false;
  };
  surface.onwheel = (event) => {
    event.preventDefault();
    // A pinch on a touchpad comes as small turns of the wheel, with Ctrl.
    setCamera(zoomed(getCamera(), Math.exp(clamp(event.deltaY * (event.ctrlKey ? 8 : 1), -100, 100) / 800)));
  };
  /** @param {number} factor */
  const zoom = (factor) => () => setCamera(zoomed(getCamera(), factor));
  onKeys(surface, {
    ...arrowKeys((way, { shiftKey }) => setCamera(moved(getCamera(), scaled(way, KEY_STEP), shiftKey))),
    "+": zoom(KEY_ZOOM),
    "=": zoom(KEY_ZOOM),
    "-": zoom(1 / KEY_ZOOM),
  });
  surface.addEventListener("keydown", () => Object.assign(gesture, { dragged: false }), true);
  return gesture;
}
