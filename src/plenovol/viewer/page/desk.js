// Keeps the picture, the controls and any Looking Glass in step with the settings. Every control acts through it.
/** @import { Field } from "../../fields/player/page/viewport.js" */
/** @import { AnswerTo, Asking, Link } from "./link.js" */
/** @import { Answer, LiveField, Settings, Show } from "./messages.d.ts" */
/** @import { ModeViewport } from "./modes.js" */
/** @import { Name, Store } from "./store.js" */
/** @import { Toasts } from "./toasts.js" */
import { refresh } from "../../fields/player/page/dom.js";
import { isWhole } from "../../fields/player/page/viewport.js";
import { statusBar } from "./status.js";

/** @typedef {Pick<Show, "view" | "point" | "time">} Glance what is looked at, which is no edit */

/** @type {Name[]} These bear on which choices the renderer would refuse. */
const LIMITING = ["mode", "method", "display", "grid", "size", "keyframes"];

/** @type {Name[]} */
const UNRENDERED = ["aperture", "own_lighting", "keyframes"];

export class Desk {
  status = statusBar();
  /** @type {Glance} */
  glance = { view: null, point: [0.4, 0.4], time: null };
  /** @type {Record<string, string>} why a choice, such as "method:learned", cannot be made now */
  refusals = {};
  casting = false;
  #wanted = { picture: true, cast: false, refusals: true, controls: true };
  #latest = { picture: 0, cast: 0 };
  #failed = 0;
  #queued = false;
  #closed = false;
  #choices = Promise.resolve();
  #choosing = 0;

  /** @param {{store: Store, link: Link, viewport: ModeViewport, toasts: Toasts, root: HTMLElement}} parts */
  constructor({ store, link, viewport, toasts, root }) {
    this.store = store;
    this.link = link;
    this.viewport = viewport;
    this.toasts = toasts;
    this.root = root;
    this.about = store.about;
    this.settings = store.settings;
    store.onChange = (names) => this.#changed(names);
    viewport.onField = (field) => this.#arrived(field);
  }

  /** @type {(changes: Partial<Settings>) => void} */
  change = (changes) => this.store.change(changes);

  /** @param {Partial<Glance>} glance */
  look(glance) {
    Object.assign(this.glance, glance);
    this.#want({ picture: true, controls: "time" in glance });
  }

  /** At the start, and whenever the renderer has come or gone. */
  resume() {
    this.#want({ picture: true, cast: true, refusals: true, controls: true });
  }

  /** When another volume takes its place. */
  close() {
    this.#closed = true;
    this.viewport.close();
  }

  /**
   * An edit that needs the renderer's help. Such edits are made in turn, each on the result of the one before.
   * @template {Asking} Question
   * @param {() => Question} question
   * @param {(answer: AnswerTo<Question>) => Partial<Settings>} changesFor
   */
  choose(question, changesFor) {
    this.#choosing++;
    this.#showState();
    this.#choices = this.#choices
      .then(() => this.link.ask(question()))
      .then((answer) => {
        this.store.endGesture();
        this.change(changesFor(answer));
        this.store.endGesture();
      })
      .catch((error) => this.toasts.problem(error.message))
      .finally(() => {
        this.#choosing--;
        this.#want({ controls: true });
      });
    return this.#choices;
  }

  /** @param {string} name "recipe", or one of the exports */
  async save(name) {
    const label = (this.about.exports[name]?.label ?? name).toLowerCase();
    const toast = this.toasts.busy(`Saving the ${label}…`);
    await this.#choices;
    await this.link.ask({ type: "save", name, settings: this.settings }).then(
      ({ text, path }) => toast.done(text, path),
      (error) => toast.problem(`The ${label} was not saved: ${error.message}`),
    );
  }

  /** @type {ReturnType<Toasts["busy"]> | undefined} */
  #castToast;

  toggleCasting() {
    this.casting = !this.casting;
    this.#castToast?.dismiss();
    this.#castToast = this.casting ? this.toasts.busy("Casting…") : undefined;
    this.#want({ cast: true, controls: true });
  }

  /**
   * Takes the answers to pictures and casts, of which only the newest count.
   * @param {Answer} answer
   */
  hear(answer) {
    if (answer.type === "cast") {
      this.#castToast?.done(answer.text);
      this.#castToast = undefined;
    } else if (answer.type === "problem" && answer.to === this.#latest.picture) {
      this.#failed = answer.to;
      this.viewport.blank(answer.text);
      this.status.clear();
      this.#showState();
    } else if (answer.type === "problem" && answer.to === this.#latest.cast && this.casting) {
      this.toggleCasting();
      this.toasts.problem(answer.text);
    }
  }

  /** @param {Name[]} names */
  #changed(names) {
    /** @type {(...ignored: Name[]) => boolean} */
    const anyBut = (...ignored) => names.some((name) => !ignored.includes(name));
    const wasPreviewing = this.glance.time !== null && anyBut("mode", "aperture");
    if (wasPreviewing) this.glance.time = null;
    /** @type {Name[]} In parallax, the page itself moves the focus. */
    const undrawn = this.settings.mode === "parallax" ? [...UNRENDERED, "focus"] : UNRENDERED;
    this.#want({
      picture: wasPreviewing || anyBut(...undrawn),
      cast: anyBut("mode", ...UNRENDERED),
      refusals: names.some((name) => LIMITING.includes(name)),
      controls: `${names}` !== "camera" || !this.viewport.dragging,
    });
    if (names.includes("focus") || names.includes("aperture")) this.viewport.redraw();
  }

  /**
   * All that is wanted is done together, at most once for each frame of the screen.
   * @param {{picture?: boolean, cast?: boolean, refusals?: boolean, controls?: boolean}} wanted
   */
  #want(wanted) {
    for (const [name, value] of Object.entries(wanted)) if (value) Reflect.set(this.#wanted, name, true);
    if (!this.#queued) requestAnimationFrame(() => this.#catchUp());
    this.#queued = true;
    this.#showState();
  }

  #catchUp() {
    const { link, settings } = this;
    const { picture, cast, refusals, controls } = this.#wanted;
    this.#wanted = { picture: false, cast: false, refusals: false, controls: false };
    this.#queued = false;
    if (this.#closed) return;
    if (refusals) link.ask({ type: "refusals", settings }).then(this.#refuse, () => {});
    if (picture) this.#latest.picture = link.tell({ type: "show", settings, ...this.glance });
    if (cast && this.casting) this.#latest.cast = link.tell({ type: "cast", settings });
    if (controls) refresh(this.root);
    this.store.keep();
    this.#showState();
  }

  /** @param {{reasons: Record<string, string>}} answer */
  #refuse = ({ reasons }) => {
    this.refusals = reasons;
    refresh(this.root);
  };

  /** @param {Field<LiveField>} field */
  #arrived(field) {
    this.status.describe(field);
    this.#showState();
  }

  #showState() {
    const { field } = this.viewport;
    const upToDate = !this.#wanted.picture && !this.#choosing;
    // Through an open aperture, the picture is made of many views.
    const checked = field?.checked && (isWhole(field) || !this.settings.aperture);
    if (!this.link.connected) this.status.setState("problem", "Stopped");
    else if (upToDate && this.#failed === this.#latest.picture) this.status.setState("problem", "No picture");
    else if (upToDate && checked && field.to === this.#latest.picture) this.status.setState("checked", "Checked");
    else this.status.setState("working", field?.checked === false ? "Draft" : "Rendering");
  }
}
