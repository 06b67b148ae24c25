// The viewer's controls. Each shows what `get` gives when it is refreshed, and tells `set` what the user chose.
/** @import { Child, Limits } from "../../fields/player/page/dom.js" */
/** @import { Desk } from "./desk.js" */
/** @import { Settings } from "./messages.d.ts" */
import { assign, html, live, rangeInput, row, svg } from "../../fields/player/page/dom.js";
import { rounded } from "../../fields/player/page/maths.js";

const ICONS = {
  undo: "M5.5 3 2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  redo: "m10.5 3 3 3-3 3M13.5 6H6a3.5 3.5 0 0 0 0 7h3",
  panel: "M2 4.5h7m3 0h2M2 11.5h2m3 0h7M10.5 2.5v4m-5 3v4",
  screen: "M2.5 6V2.5H6m4 0h3.5V6m0 4v3.5H10m-4 0H2.5V10",
  close: "m4 4 8 8m0-8-8 8",
  record: "M2.5 5h3l1-1.5h3l1 1.5h3v7.5h-11zM8 6.8a1.8 1.8 0 1 0 .01 0",
  add: "M8 3v10M3 8h10",
  previous: "M10 3.5 5.5 8l4.5 4.5",
  next: "M6 3.5 10.5 8 6 12.5",
};

/** @type {(condition: () => unknown, ...children: Child[]) => HTMLElement} */
export const shownIf = (condition, ...children) =>
  live(html("div.group", {}, ...children), (node) => assign(node, { hidden: !condition() }));

/** @type {(label: string, onclick: () => unknown, title?: string) => HTMLButtonElement} */
export const button = (label, onclick, title = "") => html("button", { type: "button", onclick, title }, label);

/** @type {(icon: keyof typeof ICONS, label: string, onclick: () => unknown, title?: string) => HTMLButtonElement} */
export function iconButton(icon, label, onclick, title = label) {
  const drawing = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[icon] }));
  return html("button.icon", { type: "button", onclick, title, ariaLabel: label }, drawing);
}

/** @type {(...buttons: Child[]) => HTMLElement} */
export const buttonRow = (...buttons) => html("div.row", {}, html("span"), ...buttons);

/** @type {(title: string, open: boolean, ...children: Child[]) => HTMLDetailsElement} */
export const section = (title, open, ...children) => html("details", { open }, html("summary", {}, title), ...children);

/**
 * Disables `node` whenever there is a `reason`, which is then its tooltip.
 * @template {HTMLButtonElement | HTMLInputElement | HTMLOptionElement} Choice
 * @param {Choice} node
 * @param {() => string | undefined} reason
 */
export function refusable(node, reason) {
  const { title } = node;
  return live(node, () =>
    assign(/** @type {HTMLButtonElement} */ (node), { disabled: !!reason(), title: reason() || title }),
  );
}

/**
 * Has `input` call `set` and run `update`; but while a promise from `set` is pending, it shows what the user chose.
 * @template {HTMLElement} Input
 * @param {Input} input
 * @param {() => unknown} set
 * @param {() => void} update
 */
function bound(input, set, update) {
  let pending = 0;
  input.oninput = async () => {
    pending++;
    await set();
    if (!--pending) update();
  };
  return live(input, () => pending || update());
}

/**
 * A value that is not among the choices is shown, but cannot be chosen.
 * @template {string} Value
 * @param {string} label
 * @param {(Value | [value: Value, label: string])[]} options
 * @param {() => Value} get
 * @param {(value: Value) => unknown} set
 * @param {(value: Value) => string | undefined} refusal why it cannot be chosen now
 */
export function select(label, options, get, set, refusal = () => undefined) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  const choices = pairs.map(([value, text]) =>
    refusable(html("option", { value }, text), () => refusal(/** @type {Value} */ (value))),
  );
  const other = html("option", { disabled: true, hidden: true });
  const input = html("select", { ariaLabel: label }, ...choices, other);
  const update = () => {
    assign(other, { value: get(), textContent: get() });
    assign(input, { value: get() });
  };
  return row(
    label,
    bound(input, () => set(/** @type {Value} */ (input.value)), update),
  );
}

