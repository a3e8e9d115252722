// Mouse and fingers on the picture: tap, point, pinch and wheel.

import { choices, choose } from "./choices.js";
import { byId } from "./dom.js";
import { hint, order } from "./orders.js";
import { targetAt } from "./targets.js";
import { toSea, view, zoom } from "./view.js";
import { nameOf } from "./world.js";
import { addCorner } from "./zones.js";

const TAP_SLIP = 12;
const PINCH_STEP = 1.35;
const WHEEL_STEP = 80;

export function cancelTarget(target) {
  if (target.has_track) order("cancel", { id: target.id }, `Cancelled ${nameOf(target)}`);
  else hint("A vessel that is known only from AIS has no track to cancel");
}

function tap(point) {
  const place = toSea(point);
  const target = targetAt(point);
  const { tool } = choices;
  if (place.rangeM > view.rangeM) return;
  if (tool === "select") {
    choose("target", target?.id ?? null);
    if (target) choose("tab", "targets");
  } else if (tool === "acquire") {
    choose("tool", "select");
    order("acquire", { range_m: Math.max(place.rangeM, 1), bearing_deg: place.bearingDeg }, "Acquiring the echo there");
  } else if (tool !== "cancel") {
    addCorner(place);
  } else if (target) {
    choose("tool", "select");
    cancelTarget(target);
  }
}

export function startGestures() {
  const canvas = byId("scope");
  const fingers = new Map();
  const pointOf = (event) => [event.offsetX, event.offsetY];
  const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  let tapStart = null;
  let pinch = 0;
  let wheel = 0;

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, (view.cursor = pointOf(event)));
    tapStart = fingers.size === 1 && event.button === 0 ? pointOf(event) : null;
    if (fingers.size === 2) pinch = apart(...fingers.values());
  };
  canvas.onpointermove = (event) => {
    view.cursor = pointOf(event);
    if (fingers.has(event.pointerId)) fingers.set(event.pointerId, view.cursor);
    if (fingers.size !== 2) return;
    const spread = apart(...fingers.values());
    if (Math.max(spread / pinch, pinch / spread) < PINCH_STEP) return;
    zoom(spread > pinch ? -1 : 1);
    pinch = spread;
  };
  canvas.onpointerup = (event) => {
    fingers.delete(event.pointerId);
    if (tapStart && apart(tapStart, pointOf(event)) < TAP_SLIP) tap(pointOf(event));
    tapStart = null;
  };
  canvas.onpointercancel = (event) => fingers.delete(event.pointerId);
  canvas.onpointerleave = (event) => event.pointerType === "mouse" && (view.cursor = null);
  canvas.onwheel = (event) => {
    event.preventDefault();
    wheel += event.deltaMode ? WHEEL_STEP * event.deltaY : event.deltaY;
    if (Math.abs(wheel) < WHEEL_STEP) return;
    zoom(Math.sign(wheel));
    wheel = 0;
  };
}
