// The live viewer: it opens a volume, lays out its controls, and hands each reply to what waits for it.
/** @import { Painter } from "../../fields/player/page/painter.js" */
/** @import { Payload } from "../../fields/player/page/viewport.js" */
/** @import { Opened, Reply, Request } from "./messages.d.ts" */
/** @import { Shelf } from "./store.js" */
import { html } from "../../fields/player/page/dom.js";
import { painterFor } from "../../fields/player/page/painter.js";
import { floatsIn, inOrder } from "../../fields/player/page/viewport.js";
import { Desk } from "./desk.js";
import { lensBar } from "./lensbar.js";
import { Link } from "./link.js";
import { ModeViewport } from "./modes.js";
import { pointAndSteer } from "./pointing.js";
import { sidebar } from "./sidebar.js";
import { alike, keptSeries, Store } from "./store.js";
import { Toasts } from "./toasts.js";
import { toolbar } from "./toolbar.js";

const NARROW = 760; // pixels, as in viewer.css

/**
 * Returns what its host calls when the renderer comes, replies and goes.
 * @param {HTMLElement} parent
 * @param {Shelf} shelf
 */
export function mountViewer(parent, shelf) {
  const [painter, link, toasts] = [painterFor(parent), new Link(), new Toasts()];
  /** @type {Desk | undefined} */
  let desk;
  /** @type {HTMLElement} */
  let root = html("div.plenovol.viewer", {}, html("p.banner.notice", { role: "status" }, "Loading…"), toasts.node);
  parent.append(root);

  /**
   * @param {number | null} series null is the one that the viewer was started with
   * @returns {Promise<void>}
   */
  async function open(series) {
    const toast = desk && desk.about.series !== series ? toasts.busy("Opening the series…") : undefined;
    try {
      await link.ask({ type: "open", series });
    } catch (error) {
      toasts.problem(/** @type {Error} */ (error).message);
      if (!desk && series !== null) await open(null);
    }
    toast?.dismiss();
  }

  /** @type {(about: Opened, phases: Payload) => void} */
  function opened(about, phases) {
    if (!alike({ ...desk?.about, to: 0 }, { ...about, to: 0 })) {
      desk?.close();
      desk = deskFor(new Store(about, shelf), { painter, link, toasts, open });
      if (about.panel) desk.viewport.calibrate(about.panel, floatsIn(phases));
      desk.root.dataset.panel = root.dataset.panel ?? `${(root.clientWidth || NARROW) >= NARROW}`;
      root.replaceWith(desk.root);
      root = desk.root;
    }
    desk?.resume();
  }

  /** @type {(reply: Reply | {type: "closed", text: string}, payload: Payload) => unknown} */
  function handle(reply, payload) {
    switch (reply.type) {
      case "field":
        return desk?.viewport.beginField(reply, payload);
      case "picture":
        return desk?.viewport.addPicture(reply, payload);
      case "waiting":
        return desk?.viewport.say(reply.text);
      case "closed":
        link.disconnect();
        desk?.resume();
        return desk ? desk.viewport.say(reply.text) : toasts.problem(reply.text);
      default:
        if (reply.type === "open") opened(reply, payload);
        return link.settle(reply) || desk?.hear(reply);
    }
  }

  parent.addEventListener("keydown", (event) => desk && historyKeys(desk.store, event));
  return {
    receive: inOrder(handle, (text) => toasts.problem(text)),
    /** @param {(request: Request) => void} send */
    connect(send) {
      link.connect(send);
      open(keptSeries(shelf));
    },
  };
}

/**
 * @param {Store} store
 * @param {{painter: Painter, link: Link, toasts: Toasts, open: (series: number | null) => Promise<void>}} parts
 */
function deskFor(store, { painter, link, toasts, open }) {
  const [root, viewport] = [html("div.plenovol.viewer", { tabIndex: -1 }), new ModeViewport(painter)];
  const desk = new Desk({ store, link, viewport, toasts, root });
  viewport.node.append(toasts.node);
  root.append(toolbar(desk), html("main", {}, viewport.node, lensBar(desk)), sidebar(desk, open), desk.status.node);
  pointAndSteer(desk);

  const endGesture = () => store.endGesture();
  for (const type of ["pointerdown", "pointerup"]) root.addEventListener(type, endGesture, true);
  root.addEventListener("keydown", (event) => event.repeat || endGesture(), true);
  root.addEventListener("change", endGesture);
  root.addEventListener("refusal", (event) => toasts.problem(/** @type {CustomEvent} */ (event).detail));
  return desk;
}

/** @type {(store: Store, event: KeyboardEvent) => void} */
function historyKeys(store, event) {
  const key = event.key.toLowerCase();
  const typing = event.target instanceof HTMLElement && "typing" in event.target.dataset;
  if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || typing) return;
  event.preventDefault();
  event.stopPropagation();
  if (key === "y" || event.shiftKey) store.redo();
  else store.undo();
}
