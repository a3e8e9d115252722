// The figures in the corners, and the word on whether the picture can be trusted.

import { choices } from "./choices.js";
import { byId, write } from "./dom.js";
import { isConnected } from "./link.js";
import { hasTrueVectors } from "./targets.js";
import { angle, coordinate, knots, miles, NM, timeOfDay, unit } from "./units.js";
import { ringM, toSea, vectorMinutes, view } from "./view.js";
import { isNorthKnown, world } from "./world.js";

const SILENT_S = 3;
const PATIENCE_MS = 3000; // for a tap to open
const fraction = (metres) => `${Number((metres / NM).toPrecision(3))} NM`;

/** A headline, its explanation, and whether the picture is stale; null if all is well. */
function trouble() {
  const { state, hello } = world;
  const isSilent = (stage) => (state.silent_s?.[stage] ?? Infinity) > SILENT_S;
  if (state.ended) return hello.live ? ["Sapri has stopped", "This picture is old.", true] : ["Ended", "This is the last picture.", false];
  if (!isConnected()) return hello ? ["Connection lost", "This picture is old. Reconnecting…", true] : ["Connecting", "", true];
  if (state.faults.includes("starting")) return ["Starting", "The first run compiles for half a minute.", false];
  if (state.playback?.paused && !isSilent("acquisition")) return ["Paused", "", false];
  if (state.video_age_s == null && performance.now() < hello.atMs + PATIENCE_MS) return ["Waiting for video", "", false];
  if (isSilent("acquisition") || state.video_age_s == null) return ["No radar video", "Nothing is coming from the radar.", true];
  if (state.video_age_s > Math.max(SILENT_S, state.has_video ? 0 : 2 * world.turnS)) {
    return ["No radar video", `The picture is ${Math.round(state.video_age_s)} s old.`, true];
  }
  return isSilent("tactical") ? ["Tracking has stopped", "Targets and alarms are old.", true] : null;
}

export function showReadouts() {
  const { state, hello } = world;
  const [headline, explanation, isStale] = trouble() ?? [];
  const warning = byId("warning");
  warning.hidden = !headline;
  warning.classList.toggle("calm", !isStale);
  write(warning.firstElementChild, headline ?? "");
  write(warning.lastElementChild, explanation ?? "");
  document.body.classList.toggle("stale", Boolean(isStale));
  document.body.classList.toggle("cut-off", !isConnected());
  document.title = isStale ? `${headline} · Sapri` : "Sapri";
  write(byId("mode"), hello?.live ? (headline ? "Not live" : "Live") : hello ? "Playback" : "Connecting");
  write(byId("title"), hello?.title ?? "");
  write(byId("clock"), state.time === null ? "" : `${timeOfDay(state.time)} UTC`);

  write(byId("range"), fraction(view.rangeM));
  write(byId("rings"), `Rings ${fraction(ringM())}`);
  write(byId("vectors"), `${hasTrueVectors() ? "True" : "Relative"} vectors, ${vectorMinutes()} min`);
  write(byId("heading"), state.has_video ? unit(angle(state.heading_deg, 1), "°") : angle(null));
  write(byId("course"), unit(angle(state.own?.course_deg, 1), "°"));
  write(byId("own-speed"), unit(knots(state.own?.speed_mps), " kn"));
  write(byId("latitude"), coordinate(state.own?.lat, "NS"));
  write(byId("longitude"), coordinate(state.own?.lon, "EW"));
  const [northUp, headUp] = document.querySelectorAll("[data-choice=orientation] button");
  const isBlind = Boolean(state.reach_m) && !isNorthKnown();
  northUp.disabled = isBlind;
  northUp.setAttribute("aria-pressed", !isBlind && choices.orientation === "north");
  headUp.setAttribute("aria-pressed", isBlind || choices.orientation === "head");
  showCursor();
}

export function showCursor() {
  const place = view.cursor && toSea(view.cursor);
  write(byId("cursor-range"), unit(miles(place?.rangeM), " NM"));
  write(byId("cursor-bearing"), unit(angle(place?.bearingDeg, 1), isNorthKnown() ? "° T" : "° R"));
}
