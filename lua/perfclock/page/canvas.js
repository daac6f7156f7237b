// What the drawings share: colours from the style sheet, sharp canvases and the tooltip.
import { byId, element } from "./text.js";

// The room for labels to the left of the timeline, and that for a scroll bar to its right.
export const GUTTER = 190;
export const SPARE = 12;
export const CHARACTER = 6.7;

// By the names of the style sheet's properties.
export const colours = {};
let font = "";

const COLOURS =
  "card well line ink quiet accent cold warm hot running waiting blocked mark step log match";

export function readTheme() {
  const probe = document.body.appendChild(element("i", { hidden: true }));
  for (const name of COLOURS.split(" ")) {
    probe.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(probe).color;
  }
  font = `11px ${getComputedStyle(probe).getPropertyValue("--mono")}`;
  probe.remove();
}

// From cold at 0, through warm, to hot at 1.
export function heatColour(level) {
  const [from, to] = level < 0.5 ? [colours.cold, colours.warm] : [colours.warm, colours.hot];
  const [low, high] = [from, to].map((colour) => colour.match(/\d+/g).map(Number));
  const share = level < 0.5 ? 2 * level : Math.min(2 * level - 1, 1);
  return `rgb(${low.map((value, index) => Math.round(value + (high[index] - value) * share))})`;
}

// Clears a canvas, and gives a context that counts in CSS pixels.
export function blank(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = font;
  pen.textBaseline = "middle";
  return pen;
}

export function fill(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

export function label(pen, colour, text, x, y, align = "left") {
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

export function pointIn(canvas, event) {
  const { left, top } = canvas.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

// Between the times of a range and the timeline's pixels.
export function scaleOf({ from, to }) {
  const width = Math.max(byId("heat").clientWidth - GUTTER - SPARE, 40);
  const perPixel = Math.max(to - from, 1) / width;
  return {
    from,
    to,
    width,
    perPixel,
    x: (time) => GUTTER + clamp((time - from) / perPixel, 0, width),
    time: (x) => from + clamp(x - GUTTER, 0, width) * perPixel,
  };
}

// `describe` gives the lines for a point, of which the first is a heading, or nothing.
export function tooltip(canvas, describe) {
  const tip = byId("tip");
  canvas.addEventListener("pointerleave", () => {
    tip.hidden = true;
  });
  canvas.addEventListener("pointermove", (event) => {
    const lines = event.buttons ? undefined : describe(pointIn(canvas, event));
    tip.hidden = !lines;
    if (!lines) return;
    tip.replaceChildren(
      element("strong", {}, lines[0]),
      ...lines.slice(1).map((line) => `\n${line}`),
    );
    tip.style.left = "0";
    const below = event.clientY + 18;
    tip.style.top = `${below + tip.offsetHeight > innerHeight ? below - 30 - tip.offsetHeight : below}px`;
    tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 24)}px`;
  });
}

// Calls `select` while the pointer is dragged, with the range that covers both what it began on and
// what it is on now. `rangeAt` gives those. `click` gets the point of a press that did not move.
export function draggable(canvas, { rangeAt, select, click }) {
  let start;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    start = { ...pointIn(canvas, event), moved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!start) return;
    const point = pointIn(canvas, event);
    start.moved ||= Math.hypot(point.x - start.x, point.y - start.y) > 3;
    if (!start.moved) return;
    const [first, last] = [rangeAt(start), rangeAt(point)];
    select({ from: Math.min(first.from, last.from), to: Math.max(first.to, last.to) });
  });
  canvas.addEventListener("pointerup", () => {
    if (start && !start.moved) click(start);
    start = undefined;
  });
  canvas.addEventListener("pointercancel", () => {
    start = undefined;
  });
}
