// A time is a whole number of nanoseconds since `about.origin`, a whole second, so it is exact. That
// is Unix time, or without a clock reference, the event clock.
import { isCount, plainText, StampFinder } from "./stamp.js";

export const SECOND = 1e9;
const DAY = 86400;

// The lengths that an axis is divided into.
export const STEPS = [
  ...[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((power) => [1, 2, 5].map((n) => n * 10 ** power)),
  ...[10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, DAY, 7 * DAY].map((n) => n * SECOND),
];

const modulo = (value, unit) => ((value % unit) + unit) % unit;
const pad = (number, width) => String(number).padStart(width, "0");
const fractionOf = (digits = "") => Number(digits.padEnd(9, "0").slice(0, 9));

const LONGEST_TEXT = 4096;
const FLAGS = /^\s*(?:perfclock .*)?--from[= ]+(\S+)\s+--to[= ]+(\S+)/;
const BETWEEN = /\s*(?:to|-|\.\.)\s*|\s+/g;
const LENGTH = /(?:^|\s)\+(\d+(?:\.\d+)?) ?(ns|us|µs|ms|s|m|h)\s*$/;
const UNIT = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };

// Days since 1970, or NaN if the calendar has no such date.
function dayOf(year, month, day) {
  const date = new Date(Date.UTC(year < 70 ? year + 2000 : year, month - 1, day));
  return date.getUTCMonth() === month - 1 ? date / 1000 / DAY : Number.NaN;
}

const written = (found) => found.text.slice(found.first, found.after);

export class Clock {
  constructor(about) {
    this.about = about;
    this.finder = new StampFinder(about);
  }

  ruleAt(time) {
    const rules = this.about.offsets;
    return rules.findLast((rule) => rule.from <= time) ?? rules[0] ?? { offset: 0, name: "" };
  }

  // The last time, not after this one, at which the zone's clocks show a multiple of `step`.
  floor(time, step) {
    const seconds = step > SECOND ? this.about.origin + this.ruleAt(time).offset : 0;
    return time - modulo(time + (seconds % (step / SECOND)) * SECOND, step);
  }

