// The heat map. Time runs down each column and then on to the next, so a burst shows as a patch and
// a rhythm as a stripe, at a finer grain than a line of pixels has.
import {
  blank,
  clamp,
  colours,
  draggable,
  fill,
  GUTTER,
  heatColour,
  label,
  scaleOf,
  tooltip,
} from "./canvas.js";
import { byId, counted, lengthText } from "./text.js";
import { SECOND, STEPS } from "./time.js";

const HEAT_HEIGHT = 140;

export class HeatMap {
  constructor(model, clock, state) {
    Object.assign(this, { model, clock, state, canvas: byId("heat") });
    draggable(this.canvas, {
      rangeAt: (point) => this.#cellAt(point),
      select: (range) => state.select(range),
      click: (point) => state.select(point.x < GUTTER ? undefined : this.#cellAt(point)),
    });
    tooltip(this.canvas, (point) => {
      if (point.x < GUTTER) return undefined;
      const cell = this.#cellAt(point);
      const count = counted(model.sampleCount(cell, state.lane), "sample");
      return [clock.text(cell.from, this.cell), `${count} in ${lengthText(this.cell)}`];
    });
  }

  #cellAt({ x, y }) {
    const time = Math.min(this.scale.time(x), this.scale.to - 1);
    const row = clamp(Math.floor((y / HEAT_HEIGHT) * this.rows), 0, this.rows - 1);
    const from =
      this.first + Math.floor((time - this.first) / this.step) * this.step + row * this.cell;
    return { from, to: from + this.cell };
  }

  // As fine as the pixels and the samples allow; a column a second if that is near.
  #divide() {
    const { from, to, width, perPixel } = this.scale;
    const cells = this.model.sampleCount({ from, to }, this.state.lane) / 4;
    this.rows = cells > 1600 ? 20 : 10;
    const columns = clamp(cells / this.rows, 40, width / 7);
    this.step = STEPS.find((step) => step >= Math.max((to - from) / columns, 100)) ?? STEPS.at(-1);
    if (SECOND / perPixel >= 3 && to - from >= 30 * SECOND) this.step = SECOND;
    this.cell = this.step / this.rows;
    this.first = this.clock.floor(from, this.step);
  }

  #cells() {
    const { from, to } = this.scale;
    const cells = [];
    for (let column = this.first; column < to; column += this.step) {
      const x = Math.round(this.scale.x(column));
      const width = Math.round(this.scale.x(column + this.step)) - x;
      for (let row = 0; row < this.rows; row++) {
        const start = column + row * this.cell;
        const part = { from: Math.max(start, from), to: Math.min(start + this.cell, to) };
        const count = this.model.sampleCount(part, this.state.lane);
        if (part.from < part.to) cells.push({ ...part, x, width, row, count });
      }
    }
    return cells;
  }

  draw() {
    this.scale = scaleOf(this.state.shown);
    this.#divide();
    const pen = blank(this.canvas, HEAT_HEIGHT);
    const { range } = this.state;
    const cells = this.#cells();
    const height = HEAT_HEIGHT / this.rows;
    const most = cells.reduce((most, cell) => Math.max(most, cell.count), 1);
    const shades = Array.from({ length: 33 }, (_, level) => heatColour((0.85 * level) / 32));
    for (const { from, to, x, width, row, count } of cells) {
      pen.globalAlpha = to > range.from && from < range.to ? 1 : 0.3;
      const colour = count ? shades[Math.round((32 * count) / most)] : colours.well;
      fill(pen, colour, x, row * height, width - (width > 4 ? 1 : 0), height - 1);
    }
    pen.globalAlpha = 1;
    for (let row = 0; row < this.rows; row += this.rows / 5) {
      const text = row ? `+${lengthText(row * this.cell)}` : "0";
      label(pen, colours.quiet, text, GUTTER - 8, row * height + 6, "right");
    }
    label(pen, colours.quiet, "Samples", 0, 6);
    label(pen, colours.quiet, `per ${lengthText(this.cell)}`, 0, 20);
    for (let level = 0; level <= 32; level++) fill(pen, shades[level], 2 * level, 32, 2, 7);
    label(pen, colours.quiet, "1", 0, 48);
    label(pen, colours.quiet, String(most), 66, 48, "right");
  }
}
