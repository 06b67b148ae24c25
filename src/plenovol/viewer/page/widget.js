// The viewer or the player, linked to a notebook's kernel by anywidget.
import { mountPlayer } from "../../fields/player/page/player.js";
import { mountViewer } from "./viewer.js";

/** @typedef {(message: {page: string, header: never}, buffers?: DataView<ArrayBuffer>[]) => void} Listener */
/**
 * What is used here of anywidget's model.
 * @typedef {object} Model
 * @property {(name: "live" | "kept") => string | undefined} get
 * @property {(name: "kept", text: string) => void} set
 * @property {() => void} save_changes
 * @property {(message: {page: string, request: string | null}) => void} send
 * @property {(event: "msg:custom", listener: Listener) => void} on
 * @property {(event: "msg:custom", listener: Listener) => void} off
 */

export default {
  /** @param {{model: Model, el: HTMLElement}} context */
  render({ model, el }) {
    const page = `${Math.random()}`; // Each copy of the widget gets the messages of all.
    /** @param {object} request */
    const send = (request) => model.send({ page, request: JSON.stringify(request) });
    /** @param {string} text */
    const write = (text) => {
      model.set("kept", text);
      model.save_changes();
    };
    const viewer = model.get("live") && mountViewer(el, { read: () => model.get("kept"), write });
    const receive = viewer ? viewer.receive : mountPlayer(el);
    /** @type {Listener} */
    const listener = (message, [view] = []) => {
      const payload = view && new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
      if (message.page === page) receive(message.header, payload);
    };
    model.on("msg:custom", listener);
    if (viewer) viewer.connect(send);
    else send({ type: "open" });
    return () => {
      model.off("msg:custom", listener);
      model.send({ page, request: null });
    };
  },
};
