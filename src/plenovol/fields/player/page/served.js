// The viewer, linked to its server by a WebSocket.
import { mountViewer } from "./viewer.js";

const socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
socket.binaryType = "arraybuffer";
const receive = mountViewer(document.body, (request) => socket.send(JSON.stringify(request)));

socket.onopen = () => socket.send(JSON.stringify({ type: "open" }));
socket.onclose = ({ reason }) => receive({ type: "closed", text: reason || "The viewer has stopped." });
socket.onmessage = ({ data }) => {
  const bytes = new Uint8Array(data);
  const newline = bytes.indexOf(10);
  receive(JSON.parse(new TextDecoder().decode(bytes.subarray(0, newline))), bytes.subarray(newline + 1));
};
