// The flame graph of the range, with callers above so that it grows down the page.
import { blank, CHARACTER, colours, fill, label, pointIn, tooltip } from "./canvas.js";
import { byId, counted, grouped, lengthText, percent, shortened } from "./text.js";

const ROW_HEIGHT = 18;
const MOST_ROWS = 400; // browsers limit the size of a canvas
const FRAME_INK = "#1c2128";

export class FlameGraph {
  constructor(model, state) {
    Object.assign(this, { model, state, canvas: byId("flame"), boxes: [] });
    this.canvas.addEventListener("click", (event) => {
      state.focusOn(this.#nodeAt(pointIn(this.canvas, event)) ?? 0);
    });
    tooltip(this.canvas, (point) => this.#describe(this.#nodeAt(point)));
  }

  #nodeAt({ x, y }) {
    const row = Math.floor(y / ROW_HEIGHT);
    return this.boxes.find((box) => box.row === row && box.x <= x && x < box.x + box.width)?.node;
  }

  #describe(node) {
    if (node === undefined) return undefined;
    const { model, state } = this;
    const { weight, count } = this.sums;
    const { name, object } = model.frames[model.tree.frame[node]];
    const timed = state.offCpu || model.about.countsTime;
    const facts = [
      `${percent(weight[node] / weight[0])} of the range`,
      timed ? lengthText(weight[node]) : `${grouped(weight[node])} events`,
      counted(count[node], state.offCpu ? "wait" : "sample"),
    ];
    return [name, ...(object ? [object] : []), facts.join(" · ")];
  }

  // The focus fills the width, below the nearest of its callers.
  #layOut(focus, width) {
    const { depth, parent, end } = this.model.tree;
    const { weight } = this.sums;
    const top = Math.max(depth[focus] - MOST_ROWS / 4, 0);
    const boxes = [];
    for (let node = focus; node !== 0 && depth[node] > top; ) {
      node = parent[node];
      boxes.push({ node, x: 0, width, row: depth[node] - top, outer: true });
    }
    const scale = width / weight[focus];
    const starts = [];
    for (let node = focus; node < end[focus]; ) {
      const row = depth[node] - top;
      const box = { node, row, x: starts[row] ?? 0, width: weight[node] * scale };
      starts[row] = box.x + box.width;
      starts[row + 1] = box.x;
      const drawn = box.width >= 0.3 && row < MOST_ROWS;
      if (drawn) boxes.push(box);
      node = drawn ? node + 1 : end[node];
    }
    return boxes;
  }

  // A deep stack that is a hair wide gets its rows once it is zoomed into.
  #rows() {
    const below = (boxes) => boxes.reduce((most, box) => Math.max(most, box.row + 1), 8);
    return Math.min(below(this.boxes), below(this.boxes.filter((box) => box.width >= 1)) + 4);
  }

  // The share of all weight that has a matching frame on its stack.
  #matchedShare(matches) {
    const { frame, end, size } = this.model.tree;
    let matched = 0;
    for (let node = 1; node < size; node = matches[frame[node]] ? end[node] : node + 1) {
      if (matches[frame[node]]) matched += this.sums.weight[node];
    }
    return matched / this.sums.weight[0];
  }

  #drawBox(pen, { node, x, width, row, outer }, matches) {
    const { frames, tree, about } = this.model;
    const { name, object, kind, shade } = frames[tree.frame[node]];
    const matched = matches?.[tree.frame[node]];
    const palette = this.state.offCpu ? about.palettes.off : about.palettes.on;
    pen.globalAlpha = outer && !matched ? 0.6 : 1;
    const colour = matched ? colours.match : palette[kind][shade];
    fill(pen, colour, x, row * ROW_HEIGHT, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    pen.globalAlpha = 1;
    const room = Math.floor((width - 7) / CHARACTER);
    const placed = name === "[unknown]" && object && object !== name;
    const text = placed ? `${name} ${object.split("/").at(-1)}` : name;
    if (room >= 3) label(pen, FRAME_INK, shortened(text, room), x + 4, row * ROW_HEIGHT + 9);
  }

  draw(sums) {
    this.sums = sums;
    const { model, state } = this;
    let focus = state.focus;
    while (focus && !sums.weight[focus]) focus = model.tree.parent[focus];
    this.boxes = sums.weight[0] ? this.#layOut(focus, this.canvas.clientWidth) : [];
    const rows = this.#rows();
    const pen = blank(this.canvas, rows * ROW_HEIGHT);
    const wanted = state.search.toLowerCase();
    const matches = wanted
      ? model.frames.map(({ name }) => name.toLowerCase().includes(wanted))
      : undefined;
    for (const box of this.boxes) this.#drawBox(pen, box, matches);
    let hint = focus ? "Click the top frame to zoom out." : "Click a frame to zoom in.";
    if (!sums.weight[0]) hint = state.offCpu ? "Nothing was blocked here." : "No samples here.";
    else if (matches) hint = `${percent(this.#matchedShare(matches))} matches`;
    byId("matched").textContent = hint;
  }
}
