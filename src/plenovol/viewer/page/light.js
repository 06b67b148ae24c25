// The controls of the lighting, which the scan's look holds for the whole scene.
/** @import { Desk } from "./desk.js" */
/** @import { LightingTable } from "./messages.d.ts" */
import { html, slider } from "../../fields/player/page/dom.js";
import { shownIf, toggle } from "./controls.js";

const DEGREE = Math.PI / 180;

/** @param {Desk} desk */
export function lightControls({ about, settings, change }) {
  const look = () => settings.layers[0].look;
  let lastLit = about.default_lighting; // what comes back when the light is turned on
  const lighting = () => {
    lastLit = look().lighting || lastLit;
    return lastLit;
  };
  /** @param {LightingTable | false} value */
  function setLighting(value) {
    const scan = { ...settings.layers[0], look: { ...look(), lighting: value } };
    change({ layers: settings.layers.with(0, scan), own_lighting: true });
  }
  /**
   * @param {string} label
   * @param {Exclude<keyof LightingTable, "direction">} key
   * @param {number} max
   * @param {(value: number) => number} [format]
   */
  const part = (label, key, max, format) =>
    slider(
      label,
      { min: 0, max },
      () => lighting()[key],
      (value) => setLighting({ ...lighting(), [key]: value }),
      format,
    );

  // Where the light comes from: degrees to the right, and above.
  const bearing = () => {
    const [x, y, z] = lighting().direction;
    return [Math.atan2(-x, z) / DEGREE, Math.atan2(y, Math.hypot(x, z)) / DEGREE];
  };
  /** @type {(label: string, index: 0 | 1) => HTMLElement} */
  const angle = (label, index) => {
    /** @param {number} value */
    const set = (value) => {
      const [side, rise] = bearing()
        .with(index, value)
        .map((part) => part * DEGREE);
      const direction = [-Math.sin(side) * Math.cos(rise), Math.sin(rise), Math.cos(side) * Math.cos(rise)];
      setLighting({ ...lighting(), direction });
    };
    return slider(
      label,
      { min: -85, max: 85, step: 1 },
      () => bearing()[index],
      set,
      (degrees) => `${Math.round(degrees)}°`,
    );
  };
  const parts = [part("Occlusion", "occlusion", 1), part("Ambient", "ambient", 1), part("Diffuse", "diffuse", 1.5)];
  parts.push(part("Specular", "specular", 1), part("Shininess", "shininess", 100, Math.round));
  const lit = toggle(
    "Lit",
    () => Boolean(look().lighting),
    (on) => setLighting(on && lighting()),
  );
  const whenLit = shownIf(() => look().lighting, ...parts, angle("From the right", 0), angle("From above", 1));
  return [
    shownIf(() => look().projection === "composite", lit, whenLit),
    shownIf(() => look().projection === "maximum", html("p.aside", {}, "A maximum intensity projection is unlit.")),
  ];
}
