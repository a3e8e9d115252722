// The list of alarms, and their sound.

import { choose } from "./choices.js";
import { byId, make, syncList, write } from "./dom.js";
import { isConnected } from "./link.js";
import { order } from "./orders.js";
import { timeOfDay } from "./units.js";
import { world } from "./world.js";

const REPEAT_MS = 7000;
const STILL_MS = 1500;
const audio = new AudioContext();
let soundedMs = -Infinity;
let sounded = new Set();
let wasStale = true;
let tappedMs = -Infinity;

const urgency = ({ kind }) => ["cpa", "shore", "lost_target", "lost_sensor", "capacity", "zone"].indexOf(kind);
const risk = ({ target }) => world.targets.get(target)?.risk ?? 0;

export function showAlarms() {
  const { alarms, faults, ended } = world.state;
  const isRaised = ({ state }) => state === "raised";
  const sorted = [...alarms].sort((a, b) => isRaised(b) - isRaised(a) || urgency(a) - urgency(b) || risk(b) - risk(a) || a.time - b.time);
  // After a tap the rows stand still, or a second tap would acknowledge an alarm that nobody has read.
  const keys = [...byId("alarms").children].map(({ dataset }) => dataset.key);
  const place = ({ key }) => keys.indexOf(key) >>> 0; // a new one comes last
  if (performance.now() < tappedMs + STILL_MS) sorted.sort((a, b) => place(a) - place(b));
  syncList(byId("alarms"), sorted, ({ key }) => key, create, (item, alarm) => {
    item.className = alarm.state;
    item.onclick = ({ target }) => target.tagName !== "BUTTON" && choose("target", alarm.target);
    write(item.children[0], isRaised(alarm) ? "▲" : "✓");
    write(item.children[1].firstChild, alarm.text);
    write(item.children[1].lastChild, `at ${timeOfDay(alarm.time)}`);
    item.children[2].hidden = !isRaised(alarm);
  });
  const waiting = alarms.filter(isRaised).length;
  const none = world.state.stages.tactical?.up && isConnected() ? "No alarms" : "Alarms unknown";
  write(byId("alarm-count"), alarms.length ? `Alarms: ${waiting} new, ${alarms.length - waiting} acknowledged` : none);
  const shown = ended ? [] : faults.filter((fault) => fault !== "starting");
  byId("faults").hidden = !shown.length;
  write(byId("faults"), `⚠ ${shown.join("; ")}`);
  byId("sound").hidden = audio.state === "running";

  const raised = new Set(ended ? [] : alarms.filter(isRaised).map(({ key }) => key));
  const isStale = document.body.classList.contains("stale");
  const isNews = [...raised].some((key) => !sounded.has(key)) || (isStale && !wasStale);
  if (isNews || (raised.size && performance.now() > soundedMs + REPEAT_MS)) sound();
  [sounded, wasStale] = [raised, isStale];
}

function create({ key }) {
  const onclick = () => {
    tappedMs = performance.now();
    order("acknowledge", { key });
  };
  return make("li", {}, make("b"), make("span", {}, make("span"), make("small")), make("button", { onclick }, "Acknowledge"));
}

/** Three short tones, as bridge equipment gives for an alarm. */
function sound() {
  if (audio.state !== "running" || performance.now() < soundedMs + 1000) return;
  soundedMs = performance.now();
  const volume = new GainNode(audio, { gain: 0.3 });
  volume.connect(audio.destination);
  for (const startS of [0, 0.25, 0.5]) {
    const tone = new OscillatorNode(audio, { type: "triangle", frequency: 1400 });
    tone.connect(volume);
    tone.start(audio.currentTime + startS);
    tone.stop(audio.currentTime + startS + 0.15);
  }
}

// A browser stays silent until its page has been touched.
document.addEventListener("click", () => audio.resume());
