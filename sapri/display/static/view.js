// Where things are on the canvas, in CSS pixels.

import { choices, choose } from "./choices.js";
import { NM, RADIANS, wrap } from "./units.js";
import { world } from "./world.js";

const MARGIN = 30; // for the bearing scale
const CORNER = [175, 85]; // about what the buttons there take
const RANGES_NM = [1 / 32, 1 / 16, 0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 36, 48, 72, 96];
const VECTOR_MINUTES = [0.5, 1, 3, 6, 12];

export const view = { width: 0, height: 0, x: 0, y: 0, radius: 1, rangeM: NM, upDeg: 0, headingDeg: 0, cursor: null };

export function resize(width, height) {
  const clearOfCorners = Math.hypot(width / 2 - CORNER[0], height / 2 - CORNER[1]);
  const radius = Math.max(Math.min(width / 2, height / 2, Math.max(clearOfCorners, Math.min(width, height) / 2.3)) - MARGIN, 20);
  Object.assign(view, { width, height, x: width / 2, y: height / 2, radius });
}

/** Once a frame. The heading comes in steps, and is eased so that a head-up picture turns smoothly. */
export function settle(elapsedS) {
  const reachNm = (world.state.reach_m || 3 * NM) / NM;
  view.rangeM = choices.rangeM ?? NM * (RANGES_NM.find((range) => range > 0.8 * reachNm) ?? RANGES_NM.at(-1));
  const off = wrap((world.state.heading_deg ?? 0) - view.headingDeg + 180) - 180;
  view.headingDeg = wrap(view.headingDeg + (Math.abs(off) > 20 ? off : off * Math.min(4 * elapsedS, 1)));
  view.upDeg = choices.orientation === "head" ? view.headingDeg : 0;
}

export function zoom(steps) {
  const index = RANGES_NM.findIndex((range) => range * NM >= (choices.rangeM ?? view.rangeM));
  choose("rangeM", NM * RANGES_NM[Math.min(Math.max(index + steps, 0), RANGES_NM.length - 1)]);
}

export const ringM = () => view.rangeM / (Number.isInteger(Math.log2(Math.round((32 * view.rangeM) / NM))) ? 4 : 6);
export const pixelsPerM = () => view.radius / view.rangeM;

export function vectorMinutes() {
  if (choices.vectors !== "auto") return Number(choices.vectors);
  return VECTOR_MINUTES.findLast((minutes) => minutes * 1800 <= view.rangeM) ?? VECTOR_MINUTES[0];
}

/** The step on the canvas for a distance along a bearing. */
export function offset(distanceM, bearingDeg) {
  const turn = (bearingDeg - view.upDeg) * RADIANS;
  return [distanceM * pixelsPerM() * Math.sin(turn), -distanceM * pixelsPerM() * Math.cos(turn)];
}

export function toCanvas(rangeM, bearingDeg) {
  const [right, down] = offset(rangeM, bearingDeg);
  return [view.x + right, view.y + down];
}

export function toSea([x, y]) {
  const bearingDeg = wrap(Math.atan2(x - view.x, view.y - y) / RADIANS + view.upDeg);
  return { rangeM: Math.hypot(x - view.x, y - view.y) / pixelsPerM(), bearingDeg };
}

/** Takes metres east and north of own ship to the canvas. */
export const seaMatrix = () => new DOMMatrix().translate(view.x, view.y).rotate(-view.upDeg).scale(pixelsPerM(), -pixelsPerM());
