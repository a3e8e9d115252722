// Draws the targets, with their vectors and labels, and the plots.

import { choices } from "./choices.js";
import { colours } from "./palette.js";
import { kindOf, Symbols } from "./symbols.js";
import { RADIANS, STILL_MPS } from "./units.js";
import { offset, toCanvas, vectorMinutes, view } from "./view.js";
import { classOf, world } from "./world.js";

const MOST_LABELS = 50;
const LINE = 13;
const FINGER = 26;

const placeOf = (target) => toCanvas(target.range_m, target.bearing_deg);

export function targetAt([x, y]) {
  let nearest = null;
  let least = FINGER;
  for (const target of world.targets.values()) {
    const [targetX, targetY] = placeOf(target);
    const apart = Math.hypot(targetX - x, targetY - y);
    if (apart < least && target.status !== "lost") [nearest, least] = [target, apart];
  }
  return nearest;
}

export function drawTargets(pen, nowMs) {
  const symbols = new Symbols({ hasHalo: true });
  const vectors = { target: new Path2D(), danger: new Path2D() };
  const unheeded = new Set(world.state.alarms.filter(({ state }) => state === "raised").map(({ target }) => target));
  const rings = new Path2D();
  const shown = [];
  for (const target of world.targets.values()) {
    if (target.range_m > 1.5 * view.rangeM) continue;
    const [x, y] = placeOf(target);
    const kind = kindOf(target);
    symbols.add(kind, target.dangerous, x, y, kind === "minor" ? 0 : ((target.course_deg ?? 0) - view.upDeg) * RADIANS);
    const step = kind === "lost" || (kind === "minor" && !target.dangerous) ? null : vectorOf(target);
    if (step) {
      vectors[target.dangerous ? "danger" : "target"].moveTo(x, y);
      vectors[target.dangerous ? "danger" : "target"].lineTo(x + step[0], y + step[1]);
    }
    if (unheeded.has(target.id)) {
      const radius = 14 + ((nowMs / 90) % 11);
      rings.moveTo(x + radius, y);
      rings.arc(x, y, radius, 0, 2 * Math.PI);
    }
    if (target.range_m < view.rangeM) shown.push({ target, kind, x, y });
  }
  pen.save();
  Object.assign(pen, { strokeStyle: colours().danger, lineWidth: 1 });
  pen.stroke(rings);
  pen.setLineDash([6, 3]);
  for (const [colour, path] of Object.entries(vectors)) {
    Object.assign(pen, { strokeStyle: colours()[colour], lineWidth: colour === "danger" ? 2.2 : 1.4 });
    pen.stroke(path);
  }
  pen.restore();
  symbols.draw(pen);
  if (world.targets.has(choices.target)) bracket(pen, placeOf(world.targets.get(choices.target)));
  if (choices.labels) label(pen, shown);
}

export const hasTrueVectors = () => choices.motion === "true" && world.state.own !== null && world.state.heading_deg !== null;

function vectorOf(target) {
  const [speed, course] = hasTrueVectors()
    ? [target.speed_mps, target.course_deg]
    : [target.relative_speed_mps, target.relative_course_deg];
  return speed > STILL_MPS && course !== null ? offset(speed * 60 * vectorMinutes(), course) : null;
}

function bracket(pen, [x, y]) {
  Object.assign(pen, { strokeStyle: colours().own, lineWidth: 2 });
  pen.stroke(new Path2D(`M${x - 18},${y - 9}v-9h9m18,0h9v9m0,18v9h-9m-18,0h-9v-9`));
}

/** The weightiest targets first, each beside its symbol where it covers no other label. */
function label(pen, shown) {
  const weight = ({ target }) => 8 * (target.id === choices.target) + 4 * target.dangerous + Boolean(target.name) + (target.speed_mps > 1);
  const wanted = shown.filter(({ kind, target }) => target.dangerous || !["minor", "acquiring", "lost", "moored"].includes(kind));
  const taken = [];
  const isFree = ([left, top, right, bottom]) =>
    Math.hypot(Math.max(view.x - left, right - view.x), Math.max(view.y - top, bottom - view.y)) < view.radius &&
    taken.every((other) => left > other[2] || right < other[0] || top > other[3] || bottom < other[1]);
  const chosen = wanted.sort((a, b) => weight(b) - weight(a)).slice(0, MOST_LABELS);
  for (const { x, y } of chosen) taken.push([x - 9, y - 9, x + 9, y + 9]);
  Object.assign(pen, { font: "11px sans-serif", textAlign: "left", textBaseline: "top", lineJoin: "round" });
  Object.assign(pen, { strokeStyle: colours().sea, lineWidth: 3 });
  for (const { target, x, y } of chosen) {
    const kind = target.has_track && target.class !== "unknown" ? classOf(target) : "";
    const lines = [target.name ?? "", target.has_track ? `${target.id} ${kind}` : ""].filter(Boolean).map((text) => text.slice(0, 24));
    const [width, height] = [Math.max(0, ...lines.map((text) => pen.measureText(text).width)), LINE * lines.length];
    const gap = target.dangerous || target.id === choices.target ? 21 : 14;
    const corners = [[x + gap, y - height / 2], [x - gap - width, y - height / 2], [x - width / 2, y + gap], [x - width / 2, y - gap - height]];
    if (vectorOf(target)?.[0] > 0) corners.push(corners.shift());
    const box = corners.map(([left, top]) => [left, top, left + width, top + height]).find(isFree);
    if (!box) continue;
    taken.push(box);
    pen.fillStyle = target.dangerous ? colours().danger : colours().target;
    lines.forEach((text, index) => {
      pen.strokeText(text, box[0], box[1] + LINE * index);
      pen.fillText(text, box[0], box[1] + LINE * index);
    });
  }
}

export function drawPlots(pen) {
  pen.beginPath();
  for (const [, rangeM, bearingDeg] of world.plots) {
    const [x, y] = toCanvas(rangeM, bearingDeg);
    for (const side of [-4, 4]) {
      pen.moveTo(x - 4, y - side);
      pen.lineTo(x + 4, y + side);
    }
  }
  Object.assign(pen, { strokeStyle: colours().own, lineWidth: 1.2 });
  pen.stroke();
}
