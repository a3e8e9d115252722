// When an echo last lay on each patch of sea. The grid wraps round, so own ship can sail over it.

import { BINS } from "./video.js";
import { ownPlace, world } from "./world.js";

export const SIDE = 1024;
const REACHES = 3; // across the grid

export const trails = { seenS: new Float32Array(SIDE * SIDE), cellM: 0, startS: 0, overGround: false, seam: null };

/** Float32 cannot hold Unix times, and 0 must be long ago. */
export const trailTime = () => world.state.time - trails.startS + 1e4;

export function clearTrails() {
  trails.seenS.fill(0);
  Object.assign(trails, { cellM: 0, seam: null });
}

/** Wipes the edge of the grid that is farthest from own ship, or what lay astern would come round ahead. */
export function wipeSeam() {
  if (!trails.cellM || !ownPlace()) return;
  const seam = ownPlace().map((metres) => Math.floor(metres / trails.cellM) + SIDE / 2);
  const crossed = (axis) => {
    const [from, to] = [seam[axis], (trails.seam ?? seam)[axis]].sort((a, b) => a - b);
    return Array.from({ length: Math.min(to - from, SIDE) }, (_, step) => (from + step) & (SIDE - 1));
  };
  for (const column of crossed(0)) for (let row = 0; row < SIDE; row++) trails.seenS[row * SIDE + column] = 0;
  for (const row of crossed(1)) trails.seenS.fill(0, row * SIDE, (row + 1) * SIDE);
  trails.seam = seam;
}

export function leaveTrail(bin, nearM, farM) {
  const { reach_m: reachM, time } = world.state;
  if (!reachM) return;
  const own = ownPlace();
  const cellM = (REACHES * reachM) / SIDE;
  if (Math.abs(cellM / trails.cellM - 1) > 0.1 || trails.overGround !== Boolean(own) || time < trails.startS) {
    clearTrails();
    Object.assign(trails, { cellM, startS: time, overGround: Boolean(own) });
  }
  const [east, north] = own ?? [0, 0];
  const turn = ((bin + 0.5) / BINS) * 2 * Math.PI;
  for (let rangeM = nearM; rangeM <= farM; rangeM += trails.cellM / 2) {
    const column = Math.floor((east + rangeM * Math.sin(turn)) / trails.cellM) & (SIDE - 1);
    const row = Math.floor((north + rangeM * Math.cos(turn)) / trails.cellM) & (SIDE - 1);
    trails.seenS[row * SIDE + column] = trailTime();
  }
}
