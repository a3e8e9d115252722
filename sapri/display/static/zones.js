// Drawing guard zones with a finger, and their list.

import { choices, choose, onChoice } from "./choices.js";
import { byId, make, syncList, write } from "./dom.js";
import { toDegrees } from "./earth.js";
import { hint, order } from "./orders.js";
import { angle, miles, RADIANS, wrap } from "./units.js";
import { view } from "./view.js";
import { isNorthKnown, world } from "./world.js";

const ALL_ROUND_DEG = 4; // two corners nearer in bearing than this
export const draft = []; // the corners so far
const sent = new Set(); // names that the chain may not have confirmed yet

export function sectorBetween(first, second) {
  const [a, b] = [first, second].map(({ bearingDeg }) => Math.round(wrap(bearingDeg - view.headingDeg)));
  const isAllRound = Math.abs(wrap(b - a + 180) - 180) < ALL_ROUND_DEG;
  const [from, to] = isAllRound ? [0, 360] : wrap(b - a) <= 180 ? [a, b] : [b, a];
  const [inner, outer] = [first.rangeM, second.rangeM].map(Math.round).sort((a, b) => a - b);
  return { inner_m: inner, outer_m: outer, from_deg: from, to_deg: to, reference: "bow" };
}

export function addCorner(place) {
  const { own } = world.state;
  if (choices.tool === "sector") {
    if (draft.length) return create(sectorBetween(draft[0], place));
    draft.push(place);
    hint("Now tap the opposite corner, or along the same bearing for a ring", { lasting: true });
  } else if (own?.lat == null || !isNorthKnown()) {
    hint("An area on the chart needs own ship's position and heading");
  } else {
    const turn = place.bearingDeg * RADIANS;
    draft.push(toDegrees(own, [place.rangeM * Math.sin(turn), place.rangeM * Math.cos(turn)]));
    byId("finish-area").hidden = draft.length < 3;
  }
}

function create(shape) {
  const names = new Set([...sent, ...world.state.zones.map(({ name }) => name)]);
  let number = 1;
  while (names.has(`zone${number}`)) number++;
  sent.add(`zone${number}`);
  choose("tool", "select");
  order("zone", { name: `zone${number}`, ...shape });
}

function describe(zone) {
  if (zone.polygon.length) return `Area on the chart, with ${zone.polygon.length} corners`;
  const arc = wrap(zone.to_deg - zone.from_deg) ? `${angle(zone.from_deg)}° to ${angle(zone.to_deg)}° from ${zone.reference === "bow" ? "the bow" : "north"}` : "all round";
  return `${miles(zone.inner_m)} to ${miles(zone.outer_m)} NM, ${arc}`;
}

export function showZones() {
  const create = ({ name }) => {
    const action = world.hello.configured_zones.includes(name)
      ? make("small", {}, "configured")
      : make("button", { onclick: () => order("remove_zone", { name }) }, "Remove");
    return make("li", {}, make("span", {}, make("b", {}, name), make("small")), action);
  };
  syncList(byId("zones"), world.state.zones, ({ name }) => name, create, (item, zone) => {
    write(item.querySelector("span small"), describe(zone));
  });
}

byId("finish-area").onclick = () => create({ polygon: [...draft] });
onChoice((name) => {
  if (name !== "tool") return;
  draft.length = 0;
  byId("finish-area").hidden = true;
});
