// A light field whose messages are in the page itself.
import { mountPlayer } from "./player.js";

const receive = mountPlayer(document.body);
for (const [header, payload] of JSON.parse(document.getElementById("messages").textContent)) {
  receive(
    header,
    Uint8Array.from(atob(payload), (character) => character.charCodeAt(0)),
  );
}
