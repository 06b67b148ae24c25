// Elements and sliders. Text only ever becomes a text node, never markup.

/** @typedef {keyof HTMLElementTagNameMap} Tag */
/** @typedef {Node | string | false} Child */
/** @typedef {{min: number, max: number, step?: number}} Limits */
/**
 * @template {string} Selector
 * @typedef {HTMLElementTagNameMap[(Selector extends `${infer Name}.${string}` ? Name : Selector) & Tag]} ElementOf
 */

/**
 * @template {Tag | `${Tag}.${string}`} Selector
 * @param {Selector} selector a tag, then any classes: "div.row"
 * @param {Partial<ElementOf<Selector>>} properties
 * @param {Child[]} children
 */
export function html(selector, properties = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const node = document.createElement(name);
  Object.assign(node, properties);
  node.classList.add(...classes);
  node.append(...children.filter((child) => child !== false));
  return /** @type {ElementOf<Selector>} */ (node);
}

/**
 * @param {keyof SVGElementTagNameMap} name
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 * @returns {SVGElement}
 */
export function svg(name, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, `${value}`);
  node.append(...children);
  return node;
}

/**
 * Has `update(node)` run whenever `refresh` is called on anything that holds the node.
 * @template {HTMLElement} Live
 * @param {Live} node
 * @param {(node: Live) => void} update
 */
export function live(node, update) {
  node.dataset.live = "";
  node.addEventListener("refresh", () => update(node));
  return node;
}

/** @param {Element} root */
export function refresh(root) {
  for (const node of root.querySelectorAll("[data-live]")) node.dispatchEvent(new Event("refresh"));
}

/**
 * Sets only what differs: even an unchanged value makes a browser paint again, which would slow every drag.
 * @template {HTMLElement} Target
 * @param {Target} node
 * @param {{[Key in keyof Target]?: unknown}} properties
 */
export function assign(node, properties) {
  for (const [key, value] of Object.entries(properties)) {
    if (`${Reflect.get(node, key)}` !== `${value}`) Reflect.set(node, key, value);
  }
}

/** @type {Record<string, number[]>} Right and down. */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Gives keys to `node`. Any other key, and any with Ctrl, Alt or Meta, is left to the browser.
 * @param {GlobalEventHandlers} node
 * @param {Record<string, (event: KeyboardEvent) => unknown>} actions by the key's name
 */
export function onKeys(node, actions) {
  node.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    event.preventDefault();
    event.stopPropagation(); // A notebook has its own use for these keys.
    actions[event.key](event);
  });
}

/**
 * The actions of the four arrow keys, for `onKeys`.
 * @param {(way: number[], event: KeyboardEvent) => void} move
 * @returns {Record<string, (event: KeyboardEvent) => void>}
 */
export const arrowKeys = (move) =>
  Object.fromEntries(Object.entries(ARROWS).map(([key, way]) => [key, (event) => move(way, event)]));

/** @type {(label: string, ...controls: Child[]) => HTMLElement} */
export const row = (label, ...controls) => html("label.row", {}, html("span", {}, label), ...controls);

/**
 * @param {string} label
 * @param {Limits | (() => Limits)} limits
 * @param {() => number} get
 * @param {(value: number) => void} set
 */
export function rangeInput(label, limits, get, set) {
  const input = html("input", { type: "range", step: "any", ariaLabel: label });
  input.oninput = () => set(input.valueAsNumber);
  return live(input, () => assign(input, { ...(typeof limits === "function" ? limits() : limits), value: get() }));
}

/**
 * A labelled range that shows its value.
 * @param {string} label
 * @param {Limits | (() => Limits)} limits
 * @param {() => number} get
 * @param {(value: number) => void} set
 * @param {(value: number) => string | number} format
 */
export function slider(label, limits, get, set, format = (value) => value.toFixed(2)) {
  const input = rangeInput(label, limits, get, set);
  const output = live(html("output", { ariaHidden: "true" }), (node) => {
    assign(node, { value: format(get()) });
    assign(input, { ariaValueText: node.value });
  });
  return row(label, input, output);
}

/**
 * Where a pointer is in an element: (0, 0) is its top left and (1, 1) its bottom right.
 * @param {Element} node
 * @param {{clientX: number, clientY: number}} event
 */
export function placeIn(node, event) {
  const box = node.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}
