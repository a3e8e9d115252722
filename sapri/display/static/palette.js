// The theme's colours, for the canvas.

import { choices } from "./choices.js";

const themes = {};
const NAMES = (
  "page sea faint weak strong approaching receding trail detection grid scale own target danger zone land"
).split(" ");

export function colours() {
  if (!themes[choices.theme]) {
    document.documentElement.dataset.theme = choices.theme;
    const style = getComputedStyle(document.documentElement);
    themes[choices.theme] = Object.fromEntries(NAMES.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
  }
  return themes[choices.theme];
}

/** A pixel of an ImageData, as a little-endian word, some way from one colour to another. */
export function pixel(from, to = from, share = 0) {
  let word = 0xff000000;
  for (let channel = 0; channel < 3; channel++) {
    const [a, b] = [from, to].map((colour) => parseInt(colour.slice(1 + 2 * channel, 3 + 2 * channel), 16));
    word |= Math.round(a + (b - a) * share) << (8 * channel);
  }
  return word >>> 0;
}

/** From the sea's colour at 0 to that of the strongest echo at 1. */
export function echoPixel(strength) {
  const { sea, faint, weak, strong } = colours();
  const stops = [sea, faint, weak, strong, strong];
  const place = 3 * Math.min(Math.max(strength, 0), 1);
  return pixel(stops[Math.floor(place)], stops[Math.floor(place) + 1], place % 1);
}
