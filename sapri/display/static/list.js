// The list of targets, sorted by danger.

import { choices, choose } from "./choices.js";
import { byId, make, syncList, write } from "./dom.js";
import { drawIcon, kindOf } from "./symbols.js";
import { angle, knots, miles, minutes } from "./units.js";
import { byDanger, classOf, isVessel, nameOf } from "./world.js";

const MOST_ROWS = 60;

export function showList() {
  const targets = byDanger();
  syncList(byId("targets").tBodies[0], targets.slice(0, MOST_ROWS), ({ id }) => id, create, update);
  const vessels = targets.filter(isVessel).length;
  const limit = targets.length > MOST_ROWS ? `; the first ${MOST_ROWS} are listed` : "";
  write(byId("target-count"), `${vessels} vessels and ${targets.length - vessels} other targets${limit}`);
}

function create({ id }) {
  const select = () => choose("target", id);
  const name = make("td", { className: "text" }, make("span"), make("small"));
  const figures = Array.from({ length: 5 }, () => make("td"));
  const onkeydown = ({ key }) => key === "Enter" && select();
  return make("tr", { onclick: select, onkeydown, tabIndex: 0 }, make("td", {}, make("canvas")), name, ...figures);
}

function update(row, target) {
  const [icon, name, ...figures] = row.cells;
  row.className = target.dangerous ? "dangerous" : isVessel(target) ? "" : "minor";
  row.setAttribute("aria-selected", target.id === choices.target);
  drawIcon(icon.firstChild, kindOf(target), target.dangerous);
  write(name.children[0], nameOf(target));
  const notes = [target.dangerous && "DANGER", target.has_track ? classOf(target) : "AIS only", target.ais === "no_ais" && "no AIS"];
  write(name.children[1], notes.filter(Boolean).join(" · "));
  const bearing = angle(target.bearing_deg) + (target.bearing_ref === "true" ? "" : " R");
  const texts = [miles(target.range_m), bearing, knots(target.speed_mps), miles(target.cpa_m), minutes(target.tcpa_s)];
  texts.forEach((text, index) => write(figures[index], text));
}
