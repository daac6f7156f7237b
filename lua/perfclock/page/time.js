// A time is a whole number of nanoseconds since `about.origin`, a whole second, so it is exact. That
// is Unix time, or without a clock reference, the event clock.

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

const MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec";
const DATE = String.raw`(?:(\d{4})[-/](\d\d)[-/](\d\d)[T ]|(\d\d)/([A-Z][a-z]{2})/(\d{4}):)?`;
const CLOCK = String.raw`(?<!\d)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([AP]M)\b)?`;
const ZONE = String.raw`(?: ?(Z|UTC|GMT)\b(?![+-]\d)| ?(?:UTC|GMT)?([+-])(\d\d):?(\d\d)(?![\d:]))?`;
const LENGTH = /(?:^|\s)\+(\d+(?:\.\d+)?) ?(ns|us|µs|ms|s|m|h)\s*$/;
const UNIT = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };

// A log line without the stamp that it begins with.
const LEADING_STAMP = new RegExp(String.raw`^(\[?)${DATE}${CLOCK}${ZONE}\]?:? +(?=\S)`);
export const withoutStamp = (line) => line.replace(LEADING_STAMP, "");

export class Clock {
  constructor(about) {
    this.about = about;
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

  // Every moment near the recording that a stamp may stand for.
  #readings(match) {
    const [, year, month, day, logDay, logMonth, logYear, ...rest] = match;
    const [hour, minute, second, digits, half, utc, sign, zoneHours, zoneMinutes] = rest;
    if (hour > 23 || minute > 59 || second > 60) throw new Error(`${match[0]} is not a time.`);
    const hours = half ? (hour % 12) + (half === "PM" ? 12 : 0) : Number(hour);
    const sinceMidnight = hours * 3600 + minute * 60 + Number(second ?? 0);
    const first = Math.floor(this.about.origin / DAY) - 1;
    let days = Array.from({ length: this.about.to / SECOND / DAY + 4 }, (_, n) => first + n);
    if (year) days = [Date.UTC(year, month - 1, day) / 1000 / DAY];
    if (logYear) days = [Date.UTC(logYear, MONTHS.indexOf(logMonth) / 3, logDay) / 1000 / DAY];
    const given = utc ? 0 : sign && Number(`${sign}60`) * (zoneHours * 60 + Number(zoneMinutes));
    const offsets = new Set(this.about.offsets.map((rule) => given ?? rule.offset));
    const whole = second ? SECOND : 60 * SECOND;
    return [...offsets].flatMap((offset) =>
      days
        .map((number) => this.#moment(number * DAY + sinceMidnight - offset, digits, whole))
        .filter(({ time }) => offset === (given ?? this.ruleAt(time).offset)),
    );
  }

  #nearest(match) {
    const { from, to } = this.about;
    const distance = ({ time, resolution }) => Math.max(from - time - resolution + 1, time - to, 0);
    const [best, next] = this.#readings(match).sort((a, b) => distance(a) - distance(b));
    if (!best) throw new Error(`The clocks skipped ${match[0]}.`);
    if (next && distance(next) === 0) {
      const both = `${this.exact(best.time)} or ${this.exact(next.time)}`;
      throw new Error(`${match[0]} could be ${both}: add the date and the offset.`);
    }
    return best;
  }

  // Unix times come in seconds, milliseconds, microseconds or nanoseconds.
  #number([, whole, digits = ""]) {
    const extra = this.about.wall ? 3 * Math.max(Math.floor((whole.length - 9) / 3), 0) : 0;
    const point = whole.length - extra;
    return this.#moment(Number(whole.slice(0, point)), whole.slice(point) + digits);
  }

  #moments(text) {
    const stamps = this.about.wall ? [...text.matchAll(new RegExp(DATE + CLOCK + ZONE, "g"))] : [];
    const number = this.about.wall ? /(?<![\d.])(\d{10,19})(?:\.(\d+))?/g : /(\d+)(?:\.(\d+))?/g;
    const [first, second] = stamps.length ? stamps : text.matchAll(number);
    const read = (match) => (stamps.length ? this.#nearest(match) : this.#number(match));
    if (!first) {
      const example = this.text(this.about.from, 1e6);
      throw new Error(`There is no time in that. Try ${example}, or ${example} +200ms.`);
    }
    // In a log line, a second time is part of the message.
    const between = second && text.slice(first.index + first[0].length, second.index);
    const ranged = second && /^\s*(|to|-|–|\.\.|--(time-)?to=?)\s*$/.test(between);
    return ranged ? [read(first), read(second)] : [read(first)];
  }

  // The range that a text asks for: two times, a time and a length, or the surroundings of one time.
  // Throws an error that is meant for the reader.
  parse(text) {
    const length = LENGTH.exec(text);
    const [first, second] = this.#moments(length ? text.slice(0, length.index) : text);
    if (second && second.time <= first.time) throw new Error("That range ends before it begins.");
    if (second) return { from: first.time, to: second.time };
    if (length)
      return { from: first.time, to: first.time + Math.round(length[1] * UNIT[length[2]]) };
    return around(first.time, first.resolution);
  }
}

// The whole of a stamp's resolution, and 50 ms either side.
export const around = (time, resolution) => ({ from: time - 50e6, to: time + resolution + 50e6 });
