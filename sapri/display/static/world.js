// What is known of the sea and of the chain.

import { RADIANS } from "./units.js";

const FORGOTTEN_S = 30;
const LOST_SHOWN_S = 6;
const NOTHING = { alarms: [], zones: [], stages: {}, faults: [], time: null, heading_deg: null, own: null };

export const world = { hello: null, state: NOTHING, targets: new Map(), plots: [], coast: [], turnS: 2.5 };

export function greet(hello) {
  Object.assign(world, { hello, state: NOTHING, targets: new Map(), plots: [] });
}

export function takeState(state) {
  world.state = { ...NOTHING, ...state };
  if (state.time == null) return;
  for (const [id, target] of world.targets) {
    if (Math.abs(state.time - target.time) > (target.status === "lost" ? LOST_SHOWN_S : FORGOTTEN_S)) world.targets.delete(id);
  }
  world.plots = world.plots.filter(([time]) => Math.abs(state.time - time) < 1.2 * world.turnS);
}

export function forgetBearings() {
  world.plots = [];
  for (const [id, target] of world.targets) if ((target.bearing_ref === "true") !== isNorthKnown()) world.targets.delete(id);
}

export function takeTargets(rows) {
  for (const row of rows) {
    const before = world.targets.get(row.id);
    if (before?.has_track && row.time - before.time > 0.5) world.turnS += 0.1 * (Math.min(row.time - before.time, 12) - world.turnS);
    // Only the loss of a vessel's track is worth a symbol. An AIS row ends when radar takes it over.
    const matters = row.has_track && before?.status === "tracking" && isVessel(row) && !row.mmsi;
    if (row.status === "lost" && !matters) world.targets.delete(row.id);
    else world.targets.set(row.id, row);
  }
}

export const isVessel = (target) => Boolean(target.mmsi) || target.class !== "non_vessel";
export const isNorthKnown = () => world.state.heading_deg != null;
export const nameOf = (target) => target.name ?? (target.has_track ? `Target ${target.id}` : String(target.mmsi).padStart(9, "0"));
export const classOf = (target) => target.class.replaceAll("_", " ");

/** Dangerous first, by risk; then vessels that close, by how near and soon; then the rest by range. */
export function byDanger() {
  const rank = (target) => {
    if (target.dangerous) return [0, -(target.risk ?? 0)];
    if (!isVessel(target)) return [3, target.range_m];
    return target.tcpa_s > 0 ? [1, Math.min(target.cpa_m + 3 * target.tcpa_s, 10 * target.range_m)] : [2, target.range_m];
  };
  return [...world.targets.values()]
    .filter((target) => target.status !== "lost")
    .map((target) => [rank(target), target])
    .sort(([a], [b]) => a[0] - b[0] || a[1] - b[1])
    .map(([, target]) => target);
}

/** Own ship in her plane, as east and north, carried forward to the latest video. */
export function ownPlace() {
  const { own, time } = world.state;
  if (!own || !isNorthKnown()) return null;
  const run = own.course_deg == null ? 0 : (own.speed_mps ?? 0) * (time - own.time_s);
  return [own.east_m + run * Math.sin(own.course_deg * RADIANS), own.north_m + run * Math.cos(own.course_deg * RADIANS)];
}
