// A light field whose messages are in the page itself.
import { mountPlayer } from "./player.js";

const receive = mountPlayer(document.body);
for (const [header, base64] of JSON.parse(document.getElementById("messages")?.textContent ?? "[]")) {
  const payload = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  receive(header, payload);
}