  #split(time) {
    const fraction = modulo(time, SECOND);
    const seconds = this.about.origin + (time - fraction) / SECOND;
    const shown = new Date((seconds + this.ruleAt(time).offset) * 1000).toISOString().slice(0, 19);
    return { seconds, shown, digits: pad(fraction, 9) };
  }

  // With as many digits as tell times `step` apart.
  text(time, step = 1) {
    const { seconds, shown, digits } = this.#split(time);
    const fraction = digits.slice(0, Math.max(9 - Math.floor(Math.log10(step)), 0));
    if (!this.about.wall) return fraction ? `${seconds}.${fraction}` : `${seconds}`;
    if (step >= 21600 * SECOND) return shown.slice(5, 16).replace("T", " ");
    return shown.slice(11) + (fraction ? `.${fraction}` : "");
  }

  date(time) {
    return this.#split(time).shown.slice(0, 10);
  }

  // As perfclock reads it back, to the nanosecond.
  exact(time) {
    if (!this.about.wall) return this.text(time);
    // RFC 3339 has no seconds in an offset.
    const whole = this.ruleAt(time).offset % 60 === 0;
    const minutes = whole ? this.ruleAt(time).offset / 60 : 0;
    const { seconds, digits } = this.#split(time);
    const shown = new Date((seconds + minutes * 60) * 1000).toISOString().slice(0, 19);
    const offset = `${pad(Math.floor(Math.abs(minutes) / 60), 2)}:${pad(Math.abs(minutes) % 60, 2)}`;
    return `${shown}.${digits}${minutes === 0 ? "Z" : (minutes < 0 ? "-" : "+") + offset}`;
  }

  #moment(seconds, digits, whole = SECOND) {
    const time = (seconds - this.about.origin) * SECOND + fractionOf(digits);
    return { time, resolution: digits ? 10 ** Math.max(9 - digits.length, 0) : whole };
  }

  // The days that a stamp may be of: those around the page's, as far as it leaves them open.
  #days({ layout, parts, year }) {
    const first = Math.floor(this.about.origin / DAY) - 1;
    const near = Array.from({ length: this.about.to / SECOND / DAY + 4 }, (_, n) => first + n);
    if (layout.weak) return near;
    const firstYear = new Date(first * DAY * 1000).getUTCFullYear();
    return layout.orders
      .flatMap((order) => {
        const part = (letter) => parts[3 - order.length + order.indexOf(letter)];
        const given = order.length === 3 ? part("y") : year;
        const years = given === undefined ? [firstYear, firstYear + 1] : [Number(given)];
        return years.map((each) => dayOf(each, part("m"), part("d")));
      })
      .filter(Number.isFinite);
  }

  // The Unix seconds at which the stamp's zone shows a time. The page's own zone has first claim
  // on an abbreviation.
  #instants({ offset, word }, shown) {
    if (offset !== undefined) return [shown - offset];
    const ruleOf = (seconds) => this.ruleAt((seconds - this.about.origin) * SECOND);
    const own = this.about.offsets
      .map((rule) => shown - rule.offset)
      .filter((seconds) => seconds + ruleOf(seconds).offset === shown);
    const named = own.filter((seconds) => ruleOf(seconds).name === word?.toUpperCase());
    if (named.length) return named;
    const meanings = this.finder.abbreviations.get(word?.toUpperCase());
    return meanings?.map((hours) => shown - hours * 3600) ?? own;
  }

  #knowsZone({ word }) {
    const name = word?.toUpperCase();
    const isOwn = this.about.offsets.some((rule) => rule.name === name);
    return !word || isOwn || this.finder.abbreviations.has(name);
  }

  // The stamp's reading that is nearest to the page. In a line, an unknown word is the message's.
  #settle(found, inLine = false) {
    if (!found.layout) return this.#moment(found.unix, found.digits);
    if (!this.#knowsZone(found) && (!inLine || found.word.includes("/"))) {
      throw new Error(`This page knows no zone ${found.word}: write an offset such as +01:00.`);
    }
    const days = this.#days(found);
    if (!days.length) throw new Error(`The calendar has no such date as ${written(found)}.`);
    const { from, to } = this.about;
    const distance = ({ time, resolution }) => Math.max(from - time - resolution + 1, time - to, 0);
    const instants = days.flatMap((day) => this.#instants(found, day * DAY + found.second));
    const [best, next] = [...new Set(instants)]
      .map((seconds) => this.#moment(seconds, found.digits, found.exact ? SECOND : 60 * SECOND))
      .sort((a, b) => distance(a) - distance(b));
    if (!best) throw new Error(`The clocks skipped ${written(found)}.`);
    if (next && distance(next) === 0) {
      const both = `${this.exact(best.time)} or ${this.exact(next.time)}`;
      throw new Error(`${written(found)} could be ${both}: add the date and the offset.`);
    }
    return best;
  }

  // The two stamps of a text that has no more than a separator besides.
  #ends(text) {
    const flags = FLAGS.exec(text)?.slice(1);
    const splits = [...text.matchAll(BETWEEN)].map(({ index, 0: separator }) => [
      text.slice(0, index),
      text.slice(index + separator.length),
    ]);
    const isEnd = (found) =>
      found &&
      !isCount(found) &&
      this.#knowsZone(found) &&
      !/\w/.test(found.text.slice(found.after));
    return (flags ? [flags] : splits)
      .map((halves) => halves.map((half) => this.finder.alone(half)))
      .find((ends) => ends.every(isEnd));
  }

  #wallMoments(text) {
    const alone = this.finder.alone(text);
    // Any remark may follow an offset, and so may the other end of a range.
    const ends = (!alone || /\d/.test(text.slice(alone.after))) && this.#ends(text);
    if (ends) return ends.map((found) => this.#settle(found));
    const found = alone ?? this.finder.inLine(text);
    return found ? [this.#settle(found, !alone)] : [];
  }

  #eventMoments(text) {
    const [first, second] = text.matchAll(/(\d+)(?:\.(\d+))?/g);
    const between = second && text.slice(first.index + first[0].length, second.index);
    const ranged = second && /^\s*(|to|-|\.\.|--(time-)?to=?)\s*$/.test(between);
    return [first, ranged && second]
      .filter(Boolean)
      .map(([, whole, digits]) => this.#moment(Number(whole), digits));
  }

  // The range that a text asks for: two times, a time and a length, or the surroundings of one time.
  // Throws an error that is meant for the reader.
  parse(pasted) {
    const whole = plainText(pasted.slice(0, LONGEST_TEXT));
    const length = LENGTH.exec(whole);
    const text = length ? whole.slice(0, length.index) : whole;
    const [first, second] = this.about.wall ? this.#wallMoments(text) : this.#eventMoments(text);
    if (!first) {
      const example = this.text(this.about.from, 1e6);
      const advice = `Try ${example}, or ${example} +200ms.`;
      throw new Error(`There is no time in that which this page can read. ${advice}`);
    }
    if (second && second.time <= first.time) throw new Error("That range ends before it begins.");
    if (second) return { from: first.time, to: second.time };
    if (length)
      return { from: first.time, to: first.time + Math.round(length[1] * UNIT[length[2]]) };
    return around(first.time, first.resolution);
  }
}

// The whole of a stamp's resolution, and 50 ms either side.
export const around = (time, resolution) => ({ from: time - 50e6, to: time + resolution + 50e6 });
