// Draws the coastline and the guard zones.

import { choices } from "./choices.js";
import { toMetres } from "./earth.js";
import { colours } from "./palette.js";
import { RADIANS } from "./units.js";
import { seaMatrix, toSea, view } from "./view.js";
import { isNorthKnown, world } from "./world.js";
import { draft, sectorBetween } from "./zones.js";

let coast = {}; // in metres, from the fix that it was made for

export function drawChart(pen) {
  const own = isNorthKnown() && world.state.own?.lat != null ? world.state.own : null;
  pen.save();
  if (own && choices.coast && world.coast.length) {
    if (coast.rings !== world.coast || coast.time !== own.time_s) {
      coast = { rings: world.coast, time: own.time_s, path: outline(world.coast, own) };
    }
    shade(pen, coast.path, colours().land, "1f");
  }
  pen.setLineDash([8, 4]);
  Object.assign(pen, { font: "11px sans-serif", textAlign: "center", textBaseline: "bottom" });
  for (const zone of [...world.state.zones, ...drafted()]) {
    if (zone.polygon?.length ? !own : zone.reference === "north" && !isNorthKnown()) continue;
    shade(pen, zone.polygon?.length ? outline([zone.polygon], own) : sector(zone), colours().zone, "14");
    const [east, north] = zone.polygon?.length ? toMetres(own, zone.polygon[0]) : along(zone.outer_m, span(zone)[0] + span(zone)[1] / 2);
    const { x, y } = seaMatrix().transformPoint({ x: east, y: north });
    pen.fillStyle = colours().zone;
    pen.fillText(zone.name ?? "＋", x, y - 3);
  }
  pen.restore();
}

function drafted() {
  if (!draft.length) return [];
  if (choices.tool === "area") return [{ polygon: draft }];
  return view.cursor ? [sectorBetween(draft[0], toSea(view.cursor))] : [];
}

function shade(pen, metres, colour, opacity) {
  const path = new Path2D();
  path.addPath(metres, seaMatrix());
  Object.assign(pen, { fillStyle: colour + opacity, strokeStyle: colour, lineWidth: 1.2 });
  pen.fill(path, "evenodd");
  pen.stroke(path);
}

function outline(rings, own) {
  const path = new Path2D();
  for (const ring of rings) {
    [...ring, ring[0]].forEach((corner, index) => path[index ? "lineTo" : "moveTo"](...toMetres(own, corner)));
  }
  return path;
}

const along = (rangeM, bearingDeg) => [rangeM * Math.sin(bearingDeg * RADIANS), rangeM * Math.cos(bearingDeg * RADIANS)];

/** Its first bearing and its width. */
function span({ from_deg: from, to_deg: to, reference }) {
  return [from + (reference === "north" ? 0 : view.headingDeg), (((to - from) % 360) + 360) % 360 || 360];
}

function sector(zone) {
  const [from, width] = span(zone);
  const [start, end] = [(90 - from) * RADIANS, (90 - from - width) * RADIANS];
  const path = new Path2D();
  path.arc(0, 0, zone.outer_m, start, end, true);
  if (width === 360) path.moveTo(...along(zone.inner_m, from));
  path.arc(0, 0, zone.inner_m, end, start);
  path.closePath();
  return path;
}
