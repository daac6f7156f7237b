local ffi = require "ffi"
local moment = require "perfclock.time.moment"
local zones = require "perfclock.time.zone"

local function ns(seconds, fraction)
  return ffi.cast("int64_t", seconds) * 1e9 + (fraction or 0)
end

-- `date -u -d 2027-01-04T13:03:07 +%s`, which is 14:03:07 in Berlin.
local NOON = 1799067787
-- 01:00 UTC on the last Sundays of March and October 2027, when Berlin's clocks change.
local SPRING, AUTUMN = 1806195600, 1824944400

local function recording(first, last, zone)
  return {
    zone = assert(zones.new(zone or "Europe/Berlin")),
    span = function()
      return first and ns(first), last and ns(last)
    end,
  }
end

local function when(value, context)
  return assert(moment.parse(value, context)).when
end

local function refusal(value, context)
  local result, message = moment.parse(value, context)
  assert.is_nil(result)
  return message
end

local function window(from, to, context)
  local from_ns, to_ns = moment.window(from, to, context)
  return { from_ns and tostring(from_ns - ns(NOON)), to_ns and tostring(to_ns - ns(NOON)) }
end

local function window_error(from, to, context)
  local done, message = pcall(moment.window, from, to, context)
  assert.is_false(done)
  return message
end

