// The axis of times, with its notes, and a lane for each thread. Only lanes in sight are drawn.
import {
  blank,
  CHARACTER,
  colours,
  draggable,
  fill,
  GUTTER,
  heatColour,
  label,
  scaleOf,
  tooltip,
} from "./canvas.js";
import { BLOCKED, countBelow, RUNNING } from "./model.js";
import { byId, counted, lengthText, printable, shortened } from "./text.js";
import { around, STEPS } from "./time.js";

const AXIS_HEIGHT = 22;
const NOTES_HEIGHT = 18;
const LANE_HEIGHT = 26;
const BAND_HEIGHT = 6;
const STATE_NAMES = ["running", "woken, waiting for a CPU", "preempted", "blocked"];
const NOTE_KINDS = ["log", "mark", "step"]; // the last is drawn on top

export class Lanes {
  constructor(model, clock, state) {
    Object.assign(this, { model, clock, state, scroller: byId("lanes-scroller") });
    byId("lanes-room").style.height = `${model.lanes.length * LANE_HEIGHT}px`;
    this.scroller.addEventListener("scroll", () => this.#drawLanes());
    const dragging = {
      rangeAt: (point) => this.#pixelAt(point),
      select: (range) => state.select(range),
    };
    draggable(byId("axis"), {
      ...dragging,
      click: (point) => {
        const [note] = this.#notesAt(point);
        state.select(note && around(note.time, 0));
      },
    });
    draggable(byId("lanes"), {
      ...dragging,
      click: (point) => (point.x < GUTTER ? state.toggleLane(this.#laneAt(point)) : state.select()),
    });
    tooltip(byId("axis"), (point) => this.#describeNotes(point));
    tooltip(byId("lanes"), (point) => this.#describeLane(point));
  }

  // A drag ends on round times, no further apart than a pixel.
  #pixelAt({ x }) {
    const grain = 10 ** Math.max(Math.floor(Math.log10(this.scale.perPixel)), 0);
    const from = Math.floor(this.scale.time(x) / grain) * grain;
    return { from, to: from + grain };
  }

  #laneAt({ y }) {
    return this.model.lanes[Math.floor((y + this.scroller.scrollTop) / LANE_HEIGHT)];
  }

  #notesAt({ x }) {
    const { notes, noteTimes } = this.model;
    const [first, end] = [x - 4, x + 4].map((edge) => countBelow(noteTimes, this.scale.time(edge)));
    return notes.slice(first, end);
  }

  #describeNotes(point) {
    const notes = this.#notesAt(point);
    if (!notes.length) return undefined;
    const lines = notes.slice(0, 6).map((note) => printable(shortened(note.text, 240)));
    if (notes.length > 6) lines.push(`and ${notes.length - 6} more`);
    return [this.clock.text(notes[0].time, 1e3), ...lines];
  }

  #describeLane(point) {
    const lane = this.#laneAt(point);
    if (!lane) return undefined;
    const lines = [
      lane.name,
      `pid ${lane.pid}, tid ${lane.tid}${lane.host && ` on ${printable(lane.host)}`}`,
    ];
    if (point.x < GUTTER) {
      const count = counted(this.model.sampleCount(this.state.range, lane), "sample");
      return [...lines, `${count} in the range. Click to see only this thread.`];
    }
    const { time, length, state, node } = this.model.states;
    const moment = Math.floor(this.scale.time(point.x));
    const row = lane.states.find((row) => time[row] <= moment && moment < time[row] + length[row]);
    const when = this.clock.text(moment, this.scale.perPixel);
    if (row === undefined) return [...lines, when];
    lines.push(`${when}: ${STATE_NAMES[state[row]]} for ${lengthText(length[row])}`);
    return [...lines, ...this.model.userFrames(node[row], 3).map((name) => `  in ${name}`)];
  }

