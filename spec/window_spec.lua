-- Windows at the edges of what `from` and `to` can know, and slips in calling for them.
local build = require "spec.support.build"
local perfclock = require "perfclock"
local timed = require "spec.support.timed"

-- At 5 s on the event clock it is 13:03:07 UTC.
local function recording(times, options)
  return timed.samples(times, nil, options):feature("clock_data", { time = 5e9, wall = timed.BOOT })
end

describe("a window #portable", function()
  local file = recording { 5e9, 6e9, 7e9, 8e9 }
  local rec = timed.open(file)

  it("on the event clock counts a signed bound from the other", function()
    assert.same({ 1e9, 2e9 }, timed.walls(rec:where { time_from = 6, time_to = "+2s" }))
    assert.same({ 2e9 }, timed.walls(rec:where { time_from = "-1s", time_to = 8 }))
    for _, filter in ipairs { { time_to = "+6s" }, { time_from = "-1s" } } do
      assert.matches("counts from the other", select(2, pcall(rec.where, rec, filter)))
    end
    assert.matches("not nan", select(2, pcall(rec.where, rec, { time_from = 0 / 0 })))
  end)

  it("counts from a pipe's first sample, however late that is written", function()
    local pipe = recording({}, { layout = "pipe" })
    for index = 1, 2000 do
      pipe:sample { time = 6e9 + index }
    end
    pipe:round():sample({ time = 5e9 }):sample({ time = 5.5e9 }):round():round()
    local line = 'cat "$0" | perfclock timehist - --from start+500ms --to +1ms --format {time}'
    local out = require("spec.support.shell").check { "sh", "-c", line, pipe:write() }
    assert.equal("5.500000000\n", out)
  end)

  it("warns of a lone bound that the wrong zone puts outside the recording", function()
    local function errors(flag, time)
      local words = { "timehist", file:write(), "--tz=+01:00", "--format={time}", flag, time }
      return (select(2, build.perfclock(words)))
    end
    assert.matches("leaves nothing out.*%-%-tz=UTC", errors("--from", "13:03:08"))
    assert.matches("leaves nothing out.*%-%-tz=%+02:00", errors("--to", "15:03:08"))
    assert.equal("", errors("--from", "14:03:08"))
    assert.equal("", errors("--from", "14:03:00"))
  end)

  it("of two times of day in order is of one day", function()
    assert.equal(4, rec:count { from = "00:00", to = "23:59" })
    assert.equal(2, rec:count { from = "00:30", to = "13:03:09" })
    assert.equal(4, timed.open(file, { tz = "-12:00" }):count { from = "00:00", to = "23:59" })
    assert.matches("misses", select(2, pcall(rec.where, rec, { from = "00:30", to = "02:00" })))
    assert.matches("reversed", select(2, pcall(rec.where, rec, { from = "14:00", to = "12:00" })))
  end)

  it("has no end to count from in a recording without samples", function()
    assert.matches("no samples with times", select(2, timed.open(recording {}):moment "end"))
  end)

  it("takes a printed time back in a zone of any offset", function()
    local odd = timed.open(file, { tz = "+00:20" })
    assert.same({ 1e9 }, timed.walls(odd:where { from = odd:head()[2].when, to = "+1ns" }))
  end)
end)

describe("a slip #portable", function()
  local rec = timed.open(recording { 5e9 })

  it("of a dot for a colon is named", function()
    local sample = rec:head()[1]
    for _, method in ipairs { rec.moment, rec.clock.to_wall, sample.format, sample.totable } do
      assert.matches("with a colon", select(2, pcall(method, "5s")))
    end
  end)

  it("in a path opens nothing", function()
    assert.matches("path is empty", select(2, perfclock.open ""))
    assert.matches("zero byte", select(2, perfclock.open(recording({}):write() .. "\0x")))
    assert.matches("the path of a log", select(2, pcall(rec.with_log, rec, nil)))
  end)
end)

describe("a view with a step #portable", function()
  it("prints it on a line of its own", function()
    local file = timed.samples { 5e9, 7e9 }
    timed.snapshot(file, { time = 5e9, wall = timed.BOOT })
    timed.snapshot(file, { time = 6e9, wall = timed.BOOT + 9e9, step = true })
    assert.matches("\n +the wall clock jumped forward by 8 s", tostring(timed.open(file)))
  end)
end)
