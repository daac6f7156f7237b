local build = require "spec.support.build"
local builder = require "spec.support.builder"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"
local timed = require "spec.support.timed"
local workload = require "spec.support.workload"

local BOOT, int64 = timed.BOOT, timed.int64

-- The page-fault workload under stock perf, and what it printed.
local function faults(flags)
  local record = shell.join({ "-e", "page-faults", "-c", "1", "-d" }, flags)
  return perf.record(record, { workload.compile "faults", 200 })
end

-- How far, in seconds, any fault's wall time is outside the workload's own readings around it.
local function worst_miss(view, printed)
  local brackets, worst, seen = {}, 0, 0
  for address, before, after in printed:gmatch "(0x%x+) (%d+) (%d+)" do
    brackets[address] = { int64(builder.integer(before)), int64(builder.integer(after)) }
  end
  for sample in view:samples() do
    local bracket = brackets[sample.addr]
    if bracket then
      local early, late = bracket[1] - sample.wall_ns, sample.wall_ns - bracket[2]
      worst, seen = math.max(worst, tonumber(early), tonumber(late)), seen + 1
    end
  end
  assert.is_true(seen >= 200)
  return worst / 1e9
end

-- A copy whose file time is the original's, moved by some seconds.
local function copy_of(path, seconds, change)
  local bytes = shell.read(path)
  local copy = shell.write(shell.temp_path "copy.data", change and change(bytes) or bytes)
  shell.check { "touch", "-r", path, "-d", seconds .. " seconds", copy }
  return copy
end

local function stamp(path, flags)
  local output = shell.temp_path "stamped.data"
  local _, errors, status = build.perfclock(shell.join({ "stamp", path, "-o", output }, flags))
  assert(status == 0, errors)
  return output
end

