// Orbit, pan and zoom, by pointer, wheel and keys. A camera is {position, target, up, fov}.
import { clamp, cross, dot, plus, rotated, scaled, unit } from "./maths.js";

const CLICK = 4; // pixels that a click may wander
const KEY_STEP = 0.04;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_KEYS = { "+": 0.9, "=": 0.9, "-": 1 / 0.9 };

/** Right, down and forward. */
export function axesOf({ position, target, up }) {
  const forward = unit(plus(target, position, -1));
  const right = unit(cross(forward, up));
  return [right, cross(forward, right), forward];
}

/** Of the world's axes that are upright in the picture, the one nearest to up; or else up itself. */
function poleOf(camera) {
  const [right, down] = axesOf(camera);
  const upright = [
    [0, 0, 1],
    [0, 1, 0],
    [1, 0, 0],
  ].filter((axis) => Math.abs(dot(axis, right)) < 1e-6);
  return upright.sort((a, b) => Math.abs(dot(b, down)) - Math.abs(dot(a, down)))[0] ?? down;
}

/** Moves are in heights of the picture. A drag across it is half a turn. */
function orbited(camera, [x, y]) {
  const [right, down] = axesOf(camera);
  const pole = poleOf(camera);
  const spin = Math.PI * x * (dot(pole, down) > 0 ? 1 : -1);
  const turned = (vector) => rotated(rotated(vector, right, -Math.PI * y), pole, spin);
  const position = plus(camera.target, turned(plus(camera.position, camera.target, -1)));
  return { ...camera, position, up: turned(scaled(down, -1)) };
}

function panned(camera, [x, y], height) {
  const [right, down] = axesOf(camera);
  const move = plus(scaled(right, -x * height), down, -y * height);
  return { ...camera, position: plus(camera.position, move), target: plus(camera.target, move) };
}

/** Zoom narrows the field of view, so that the camera never enters the scene. */
const zoomed = (camera, factor) => ({ ...camera, fov: clamp(camera.fov * factor, 0.2, 100) });

export function steer(stage, getCamera, setCamera, onClick) {
  const { surface, picture } = stage;
  let last = null;
  let dragged = false;

  const move = (by, pan) =>
    setCamera(pan ? panned(getCamera(), by, stage.field?.camera.height ?? 0) : orbited(getCamera(), by));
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
  surface.onlostpointercapture = () => (last = null);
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
