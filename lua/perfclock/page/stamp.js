// Finds a date and time in text and takes it apart, by the rules of time/stamp.lua and
// time/typed.lua, whose tables the page carries. What moment it means is for time.js to say.
//
// A stamp has `text`, `first`, `after`, the `digits` of its fraction and `exact` if it has seconds.
// A Unix time has `unix`. Any other has `layout`, `parts` and `second`, and may have `year`, and an
// `offset` or a `word` that may name a zone.

const MONTHS =
  "january february march april may june july august september october november december";
const OPENING = /[\s[(<{"'`@]*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?/iy;
const LUA_CLASSES = { "%f[%w]": "(?<![A-Za-z0-9])", "%a": "[A-Za-z]" };

const fromLua = (pattern) =>
  pattern.replace(/^\^/, "").replace(/%f\[%w\]|%./g, (item) => LUA_CLASSES[item] ?? `\\${item[1]}`);

function matchAt(sticky, text, position) {
  sticky.lastIndex = position;
  return sticky.exec(text);
}

// What follows a stamp, if it matches.
const peek = (found, sticky) => matchAt(sticky, found.text, found.after);

// The same, and the stamp takes it in.
function take(found, sticky) {
  const match = peek(found, sticky);
  if (match) found.after += match[0].length;
  return match;
}

// Without the spaces, minus signs and quotes of word processors and web pages.
export const plainText = (text) =>
  text
    .replace(/[\u00a0\u2009\u202f]/g, " ")
    .replace(/[\u2010-\u2013\u2212]/g, "-")
    .replace(/[\u2018\u2019\u201c\u201d]/g, '"')
    .replace(/[\u200b\u200e\u200f\ufeff]/g, "");

function datePart(part) {
  if (!/^[a-z]/i.test(part)) return Number(part);
  return MONTHS.split(" ").findIndex((name) => name.startsWith(part.toLowerCase())) + 1 || NaN;
}

// False if what follows the minutes makes it no time of day.
function readTime(found, hour, minute) {
  const seconds = take(found, found.layout.seconds);
  // A comma or a colon also separates columns.
  const fraction = seconds && take(found, /\.(\d+)|[,:]((?:\d{3})+)(?!\d)|,(\d+)(?![\d,])/y);
  found.exact = Boolean(seconds);
  found.digits = fraction ? fraction[0].slice(1) : "";
  if (peek(found, seconds ? /\d/y : /:?\d/y)) return false;
  const half = hour >= 1 && hour <= 12 && take(found, / ?([ap])\.?m(?![a-z\d])\.?/iy);
  const hours = half ? (hour % 12) + (/p/i.test(half[1]) ? 12 : 0) : hour;
  const second = Number(seconds?.[1] ?? 0);
  found.second = hours * 3600 + minute * 60 + second;
  return minute < 60 && second <= 60 && found.second <= 86400;
}

function readOffset(found) {
  const match = peek(found, / ?(UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d))?/y);
  if (!match) return false;
  const [whole, name, sign, hours, minutes] = match;
  const after = found.after + whole.length;
  if ((hours.length < 2 && !name && !minutes) || matchAt(/\.?[a-z\d]/iy, found.text, after)) {
    return false;
  }
  // A number that follows a stamp in a log is no offset unless some zone could have it.
  const unusual = hours > 14 || (minutes ?? 0) % 15 !== 0;
  if (unusual && !(peek(found, /[+-][012]\d:/y) && hours < 24)) return false;
  Object.assign(found, {
    after,
    offset: Number(`${sign}60`) * (hours * 60 + Number(minutes ?? 0)),
  });
  return true;
}

function readZone(found) {
  if (readOffset(found)) return;
  if (take(found, /z(?![a-z\d])/iy)) found.offset = 0;
  else found.word = take(found, / ?([A-Z][A-Za-z]+\/[\w/+-]+|[A-Za-z]{1,5}(?![A-Za-z\d]))/y)?.[1];
}

function inLayout(text, first, layout) {
  const found = { text, first, after: first, layout };
  const match = take(found, layout.pattern);
  if (!match) return undefined;
  found.parts = match.slice(1, 4).map(datePart);
  if (found.parts.some(Number.isNaN) || !readTime(found, Number(match[4]), Number(match[5]))) {
    return undefined;
  }
  readZone(found);
  if (layout.orders[0].length === 2) found.year = take(found, / ([12][09]\d\d)(?![a-z\d])/iy)?.[1];
  return found;
}

// Seconds, milliseconds, microseconds and nanoseconds are told by their size.
function unixAt(text, first) {
  const found = { text, first, after: first, exact: true };
  const match = take(found, /(\d+)(?:\.(\d+))?(?:e\+?([01]?\d)(?![a-z\d]))?/iy);
  if (!match) return undefined;
  const point = match[1].length + Number(match[3] ?? 0);
  const all = (match[1] + (match[2] ?? "")).padEnd(point, "0");
  const extra = 3 * [1e11, 1e14, 1e17].filter((size) => all.slice(0, point) >= size).length;
  return { ...found, unix: Number(all.slice(0, point - extra)), digits: all.slice(point - extra) };
}

const endsCleanly = (found) =>
  Boolean(
    peek(found, /[\s\])>}"'`,;:.]*$/y) ?? (found.offset !== undefined && peek(found, /[\s[(]/y)),
  );

// A bare number is a Unix time only between 2001 and 2100; otherwise it is an id or a count.
export const isCount = (found) => found.unix < 1e9 || found.unix >= 4.1e9;

const standsOut = (found) =>
  found?.exact &&
  !isCount(found) &&
  (found.word || endsCleanly(found) || peek(found, /(?!:[\da-f]{2}:)[\s\])>"',;:|]/iy));

export class StampFinder {
  constructor({ layouts, abbreviations, timeKeys }) {
    this.timeKeys = timeKeys;
    this.abbreviations = new Map(Object.entries(abbreviations));
    this.layouts = layouts.map((layout) => ({
      ...layout,
      pattern: new RegExp(fromLua(layout.pattern), "y"),
      seconds: new RegExp(fromLua(layout.seconds), "y"),
    }));
  }

  #opening(text) {
    const first = matchAt(OPENING, text, 0)[0].length;
    const stamps = this.layouts.map((layout) => inLayout(text, first, layout));
    return stamps.find(Boolean) ?? unixAt(text, first);
  }

  // The stamp that is the whole text.
  alone(text) {
    const found = this.#opening(text);
    return found && endsCleanly(found) ? found : undefined;
  }

  // The stamp under the most likely key, at the top level if there is one there.
  #inJson(text) {
    const inside = text
      .slice(text.indexOf("{") + 1)
      .replace(/\{\s*"\$date"\s*:\s*([^{}]*)\}/g, "$1")
      .replace(
        /\{\s*"epochSecond"\s*:\s*(\d+)\s*,\s*"nanoOfSecond"\s*:\s*(\d+)[^{}]*\}/g,
        (_, second, fraction) => `${second}.${fraction.padStart(9, "0")}`,
      );
    let top = inside;
    while (/\{[^{}]*\}/.test(top)) top = top.replace(/\{[^{}]*\}/g, "0");
    for (const part of [top, inside]) {
      const pairs = [...part.matchAll(/"([\w@$]+)"\s*:\s*(?=(?:"([^"]*)|([^\s,}]*)))/g)];
      const found = this.timeKeys
        .flatMap((key) => pairs.filter((pair) => pair[1].toLowerCase() === key))
        .map((pair) => (pair[2] ?? pair[3]).replaceAll("\\/", "/").replace(/\\u002b/gi, "+"))
        .map((value) => this.#opening(value))
        .find((each) => each && !isCount(each) && (each.exact || !each.layout.weak));
      if (found) return found;
    }
    return undefined;
  }

  #dated(text) {
    for (const { index } of text.matchAll(/(?<![a-z\d])[a-z\d]/gi)) {
      const stamps = this.layouts.map((layout) => !layout.weak && inLayout(text, index, layout));
      if (stamps.some(Boolean)) return stamps.find(Boolean);
    }
    return undefined;
  }

  #undated(text) {
    return [...text.matchAll(/(?<=^|[\s[(<|,;="'@])\d/g)]
      .map(({ index }) => inLayout(text, index, this.layouts.at(-1)) ?? unixAt(text, index))
      .find(standsOut);
  }

  // Whether the text before a stamp is a day that could not be read, as in "Jam 4" and "yesterday".
  #followsDay(found) {
    const before = ` ${found.text.slice(0, found.first)}`;
    if (/\d[-/.]$/.test(before) && matchAt(/\d\d?\D/y, found.text, found.first)) return true;
    if (!found.layout?.weak) return false;
    const isLast =
      endsCleanly(found) && (!found.word || this.abbreviations.has(found.word.toUpperCase()));
    return (
      /[\s[(/.]\d+[a-z]{0,2}[\s,.@]+$/.test(before) ||
      /\d-\d+[\s,@]+$/.test(before) ||
      /\s\d\d?\.? [A-Za-z][a-z]+[\s,.]+$/.test(before) ||
      (isLast && /^[a-z\s]+$/i.test(before) && /[a-z]/.test(before))
    );
  }

  // The stamp of a log's line. One stray word after a stamp does not make it a line.
  inLine(text) {
    const keyed = /^\s*\{\s*"/.test(text) && this.#inJson(text);
    if (keyed) return keyed;
    const [undated, dated] = [this.#undated(text), this.#dated(text)];
    const leads = undated?.layout && undated.first < dated?.first && !this.#followsDay(undated);
    const found = leads ? undated : (dated ?? undated);
    if (!standsOut(found) || this.#followsDay(found)) return undefined;
    const opens = found.first <= matchAt(OPENING, text, 0)[0].length;
    if (opens && !peek(found, found.word ? /[^a-z\d].*[a-z\d]/isy : /.+\S\s+\S/sy))
      return undefined;
    // Zones are written in capitals, and syslog follows its time with a host, which may be "est".
    return /^[a-z]/.test(found.word ?? "") ? { ...found, word: undefined } : found;
  }
}
