// The viewer, linked to its server by a WebSocket. If the server is started again, the page finds it.
import { mountViewer } from "./viewer.js";

const RETRY = 1000; // ms
const WAITING = "The viewer has stopped. Start it again, and this tab carries on from here.";

const viewer = mountViewer(document.body, {
  read: () => sessionStorage.getItem("plenovol"),
  write: (text) => sessionStorage.setItem("plenovol", text),
});

/** @param {string} query holds the token */
function connect(query) {
  const socket = new WebSocket(`ws://${location.host}/socket${query}`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    history.replaceState(null, "", query);
    viewer.connect((request) => socket.send(JSON.stringify(request)));
  };
  socket.onclose = ({ reason }) => {
    viewer.receive({ type: "closed", text: reason || WAITING });
    setTimeout(reconnect, RETRY);
  };
  socket.onmessage = ({ data }) => {
    const bytes = new Uint8Array(data);
    const newline = bytes.indexOf(10);
    viewer.receive(JSON.parse(new TextDecoder().decode(bytes.subarray(0, newline))), bytes.subarray(newline + 1));
  };
}

/**
 * The token of one run of the viewer: see access.py.
 * @param {ArrayBuffer} run
 */
async function tokenOf(run) {
  const secret = new TextEncoder().encode(document.body.dataset.key);
  const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const bytes = new Uint8Array(await crypto.subtle.sign("HMAC", key, run));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function reconnect() {
  try {
    connect(`?token=${await tokenOf(await (await fetch("run")).arrayBuffer())}`);
  } catch {
    setTimeout(reconnect, RETRY);
  }
}

connect(location.search);
