// The buttons and switches.

import { choices, choose, onChoice } from "./choices.js";
import { byId, make, write } from "./dom.js";
import { send } from "./link.js";
import { hint, order } from "./orders.js";
import { drawIcon, KINDS } from "./symbols.js";
import { zoom } from "./view.js";
import { world } from "./world.js";

const STEP_S = 1 / 3;
const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16, 32];
const TOOL_HINTS = {
  acquire: "Tap the echo to track",
  cancel: "Tap the target to drop",
  sector: "Tap one corner of the sector",
  area: "Tap each corner, then Finish area",
};
const STATUS_LAG_MS = 2000; // so long, what was asked for overrules what the chain last said
let asked;
let askedMs = -Infinity;
const all = (selector) => document.querySelectorAll(selector);

export const askForVideo = () => send({ denoised: choices.video === "denoised" });

export function startControls() {
  for (const button of all("[data-choice] button")) {
    button.onclick = () => choose(button.parentElement.dataset.choice, button.value);
  }
  for (const box of all("[data-switch]")) box.onchange = () => choose(box.dataset.switch, box.checked);
  byId("gain").oninput = ({ target }) => choose("gain", Number(target.value));
  byId("zoom-in").onclick = () => zoom(-1);
  byId("zoom-out").onclick = () => zoom(1);
  byId("pause").onclick = () => play({ paused: !playback().paused });
  byId("step").onclick = () => play({ step_s: STEP_S }, { paused: true });
  byId("faster").onclick = () => play({ speed: SPEEDS.find((speed) => speed > playback().speed) ?? SPEEDS.at(-1) });
  byId("slower").onclick = () => play({ speed: SPEEDS.findLast((speed) => speed < playback().speed) ?? SPEEDS[0] });
  document.onkeydown = ({ key }) => key === "Escape" && choose("tool", "select");
  onChoice(showChoices);
  showChoices("theme");
}

export function showPlayback() {
  byId("playback").hidden = !world.state.playback || world.state.ended;
  write(byId("pause"), playback().paused ? "Play" : "Pause");
  write(byId("speed"), `${playback().speed}×`);
}

const playback = () => ({ ...world.state.playback, ...(performance.now() < askedMs + STATUS_LAG_MS && asked) });

function play(values, expected = values) {
  [asked, askedMs] = [{ ...playback(), ...expected }, performance.now()];
  order("playback", values);
  showPlayback();
}

function showChoices(changed) {
  document.documentElement.dataset.theme = choices.theme;
  for (const button of all("[data-choice] button")) {
    button.setAttribute("aria-pressed", choices[button.parentElement.dataset.choice] === button.value);
  }
  for (const box of all("[data-switch]")) box.checked = choices[box.dataset.switch];
  for (const section of all("[data-tab]")) section.hidden = section.dataset.tab !== choices.tab;
  byId("gain").value = choices.gain;
  if (changed === "tool") hint(TOOL_HINTS[choices.tool] ?? "", { lasting: true });
  if (changed === "video") askForVideo();
  if (changed === "theme") showLegend();
}

function showLegend() {
  const entry = (name, kind, isDangerous = false) => make("li", { className: "row" }, drawIcon(make("canvas"), kind, isDangerous), name);
  byId("legend").replaceChildren(...Object.entries(KINDS).map(([kind, { name }]) => entry(name, kind)), entry("Dangerous", "tracked", true));
}
