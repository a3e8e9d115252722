// Scan conversion: paints the wedges that the sweep has passed into a north-up bitmap.

import { choices } from "./choices.js";
import { colours, echoPixel, pixel } from "./palette.js";
import { SIDE, trails, trailTime } from "./trails.js";
import { APPROACHING, BINS, CELLS, RECEDING, video } from "./video.js";
import { ownPlace } from "./world.js";

const LARGEST = 1400; // pixels across
const TRAIL_SHADES = 16;
const MOST_SAMPLES = 8; // cells looked at for one pixel

export class Raster {
  /** Sorts the pixels by bin, so that a wedge is a stretch of each table. */
  constructor(diameter) {
    const side = (this.side = 2 * Math.ceil(Math.min(diameter, LARGEST) / 2));
    this.canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
    this.image = new ImageData(side, side);
    const bins = new Int16Array(side * side).fill(-1);
    this.starts = new Uint32Array(BINS + 1);
    for (let index = 0; index < bins.length; index++) {
      const east = (index % side) + 0.5 - side / 2;
      const north = side / 2 - Math.floor(index / side) - 0.5;
      if (east * east + north * north > (side * side) / 4) continue;
      bins[index] = Math.floor((Math.atan2(east, north) / (2 * Math.PI) + 1) * BINS) % BINS;
      this.starts[bins[index] + 1]++;
    }
    for (let bin = 0; bin < BINS; bin++) this.starts[bin + 1] += this.starts[bin];
    const next = this.starts.slice();
    this.columns = new Uint16Array(next[BINS]);
    this.rows = new Uint16Array(next[BINS]);
    bins.forEach((bin, index) => {
      if (bin < 0) return;
      this.columns[next[bin]] = index % side;
      this.rows[next[bin]++] = index / side;
    });
  }

  paint(bins, rangeM) {
    if (!bins.length) return;
    const store = choices.video === "denoised" ? video.denoised : video.raw;
    const look = this.#look(store.noise);
    const box = [this.side, this.side, 0, 0];
    for (const bin of bins) this.#paintWedge(bin, store.count[bin] ? store : video.raw, (2 * rangeM) / this.side, look, box);
    this.canvas.getContext("2d").putImageData(this.image, 0, 0, box[0], box[1], box[2] - box[0] + 1, box[3] - box[1] + 1);
  }

  #look(noise) {
    const key = [choices.theme, choices.video, choices.gain, choices.doppler, Math.round(noise)].join();
    if (key !== this.lookKey) {
      const { sea, trail, detection, approaching, receding } = colours();
      const strength = (value) => (choices.video === "off" ? 0 : Math.max(value - noise, 0) / (RECEDING - noise));
      const echoes = Uint32Array.from({ length: 256 }, (_, value) => echoPixel(strength(value) * 2 ** (choices.gain / 25 - 1.4)));
      const chequer = echoes.slice();
      if (choices.doppler && choices.video !== "off") {
        echoes[APPROACHING] = chequer[APPROACHING] = pixel(approaching);
        [echoes[RECEDING], chequer[RECEDING]] = [pixel(receding), pixel(sea, receding, 0.3)];
      }
      const shades = Uint32Array.from({ length: TRAIL_SHADES }, (_, age) => pixel(trail, sea, 0.4 + (0.45 * age) / TRAIL_SHADES));
      const overTrails = choices.video === "off" ? 256 : noise + 0.3 * (RECEDING - noise);
      this.lookKey = key;
      this.look = { echoes, chequer, shades, overTrails, detection: pixel(detection) };
    }
    return this.look;
  }

  #paintWedge(bin, store, pixelM, { echoes, chequer, shades, overTrails, detection }, box) {
    const { side, columns, rows } = this;
    const { cells } = store;
    const { detections } = video;
    const { seenS, cellM: trailM } = trails;
    const pixels = new Uint32Array(this.image.data.buffer);
    const [base, count, nearM, cellM] = [bin * CELLS, store.count[bin], store.nearM[bin], store.cellM[bin]];
    const samples = Math.min(Math.ceil(pixelM / cellM), MOST_SAMPLES);
    const [ownEast, ownNorth] = ownPlace() ?? [0, 0];
    const [nowS, trailS, marksDetections] = [trailTime(), trailM ? 60 * choices.trails : 0, choices.detections];
    for (let index = this.starts[bin]; index < this.starts[bin + 1]; index++) {
      const column = columns[index];
      const row = rows[index];
      const east = (column + 0.5 - side / 2) * pixelM;
      const north = (side / 2 - row - 0.5) * pixelM;
      const first = Math.floor((Math.sqrt(east * east + north * north) - nearM) / cellM - (samples - 1) / 2);
      let value = 0;
      let detected = 0;
      for (let cell = Math.max(first, 0); cell < first + samples && cell < count; cell++) {
        value = Math.max(value, cells[base + cell]);
        detected |= detections[base + cell];
      }
      let colour = (column ^ row) & 2 ? chequer[value] : echoes[value];
      if (detected && marksDetections) {
        colour = detection;
      } else if (trailS && value < overTrails && first < count) {
        const across = Math.floor((ownEast + east) / trailM) & (SIDE - 1);
        const age = (nowS - seenS[(Math.floor((ownNorth + north) / trailM) & (SIDE - 1)) * SIDE + across]) / trailS;
        if (age < 1) colour = shades[Math.max(age * TRAIL_SHADES, 0) | 0];
      }
      pixels[row * side + column] = colour;
      if (column < box[0]) box[0] = column;
      if (row < box[1]) box[1] = row;
      if (column > box[2]) box[2] = column;
      if (row > box[3]) box[3] = row;
    }
  }
}
