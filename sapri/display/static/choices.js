// What the watchkeeper has chosen. How the picture looks is remembered by this browser.

const LOOKS = {
  theme: "dusk",
  orientation: "north",
  video: "raw",
  gain: 50,
  trails: "3",
  vectors: "auto",
  motion: "true",
  detections: false,
  plots: false,
  doppler: true,
  labels: true,
  coast: true,
};
const listeners = [];

function remembered() {
  try {
    return JSON.parse(localStorage.getItem("sapri"));
  } catch {
    return {}; // storage may be forbidden
  }
}

export const choices = { ...LOOKS, ...remembered(), tab: "targets", tool: "select", rangeM: null, target: null };

export function choose(name, value) {
  choices[name] = value;
  for (const listener of listeners) listener(name);
  if (name in LOOKS) localStorage.setItem("sapri", JSON.stringify(choices, Object.keys(LOOKS)));
}

export const onChoice = (listener) => listeners.push(listener);
