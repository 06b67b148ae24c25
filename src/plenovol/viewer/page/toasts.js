// Messages over the picture. Each has its own box, so that none erases another.
import { html } from "../../fields/player/page/dom.js";
import { capitalised } from "../../fields/player/page/viewport.js";
import { button, iconButton } from "./controls.js";

export class Toasts {
  node = html("div.toasts", { role: "log", ariaLabel: "Messages" });

  /**
   * A message that becomes `done` or a `problem` in its place.
   * @param {string} text
   */
  busy(text) {
    const toast = html("div.toast");
    const dismiss = () => toast.remove();
    /** @type {(kind: string, text: string, path?: string) => void} */
    const say = (kind, text, path) => {
      toast.dataset.kind = kind;
      const copy = path ? button("Copy path", () => navigator.clipboard.writeText(path)) : "";
      toast.replaceChildren(html("span", {}, capitalised(text)), copy, iconButton("close", "Dismiss", dismiss));
      if (!toast.isConnected) this.node.append(toast);
    };
    toast.onanimationend = dismiss;
    say("busy", text);
    return {
      dismiss,
      /** @type {(text: string, path?: string) => void} */
      done: (text, path) => say("done", text, path),
      /** @param {string} text */
      problem: (text) => say("problem", text),
    };
  }

  /** @param {string} text */
  problem(text) {
    for (const toast of this.node.children) if (toast.textContent === capitalised(text)) toast.remove();
    this.busy(text).problem(text);
  }
}
