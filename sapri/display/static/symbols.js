// The customary target symbols. Each state has a shape of its own, so that colour is never the only sign.

import { colours } from "./palette.js";
import { STILL_MPS } from "./units.js";
import { isVessel } from "./world.js";

export const KINDS = {
  tracked: { name: "Tracked by radar", circle: 9 },
  acquiring: { name: "Being acquired", circle: 9, dashes: [3, 4], alpha: 0.8 },
  matched: { name: "Radar and AIS", circle: 10, triangle: 6.5 },
  ais: { name: "AIS only", triangle: 10 },
  moored: { name: "AIS only, at rest", triangle: 6, alpha: 0.7 },
  minor: { name: "Not a vessel", diamond: 4.5, alpha: 0.5 },
  lost: { name: "Lost", circle: 9, cross: 11, alpha: 0.7 },
};

export function kindOf(target) {
  if (target.status === "lost") return "lost";
  if (!target.has_track) return target.speed_mps > STILL_MPS || target.dangerous ? "ais" : "moored";
  if (target.mmsi) return "matched";
  if (!isVessel(target) && !target.manual) return "minor";
  return target.status === "acquiring" ? "acquiring" : "tracked";
}

/** Collects symbols, and strokes all of one kind at once. */
export class Symbols {
  #paths = new Map();
  #hasHalo;

  constructor({ hasHalo = false } = {}) {
    this.#hasHalo = hasHalo;
  }

  add(kind, isDangerous, x, y, turn = 0) {
    const key = `${kind} ${isDangerous}`;
    if (!this.#paths.has(key)) this.#paths.set(key, { path: new Path2D(), isDangerous, ...KINDS[kind] });
    const { path, circle, triangle, diamond, cross } = this.#paths.get(key);
    const outline = (size, corners) => {
      const [sin, cos] = [size * Math.sin(turn), size * Math.cos(turn)];
      // closePath takes time in proportion to the whole path.
      [...corners, corners[0]].forEach(([right, up], index) => {
        path[index ? "lineTo" : "moveTo"](x + right * cos + up * sin, y + right * sin - up * cos);
      });
    };
    if (circle) {
      path.moveTo(x + circle, y);
      path.arc(x, y, circle, 0, 2 * Math.PI);
    }
    if (triangle) outline(triangle, [[0, 1.1], [0.6, -0.8], [-0.6, -0.8]]);
    if (diamond) outline(diamond, [[0, 1], [1, 0], [0, -1], [-1, 0]]);
    if (cross) for (const side of [-1, 1]) outline(cross, [[side, 1], [-side, -1]]);
    if (isDangerous) {
      path.moveTo(x + 13, y);
      path.arc(x, y, 13, 0, 2 * Math.PI);
    }
  }

  draw(pen) {
    pen.save();
    pen.lineJoin = pen.lineCap = "round";
    for (const { path, isDangerous, dashes = [], alpha = 1 } of this.#paths.values()) {
      pen.setLineDash(dashes);
      pen.globalAlpha = isDangerous ? 1 : alpha;
      Object.assign(pen, { strokeStyle: `${colours().sea}b0`, lineWidth: 3.4 }); // so that it shows on an echo
      if (this.#hasHalo) pen.stroke(path);
      pen.strokeStyle = isDangerous ? colours().danger : colours().target;
      pen.lineWidth = isDangerous ? 2 : 1.4;
      pen.stroke(path);
    }
    pen.restore();
  }
}

/** Fills a small canvas, for a list. */
export function drawIcon(canvas, kind, isDangerous) {
  const key = [kind, isDangerous, colours().target].join();
  if (canvas.dataset.shown === key) return canvas;
  canvas.dataset.shown = key;
  canvas.width = canvas.height = 64;
  const pen = canvas.getContext("2d");
  const symbols = new Symbols();
  pen.scale(2, 2);
  symbols.add(kind, isDangerous, 16, 16);
  symbols.draw(pen);
  return canvas;
}
