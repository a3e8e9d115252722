// Joins the connection to the picture and the panels.

import { showAlarms } from "./alarms.js";
import { showChain } from "./chain.js";
import { choices, choose, onChoice } from "./choices.js";
import { showChosen, showEcho } from "./chosen.js";
import { askForVideo, showPlayback, startControls } from "./controls.js";
import { byId } from "./dom.js";
import { startGestures } from "./gestures.js";
import { connect } from "./link.js";
import { showList } from "./list.js";
import { hint } from "./orders.js";
import { showCursor, showReadouts } from "./readouts.js";
import { startScope } from "./scope.js";
import { clearTrails, leaveTrail, wipeSeam } from "./trails.js";
import { clearVideo, takeDetections, takeVideo } from "./video.js";
import { forgetBearings, greet, isNorthKnown, takeState, takeTargets, world } from "./world.js";
import { showZones } from "./zones.js";

const PANELS_EVERY_MS = 250;
const DETECTIONS = 2;
const TABS = { targets: [showChosen, showList], zones: [showZones], picture: [], chain: [showChain] };
const NEWS = {
  hello(hello) {
    const isAnotherRun = hello.run !== world.hello?.run;
    greet({ ...hello, atMs: performance.now() });
    if (isAnotherRun) {
      clearTrails();
      choose("target", null);
    }
    clearVideo();
    askForVideo();
  },
  state(state) {
    const [hadNorth, hadVideo] = [isNorthKnown(), world.state.has_video];
    takeState(state);
    if (hadVideo && hadNorth !== isNorthKnown()) {
      forgetBearings(); // they are out by the whole heading
      clearVideo();
    }
    wipeSeam();
    if (document.hidden) showPanels(); // timers sleep in a hidden tab, and alarms must sound
  },
  targets: ({ rows }) => takeTargets(rows),
  plots: ({ rows }) => (world.plots = world.plots.concat(rows)),
  coast: ({ rings }) => (world.coast = rings),
  echo: showEcho,
  refusal: ({ text }) => hint(`Refused: ${text}`),
};

function takePacket(packet) {
  if (new Float32Array(packet, 0, 1)[0] === DETECTIONS) takeDetections(packet, leaveTrail);
  else takeVideo(packet, world.state.playback?.speed ?? 1);
}

function showPanels() {
  for (const show of [showReadouts, showPlayback, showAlarms, ...TABS[choices.tab]]) show();
}

startControls();
startGestures();
startScope();
connect((news) => NEWS[news.type](news), takePacket, showPanels);
onChoice(showPanels);
byId("scope").addEventListener("pointermove", showCursor);
setInterval(showPanels, PANELS_EVERY_MS);
