local build = require "spec.support.build"
local builder = require "spec.support.builder"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"
local stepped = require "spec.support.stepped"
local timed = require "spec.support.timed"

local BOOT, int64 = timed.BOOT, timed.int64

-- Twenty seconds with a sample every 100 ms and a snapshot every second. The wall clock drifts by
-- `ppm` and jumps at 10.03 s, which the recorder notices at `noticed`.
local function stepping(ppm, jump_ns, options)
  options = options or {}
  local function truth(time)
    return time + math.floor(time * ppm / 1e6) + (time >= 10.03e9 and jump_ns or 0)
  end
  local file, expected = timed.samples({}, { clockid = options.clockid or 1 }, options.file), {}
  local function snapshot(time, step)
    timed.snapshot(
      file,
      { time = time, wall = BOOT + truth(time) + math.random(-20, 20), step = step }
    )
  end
  local noticed = jump_ns ~= 0 and (options.noticed or 10.031e9)
  for time = 1e9, 21e9, 1e8 do
    if noticed and time > noticed then noticed = snapshot(noticed, true) end
    if time % 1e9 == 0 then snapshot(time) end
    file:sample({ time = time }):round()
    expected[#expected + 1] = truth(time)
  end
  return file, expected
end

local function worst_miss(walls, expected)
  assert.equal(#expected, #walls)
  local worst = 0
  for index, wall in ipairs(walls) do
    worst = math.max(worst, math.abs(wall - expected[index]))
  end
  return worst / 1e9
end

describe("snapshots", function()
  before_each(function()
    math.randomseed(7)
  end)

  for _, clock in ipairs { { 1, 0 }, { 1, 500 }, { 4, 500 }, { 4, -500 }, { 4, 20000 } } do
    for _, jump_ns in ipairs { 0, 0.4e9, -3e9, 60e9 } do
      local name = "on clock %d convert within their bound at %d ppm with a jump of %g s"
      it(name:format(clock[1], clock[2], jump_ns / 1e9), function()
        local file, expected = stepping(clock[2], jump_ns, { clockid = clock[1] })
        local rec = timed.open(file)
        assert.equal("snapshots", rec.clock.source)
        assert.is_true(worst_miss(timed.walls(rec), expected) <= rec.clock.error)
        assert.is_true(rec.clock.error < 1e-6)
        assert.equal(jump_ns == 0 and 0 or 1, #rec.clock.steps)
        if jump_ns ~= 0 then assert.near(jump_ns / 1e9, rec.clock.steps[1].size, 1e-6) end
      end)
    end
  end

  it("keep one offset while the clocks tick together, whatever the noise", function()
    local walls = timed.walls(timed.open((stepping(0, 0))))
    for index = 2, #walls do
      assert.equal(1e8, walls[index] - walls[index - 1])
    end
  end)

  it("do not smear an announced step that drift could explain", function()
    local file, expected = stepping(0, 20e3, { clockid = 4 })
    local rec = timed.open(file)
    assert.equal(1, #rec.clock.steps)
    assert.is_true(worst_miss(timed.walls(rec), expected) < 100e-9)
  end)

  it("own up to samples that a step leaves in doubt", function()
    local file, expected = stepping(0, 60e9, { noticed = 10.25e9 })
    local rec = timed.open(file)
    local miss = worst_miss(timed.walls(rec), expected)
    assert.is_true(miss > 59 and miss <= rec.clock.error and rec.clock.error_outside_steps < 1e-6)
    assert.matches("jumped forward by 60 s.*may be wrong by up to 60 s", tostring(rec.clock))
  end)

  it("keep the true order after a step back, and a window selects both passes", function()
    local rec, times = timed.open((stepping(0, -3e9))), {}
    for sample in rec:samples { from = "13:03:15.050", to = "+200ms" } do
      times[#times + 1] = sample.time
    end
    assert.same({ 8.1, 8.2, 11.1, 11.2 }, times)
    local far_back = timed.open((stepping(0, -60e9)))
    assert.equal(2, far_back:count { from = "13:02:18.050", to = "+200ms" })
    assert.equal(1, far_back.span.from.time)
    assert.equal(20, far_back.span.seconds)
  end)

  it("select each sample again by its own `when`, and invert", function()
    local rec = timed.open((stepping(500, 60e9, { clockid = 4 })), { tz = "Asia/Kathmandu" })
    for sample in rec:samples() do
      assert.is_true(
        rec:where({ from = sample.when, to = "+1ns" }):head()[1].time_ns == sample.time_ns
      )
      assert.is_true(rec.clock:to_wall(sample.time_ns) == sample.wall_ns)
      assert.is_true(rec.clock:to_event(sample.wall_ns) == sample.time_ns)
      assert.near(sample.time, rec.clock:to_event(sample.wall), 1e-6)
      assert.equal(sample.wall, rec.clock:to_wall(sample.time))
    end
  end)

  it("are followed through a pipe, compressed, and in the other byte order", function()
    for _, layout in ipairs { { compress = 81 }, { order = "big" } } do
      local file, expected = stepping(0, -3e9, { file = layout })
      assert.is_true(worst_miss(timed.walls(timed.open(file)), expected) < 100e-9)
    end
    local file, expected = stepping(0, 60e9, { file = { layout = "pipe" } })
    local command = "cat %s | perfclock timehist - --tz UTC --from 13:03:07 --format '{wall_ns}'"
    local walls = shell.lines(shell.check(command:format(shell.quote(file:write()))))
    for index, text in ipairs(walls) do
      walls[index] = tonumber(int64(builder.integer(text)) - BOOT)
    end
    assert.is_true(worst_miss(walls, expected) < 100e-9)
  end)
end)

describe("the recorder, under an injected clock #unsanitized", function()
  for _, jump in ipairs { 60, -3 } do
    it(("notes a step of %d s at once, and keeps it whole"):format(jump), function()
      local path, before, after, stalled = stepped.record(jump)
      local rec = timed.open(path)
      local step, first = rec.clock.steps[1], rec:head()[1]
      assert.equal(1, #rec.clock.steps)
      assert.near(jump, step.size, 1e-4)
      assert.is_true(step.after < after and before <= step.time and step.time < rec.span.to.time)
      -- The next regular snapshot would have come later.
      assert.is_true(step.time < after + 0.09 + stalled)
      for sample in rec:samples() do
        local gained = tonumber(sample.wall_ns - first.wall_ns - sample.elapsed_ns) / 1e9
        assert.near(sample.time_ns < step.time_ns and 0 or step.size, gained, 5e-10)
      end
    end)
  end
end)

describe("a sample's other clocks", function()
  it("come from snapshots", function()
    local file = timed.samples { 1.5e9, 3.5e9 }
    for second = 1, 4 do
      local time, slept = second * 1e9, second > 2 and 60e9 or 0
      local others = { tai = BOOT + 37e9 + time, boottime = time + slept, tsc = 1000 + time * 2.6 }
      timed.snapshot(file, { time = time, wall = BOOT + time, others = others })
    end
    local first, second = unpack(timed.open(file):head())
    assert.is_true(first.clocks.tai_ns == first.wall_ns + 37e9)
    assert.same({ 1.5, 63.5 }, { first.clocks.boottime, second.clocks.boottime })
    assert.same({ 3900001000, 9100001000 }, { first.clocks.tsc, second.clocks.tsc })
    assert.equal("63500000000 9100001000", second:format "{clocks.boottime_ns} {clocks.tsc}")
  end)

  it("come from TIME_CONV, but only on the kernel's own clock", function()
    local conversion = { shift = 10, mult = 512, zero = -1000, short = true }
    local own = timed.samples({ 5e9 }, {}):time_conv(conversion)
    assert.equal(10000002000, timed.open(own):head()[1].clocks.tsc)
    assert.is_nil(timed.open(timed.samples({ 5e9 }):time_conv(conversion)):head()[1].clocks)
  end)
end)

describe("the old encodings", function()
  local function old(options)
    local file = builder.new(options)
    file:event { sample = "ip tid time id" }
    return file
  end

  for _, machine in ipairs { { "little", 64 }, { "big", 64 }, { "little", 32 }, { "big", 32 } } do
    local options = { magic = "PERFFILE", order = machine[1], bits = machine[2] }
    describe(("on a %s-endian %d-bit machine"):format(unpack(machine)), function()
      it("give times from the header", function()
        local file = old(options):legacy_header { time = 5e9, wall = BOOT + 250e6 }
        local rec = timed.open(file:sample({ time = 4e9 }):sample { time = 6e9 + 1 })
        assert.same({ -750e6, 1250000001 }, timed.walls(rec))
        assert.same({ "legacy", {} }, { rec.clock.source, { unpack(rec.warnings) } })
        assert.is_nil(rec.info.host)
      end)

      for _, kind in ipairs { "legacy_record", "legacy_sample" } do
        it("interpolate between pairs of a " .. kind, function()
          local file = old(options)
          file[kind](file, { time = 1e9, wall = BOOT }):sample { time = 2e9 }
          file[kind](file, { time = 3e9, wall = BOOT + 2001e6 })
          local rec = timed.open(file)
          assert.same(
            { { 1000.5e6 }, 1, "legacy" },
            { timed.walls(rec), rec:count(), rec.clock.source }
          )
        end)
      end
    end)
  end

  it("skip a malformed reading with a warning", function()
    local file = old({ magic = "PERFFILE" }):legacy_sample { time = 1e9, wall = BOOT }
    file:legacy_sample({ time = 1.5e9, wall = 0, raw = "1234" }):sample { time = 2e9 }
    local rec = timed.open(file)
    assert.same({ 1e9 }, timed.walls(rec))
    assert.matches("malformed", rec.warnings[1])
  end)

  it("take a sample's extra clock as wall time only if it is realtime", function()
    local function with_extra(id)
      local file = timed.samples({}, { extra_clock = id })
      file:sample({ time = 1e9, extra_clock = BOOT }):sample { time = 2e9, extra_clock = 0 }
      return timed.open(file:sample { time = 3e9, extra_clock = BOOT + 2e9 + 14 })
    end
    local realtime, raw = with_extra(0), with_extra(4)
    assert.same(
      { { 0, 1e9 + 7, 2e9 + 14 }, "legacy" },
      { timed.walls(realtime), realtime.clock.source }
    )
    assert.is_true(realtime:head()[1].clocks.realtime_ns == BOOT)
    assert.is_nil(realtime:head()[2].clocks)
    assert.same({ { false, false, false }, "none" }, { timed.walls(raw), raw.clock.source })
    assert.is_true(raw:head()[1].clocks.monotonic_raw_ns == BOOT)
  end)

  it("are not seen in a modern file", function()
    local file =
      old():legacy_header({ time = 1e9, wall = BOOT }):legacy_record { time = 1e9, wall = BOOT }
    local rec = timed.open(file:legacy_sample { time = 1e9, wall = BOOT })
    assert.same({ "none", 1 }, { rec.clock.source, rec:count() })
  end)
end)

describe("a view with a log", function()
  local file = timed.samples({ 1e9, 2e9, 3e9 }):feature("clock_data", { time = 0, wall = BOOT })
  local text = "2027-01-04 13:03:07.5 before\n2027-01-04 13:03:09.0 tie\27[2J\n\tat here\n"
    .. "2027-01-04 13:03:20.0 after\n"
  local log = shell.write(shell.temp_path "app.log", text)

  local function order(view, path)
    local items = {}
    for item in view:with_log(path or log) do
      items[#items + 1] = item:format "{type}@{elapsed:.1}"
    end
    return table.concat(items, " ")
  end

  it("gives both in one order, and only time hides an entry", function()
    local rec = timed.open(file)
    assert.equal("log@-0.5 sample@0.0 log@1.0 sample@1.0 sample@2.0 log@12.0", order(rec))
    assert.equal("log@-0.5 log@1.0 log@12.0", order(rec:where { pid = 99 }))
    assert.equal("log@1.0 sample@1.0", order(rec:where { from = "13:03:09", to = "+1s" }))
    assert.equal(
      "log@1.0 log@1.0 sample@1.0",
      order(rec:where { time_from = 2, time_to = 3 }, { log, log })
    )
  end)

  it("gives entries that are like samples, and that select a window", function()
    local rec = timed.open(file)
    local entry = rec:where({ from = "13:03:09" }):with_log(log)()
    assert.equal("2027-01-04 13:03:09.0 tie\27[2J\n\tat here", entry.line)
    assert.same(
      { "2027-01-04T13:03:09.000000000Z", 2, 0.1 },
      { entry.when, entry.time, entry.resolution }
    )
    assert.equal(
      "13:03 {line} 2027 - example",
      entry:format "{when:%H:%M} {{line}} {line:.4} {sym} {host}"
    )
    assert.matches('"wall_ns":"1799067789000000000"', require("cjson").encode(entry:totable()))
    assert.equal(2, rec:count { from = entry })
  end)

  it("prints them in timehist, also from a pipe, without control characters", function()
    local arguments = { "timehist", file:write(), "--tz", "UTC", "--log" }
    local output = build.perfclock(shell.join(arguments, { log, "--format", "{time:.0}" }))
    local expected = "2027-01-04 13:03:07.5 before\n1\n2027-01-04 13:03:09.0 tie\\x1b[2J\n"
      .. "\tat here\n2\n3\n2027-01-04 13:03:20.0 after\n"
    assert.equal(expected, output)
    local history = shell.check(("cat %s | perfclock %s -"):format(log, shell.line(arguments)))
    assert.equal(
      "2027-01-04T13:03:07.500000000Z log 2027-01-04 13:03:07.5 before",
      shell.lines(history)[2]
    )
  end)

  it("is refused without wall times", function()
    assert.error_matches(function()
      assert(perfclock.open(timed.samples({ 1e9 }):write(), { quiet = true })):with_log(log)
    end, "no clock reference")
  end)
end)
