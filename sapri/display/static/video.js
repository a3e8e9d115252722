// The last turn of video and of detections, by bearing and range, and how far the sweep has shown it.

export const BINS = 2048;
export const CELLS = 1024;
export const RECEDING = 254;
export const APPROACHING = 255;
const HEADER_BYTES = 32;
const MOST_WAITING = BINS / 2; // the sweep never lags by more
const MOST_PAINTED = BINS / 4; // in one frame; a whole turn would take longer than a frame lasts

const layer = () => ({
  cells: new Uint8Array(BINS * CELLS),
  count: new Uint16Array(BINS),
  nearM: new Float32Array(BINS),
  cellM: new Float32Array(BINS),
  noise: 0,
});

export const video = { raw: layer(), denoised: layer(), detections: new Uint8Array(BINS * CELLS) };
export const sweep = { bin: null, changed: new Uint8Array(BINS) };
let waiting = [];
let binsPerS = 0;
let owed = 0;
let paintedBin = 0;

export function clearVideo() {
  Object.assign(video, { raw: layer(), denoised: layer() });
  video.detections.fill(0);
  sweep.changed.fill(1);
  sweep.bin = null;
  waiting = [];
}

export function takeVideo(packet, speed) {
  const [kind, first, bins, cells, nearM, cellM, noise, durationS] = new Float32Array(packet, 0, 8);
  const store = kind ? video.denoised : video.raw;
  store.noise += store.noise ? 0.1 * (noise - store.noise) : noise;
  for (let row = 0; row < bins; row++) {
    const bin = (first + row) % BINS;
    store.cells.set(new Uint8Array(packet, HEADER_BYTES + row * cells, cells), bin * CELLS);
    store.count[bin] = cells;
    store.nearM[bin] = nearM;
    store.cellM[bin] = cellM;
    if (kind) {
      sweep.changed[bin] = 1;
    } else {
      video.detections.fill(0, bin * CELLS, (bin + 1) * CELLS);
      waiting.push(bin);
    }
  }
  if (kind) return;
  show(waiting.length - Math.max(Math.min(3 * bins, MOST_WAITING), bins));
  // A little slower than the antenna while there is little in hand, so that late video causes no stop.
  binsPerS = ((0.6 * bins + 0.3 * waiting.length) * speed) / Math.max(durationS, 0.01);
}

/** Calls `visit` with each bin and stretch of range that the runs cover. */
export function takeDetections(packet, visit) {
  const runs = new Float32Array(packet, 4);
  const { nearM, cellM, count } = video.raw;
  for (let index = 0; index < runs.length; index += 4) {
    const [middle, width] = [(runs[index] * BINS) / 360, Math.min((runs[index + 1] * BINS) / 360, BINS)];
    const first = Math.round(middle - width / 2);
    for (let turn = first; turn < Math.max(Math.round(middle + width / 2), first + 1); turn++) {
      const bin = (turn + BINS) % BINS;
      const cell = (metres) => Math.min(Math.max((metres - nearM[bin]) / cellM[bin], 0), count[bin]) + bin * CELLS;
      video.detections.fill(1, Math.floor(cell(runs[index + 2]) + 0.25), Math.ceil(cell(runs[index + 3]) - 0.25));
      sweep.changed[bin] = 1;
      visit(bin, runs[index + 2], runs[index + 3]);
    }
  }
}

/** Moves the sweep on, and returns the bins to paint: those that have changed and do not wait for it. */
export function advance(elapsedS) {
  owed = waiting.length ? owed + elapsedS * binsPerS : 0;
  show(Math.floor(owed));
  owed %= 1;
  for (const bin of waiting) sweep.changed[bin] = 0;
  const bins = [];
  for (let looked = 0; looked < BINS && bins.length < MOST_PAINTED; looked++) {
    paintedBin = (paintedBin + 1) % BINS;
    if (sweep.changed[paintedBin]) bins.push(paintedBin);
    sweep.changed[paintedBin] = 0;
  }
  return bins;
}

function show(count) {
  for (const bin of waiting.splice(0, Math.max(count, 0))) {
    sweep.changed[bin] = 1;
    sweep.bin = bin;
  }
}
