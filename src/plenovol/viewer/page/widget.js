// The viewer or the player, linked to a notebook's kernel by anywidget.
/** @import { Request } from "./messages.d.ts" */
import { mountPlayer } from "../../fields/player/page/player.js";
import { mountViewer } from "./viewer.js";

/** @typedef {(header: never, buffers?: DataView<ArrayBuffer>[]) => void} Listener */
/**
 * What is used here of anywidget's model.
 * @typedef {object} Model
 * @property {(name: "live") => boolean | undefined} get
 * @property {(text: string) => void} send
 * @property {(event: "msg:custom", listener: Listener) => void} on
 * @property {(event: "msg:custom", listener: Listener) => void} off
 */

export default {
  /** @param {{model: Model, el: HTMLElement}} context */
  render({ model, el }) {
    /** @param {Request} request */
    const send = (request) => model.send(JSON.stringify(request));
    const receive = model.get("live") ? mountViewer(el, send) : mountPlayer(el);
    /** @type {Listener} */
    const listener = (header, [view] = []) =>
      receive(header, view && new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
    model.on("msg:custom", listener);
    send({ type: "open" });
    return () => model.off("msg:custom", listener);
  },
};
