// The viewer's controls. Each shows what `get` gives when it is refreshed, and tells `set` what the user chose.
/** @import { Child } from "../../fields/player/page/dom.js" */
/** @import { LengthUnit } from "./messages.d.ts" */
import { assign, html, live, row } from "../../fields/player/page/dom.js";

/** @type {(value: number, digits?: number) => number} */
export const rounded = (value, digits = 4) => Number(value.toPrecision(digits));

/** @type {(unit: LengthUnit, lengths: number[], digits: number) => string} `lengths` are in mm. */
export const inWords = (unit, lengths, digits) =>
  `${lengths.map((mm) => rounded(mm / unit.mm, digits)).join(" × ")} ${unit.name}`;

/** @type {(condition: () => unknown, node: HTMLElement) => HTMLElement} */
export const shownIf = (condition, node) => live(node, () => assign(node, { hidden: !condition() }));

/** @type {(label: string, onclick: () => void, title?: string) => HTMLButtonElement} */
export const button = (label, onclick, title = "") => html("button", { type: "button", onclick, title }, label);

/** @type {(title: string, open: boolean, ...children: Child[]) => HTMLElement} */
export const section = (title, open, ...children) => html("details", { open }, html("summary", {}, title), ...children);

/**
 * The current value is always among the choices.
 * @template {string} Value
 * @param {string} label
 * @param {(Value | [value: Value, label: string])[]} options
 * @param {() => Value} get
 * @param {(value: Value) => void} set
 */
export function select(label, options, get, set) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  if (!pairs.some(([value]) => value === get())) pairs.unshift([get(), get()]);
  const input = html("select", { ariaLabel: label }, ...pairs.map(([value, text]) => html("option", { value }, text)));
  input.oninput = () => set(/** @type {Value} */ (input.value));
  live(input, () => assign(input, { value: get() }));
  return row(label, input);
}

/**
 * @param {string} label
 * @param {() => boolean} get
 * @param {(checked: boolean) => void} set
 */
export function toggle(label, get, set) {
  const input = html("input", { type: "checkbox", ariaLabel: label });
  input.oninput = () => set(input.checked);
  live(input, () => assign(input, { checked: get() }));
  return row(label, input);
}

/**
 * @param {string} label
 * @param {() => number} get
 * @param {(value: number) => void} set
 */
export function numberBox(label, get, set) {
  const input = html("input", { type: "number", step: "any", ariaLabel: label });
  input.onchange = () => {
    if (Number.isFinite(input.valueAsNumber)) set(input.valueAsNumber);
  };
  live(input, () => input.matches(":focus") || assign(input, { value: get() }));
  return html("label", {}, label, input);
}

/** @param {number[]} rgb red, green and blue, each from 0 to 1 */
export function hexOf(rgb) {
  const bytes = rgb.map((channel) => Math.round(255 * channel));
  return `#${bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/**
 * @param {string} label
 * @param {() => number[]} get
 * @param {(rgb: number[]) => void} set
 */
export function colourBox(label, get, set) {
  const input = html("input", { type: "color", ariaLabel: label });
  input.oninput = () => set([1, 3, 5].map((start) => parseInt(input.value.slice(start, start + 2), 16) / 255));
  return live(input, () => assign(input, { value: hexOf(get()) }));
}
