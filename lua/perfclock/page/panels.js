// The parts of the page that are text.
import { countBelow } from "./model.js";
import {
  byId,
  counted,
  element,
  grouped,
  lengthText,
  percent,
  printable,
  shellWord,
  shortened,
} from "./text.js";
import { around } from "./time.js";

const FUNCTIONS_SHOWN = 10;
const NOTES_SHOWN = 200;

const capitalised = (text) => text.replace(/^./, (first) => first.toUpperCase());

function row(figure, text, onclick) {
  const parts = [element("span", { className: "quiet" }, figure), element("span", {}, text)];
  return element("button", { type: "button", className: "row", title: text, onclick }, ...parts);
}

function swatch(colour, text) {
  const patch = element("i", { className: "swatch" });
  patch.style.background = `var(--${colour})`;
  return element("span", { className: "key" }, patch, text);
}

export function showHeading(model, clock) {
  const { about, samples, lanes, states, notes } = model;
  const { hosts, from, to } = about;
  const zone = clock.ruleAt(from).name;
  const lastDay = about.wall && clock.date(to) !== clock.date(from) ? `${clock.date(to)} ` : "";
  const span = `${clock.text(from, 1e6)} to ${lastDay}${clock.text(to, 1e6)}`;
  const facts = [
    about.wall ? `${clock.date(from)} ${span} ${zone}` : `${span} on the event clock`,
    `${counted(samples.time.length, "sample")} of ${about.event}`,
    counted(lanes.length, "thread"),
    hosts.length > 4 ? `${hosts.length} hosts` : hosts.join(", "),
  ];
  document.title = `${printable(about.title)} · perfclock`;
  byId("title").textContent = printable(about.title);
  byId("facts").textContent = printable(facts.filter(Boolean).join(" · "));
  byId("clock").textContent = capitalised(about.clock);
  byId("caveats").textContent = `${capitalised(about.caveats.join("; "))}.`;
  byId("caveats").hidden = !about.caveats.length;
  byId("filtered").hidden = !about.filtered;
  byId("modes").hidden = !states.time.length;
  byId("notes-panel").hidden = !notes.length;
  const legend = byId("legend");
  legend.append("Drag to select a range.");
  if (states.time.length) {
    legend.append(swatch("running", "running"), swatch("waiting", "waiting for a CPU"));
    legend.append(swatch("blocked", "blocked"));
  }
  for (const [kind, text] of Object.entries({
    mark: "mark",
    log: "log line",
    step: "clock step",
  })) {
    if (notes.some((note) => note.kind === kind)) legend.append(swatch(kind, text));
  }
}

// The flags that select just the samples that are counted beside them.
export function showRange(model, clock, { range, lane }) {
  const { about } = model;
  const prefix = about.wall ? "--" : "--time-";
  const flags = [`${prefix}from`, clock.exact(range.from), `${prefix}to`, clock.exact(range.to)];
  if (about.otherEvents) flags.push("--event", shellWord(about.event));
  if (lane && about.hosts.length > 1) flags.push("--host", shellWord(lane.host));
  if (lane && model.lanes.some((other) => other !== lane && other.tid === lane.tid)) {
    flags.push("--pid", lane.pid);
  }
  if (lane) flags.push("--tid", lane.tid);
  const pairs = flags.join(" ").split(/ (?=--)/);
  byId("flags").replaceChildren(
    ...pairs.flatMap((pair) => [" ", element("span", {}, pair)]).slice(1),
  );
  byId("count").textContent = counted(model.sampleCount(range, lane), "sample");
  byId("extent").textContent =
    `in ${lengthText(range.to - range.from)}${lane ? `, of ${lane.name}` : ""}`;
}

export function showFunctions(model, { own, weight }, state) {
  const frames = [...own.keys()].filter((frame) => own[frame]).sort((a, b) => own[b] - own[a]);
  const items = frames.slice(0, FUNCTIONS_SHOWN).map((frame) => {
    const { name, object } = model.frames[frame];
    const text =
      name === "[unknown]" && object !== name ? `${name} ${object?.split("/").at(-1) ?? ""}` : name;
    const button = row(percent(own[frame] / weight[0]), text, () =>
      state.searchFor(state.search === name ? "" : name),
    );
    button.style.setProperty("--share", percent(own[frame] / weight[0]));
    return element("li", {}, button);
  });
  byId("functions").replaceChildren(...items);
}

export function showNotes(model, clock, state) {
  const { from, to } = state.range;
  const first = from > model.about.from ? countBelow(model.noteTimes, from) : 0;
  const count = countBelow(model.noteTimes, to) - first;
  const items = model.notes.slice(first, first + Math.min(count, NOTES_SHOWN)).map((note) => {
    const text = shortened(note.text, 2000).split("\n").map(printable).join("\n");
    const button = row(clock.text(note.time, 1e6), text, () => state.select(around(note.time, 0)));
    button.firstChild.style.color = `var(--${note.kind})`;
    return element("li", {}, button);
  });
  byId("notes").replaceChildren(...items);
  const shown = count > NOTES_SHOWN ? `the first ${NOTES_SHOWN} of ` : "";
  byId("notes-count").textContent = `${shown}${grouped(count)} in the range`;
}
