// The chosen target, and why it has its class.

import { choices, choose, onChoice } from "./choices.js";
import { byId, figure, make, write } from "./dom.js";
import { cancelTarget } from "./gestures.js";
import { send } from "./link.js";
import { echoPixel } from "./palette.js";
import { angle, knots, miles, minutes, STILL_MPS, unit } from "./units.js";
import { classOf, nameOf, world } from "./world.js";

const MOST_CLASSES = 4;
const FINDINGS = {
  no_ais: "sends no AIS",
  no_echo: "AIS without an echo",
  position_differs: "AIS gives another position",
  size_differs: "AIS gives another size",
};
const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
const words = (name) => name.replaceAll("_", " ");
let asked = null; // the report whose echo was last asked for

export function showChosen() {
  const target = world.targets.get(choices.target);
  byId("chosen").hidden = !target;
  if (!target) return;
  if (asked !== target && send({ explain: target.id })) asked = target;
  write(byId("chosen-name"), nameOf(target));
  const about = [
    target.has_track && `${classOf(target)}${target.confidence == null ? "" : `, ${percent(target.confidence)} sure`}`,
    target.status !== "tracking" && target.status,
    target.motion && words(target.motion),
    target.mmsi && `MMSI ${target.mmsi}`,
    FINDINGS[target.ais],
    target.encounter && words(target.encounter),
  ];
  write(byId("chosen-about"), about.filter(Boolean).join(" · "));
  byId("cancel-chosen").hidden = !target.has_track;
  byId("chosen-data").replaceChildren(
    figure("Range", unit(miles(target.range_m), " NM")),
    figure("Bearing", `${angle(target.bearing_deg, 1)}° ${target.bearing_ref === "true" ? "T" : "R"}`),
    figure("CPA", unit(miles(target.cpa_m), " NM")),
    figure("TCPA", unit(minutes(target.tcpa_s), " min")),
    figure("Course", unit(angle(target.speed_mps > STILL_MPS ? target.course_deg : null), "°")),
    figure("Speed", unit(knots(target.speed_mps), " kn")),
    figure("Length", target.length_m == null ? "–" : `${Math.round(target.length_m)} m`),
    figure("Number", target.has_track ? String(target.id) : "–"),
  );
}

export function showEcho({ id, echo }) {
  if (id !== choices.target) return;
  const lacking = echo?.missing.length ? ` No vote from ${echo.missing.join(", ")}.` : "";
  const verdict = echo && `Latest echo: ${words(echo.class)}${echo.land ? ", too large for a vessel" : ""}.${lacking}`;
  write(byId("no-echo"), verdict ?? "It had no echo in the last turn.");
  byId("why").hidden = !echo?.chip;
  if (!echo?.chip) return;
  const pixels = Uint32Array.from(echo.chip.flat(), (value) => echoPixel(value / 255));
  byId("chip").getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), echo.chip.length), 0, 0);
  showVotes(Object.entries(echo.votes));
  byId("measures").replaceChildren(...Object.entries(echo.measures).map(([name, value]) => figure(name, value?.toFixed(2) ?? "–")));
}

function showVotes(votes) {
  const sums = Object.keys(votes[0]?.[1] ?? {}).map((name) => [name, votes.reduce((sum, [, scores]) => sum + scores[name], 0)]);
  const cell = (score, most) => {
    const element = make("td", {}, score.toFixed(2));
    element.style.setProperty("--share", percent(score / most));
    return element;
  };
  const heading = (name) => make("th", { title: name }, words(name));
  const rows = sums.sort((a, b) => b[1] - a[1]).slice(0, MOST_CLASSES).map(([name, sum], index) =>
    make("tr", { className: index ? "" : "best" }, heading(name), ...votes.map(([, scores]) => cell(scores[name], 1)), cell(sum, votes.length)),
  );
  byId("votes").replaceChildren(make("tr", {}, heading(""), ...votes.map(([member]) => heading(member)), heading("sum")), ...rows);
}

byId("close-chosen").onclick = () => choose("target", null);
byId("cancel-chosen").onclick = () => cancelTarget(world.targets.get(choices.target));
onChoice((name) => {
  if (name === "target" || name === "theme") asked = null;
  if (name !== "target") return;
  byId("why").hidden = true;
  write(byId("no-echo"), "");
  byId("chosen").parentElement.scrollTop = 0;
});
