-- What a script sees in a real recording is what stock perf sees in it.
local compare = require "spec.support.compare"
local misnames = require "spec.support.misnames"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local scenes = require "spec.support.scenes"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local function seconds_text(ns)
  return ("%d.%09d"):format(tonumber(ns / 1e9), tonumber(ns % 1e9))
end

-- perf prints a frame's address as an offset into its file, which keeps the place within a page.
local function frame_facts(frame)
  local named = frame.sym ~= "[unknown]"
  local place = tonumber(frame.ip:sub(3):sub(-3), 16)
  return { place = place, sym = frame.sym, offset = named and frame.offset or nil, dso = frame.dso }
end

local function facts(sample, time, tod, event)
  local known = { time = time, tod = tod, event = event }
  for _, field in ipairs { "comm", "pid", "tid", "period", "ip", "sym", "dso" } do
    known[field] = sample[field]
  end
  for i, frame in ipairs(sample.stack or {}) do
    known[i] = frame_facts(frame)
  end
  return known
end

local function read_with_perf(path, zone)
  local stacked, samples = perf.samples(path, zone), {}
  for i, sample in ipairs(perf.samples(path, zone, { "--hide-call-graph" })) do
    sample.stack = stacked[i].stack
    samples[i] = facts(sample, sample.time, sample.tod, (sample.event:gsub(":?u$", "")))
  end
  return samples
end

local function read_with_perfclock(path, zone)
  local samples = {}
  for s in assert(perfclock.open(path, { tz = zone or "UTC", inline = false })):samples() do
    local tod = s.when and s.when:sub(1, 29):gsub("T", " ")
    samples[#samples + 1] = facts(s, seconds_text(s.time_ns), tod, s.event)
  end
  return samples
end

local function correct_misname(theirs, ours)
  if ours and misnames.pair(theirs.sym, ours.sym) then
    theirs.sym, theirs.offset = ours.sym, ours.offset
  end
  for i, frame in ipairs(theirs) do
    correct_misname(frame, ours and ours[i])
  end
end

-- Returns the samples, once both readers agree on them.
local function agreed_samples(path, zone)
  local expected, samples = read_with_perf(path, zone), read_with_perfclock(path, zone)
  for i, sample in ipairs(expected) do
    correct_misname(sample, samples[i])
  end
  compare.lists(expected, samples)
  return samples
end

-- The distinct values of `field` among the samples in function `sym`.
local function seen_in(samples, sym, field)
  local seen, values = {}, {}
  for _, sample in ipairs(samples) do
    local value = sample[field]
    if sample.sym == sym and not seen[value] then
      seen[value], values[#values + 1] = true, value
    end
  end
  return values
end

local function check_threads(samples)
  assert.same({ "parser" }, seen_in(samples, "parse_request", "comm"))
  assert.same({ "zip worker" }, seen_in(samples, "compress_reply", "comm"))
end

for _, mode in ipairs { { "without stacks", {} }, { "with stacks", { "-g" } } } do
  local title, flags = unpack(mode)

  describe("perfclock and perf agree, " .. title .. ", on", function()
    it("several threads #threads", function()
      check_threads(agreed_samples(scenes.threads(flags), "Asia/Kolkata"))
    end)

    it("a fork and an exec", function()
      local samples = agreed_samples((scenes.fork_and_exec(flags)))
      local child = seen_in(samples, "child_work", "pid")
      assert.same({ "family" }, seen_in(samples, "child_work", "comm"))
      assert.same(child, seen_in(samples, "parse_request", "pid"))
      assert.are_not.same(child, seen_in(samples, "parent_work", "pid"))
    end)

    it("libraries that take each other's address", function()
      local path, printed = scenes.plugins(flags)
      local entry_points = shell.lines(printed)
      assert.equal(entry_points[1], entry_points[2])

      local turns = {}
      for _, sample in ipairs(agreed_samples(path)) do
        if sample.sym:find "%l_plugin$" and sample.sym ~= "run_plugin" then
          if sample.sym ~= turns[#turns] then turns[#turns + 1] = sample.sym end
        end
      end
      assert.same({ "first_plugin", "second_plugin", "first_plugin" }, turns)
    end)

    it("a program that is not position-independent", function()
      check_threads(agreed_samples((scenes.threads(flags, { "-fno-pie", "-no-pie" }))))
    end)

    it("a program linked by lld", function()
      need.tool "ld.lld"
      check_threads(agreed_samples((scenes.threads(flags, { "-fuse-ld=lld" }))))
    end)
  end)
end

describe("perfclock and perf agree on", function()
  it("two events with different sample types", function()
    local has_stack = {}
    for _, sample in ipairs(agreed_samples((scenes.two_events()))) do
      has_stack[sample.event] = has_stack[sample.event] or sample[1] ~= nil
    end
    assert.same({ ticks = true, faults = false }, has_stack)
  end)

  it("a compressed recording #threads", function()
    check_threads(agreed_samples((scenes.threads { "-g", "-z" })))
  end)

  -- Here perf's own time of day is off by the microseconds between its two reference readings.
  it("the realtime clock, whose times need no conversion", function()
    local flags = { "-k", "realtime", "-e", "cpu-clock" }
    local path = perf.record(flags, { workload.compile "threads" })
    local expected, actual = {}, {}
    for i, sample in ipairs(perf.samples(path)) do
      local seconds, fraction = sample.time:match "(%d+)(%.%d+)"
      expected[i] = os.date("!%Y-%m-%dT%H:%M:%S", tonumber(seconds)) .. fraction .. "Z"
    end
    for s in assert(perfclock.open(path, { tz = "UTC" })):samples() do
      actual[#actual + 1] = s.when
    end
    compare.lists(expected, actual)
  end)
end)
