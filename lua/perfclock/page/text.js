// Numbers and names as text, and text as elements. Recorded text only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const grouped = (number) => Math.round(number).toLocaleString("en-US");

export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => `${(100 * share).toFixed(share < 0.9995 ? 1 : 0)}%`;

const UNITS = [
  [3600e9, "h"],
  [60e9, "min"],
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

export function lengthText(nanoseconds) {
  const [size, unit] = UNITS.find(([size]) => nanoseconds >= size) ?? UNITS.at(-1);
  return `${Number((nanoseconds / size).toPrecision(3))} ${unit}`;
}

// Shows control characters, and those that would reorder the text around them, as escapes.
export function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(2, "0");
    return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code}`;
  });
}

export function shortened(text, room) {
  return text.length > room ? `${text.slice(0, Math.max(room - 1, 0))}…` : text;
}

// A name as one word for a shell, which a filter matches literally.
export function shellWord(name) {
  const pattern = name.replace(/[*?\\]/g, "\\$&").replace(/[\p{Cc}\ufffd]/gu, "?");
  return /^[\w.:/][\w.:/=-]*$/.test(pattern) ? pattern : `'${pattern.replaceAll("'", "'\\''")}'`;
}

const LEADING_DATE = String.raw`(?:\d{4}[-/]\d\d[-/]\d\d[T ]|\d\d/[A-Z][a-z]{2}/\d{4}:)?`;
const LEADING_TIME = String.raw`\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M\b)?`;
const LEADING_ZONE = String.raw`(?: ?(?:Z|UTC|GMT)\b| ?(?:UTC|GMT)?[+-]\d\d:?\d\d)?`;
const LEADING_STAMP = new RegExp(
  String.raw`^\[?${LEADING_DATE}${LEADING_TIME}${LEADING_ZONE}\]?:? +(?=\S)`,
);

// A log line without the stamp that it begins with, if that is of a usual form.
export const withoutStamp = (line) => line.replace(LEADING_STAMP, "");
