// Orbit, pan and zoom, by pointer, wheel and keys.
/** @import { Pose } from "./messages.d.ts" */
/** @import { ModeViewport } from "./modes.js" */
import { clamp, plus } from "../../fields/player/page/maths.js";
import { cross, dot, normalised, rotated, scaled } from "./vectors.js";

const CLICK = 4; // pixels that a click may wander
const KEY_STEP = 0.04; // heights of the picture
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** @type {Record<string, number>} */
const ZOOM_KEYS = { "+": 0.9, "=": 0.9, "-": 1 / 0.9 };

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
 * @param {ModeViewport} viewport
 * @param {{getCamera: () => Pose, setCamera: (camera: Pose) => void, onClick: (event: MouseEvent) => void}} actions
 */
export function steer(viewport, { getCamera, setCamera, onClick }) {
  const { surface, picture } = viewport;
  /** @type {number[] | null} */
  let last = null;
  let dragged = false;

  /** @type {(by: number[], pan: boolean) => void} */
  const move = (by, pan) =>
    setCamera(pan ? panned(getCamera(), by, viewport.field?.camera?.height ?? 0) : orbited(getCamera(), by));
  surface.oncontextmenu = (event) => event.preventDefault();
  surface.onpointerdown = (event) => {
    [last, dragged] = [[event.clientX, event.clientY], false];
    surface.setPointerCapture(event.pointerId);
  };
  surface.onpointermove = (event) => {
    if (!last || !event.isPrimary) return;
    const by = plus([event.clientX, event.clientY], last, -1);
    if (!dragged && Math.hypot(...by) < CLICK) return;
    [last, dragged] = [plus(last, by), true];
    move(scaled(by, 1 / (picture.clientHeight || surface.clientHeight)), event.shiftKey || event.buttons > 1);
  };
  surface.onlostpointercapture = () => {
    last = null;
  };
  surface.onclick = (event) => dragged || onClick(event);
  surface.onwheel = (event) => {
    event.preventDefault();
    setCamera(zoomed(getCamera(), Math.exp(clamp(event.deltaY, -100, 100) / 800)));
  };
  surface.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (ARROWS[event.key]) move(scaled(ARROWS[event.key], KEY_STEP), event.shiftKey);
    else if (ZOOM_KEYS[event.key]) setCamera(zoomed(getCamera(), ZOOM_KEYS[event.key]));
    else return;
    event.preventDefault();
    event.stopPropagation(); // A notebook has its own use for these keys.
  };
}
