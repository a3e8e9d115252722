// Commands to the chain, and the line of text that answers or guides the watchkeeper.

import { byId, write } from "./dom.js";
import { send } from "./link.js";

const SHOWN_MS = 4000;
let timer;

export function hint(text, { lasting = false } = {}) {
  clearTimeout(timer);
  write(byId("hint"), text);
  byId("hint").hidden = !text;
  if (!lasting) timer = setTimeout(() => (byId("hint").hidden = true), SHOWN_MS);
}

export function order(command, values, confirmation = "") {
  hint(send({ command, arguments: values }) ? confirmation : "Not sent: there is no connection");
}
