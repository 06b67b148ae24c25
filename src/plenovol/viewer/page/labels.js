// The list of a segmentation's labels, and the card that names one when it is clicked in the picture.
/** @import { Desk } from "./desk.js" */
/** @import { LabelList, LabelLook } from "./messages.d.ts" */
import { html, onKeys, refresh, slider } from "../../fields/player/page/dom.js";
import { button, hexOf, iconButton, rgbOf } from "./controls.js";
import { listRow } from "./layers.js";

const MOST_ROWS = 150;

/** @type {(labels: LabelList, index: number) => string} */
const nameOf = ({ names, numbers }, index) => names[index] || `Label ${numbers[index]}`;

/** @type {(desk: Desk, number: number) => LabelLook} */
const labelLook = ({ settings: { labels } }, number) => labels.each[number] ?? labels.rest;

/** @type {(desk: Desk, number: number, parts: Partial<LabelLook>) => void} */
function changeLabel(desk, number, parts) {
  const { rest, each } = desk.settings.labels;
  desk.change({ labels: { rest, each: { ...each, [number]: { ...labelLook(desk, number), ...parts } } } });
}

/** @type {(desk: Desk, parts: Partial<LabelLook>) => void} */
function changeAllLabels({ settings: { labels }, change }, parts) {
  const each = Object.entries(labels.each).map(([number, look]) => [number, { ...look, ...parts }]);
  change({ labels: { rest: { ...labels.rest, ...parts }, each: Object.fromEntries(each) } });
}

/** @type {(desk: Desk, labels: LabelList) => HTMLElement[]} */
export function labelControls(desk, labels) {
  const [list, note] = [html("ul.list.labels"), html("p.aside", { role: "status" })];
  const search = html("input", { type: "search", ariaLabel: "Find a label", placeholder: "Find a label" });

  /** @param {number} index */
  function rowOf(index) {
    const [name, number] = [nameOf(labels, index), labels.numbers[index]];
    const get = () => {
      const { shown, opacity, color } = labelLook(desk, number);
      return { shown, opacity, colour: color ?? rgbOf(labels.colors[index]) };
    };
    /** @param {Partial<LabelLook>} parts */
    const set = (parts) => changeLabel(desk, number, parts);
    return listRow(name, html("span", { title: `${number}: ${name}` }, name), get, set, (color) => set({ color }));
  }

  function fill() {
    /** @param {string} text */
    const plain = (text) => text.replaceAll("_", " ").trim().toLowerCase();
    const wanted = plain(search.value);
    const found = [...labels.numbers.keys()].filter(
      (index) => `${labels.numbers[index]}` === wanted || plain(nameOf(labels, index)).includes(wanted),
    );
    list.replaceChildren(...found.slice(0, MOST_ROWS).map(rowOf));
    const more = found.length - MOST_ROWS;
    note.textContent =
      more > 0 ? `${more.toLocaleString("en")} more: search for them.` : found.length ? "" : "None found.";
    refresh(list);
  }
  search.oninput = fill;
  fill();

  const all = [true, false].map((shown) =>
    button(shown ? "Show all" : "Hide all", () => changeAllLabels(desk, { shown })),
  );
  const opacity = slider(
    "All opacities",
    { min: 0, max: 1, step: 0.01 },
    () => desk.settings.labels.rest.opacity,
    (opacity) => changeAllLabels(desk, { opacity }),
  );
  return [html("div.row.find", {}, search, ...all), list, note, opacity];
}

/**
 * It stays until it is used, or closed, or anything else is pressed.
 * @param {Desk} desk
 * @param {LabelList} labels
 * @param {number} number
 * @param {number[]} place in the picture
 */
export function showLabelCard(desk, labels, number, place) {
  const { node, picture, surface } = desk.viewport;
  const index = labels.numbers.indexOf(number);
  const swatch = html("i");
  swatch.style.background = hexOf(labelLook(desk, number).color ?? rgbOf(labels.colors[index]));
  const close = () => {
    if (card.contains(document.activeElement)) surface.focus();
    card.remove();
  };
  /** @type {(label: string, act: () => void) => HTMLElement} */
  const action = (label, act) => button(label, () => [act(), close()]);
  const hide = action("Hide", () => changeLabel(desk, number, { shown: false }));
  const alone = action("Show only this", () => {
    changeAllLabels(desk, { shown: false });
    changeLabel(desk, number, { shown: true });
  });
  const title = html("b", { role: "status" }, nameOf(labels, index));
  const card = html(
    "div.card",
    {},
    html("div", {}, swatch, title, iconButton("close", "Close", close)),
    html("div", {}, hide, alone),
  );
  node.querySelector(".card")?.remove();
  surface.after(card);
  const x = picture.offsetLeft + place[0] * picture.offsetWidth + 12;
  const y = picture.offsetTop + place[1] * picture.offsetHeight + 12;
  card.style.left = `${Math.max(Math.min(x, node.clientWidth - card.offsetWidth - 8), 0)}px`;
  card.style.top = `${Math.min(y, node.clientHeight - card.offsetHeight - 8)}px`;
  onKeys(card, { Escape: close });
}
