"""What 500 and 5,000 targets cost a browser, and what five browsers and a frozen tap cost the chain."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from playwright.sync_api import Browser, Page

from benchmarks.chromium import chromium
from benchmarks.common import heading, row
from benchmarks.live import Run, Sender, listening_to
from pipeline.remote import Tap
from pipeline.run_directory import RunDirectory
from sapri.simulator import DEMO_RADAR

CROWDS, BROWSERS = (500, 5000), 5
SETTLING_S, DRAWING_S, WATCHED_S = 10.0, 15.0, 30.0
MOST_MS = 16

TIMERS = """
window.times = { frame: [], panels: [] };
window.packets = 0;
const timed = (name, job) => (...values) => {
  const startMs = performance.now();
  job(...values);
  times[name].push(performance.now() - startMs);
};
const [frame, interval, Socket] = [requestAnimationFrame, setInterval, WebSocket];
window.requestAnimationFrame = (job) => frame(timed("frame", job));
window.setInterval = (job, ms) => interval(job.name === "showPanels" ? timed("panels", job) : job, ms);
window.WebSocket = class extends Socket {
  constructor(url) {
    super(url);
    this.addEventListener("message", ({ data }) => (packets += typeof data !== "string"));
  }
};
"""

# Each is named and moving, and reports once a turn; one in ten is dangerous.
CROWD = """async (count) => {
  const { takeTargets, world } = await import("/static/world.js");
  const { view } = await import("/static/view.js");
  const [model] = world.targets.values();
  const report = (n) => ({
    ...model, id: 1e6 + n, time: world.state.time, status: "tracking", has_track: true, class: "medium",
    name: `VESSEL ${n}`, mmsi: n % 2 ? 2e8 + n : null, dangerous: n % 10 === 0,
    range_m: view.rangeM * Math.sqrt((n + 1) / (count + 1)), bearing_deg: (137.5 * n) % 360,
    course_deg: (47 * n) % 360, speed_mps: 6, cpa_m: 2000 * Math.random(), tcpa_s: 600 * Math.random(),
  });
  const all = () => takeTargets(Array.from({ length: count }, (_, n) => report(n)));
  all();
  setInterval(all, 2500);
  window.targets = world.targets;
  times.frame.length = times.panels.length = 0;
}"""

# Any choice, such as a zoom, has the next frames convert the whole turn again.
REPAINTS = """async () => {
  const { choose } = await import("/static/choices.js");
  const spent = [];
  while (spent.length < 20) {
    const before = times.frame.length;
    choose("gain", 50);
    await new Promise(requestAnimationFrame);
    spent.push(times.frame[before]);
  }
  return spent;
}"""


def opened(browser: Browser, run: Run) -> Page:
    (listener,) = (each for each in run.display().net_connections() if each.status == "LISTEN")
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(TIMERS)
    page.goto(f"http://127.0.0.1:{listener.laddr.port}/")
    return page


def drawing(browser: Browser, run: Run, sender: Sender, crowd: int) -> None:
    page = opened(browser, run)
    sender.send(SETTLING_S)
    page.evaluate(CROWD, crowd)
    sender.send(DRAWING_S)
    times, count = page.evaluate("[times, targets.size]")
    times["frame after a zoom or other choice"] = page.evaluate(REPAINTS)
    page.close()
    if count < crowd:
        sys.exit(f"the page held only {count} targets")
    for name, each_ms in times.items():
        row(name, count, len(each_ms), *(f"{ms:.1f}" for ms in np.percentile(each_ms, (50, 99))), MOST_MS)


def watching(browser: Browser, run: Run, sender: Sender) -> None:
    with Tap(RunDirectory.open(run.directory), "acquisition") as frozen, ThreadPoolExecutor() as pool:
        pages = [opened(browser, run) for _ in range(BROWSERS)]
        speed = sender.send(WATCHED_S)
        packets = [page.evaluate("packets") for page in pages]
        status = run.status()
        sending = pool.submit(sender.send, 2.0)
        while not sending.done():  # a gap shows only in the message after it
            list(frozen.waiting())
    dropped = sum(stage["dropped"] for stage in status["stages"].values())
    print(f"\n{BROWSERS} browsers and a frozen tap, for {WATCHED_S:.0f} s at {speed:.2f} times real time:")
    print(f"{dropped} drops (target 0). The tap missed {frozen.missed} messages.")
    print(f"The browsers had {min(packets)} to {max(packets)} packets of video and detections.")
    if dropped or not (status["healthy"] and min(packets) and frozen.missed):
        sys.exit(f"the chain suffered, or was not put to the test: {status['faults']}")


def main() -> None:
    sender = Sender(round((len(CROWDS) * (SETTLING_S + DRAWING_S) + WATCHED_S) / DEMO_RADAR.turn_s) + 1)
    with listening_to(sender, "--targets") as run, chromium() as browser:
        heading("Script time", "Targets", "Calls", "Median, ms", "99th percentile, ms", "Target, ms")
        for crowd in CROWDS:
            drawing(browser, run, sender, crowd)
        watching(browser, run, sender)