describe("a time", function()
  local context = recording(NOON - 5, NOON + 5)

  local with_fraction = {
    "2027-01-04T14:03:07.250+01:00",
    "2027-01-04t13:03:07.25z",
    "2027-01-04T14:03:07,250+0100",
    "2027-01-04T18:48:07.250+05:45",
    "2027-01-04T08:03:07.250\226\136\14605:00",
    "20270104T130307.250Z",
    "2027-01-04 14:03:07,250",
    "2027-01-04T13:23:07.250+00:20",
    "2027-W01-1T14:03:07.250",
    "[2027W011T130307.250Z]",
    "2027-004T14:03:07.250+01:00",
    "2027004T140307,250",
    "20270104 140307.250",
    "T140307.250",
    "14:03:07.250 [main] INFO shop - started",
    "1799067787.250 upstream timed out",
    "Jan  4 14:03:07.250 est sshd[1]: started",
    '{"sent":"2020-01-01T00:00:00Z","time":"2027-01-04T13:03:07.25Z"}',
    '{"ts":1799067787.25,"msg":"started"}',
    "  [2027-01-04 14:03:07.250]\r\n",
    '"2027-01-04 14:03:07.250000"',
    "2027-01-04 13:03:07.250 UTC",
    "2027-01-04 14:03:07.250 CET",
    "2027-01-04 05:03:07.250 PST",
    "2027-01-04 21:03:07.250 CST",
    "2027-01-04 10:03:07.250 -03",
    "2027-01-04 14:03:07.25 +0100 CET m=+0.000012",
    "2027-01-04T14:03:07.250+01:00[Europe/Berlin]",
    "2027/01/04 14:03:07.250000",
    "04-Jan-2027 14:03:07.250",
    "04 Jan 2027 14:03:07.250",
    "812:M 04 Jan 2027 14:03:07.250",
    "[Mon Jan 04 14:03:07.250000 2027]",
    "Jan  4 14:03:07.250",
    "Jan 4, 2027 @ 14:03:07.250",
    "January 4th 2027, 14:03:07.250",
    "I0104 14:03:07.250000",
    "E20270104 14:03:07.250000",
    "01-04 14:03:07.250",
    "04.01.2027 14:03:07,250",
    "1/4/2027 2:03:07.250\226\128\175PM",
    "4/1/2027 14:03:07.250",
    "27/01/04 14:03:07.250",
    "14:03:07.250",
    "14:03:07:250",
    "T13:03:07.250Z",
    "2:03:07.25 pm",
    "2027-01-04 14:03:07,250 ERROR upstream timed out",
    "WARN [main] 2027-01-04 14:03:07,250 slow",
    "[WARN] 2027-01-04 14:03:07.250 timeout",
    "WARN 2027-01-04 13:03:07.250 UTC slow",
    "WARN 14:03:07.250 order was slow",
    "[812] 14:03:07.250 slow",
    "WARN 14:03:07.250 retrying the job of 2020-01-01 00:00:00",
    "00:11:22:33:44:55 joined at 2027-01-04 14:03:07.250",
    'level=warn ts=1799067787.250 msg="gave up after 00:00:30"',
    '{"at":"2027-01-04T13:03:07.25Z"}',
    "1799067787.250",
    "1.79906778725e+09",
    "1799067787250",
    "1799067787250000",
    "1799067787250000000",
    1799067787.25,
    1799067787250,
    1799067787250000,
    ns(NOON, 250e6),
    ns(NOON, 250e6) / 1e3,
    ns(NOON, 250e6) / 1e6,
    { wall_ns = ns(NOON, 250e6) },
    "start+5.25s",
    "end - 4s 750ms",
  }
  for _, value in ipairs(with_fraction) do
    it(("can be %q"):format(type(value) == "table" and "a sample" or tostring(value)), function()
      assert.equal("2027-01-04T14:03:07.250000000+01:00", when(value, context))
    end)
  end

  it("can be a day or an hour in any of ISO 8601's forms", function()
    -- The weeks and days are those of `date +%G-W%V-%u` and `date +%j`.
    for text, expected in pairs {
      ["20270104"] = "2027-01-04T00",
      ["2026-W53-6"] = "2027-01-02T00",
      ["2025-W01-1T09"] = "2024-12-30T09",
      ["2028-366"] = "2028-12-31T00",
      ["2027-01-04T13Z"] = "2027-01-04T14",
    } do
      assert.equal(expected .. ":00:00.000000000+01:00", when(text, context))
    end
    for _, text in ipairs { "2027-W53-1", "2027-W00-1", "2027-366", "2027-000" } do
      assert.matches("cannot read", refusal(text, context))
    end
  end)

  local whole_seconds = {
    "[04/Jan/2027:13:03:07 +0000]",
    "[04/Jan/2027 14:03:07]",
    "[04-Jan-2027 22:03:07 Asia/Tokyo]",
    "Mon Jan  4 14:03:07 CET 2027",
    "Mon Jan  4 02:03:07 PM CET 2027",
    "Mon  4 Jan 13:03:07 GMT 2027",
    "Mon 04 Jan 2027 02:03:07 PM CET",
    "Mon, 04 Jan 2027 13:03:07 +0000",
    "Monday, 04-Jan-27 13:03:07 GMT",
    "Mon Jan 04 2027 14:03:07 GMT+0100 (Central European Standard Time)",
    "Mon 2027-01-04 14:03:07 CET",
    "Jan 04, 2027 2:03:07 PM",
    "2027/01/04 - 14:03:07",
    "270104 14:03:07",
    "20270104140307",
    "2027-01-04_14-03-07",
    "web1-2027-01-04_14-03-07",
    "@1799067787",
  }
  for _, text in ipairs(whole_seconds) do
    it(("can be %q"):format(text), function()
      local parsed = assert(moment.parse(text, context))
      assert.same({ NOON, 1 }, { parsed.wall, parsed.resolution })
    end)
  end

  it("can be a date or a minute", function()
    assert.equal("2027-01-04T00:00:00.000000000+01:00", when("2027-01-04", context))
    assert.equal("2027-01-04T14:03:00.000000000+01:00", when("14:03", context))
    assert.equal("2027-01-04T00:30:00.000000000+01:00", when("2027-01-04 12:30 AM", context))
  end)

  it("is refused when it is no time", function()
    local bad = { "", "soon", "25:00", "14:60", "14:03:7", "14:03:07 tomorrow", "13/13/2027 14:03" }
    for _, text in ipairs(bad) do
      assert.matches(text, refusal(text, context), 1, true)
    end
    assert.matches("no such date", refusal("2027-02-30 10:00:00", context))
    assert.matches("unknown time zone 'CETT'", refusal("2027-01-04 14:03:07 CETT", context))
    assert.matches("unknown time zone", refusal("2027-01-04 14:03:07 Europe/Berln", context))
    assert.matches("write +200ms", refusal("200ms", context), 1, true)
    refusal("2027-01-04 14:03:07 yesterday", context)
    refusal("2027-01-04T14:03:07+25:00", context)
    refusal(0 / 0, context)
    refusal({}, context)
  end)

  it("is refused when what comes before it is a mistyped day, and not a log's line", function()
    for _, text in ipairs {
      "yesterday 14:03:07",
      "last Friday 14:03:07 UTC",
      "Jam 3 14:03:07",
      "Jam 3 14:03:07 vm app: started",
      "3 Okt 14:03:07 vm app: started",
      "3 Jam 27 14:03:07",
      "20277-01-03 14:03:07",
      "2027-01-033 14:03:07",
      "WARN 2027-01-04T14:03:07+25:00 slow",
      "WARN order 67 took 00:30",
    } do
      assert.matches("cannot read", refusal(text, context))
    end
  end)

  it("reads its own text back to the nanosecond, in any zone and season", function()
    math.randomseed(5)
    for _, zone in ipairs { "UTC", "Asia/Kathmandu", "America/St_Johns", "Australia/Lord_Howe" } do
      local anywhere = recording(nil, nil, zone)
      for _ = 1, 300 do
        local wall_ns = ns(math.random(0, 4e9), math.random(0, 999999999))
        local text = zones.format(anywhere.zone, wall_ns)
        assert.is_true(assert(moment.parse(text, anywhere)).wall_ns == wall_ns, text)
      end
    end
  end)

  it("takes its day and year from the recording, also across midnight", function()
    local new_year = recording(1798758000 - 60, 1798758000 + 60)
    assert.equal("2026-12-31T23:59:30.000000000+01:00", when("23:59:30", new_year))
    assert.equal("2027-01-01T00:00:30.000000000+01:00", when("00:00:30", new_year))
    assert.equal("2026-12-31T23:00:00.000000000+01:00", when("23:00", new_year))
    assert.equal("2026-12-31T23:59:30.000000000+01:00", when("Dec 31 23:59:30", new_year))
    assert.equal("2027-01-01T00:00:30.000000000+01:00", when("Jan  1 00:00:30", new_year))
  end)

  it("shows its readings when the recording cannot settle it", function()
    local message = refusal("14:03:07", recording(NOON - 5, NOON + 86400 + 5))
    assert.matches("2027%-01%-04T14:03:07.* or 2027%-01%-05T14:03:07", message)
    assert.matches("2027%-02%-03T.* or 2027%-03%-02T", refusal("02/03/2027 10:00", context))
    assert.matches("whole date", refusal("14:03:07", recording()))
  end)

  it("is right when the clocks change", function()
    assert.equal(AUTUMN - 1800, moment.parse("02:30", recording(AUTUMN - 2000, AUTUMN)).wall)
    assert.equal(AUTUMN + 1800, moment.parse("02:30", recording(AUTUMN, AUTUMN + 2000)).wall)
    local night = recording(AUTUMN - 7200, AUTUMN + 7200)
    assert.matches("%+02:00 or .*%+01:00", refusal("2027-10-31 02:30:00", night))
    assert.equal(AUTUMN - 1800, moment.parse("02:30 CEST", night).wall)
    assert.equal(AUTUMN + 1800, moment.parse("02:30 CET", night).wall)
    local morning = recording(SPRING - 7200, SPRING + 7200)
    assert.equal(SPRING - 1, moment.parse("01:59:59", morning).wall)
    assert.equal(SPRING, moment.parse("03:00:00", morning).wall)
    assert.matches("skipped", refusal("02:30", morning))
  end)
end)