/** @type {(label: string, get: () => boolean, set: (checked: boolean) => unknown) => HTMLInputElement} */
export function checkBox(label, get, set) {
  const input = html("input", { type: "checkbox", ariaLabel: label });
  const update = () => assign(input, { checked: get() });
  return bound(input, () => set(input.checked), update);
}

/** @type {(label: string, get: () => boolean, set: (checked: boolean) => unknown) => HTMLElement} */
export const toggle = (label, get, set) => row(label, checkBox(label, get, set));

/**
 * A setting that is on or off.
 * @param {Desk} desk
 * @param {string} label
 * @param {{[Name in keyof Settings]: Settings[Name] extends boolean ? Name : never}[keyof Settings]} name
 */
export function flag(desk, label, name) {
  const box = checkBox(
    label,
    () => desk.settings[name],
    (on) => desk.change({ [name]: on }),
  );
  return row(
    label,
    refusable(box, () => (desk.settings[name] ? undefined : desk.refusals[`${name}:True`])),
  );
}

/**
 * Takes its text on Enter, or when it loses the keyboard, and then shows what is in use.
 * @type {(label: string, get: () => string, set: (text: string) => void) => HTMLInputElement}
 */
export function textBox(label, get, set) {
  const input = html("input", { type: "text", ariaLabel: label, autocomplete: "off", spellcheck: false });
  const update = () => "typing" in input.dataset || assign(input, { value: get() });
  const finish = () => {
    const typed = "typing" in input.dataset;
    delete input.dataset.typing;
    if (typed) set(input.value);
    update();
  };
  input.oninput = () => Object.assign(input.dataset, { typing: "" });
  input.onchange = input.onblur = finish;
  return live(input, update);
}

/**
 * The comma of 0,5 is a decimal point. That of 1,000 might not be, so it makes no number.
 * @param {string} text
 */
function numberIn(text) {
  const plain = text.trim().replace("−", "-");
  return !plain || /^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain) ? NaN : Number(plain.replace(",", "."));
}

/**
 * What is no number within `limits` is refused, in a "refusal" event.
 * @param {string} label
 * @param {() => number} get
 * @param {(value: number) => void} set
 * @param {() => Partial<Limits>} limits
 */
export function numberBox(label, get, set, limits = () => ({}), digits = 5) {
  const shown = () => `${rounded(get(), digits)}`;
  const input = textBox(label, shown, (text) => {
    const [value, { min = -Infinity, max = Infinity }] = [numberIn(text), limits()];
    if (Number.isFinite(value) && min <= value && value <= max) return set(value);
    const ends = [min > -Infinity && `from ${rounded(min, 5)}`, max < Infinity && `up to ${rounded(max, 5)}`];
    const detail = `${[`${label} must be a number`, ...ends.filter(Boolean)].join(" ")}, not “${text}”: it stays ${shown()}`;
    input.dispatchEvent(new CustomEvent("refusal", { bubbles: true, detail }));
  });
  input.classList.add("number");
  return input;
}

/**
 * A slider over `range`, and a box that takes any number within `limits`.
 * @param {string} label
 * @param {() => Limits} range
 * @param {() => number} get
 * @param {(value: number) => void} set
 * @param {() => Partial<Limits>} [limits]
 */
export const numberSlider = (label, range, get, set, limits) =>
  html(
    "div.row",
    {},
    html("span", {}, label),
    rangeInput(`${label} slider`, range, get, set),
    numberBox(label, get, set, limits, 4),
  );

/** @param {number[]} rgb red, green and blue, each from 0 to 1 */
export function hexOf(rgb) {
  const bytes = rgb.map((channel) => Math.round(255 * channel));
  return `#${bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/** @type {(hex: string) => number[]} */
export const rgbOf = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16) / 255);

/** @type {(label: string, get: () => number[], set: (rgb: number[]) => unknown) => HTMLInputElement} */
export function colourBox(label, get, set) {
  const input = html("input", { type: "color", ariaLabel: label });
  const update = () => assign(input, { value: hexOf(get()) });
  return bound(input, () => set(rgbOf(input.value)), update);
}
