// Latitude and longitude as metres east and north of a place, on WGS 84. Good to 0.1% within 100 km.

import { RADIANS, wrap } from "./units.js";

const EQUATOR_M = 6378137;
const ECCENTRICITY_SQUARED = 0.00669438;

function radii(lat) {
  const squeeze = 1 - ECCENTRICITY_SQUARED * Math.sin(lat * RADIANS) ** 2;
  return [EQUATOR_M / Math.sqrt(squeeze), (EQUATOR_M * (1 - ECCENTRICITY_SQUARED)) / squeeze ** 1.5];
}

/** A parallel curves towards the pole. */
const bend = (from, east) => (east ** 2 * Math.tan(from.lat * RADIANS)) / (2 * EQUATOR_M);

export function toMetres(from, [lat, lon]) {
  const [across, along] = radii(from.lat);
  const east = (wrap(lon - from.lon + 180) - 180) * RADIANS * across * Math.cos(lat * RADIANS);
  return [east, (lat - from.lat) * RADIANS * along + bend(from, east)];
}

export function toDegrees(from, [east, north]) {
  const [across, along] = radii(from.lat);
  const lat = from.lat + (north - bend(from, east)) / along / RADIANS;
  return [lat, wrap(from.lon + east / (across * Math.cos(lat * RADIANS)) / RADIANS + 180) - 180];
}
