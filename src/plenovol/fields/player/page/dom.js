// Elements and controls. Text only ever becomes a text node, never markup.

export function html(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = Object.assign(document.createElement(name), properties);
  node.classList.add(...classes);
  node.append(...children.filter(Boolean));
  return node;
}

export function svg(name, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

/** Has `update(node)` run whenever `refresh` is called on anything that holds the node. */
export function live(node, update) {
  node.dataset.live = "";
  node.addEventListener("refresh", () => update(node));
  return node;
}

export function refresh(root) {
  for (const node of root.querySelectorAll("[data-live]")) node.dispatchEvent(new Event("refresh"));
}

/** Even an unchanged value makes a browser paint again, which would slow every drag. */
export function assign(node, properties) {
  for (const [key, value] of Object.entries(properties)) if (`${node[key]}` !== `${value}`) node[key] = value;
}

export const shownIf = (condition, node) => live(node, () => assign(node, { hidden: !condition() }));
export const row = (label, ...controls) => html("label.row", {}, html("span", {}, label), ...controls);
export const button = (label, onclick, title = "") => html("button", { type: "button", onclick, title }, label);

export function section(title, open, ...children) {
  return html("details", { open }, html("summary", {}, title), ...children);
}

function bound(input, label, get, set, property = "value") {
  input.ariaLabel = label;
  input.oninput = () => set(input[property]);
  return live(input, () => assign(input, { [property]: get() }));
}

/** `limits` is {min, max, step}, or a function that gives it. */
export function range(label, limits, get, set) {
  const input = html("input", { type: "range", step: "any" });
  live(input, () => assign(input, typeof limits === "function" ? limits() : limits));
  return bound(input, label, get, (value) => set(Number(value)));
}

export function slider(label, limits, get, set, format = (value) => value.toFixed(2)) {
  const shown = live(html("output"), () => assign(shown, { value: format(get()) }));
  return row(label, range(label, limits, get, set), shown);
}

/** `options` are values, or [value, label]. The current value is always among them. */
export function select(label, options, get, set) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (!pairs.some(([value]) => value === get())) pairs.unshift([get(), get()]);
  const choices = pairs.map(([value, text]) => html("option", { value }, text));
  return row(label, bound(html("select", {}, ...choices), label, get, set));
}

export function toggle(label, get, set) {
  return row(label, bound(html("input", { type: "checkbox" }), label, get, set, "checked"));
}

export function numberBox(label, get, set) {
  const input = html("input", { type: "number", step: "any", ariaLabel: label });
  input.onchange = () => Number.isFinite(input.valueAsNumber) && set(input.valueAsNumber);
  return live(input, () => input.matches(":focus") || assign(input, { value: get() }));
}

/** Colours are [red, green, blue], each from 0 to 1. */
export const hexOf = (rgb) =>
  `#${rgb
    .map((c) =>
      Math.round(255 * c)
        .toString(16)
        .padStart(2, "0"),
    )
    .join("")}`;

export function colourBox(label, get, set) {
  const parsed = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16) / 255);
  return bound(
    html("input", { type: "color" }),
    label,
    () => hexOf(get()),
    (hex) => set(parsed(hex)),
  );
}

/** Where a pointer is in an element: (0, 0) is its top left and (1, 1) its bottom right. */
export function placeIn(node, event) {
  const box = node.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}
