// A diagram of the chain, with each stage's rate, delay and drops.

import { byId, make, write } from "./dom.js";
import { isConnected } from "./link.js";
import { world } from "./world.js";

export function showChain() {
  const { stages, healthy, faults } = world.state;
  const depths = new Map();
  const levels = [];
  for (const [name, inputs] of Object.entries(world.hello?.inputs ?? {})) {
    depths.set(name, Math.max(-1, ...inputs.map((input) => depths.get(input))) + 1);
    (levels[depths.get(name)] ??= []).push(box(name, stages[name]));
  }
  byId("chain").replaceChildren(...levels.map((boxes) => make("li", {}, ...boxes)));
  const verdict = healthy ? "Every stage is healthy." : `Not healthy: ${faults.join("; ")}.`;
  write(byId("health"), isConnected() && !world.state.ended ? verdict : "These are the last figures that came.");
}

function box(name, stage) {
  const figures = stage?.up
    ? [`${Math.round(stage.messages_per_s)} out/s`, `${Math.round(1000 * stage.delay_s)} ms delay`, `${stage.dropped} dropped`]
    : [stage ? "DOWN" : "starting"];
  if (stage?.restarts) figures.push(`${stage.restarts} restarts`);
  const title = name.replace("classifier_", "").replaceAll("_", " ");
  const className = stage?.up === false ? "stage down" : "stage";
  return make("div", { className, title: name }, make("b", {}, title), ...figures.map((text) => make("small", {}, text)));
}