describe("a window", function()
  local context = recording(NOON - 5, NOON + 5)

  it("counts relative bounds from its other end, or from the recording's", function()
    assert.same({ "0LL", "200000000LL" }, window("14:03:07", "+200ms", context))
    assert.same({ "-200000000LL", "0LL" }, window("-200ms", "14:03:07", context))
    assert.same({ nil, "-4000000000LL" }, window(nil, "+1s", context))
    assert.same({ "4000000000LL" }, window("-1s", nil, context))
    assert.same({ "-5000000000LL", "5000000001LL" }, window("start", "end", context))
    assert.matches("each other", window_error("-1s", "+1s", context))
  end)

  it("may be wider than the recording", function()
    assert.same({ "-187000000000LL", "413000000000LL" }, window("14:00", "14:10", context))
    assert.has_no_error(function()
      moment.window(-math.huge, math.huge, context)
    end)
  end)

  it("starts, for a number, at the first nanosecond whose `wall` reaches it", function()
    local seconds = require("perfclock.time.duration").seconds
    math.randomseed(6)
    for _ = 1, 2000 do
      local wall = math.random(1, 4e9) + (math.random(4) > 1 and math.random() or 0)
      local from_ns = moment.window(wall, nil, context)
      assert.is_true(seconds(from_ns) >= wall and seconds(from_ns - 1) < wall)
    end
  end)

  it("is refused when reversed, or when text misses the recording", function()
    local span = "runs from 2027%-01%-04T14:03:02.* to 2027%-01%-04T14:03:12"
    assert.matches("reversed.*" .. span, window_error(NOON + 1, NOON, context))
    assert.matches("misses.*" .. span, window_error("14:20:00", "+1s", context))
    assert.matches("misses", window_error(nil, "14:00:00", context))
    assert.matches("time_from", window_error("5012.25", "+1s", context))
  end)

  it("names the zone that would mend a miss", function()
    assert.matches("--tz=UTC", window_error("13:03:07", "+1s", context), 1, true)
    assert.matches("--tz=-08:00", window_error("2027-01-04 05:03:07", "+1s", context), 1, true)
    assert.matches("--tz=+05:45", window_error("18:48:07", nil, context), 1, true)
    assert.not_matches("tz", window_error("14:20:00", "+1s", context))
  end)

  it("is merely empty when computed bounds miss", function()
    assert.same({ "60000000000LL", "61000000000LL" }, window(ns(NOON + 60), "+1s", context))
  end)
end)
