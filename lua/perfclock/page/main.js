// What the reader has chosen, and the controls that change it.
import { clamp, readTheme } from "./canvas.js";
import { FlameGraph } from "./flame.js";
import { HeatMap } from "./heat.js";
import { Lanes } from "./lanes.js";
import { Model } from "./model.js";
import { showFunctions, showHeading, showNotes, showRange } from "./panels.js";
import { byId } from "./text.js";
import { Clock } from "./time.js";

const about = JSON.parse(byId("about").textContent);
const model = new Model(JSON.parse(byId("data").textContent), about);
const clock = new Clock(about);
const whole = { from: about.from, to: about.to };

const state = {
  shown: whole, // by the timeline
  range: whole, // half-open
  selected: false,
  lane: undefined,
  offCpu: false,
  focus: 0,
  search: "",

  // Kept within the page's span, beyond which the recording may have samples that the page has not.
  select(range) {
    const [from, to] = [range?.from ?? whole.from, range?.to ?? whole.to].map((time) =>
      clamp(time, whole.from, whole.to),
    );
    change({ range: { from, to }, selected: from > whole.from || to < whole.to });
  },
  toggleLane(lane) {
    change({ lane: lane === state.lane ? undefined : lane });
  },
  focusOn(focus) {
    change({ focus });
  },
  searchFor(search) {
    byId("search").value = search;
    change({ search });
  },
};

const heatMap = new HeatMap(model, clock, state);
const lanes = new Lanes(model, clock, state);
const flameGraph = new FlameGraph(model, state);
let sums;
let requested = false;

function draw() {
  requested = false;
  sums ??= model.sum(state.range, state.lane, state.offCpu);
  heatMap.draw();
  lanes.draw();
  flameGraph.draw(sums);
  showFunctions(model, sums, state);
  showNotes(model, clock, state);
}

// Controls follow at once, and drawings at most once a frame.
function change(changes) {
  Object.assign(state, changes);
  if (["range", "lane", "offCpu"].some((key) => key in changes)) sums = undefined;
  showRange(model, clock, state);
  byId("problem").hidden = true;
  byId("copy").textContent = "Copy";
  byId("zoom-in").disabled = !state.selected || state.range.to <= state.range.from;
  byId("zoom-out").disabled = !state.selected && state.shown === whole && !state.lane;
  byId("on-cpu").setAttribute("aria-pressed", !state.offCpu);
  byId("off-cpu").setAttribute("aria-pressed", state.offCpu);
  if (!requested) requestAnimationFrame(draw);
  requested = true;
}

function showAll() {
  state.select();
  change({ shown: whole, lane: undefined, focus: 0 });
}

function jumpTo(text) {
  try {
    const range = text.trim() ? clock.parse(text) : whole;
    if (range.to <= whole.from || range.from >= whole.to) {
      const span = `${clock.exact(whole.from)} to ${clock.exact(whole.to)}`;
      throw new Error(`That time is outside this page, which runs from ${span}.`);
    }
    state.select(range);
    if (state.range.from < state.shown.from || state.range.to > state.shown.to)
      change({ shown: whole });
  } catch (error) {
    Object.assign(byId("problem"), { textContent: error.message, hidden: false });
  }
}

async function copyFlags() {
  getSelection().selectAllChildren(byId("flags"));
  try {
    await navigator.clipboard.writeText(byId("flags").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Press Ctrl-C";
  }
}

function followTheme() {
  readTheme();
  change({});
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function switchTheme() {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
  style.colorScheme = dark ? "light" : "dark";
  followTheme();
}

const clicks = {
  "zoom-in": () => change({ shown: state.range }),
  "zoom-out": showAll,
  "on-cpu": () => change({ offCpu: false, focus: 0 }),
  "off-cpu": () => change({ offCpu: true, focus: 0 }),
  copy: copyFlags,
  theme: switchTheme,
};
for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
byId("search").addEventListener("input", (event) => change({ search: event.target.value }));
byId("jump").addEventListener("submit", (event) => {
  event.preventDefault();
  jumpTo(byId("time").value);
});
document.addEventListener("paste", (event) => {
  if (event.target === byId("search")) return;
  event.preventDefault();
  byId("time").value = event.clipboardData.getData("text").trim().split("\n")[0];
  jumpTo(byId("time").value);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.tagName !== "INPUT") showAll();
});
addEventListener("resize", () => change({}));
prefersDark.addEventListener("change", followTheme);

showHeading(model, clock);
followTheme();
