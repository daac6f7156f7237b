// The page's data as typed arrays, and what a range of it adds up to. Each list in the data is flat:
//
//   frames   name, object (null for a label), kind of tint, shade
//   nodes    depth, frame; parents come first, and siblings by name
//   samples  time since the last, period less the last, node, lane; in time order
//   states   time since the last, length, node (if blocked), lane, state; in time order
//   lanes    host, name, pid, tid
//   marks    time, text
import { printable, withoutStamp } from "./text.js";

export const RUNNING = 0;
export const BLOCKED = 3;
const USER_TINT = 1;

function column(list, width, index, Type, running = false) {
  const values = new Type(list.length / width);
  for (let row = 0, sum = 0; row < values.length; row++) {
    sum = list[row * width + index] + (running ? sum : 0);
    values[row] = sum;
  }
  return values;
}

function records(list, width, make) {
  return Array.from({ length: list.length / width }, (_, row) =>
    make(list.slice(row * width, (row + 1) * width), row),
  );
}

// How many of the sorted values are below `limit`.
export function countBelow(values, limit) {
  let low = 0;
  for (let high = values.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (values[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

// A node's descendants lie between it and its `end`.
function treeOf(list) {
  const depth = column(list, 2, 0, Uint32Array);
  const parent = new Uint32Array(depth.length);
  const end = new Uint32Array(depth.length);
  const path = [0];
  for (let node = 1; node < depth.length; node++) {
    parent[node] = path[depth[node] - 1];
    path[depth[node]] = node;
  }
  for (let node = depth.length - 1; node >= 0; node--) {
    end[node] ||= node + 1;
    end[parent[node]] ||= end[node];
  }
  return { depth, parent, end, frame: column(list, 2, 1, Uint32Array), size: depth.length };
}

// For each lane, the rows that belong to it.
function rowsByLane(laneOfRow, laneCount) {
  const rows = Array.from({ length: laneCount }, () => []);
  for (let row = 0; row < laneOfRow.length; row++) rows[laneOfRow[row]].push(row);
  return rows;
}

export class Model {
  constructor(data, about) {
    this.about = about;
    this.tree = treeOf(data.nodes);
    this.frames = records(data.frames, 4, ([name, object, kind, shade]) => ({
      name: printable(name ?? "all"),
      object: object && printable(object),
      kind,
      shade,
    }));
    this.samples = {
      time: column(data.samples, 4, 0, Float64Array, true),
      period: column(data.samples, 4, 1, Float64Array, true),
      node: column(data.samples, 4, 2, Uint32Array),
      lane: column(data.samples, 4, 3, Uint32Array),
    };
    this.states = {
      time: column(data.states, 5, 0, Float64Array, true),
      length: column(data.states, 5, 1, Float64Array),
      node: column(data.states, 5, 2, Uint32Array),
      lane: column(data.states, 5, 3, Uint32Array),
      state: column(data.states, 5, 4, Uint8Array),
    };
    const marks = records(data.marks, 2, ([time, text]) => ({ time, text, kind: "mark" }));
    const others = about.notes.map((note) => ({ ...note, text: withoutStamp(note.text) }));
    this.notes = [...marks, ...others].sort((a, b) => a.time - b.time);
    this.noteTimes = this.notes.map((note) => note.time);
    this.lanes = this.#lanes(data.lanes);
    this.sums = {
      weight: new Float64Array(this.tree.size),
      count: new Uint32Array(this.tree.size),
    };
  }

  // The busiest come first.
  #lanes(list) {
    const samples = rowsByLane(this.samples.lane, list.length / 4);
    const states = rowsByLane(this.states.lane, list.length / 4);
    const lanes = records(list, 4, ([host, name, pid, tid], number) => ({
      number,
      host,
      name: printable(name ?? "[unknown]"),
      pid,
      tid,
      times: new Float64Array(samples[number].map((row) => this.samples.time[row])),
      states: states[number],
    }));
    return lanes.sort((a, b) => b.times.length - a.times.length || a.tid - b.tid);
  }

  #addSamples({ from, to }, lane) {
    const { time, period, node, lane: laneOf } = this.samples;
    const { weight, count } = this.sums;
    for (let row = countBelow(time, from), end = countBelow(time, to); row < end; row++) {
      if (lane && laneOf[row] !== lane.number) continue;
      weight[node[row]] += period[row];
      count[node[row]]++;
    }
  }

  #addWaits({ from, to }, lane) {
    const { time, length, node, state, lane: laneOf } = this.states;
    const { weight, count } = this.sums;
    for (let row = 0, end = countBelow(time, to); row < end; row++) {
      if (state[row] !== BLOCKED || (lane && laneOf[row] !== lane.number)) continue;
      const within = Math.min(time[row] + length[row], to) - Math.max(time[row], from);
      if (within <= 0) continue;
      weight[node[row]] += within;
      count[node[row]]++;
    }
  }

  // Every wait ends in the scheduler, so it counts for the innermost function outside the kernel.
  #waiter(node) {
    for (let at = node; at; at = this.tree.parent[at]) {
      if (this.frames[this.tree.frame[at]].kind === USER_TINT) return at;
    }
    return node;
  }

  // The names of a stack's innermost functions outside the kernel.
  userFrames(node, most) {
    const names = [];
    for (let at = node; at && names.length < most; at = this.tree.parent[at]) {
      const frame = this.frames[this.tree.frame[at]];
      if (frame.kind === USER_TINT) names.push(frame.name);
    }
    return names;
  }

  sampleCount({ from, to }, lane) {
    const times = lane ? lane.times : this.samples.time;
    return countBelow(times, to) - countBelow(times, from);
  }

  // Each node's weight and count, with all below it, and each frame's own weight. The answer is
  // valid until the next call.
  sum(range, lane, offCpu) {
    const { weight, count } = this.sums;
    const { parent, frame } = this.tree;
    weight.fill(0);
    count.fill(0);
    if (offCpu) this.#addWaits(range, lane);
    else this.#addSamples(range, lane);
    const own = new Float64Array(this.frames.length);
    for (let node = 1; node < weight.length; node++) {
      if (weight[node]) own[frame[offCpu ? this.#waiter(node) : node]] += weight[node];
    }
    for (let node = weight.length - 1; node > 0; node--) {
      weight[parent[node]] += weight[node];
      count[parent[node]] += count[node];
    }
    return { weight, count, own };
  }
}
