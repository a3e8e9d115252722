// SI values as a mariner reads them.

export const NM = 1852;
export const RADIANS = Math.PI / 180;
export const STILL_MPS = 0.25; // slower than this, a course is only noise
const UNKNOWN = "–";

export const wrap = (degrees) => ((degrees % 360) + 360) % 360;
export const miles = (metres) => (metres == null ? UNKNOWN : (metres / NM).toFixed(2));
export const knots = (mps) => (mps == null ? UNKNOWN : ((mps * 3600) / NM).toFixed(1));
export const minutes = (seconds) => (seconds == null || Math.abs(seconds) > 5994 ? UNKNOWN : (Math.round(seconds / 6) / 10).toFixed(1));

export const timeOfDay = (unixS) => new Date(1000 * (unixS % 86400)).toISOString().slice(11, 19);

export function angle(degrees, decimals = 0) {
  if (degrees == null) return UNKNOWN;
  return wrap(Number(degrees.toFixed(decimals))).toFixed(decimals).padStart(decimals ? 4 + decimals : 3, "0");
}

export function coordinate(degrees, signs) {
  if (degrees == null) return "";
  const thousandths = Math.round(Math.abs(degrees) * 60000);
  const rest = ((thousandths % 60000) / 1000).toFixed(3).padStart(6, "0");
  return `${Math.floor(thousandths / 60000)}° ${rest}′ ${signs[Number(degrees < 0)]}`;
}

/** With a unit, unless it is unknown. */
export const unit = (text, name) => (text === UNKNOWN ? text : text + name);
