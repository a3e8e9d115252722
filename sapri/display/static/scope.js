// Draws the radar picture, once a frame.

import { drawChart } from "./chart.js";
import { choices, onChoice } from "./choices.js";
import { byId } from "./dom.js";
import { colours } from "./palette.js";
import { Raster } from "./raster.js";
import { drawPlots, drawTargets } from "./targets.js";
import { angle, RADIANS } from "./units.js";
import { advance, BINS, sweep } from "./video.js";
import { offset, pixelsPerM, resize, ringM, settle, toCanvas, vectorMinutes, view } from "./view.js";
import { world } from "./world.js";

const GLOW_RADIANS = 0.5;
const canvas = byId("scope");
const pen = canvas.getContext("2d", { alpha: false });
let raster;
let paintedRangeM;
let drawnMs = 0;

export function startScope() {
  new ResizeObserver(([{ contentRect: { width, height } }]) => {
    resize(width, height);
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    raster = new Raster(2 * view.radius * devicePixelRatio);
    paintedRangeM = null;
  }).observe(canvas);
  onChoice(() => (paintedRangeM = null));
  requestAnimationFrame(function frame(nowMs) {
    requestAnimationFrame(frame);
    if (raster) draw((nowMs - drawnMs) / 1000, nowMs);
    drawnMs = nowMs;
  });
}

function draw(elapsedS, nowMs) {
  settle(elapsedS);
  if (paintedRangeM !== view.rangeM) sweep.changed.fill(1);
  raster.paint(advance(elapsedS), (paintedRangeM = view.rangeM));

  const isStale = document.body.classList.contains("stale");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.fillStyle = colours().page;
  pen.fillRect(0, 0, view.width, view.height);
  pen.save();
  pen.clip(circle(view.radius));
  drawVideo(isStale);
  drawRings();
  drawChart(pen);
  if (choices.plots || !world.state.has_video) drawPlots(pen);
  drawOwnShip();
  drawTargets(pen, nowMs);
  if (isStale) strikeOut();
  pen.restore();
  drawScale();
  if (view.cursor) drawCursor(view.cursor);
}

function circle(radius, path = new Path2D()) {
  path.moveTo(view.x + radius, view.y);
  path.arc(view.x, view.y, radius, 0, 2 * Math.PI);
  return path;
}

function stroke(path, colour, width, alpha = 1, dashes = []) {
  pen.save();
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, globalAlpha: alpha });
  pen.setLineDash(dashes);
  pen.stroke(path);
  pen.restore();
}

const line = (from, to) => new Path2D(`M${from}L${to}`);

function drawVideo(isStale) {
  const { radius } = view;
  pen.save();
  pen.translate(view.x, view.y);
  pen.rotate(-view.upDeg * RADIANS);
  pen.drawImage(raster.canvas, -radius, -radius, 2 * radius, 2 * radius);
  if (sweep.bin !== null && !isStale && !world.state.ended) {
    pen.rotate(((sweep.bin + 1) / BINS - 0.25) * 2 * Math.PI);
    const glow = pen.createConicGradient(-GLOW_RADIANS, 0, 0);
    glow.addColorStop(0, `${colours().target}00`);
    glow.addColorStop(GLOW_RADIANS / (2 * Math.PI), `${colours().target}26`);
    glow.addColorStop(0.5, `${colours().target}00`);
    pen.fillStyle = glow;
    pen.beginPath();
    pen.moveTo(0, 0);
    pen.arc(0, 0, radius, -GLOW_RADIANS, 0);
    pen.fill();
    stroke(line([0, 0], [radius, 0]), colours().target, 1, 0.35);
  }
  pen.restore();
}

function drawRings() {
  const rings = new Path2D();
  for (let rangeM = ringM(); rangeM < 0.99 * view.rangeM; rangeM += ringM()) circle(rangeM * pixelsPerM(), rings);
  stroke(rings, colours().grid, 1, 0.3);
  if (world.state.reach_m < view.rangeM) stroke(circle(world.state.reach_m * pixelsPerM()), colours().grid, 1, 0.4, [2, 5]);
}

function drawOwnShip() {
  const centre = [view.x, view.y];
  const { own } = world.state;
  if (world.state.has_video) stroke(line(centre, toCanvas(view.rangeM, view.headingDeg)), colours().own, 1, 0.75);
  if (own?.course_deg != null && own.speed_mps && world.state.heading_deg != null && choices.motion === "true") {
    const [right, down] = offset(own.speed_mps * 60 * vectorMinutes(), own.course_deg);
    stroke(line(centre, [view.x + right, view.y + down]), colours().own, 2.5, 1, [6, 3]);
  }
  stroke(circle(3, circle(7)), colours().own, 1.5);
}

function drawScale() {
  const ticks = circle(view.radius);
  Object.assign(pen, { fillStyle: colours().scale, textAlign: "center", textBaseline: "middle", font: "11px sans-serif" });
  const at = (pixels, bearingDeg) => toCanvas((view.radius + pixels) / pixelsPerM(), bearingDeg);
  for (let bearingDeg = 0; bearingDeg < 360; bearingDeg += 2) {
    ticks.moveTo(...at(0, bearingDeg));
    ticks.lineTo(...at(bearingDeg % 10 ? 3 : 7, bearingDeg));
    if (bearingDeg % (view.radius > 300 ? 10 : 30) === 0) pen.fillText(angle(bearingDeg), ...at(19, bearingDeg));
  }
  stroke(ticks, colours().scale, 1, 0.7);
}

function drawCursor([x, y]) {
  stroke(new Path2D(`M${x - 12},${y}h8m8,0h8M${x},${y - 12}v8m0,8v8`), colours().own, 1.5);
}

/** A picture that has stopped must not look live. */
function strikeOut() {
  pen.fillStyle = `${colours().page}99`;
  pen.fillRect(0, 0, view.width, view.height);
  const hatching = new Path2D();
  for (let x = -view.height; x < view.width; x += 36) hatching.addPath(line([x, view.height], [x + view.height, 0]));
  stroke(hatching, colours().scale, 2, 0.3);
}
