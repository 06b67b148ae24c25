// What the pointer and the keys do in the picture, and on the marks over it.
/** @import { FieldCamera } from "../../fields/player/page/headers.d.ts" */
/** @import { Desk } from "./desk.js" */
/** @import { Settings } from "./messages.d.ts" */
import { onKeys, placeIn, refresh } from "../../fields/player/page/dom.js";
import { offsetOf } from "../../fields/player/page/lens.js";
import { AXIS_ENDS } from "../../fields/player/page/marks.js";
import { clamp } from "../../fields/player/page/maths.js";
import { showLabelCard } from "./labels.js";
import { steer } from "./orbit.js";

/** @type {Settings["mode"][]} These show one view, so that a click means one ray. */
const PICKING = ["parallax", "anaglyph", "panel"];

/** @type {(camera: FieldCamera, mm: number) => number} */
const disparityBeyondTarget = (camera, mm) =>
  camera.disparity_scale * (1 / (camera.distance + mm) - camera.convergence);

/**
 * Focuses on what is seen at a `place` in the picture, and names it if it is a label.
 * @type {(desk: Desk, place: number[]) => void}
 */
function pick(desk, place) {
  const { viewport, about } = desk;
  if (!viewport.field) return;
  const [settings, eye] = [{ ...desk.settings }, offsetOf(viewport.field, viewport.lens(viewport.field).eye)];
  desk.choose(
    () => ({ type: /** @type {const} */ ("pick"), settings, point: place, eye }),
    ({ focus, label }) => {
      if (about.labels && label !== null) showLabelCard(desk, about.labels, label, place);
      return focus === null ? {} : { focus };
    },
  );
}

/** @param {Desk} desk */
function makeMarkerTurn(desk) {
  for (const { side, axis, end, knob } of desk.viewport.marker.ends) {
    const turn = () =>
      desk.choose(
        () => ({ type: /** @type {const} */ ("side"), settings: desk.settings, name: side }),
        ({ camera }) => ({ camera, focus: 0 }),
      );
    const ariaLabel = `Look from ${desk.about.anatomical ? side : AXIS_ENDS[axis][end]}`;
    Object.assign(knob, { onclick: turn, role: "button", tabIndex: 0, ariaLabel });
    onKeys(knob, { Enter: turn, " ": turn });
  }
}

/** @param {Desk} desk */
export function pointAndSteer(desk) {
  const { viewport, settings } = desk;
  const { surface } = viewport;
  viewport.aperture = () => settings.aperture;
  viewport.focus = ({ camera, focus }) =>
    camera && desk.glance.time === null ? disparityBeyondTarget(camera, settings.focus - focus) : 0;
  viewport.onView = (view) => {
    const moved = `${view}` !== `${desk.glance.view}`;
    desk.glance.view = view;
    if (moved && viewport.compares) desk.look({ view });
  };

  const gesture = steer(
    viewport,
    () => settings.camera,
    (camera) => desk.change({ camera }),
  );
  viewport.onPlace(
    (place) => pick(desk, place),
    () => !gesture.dragged && PICKING.includes(settings.mode) && desk.glance.time === null,
  );
  const closeCard = () => viewport.node.querySelector(".card")?.remove();
  desk.root.addEventListener(
    "pointerdown",
    ({ target }) => /** @type {Element} */ (target).closest(".card") ?? closeCard(),
  );
  surface.addEventListener("keydown", ({ key }) => key === "Escape" && closeCard());
  surface.addEventListener("pointerup", () => refresh(desk.root)); // A drag leaves the controls alone, to be quicker.
  surface.addEventListener("pointermove", (event) => {
    if (settings.mode === "epipolar" && !viewport.picture.hidden)
      desk.look({ point: placeIn(viewport.picture, event).map((at) => clamp(at)) });
  });
  makeMarkerTurn(desk);
}
