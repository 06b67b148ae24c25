// The viewer, linked to its server by a WebSocket.
/** @import { Request } from "./messages.d.ts" */
import { mountViewer } from "./viewer.js";

/** @param {Request} request */
const send = (request) => socket.send(JSON.stringify(request));
const receive = mountViewer(document.body, send);
const socket = new WebSocket(`ws://${location.host}/socket${location.search}`); // The query holds the token.
socket.binaryType = "arraybuffer";
socket.onopen = () => send({ type: "open" });
socket.onclose = ({ reason }) => receive({ type: "closed", text: reason || "The viewer has stopped." });
socket.onmessage = ({ data }) => {
  const bytes = new Uint8Array(data);
  const newline = bytes.indexOf(10);
  receive(JSON.parse(new TextDecoder().decode(bytes.subarray(0, newline))), bytes.subarray(newline + 1));
};
