// The one home of a tab's settings, with their history. The renderer keeps none.
/** @import { Opened, Settings } from "./messages.d.ts" */

/** @typedef {keyof Settings} Name */
/** @typedef {{read: () => string | null | undefined, write: (text: string) => void}} Shelf outlasts a reload */
/** @typedef {{shown: string, scenes: Record<string, {initial: Settings, settings: Settings}>}} Kept */

const MOST_STEPS = 500;

/** @type {(a: unknown, b: unknown) => boolean} */
export const alike = (a, b) => a === b || JSON.stringify(a) === JSON.stringify(b);

/** @type {(shelf: Shelf) => Kept} */
const keptOn = (shelf) => JSON.parse(shelf.read() || "null") ?? { shown: "", scenes: {} };

/**
 * The series that was last on show; null if none was chosen.
 * @param {Shelf} shelf
 */
export function keptSeries(shelf) {
  const { shown, scenes } = keptOn(shelf);
  return scenes[shown]?.settings.series ?? null;
}

export class Store {
  /** @type {(names: Name[]) => void} */
  onChange = () => {};
  /** @type {Settings[]} */
  #past = [];
  /** @type {Settings[]} */
  #future = [];
  #gesture = "";
  #shelf;
  #kept;

  /**
   * @param {Opened} about
   * @param {Shelf} shelf
   */
  constructor(about, shelf) {
    this.about = about;
    this.#shelf = shelf;
    this.#kept = keptOn(shelf);
    const { initial, settings } = this.#kept.scenes[about.scene] ?? { initial: about.initial, settings: about.initial };
    /** The same object for good. Its values are replaced, and never changed in place. */
    this.settings = { ...settings };
    // A viewer that was started again with other options shows those, and undo leads back.
    if (!alike(initial, about.initial)) this.change(about.initial);
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /**
   * Changes to the same settings make one step of the history, until `endGesture`. The mode is no part of it.
   * @param {Partial<Settings>} changes
   */
  change(changes) {
    const [before, gesture] = [{ ...this.settings }, Object.keys(changes).join()];
    const names = this.#apply(changes);
    if (names.some((name) => name !== "mode")) {
      if (gesture !== this.#gesture) this.#past = [...this.#past.slice(1 - MOST_STEPS), before];
      [this.#gesture, this.#future] = [gesture, []];
    }
  }

  endGesture() {
    this.#gesture = "";
  }

  undo() {
    this.#step(this.#past, this.#future);
  }

  redo() {
    this.#step(this.#future, this.#past);
  }

  keep() {
    const { about, settings } = this;
    this.#kept.shown = about.scene;
    this.#kept.scenes[about.scene] = { initial: about.initial, settings };
    this.#shelf.write(JSON.stringify(this.#kept));
  }

  /** @type {(from: Settings[], to: Settings[]) => void} */
  #step(from, to) {
    const settings = from.pop();
    if (!settings) return;
    to.push({ ...this.settings });
    this.endGesture();
    this.#apply({ ...settings, mode: this.settings.mode });
  }

  /** @param {Partial<Settings>} changes */
  #apply(changes) {
    const names = /** @type {Name[]} */ (Object.keys(changes)).filter((n) => !alike(changes[n], this.settings[n]));
    for (const name of names) Object.assign(this.settings, { [name]: changes[name] });
    this.onChange(names);
    return names;
  }
}
