// The viewer or the player, linked to a notebook's kernel by anywidget.
import { mountPlayer } from "./player.js";
import { mountViewer } from "./viewer.js";

export default {
  render({ model, el }) {
    const send = (request) => model.send(JSON.stringify(request));
    const receive = model.get("live") ? mountViewer(el, send) : mountPlayer(el);
    const listener = (header, [view] = []) =>
      receive(header, view ? new Uint8Array(view.buffer, view.byteOffset, view.byteLength) : new Uint8Array());
    model.on("msg:custom", listener);
    send({ type: "open" });
    return () => model.off("msg:custom", listener);
  },
};