  #ticks() {
    const { from, to, perPixel } = this.scale;
    const fits = (step) => step / perPixel > this.clock.text(from, step).length * CHARACTER + 30;
    const step = STEPS.find(fits) ?? STEPS.at(-1);
    const ticks = [];
    for (let time = this.clock.floor(from, step); time < to; time += step) {
      if (time >= from)
        ticks.push({ x: Math.round(this.scale.x(time)), text: this.clock.text(time, step) });
    }
    return ticks;
  }

  // Of the notes in sight, the first of each kind at each pixel.
  #visibleNotes() {
    const { notes, noteTimes } = this.model;
    const found = new Map(NOTE_KINDS.map((kind) => [kind, new Map()]));
    const end = countBelow(noteTimes, this.scale.to);
    for (let index = countBelow(noteTimes, this.scale.from); index < end; index++) {
      const x = Math.round(this.scale.x(notes[index].time));
      const ofKind = found.get(notes[index].kind);
      if (!ofKind.has(x)) ofKind.set(x, { ...notes[index], x });
    }
    return [...found.values()].flatMap((ofKind) => [...ofKind.values()]);
  }

  // Veils what is outside the range.
  #drawRange(pen, top, height) {
    if (!this.state.selected) return;
    const [left, right] = [this.state.range.from, this.state.range.to].map(this.scale.x);
    pen.globalAlpha = 0.65;
    fill(pen, colours.card, GUTTER, top, left - GUTTER, height);
    fill(pen, colours.card, right, top, GUTTER + this.scale.width + 1 - right, height);
    pen.globalAlpha = 1;
    for (const x of [left, right]) fill(pen, colours.accent, Math.round(x) - 1, top, 2, height);
  }

  #drawAxis() {
    const { model, clock, scale, state } = this;
    const pen = blank(byId("axis"), AXIS_HEIGHT + (model.notes.length ? NOTES_HEIGHT : 0));
    const day = `${clock.date(scale.from)} ${clock.ruleAt(scale.from).name}`;
    label(pen, colours.ink, model.about.wall ? day : "Event clock, seconds", 0, 13);
    fill(pen, colours.line, GUTTER, 2, scale.width, 1);
    for (const { x, text } of this.ticks) {
      fill(pen, colours.quiet, x, 2, 1, 5);
      const half = (text.length * CHARACTER) / 2;
      if (x + half < GUTTER + scale.width + 12) label(pen, colours.ink, text, x, 14, "center");
    }
    if (state.selected) {
      const [left, right] = [state.range.from, state.range.to].map(scale.x);
      fill(pen, colours.accent, left - 1, 1, right - left + 2, 3);
    }
    const middle = AXIS_HEIGHT + NOTES_HEIGHT / 2;
    if (model.notes.length) label(pen, colours.quiet, "Marks and log", 0, middle);
    const places = this.notes.map((note) => note.x).sort((a, b) => a - b);
    for (const { x, kind, text } of this.notes) {
      fill(pen, colours[kind], x - 1, middle - 6, 3, 12);
      const next = places[countBelow(places, x + 1)] ?? GUTTER + scale.width;
      const room = Math.floor((next - x - 12) / CHARACTER);
      if (room > 4) label(pen, colours[kind], shortened(printable(text), room), x + 6, middle);
    }
  }

  // Samples in each few pixels; wider bars where they are sparse.
  #bars(lane) {
    const counts = [];
    for (
      let x = 0, before = countBelow(lane.times, this.scale.from);
      x < this.scale.width;
      x += this.bar
    ) {
      const below = countBelow(lane.times, this.scale.time(GUTTER + x + this.bar));
      counts.push(below - before);
      before = below;
    }
    return counts;
  }

  // Each pixel is divided among the states that it covers.
  #drawStates(pen, lane, top) {
    const { time, length, state } = this.model.states;
    const { width, x } = this.scale;
    const shares = [0, 1, 2].map(() => new Float32Array(Math.ceil(width) + 1));
    for (const row of lane.states) {
      const share = shares[state[row] === RUNNING ? 0 : state[row] === BLOCKED ? 2 : 1];
      const [left, right] = [x(time[row]) - GUTTER, x(time[row] + length[row]) - GUTTER];
      for (let pixel = Math.floor(left); pixel < right; pixel++) {
        share[pixel] += Math.min(pixel + 1, right) - Math.max(pixel, left);
      }
    }
    const palette = [colours.running, colours.waiting, colours.blocked];
    for (let pixel = 0; pixel < width; pixel++) {
      let y = top;
      shares.forEach((share, index) => {
        const height = BAND_HEIGHT * Math.min(share[pixel], 1);
        if (height) fill(pen, palette[index], GUTTER + pixel, y, 1, height);
        y += height;
      });
    }
  }

  #drawLane(pen, lane, top, counts, most) {
    const { state, model } = this;
    const floor = top + LANE_HEIGHT - (model.states.time.length ? BAND_HEIGHT + 2 : 2);
    const id = lane.tid < 0 ? "" : String(lane.tid);
    const name = model.about.hosts.length > 1 ? `${printable(lane.host)} ${lane.name}` : lane.name;
    const colour = lane === state.lane ? colours.accent : colours.ink;
    pen.globalAlpha = state.lane && lane !== state.lane ? 0.35 : 1;
    label(
      pen,
      colour,
      shortened(name, Math.floor((GUTTER - 16) / CHARACTER) - id.length),
      0,
      top + 14,
    );
    label(pen, colours.quiet, id, GUTTER - 8, top + 14, "right");
    fill(pen, colours.line, 0, top, GUTTER + this.scale.width, 1);
    pen.fillStyle = heatColour(0.5);
    counts.forEach((count, index) => {
      const height = Math.ceil(((floor - top - 3) * count) / most);
      if (count) pen.fillRect(GUTTER + index * this.bar, floor - height, this.bar, height);
    });
    if (lane.states.length) this.#drawStates(pen, lane, floor + 1);
    pen.globalAlpha = 1;
  }

  #drawLanes() {
    const { scrollTop, clientHeight } = this.scroller;
    const pen = blank(byId("lanes"), clientHeight);
    const first = Math.floor(scrollTop / LANE_HEIGHT);
    const lanes = this.model.lanes.slice(
      first,
      Math.ceil((scrollTop + clientHeight) / LANE_HEIGHT),
    );
    this.bar = this.model.sampleCount(this.scale) > 8 * this.scale.width ? 1 : 3;
    const bars = lanes.map((lane) => this.#bars(lane));
    const most = Math.max(
      1,
      ...[this.#bars(this.model.lanes[0] ?? { times: [] }), ...bars].map((counts) =>
        Math.max(...counts),
      ),
    );
    for (const { x } of this.ticks) fill(pen, colours.well, x, 0, 1, clientHeight);
    lanes.forEach((lane, index) => {
      this.#drawLane(pen, lane, (first + index) * LANE_HEIGHT - scrollTop, bars[index], most);
    });
    this.#drawRange(pen, 0, clientHeight);
    const lines = this.notes.filter((note) => note.kind !== "log");
    if (lines.length > 50) return;
    for (const { x, kind } of lines) fill(pen, colours[kind], x, 0, 1, clientHeight);
  }

  draw() {
    this.scale = scaleOf(this.state.shown);
    this.ticks = this.#ticks();
    this.notes = this.#visibleNotes();
    this.#drawAxis();
    this.#drawLanes();
  }
}