describe("a recording of this boot with no reference", function()
  for name, flags in pairs { plain = {}, compressed = { "-z" } } do
    it("converts to within 100 us, and says so once: " .. name, function()
      local path, printed = faults(flags)
      local rec = timed.open(path)
      assert.equal("same-boot", rec.clock.source)
      assert.is_true(worst_miss(rec, printed) <= math.min(rec.clock.error, 100e-6))
      local _, errors = build.perfclock { "timehist", path }
      assert.equal(1, select(2, errors:gsub("estimated from this boot", "")))
    end)
  end

  it("says nothing of this boot when a saved pipe is given an anchor", function()
    local path = shell.write(
      shell.temp_path "pipe.data",
      shell.check { "perf", "inject", "-i", (faults()), "-o", "-" }
    )
    assert.equal("same-boot", timed.open(path).clock.source)
    local rec = timed.open(path, { anchor = "start=1799067787" })
    assert.same({ "anchor", 0 }, { rec.clock.source, #rec.warnings })
  end)

  it("gets no time with another host's name, or a file time an hour off", function()
    local path = faults()
    assert.equal("same-boot", timed.open(copy_of(path, 0)).clock.source)
    local host = timed.open(path).info.host
    local function rename(bytes)
      return (bytes:gsub(host:gsub("%p", "%%%0") .. "%z", ("~"):rep(#host) .. "\0"))
    end
    for _, copy in ipairs { copy_of(path, 3600), copy_of(path, -3600), copy_of(path, 0, rename) } do
      local rec = timed.open(copy)
      assert.equal("none", rec.clock.source)
      assert.is_nil(rec:head()[1].when)
    end
  end)

  it("is anchored by a recording on another clock", function()
    local path, printed = faults()
    local witness = faults { "-k", "mono" }
    local rec = timed.open(copy_of(path, 3600), { anchor = witness })
    assert.equal("anchor", rec.clock.source)
    assert.is_true(worst_miss(rec, printed) <= math.min(rec.clock.error, 100e-6))
  end)

  it("is stamped so that it travels, stays an estimate, and stock perf agrees", function()
    local path, printed = faults()
    local copy = copy_of(stamp(path), -86400)
    local rec = timed.open(copy)
    assert.same({ "same-boot", true }, { rec.clock.source, rec.clock.stamped })
    assert.is_true(worst_miss(rec, printed) <= rec.clock.error)
    assert.matches("estimate", tostring(rec.clock))
    assert.equal(perf.script(path), perf.script(copy))
    assert.equal(rec:head()[1]:format "{when:%F %T.%N}", perf.samples(copy)[1].tod)
    assert.equal("600\n", shell.check { "stat", "-c", "%a", stamp(path) })
  end)
end)

describe("perf's own reference", function()
  it("is within its stated error", function()
    local path, printed = faults { "-k", "mono" }
    local rec = timed.open(path)
    assert.equal("clock-data", rec.clock.source)
    assert.is_true(worst_miss(rec, printed) <= rec.clock.error)
  end)
end)

describe("an anchor", function()
  local function plain(options)
    return timed.samples({ 5e9, 6e9 }, nil, options)
  end

  local function refusal(anchor, file)
    local rec, message = perfclock.open((file or plain()):write(), { anchor = anchor })
    assert.is_nil(rec)
    return message
  end

  it("is a pair of times, the start, or the file's time", function()
    assert.same({ 500e6, 1500e6 }, timed.walls(timed.open(plain(), { anchor = "4.5=1799067787" })))
    local options = { anchor = "start=2027-01-04 14:03:07.250", tz = "Europe/Berlin" }
    local rec = timed.open(plain(), options)
    assert.same(
      { { 250e6, 1250e6 }, "anchor", 1e-3 },
      { timed.walls(rec), rec.clock.source, rec.clock.error }
    )
    local path = plain():write()
    shell.check { "touch", "-d", "@1799067787", path }
    rec = timed.open(path, { anchor = "mtime" })
    assert.same({ { -1e9, 0 }, "mtime" }, { timed.walls(rec), rec.clock.source })
  end)

  it("is another recording of the same boot", function()
    local other = timed.samples({ 1e9 }):feature("clock_data", { time = 1e9, wall = BOOT })
    assert.same({ 4e9, 5e9 }, timed.walls(timed.open(plain(), { anchor = other:write() })))
    assert.same({ 4e9, 5e9 }, timed.walls(timed.open(plain(), { anchor = timed.open(other) })))
    assert.matches("perf clock.*monotonic", refusal(other:write(), timed.samples({ 5e9 }, {})))
    assert.matches("another host", refusal(other:feature("hostname", "far"):write()))
    assert.matches("no clock reference either", refusal(plain():write()))
  end)

  it("is refused when it cannot be read", function()
    assert.matches("an anchor is mtime", refusal "mtiem")
    assert.matches("whole date", refusal "start=14:03:07")
  end)

  for name, options in pairs {
    ["a big-endian file"] = { order = "big" },
    ["a big-endian 32-bit file"] = { order = "big", bits = 32 },
    ["a file with no features"] = { magic = "PERFFILE" },
    ["a saved pipe"] = { layout = "pipe" },
    ["a directory"] = { layout = "directory" },
  } do
    it("is stamped into " .. name .. ", and stamped again", function()
      local file = plain(options)
      if options.layout == "directory" then file:part(0) end
      local path = file:sample({ time = 7e9 }):write()
      local once = stamp(path, { "--anchor", "5=1799067787.000" })
      local rec = timed.open(stamp(once, { "--offset", "1s" }))
      assert.same({ { 1e9, 2e9, 3e9 }, "anchor" }, { timed.walls(rec), rec.clock.source })
      assert.equal(timed.open(path).info.host, rec.info.host)
      assert.equal(1, #rec.warnings)
    end)
  end

  it("is never a file time that is missing or wiped", function()
    local path = plain():write()
    local piped = 'cat "$1" | "$2" timehist - --anchor mtime'
    local out, errors, status = shell.run { "sh", "-c", piped, "sh", path, build.command }
    assert.same({ "", 1 }, { out, status })
    assert.matches("no real file time", errors)
    shell.check { "touch", "-d", "@1", path }
    assert.matches("no real file time", select(2, perfclock.open(path, { anchor = "mtime" })))
  end)

  it("is stamped into what a killed recorder left", function()
    local path = plain({ unfinished = true }):write()
    local _, errors = build.perfclock { "timehist", path }
    assert.matches("does not name its host.*let it finish", errors)
    local rec = timed.open(stamp(path, { "--anchor", "5=1799067787", "--offset", "1s" }))
    assert.same({ { 1e9, 2e9 }, "anchor" }, { timed.walls(rec), rec.clock.source })
    assert.matches("good to about 1 s$", rec.warnings[1])
  end)

  it("is stamped into a directory that lacks a file", function()
    local path = plain({ layout = "directory" }):part(1):sample({ time = 7e9 }):write()
    assert.same(
      { 0, 1e9, 2e9 },
      timed.walls(timed.open(stamp(path, { "--anchor", "5=1799067787" })))
    )
  end)

  it("is needed to stamp a file of unknown time, and never stamps over its input", function()
    local path, output = plain():write(), shell.temp_path "out.data"
    local _, errors, status = build.perfclock { "stamp", path, "-o", output }
    assert.same({ 1, false }, { status, shell.exists(output) })
    assert.matches("--anchor", errors, 1, true)
    assert.equal(1, select(3, build.perfclock { "stamp", path, "--anchor", "mtime", "-o", path }))
  end)
end)

describe("a date in the header", function()
  it("is when simpleperf finished", function()
    local meta = "clockid\0timestamp\0timestamp\0" .. "1799067787\0"
    local rec = timed.open(timed.samples({ 5e9, 8e9 }):feature(129, meta))
    assert.same(
      { { -3e9, 0 }, "header", 5 },
      { timed.walls(rec), rec.clock.source, rec.clock.error }
    )
  end)

  it("is when hiperf started, given its zone, and is never 1970", function()
    local function hiperf(date)
      local file = timed.samples { 5e9, 8e9 }
      return file:feature(194, file:pack("u32 raw", #date + 1, date .. "\0")):write()
    end
    local path = hiperf "Mon Jan  4 21:03:07 2027"
    local rec = timed.open(path, { tz = "Asia/Shanghai" })
    assert.same({ { 0.5e9, 3.5e9 }, "header" }, { timed.walls(rec), rec.clock.source })
    assert.matches("no zone; give tz", select(2, build.perfclock { "timehist", path }))
    local unset = hiperf "Thu Jan  1 01:18:34 1970"
    assert.is_nil(perfclock.open(unset, { anchor = "header", tz = "UTC" }))
  end)
end)
