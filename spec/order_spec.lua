-- Records come out in time order, whatever order they were written in.
local builder = require "spec.support.builder"
local reading = require "spec.support.reading"
local shell = require "spec.support.shell"

local range = reading.range

local function add(file, times)
  for _, time in ipairs(times) do
    if time == "round" then
      file:round()
    else
      file:sample { time = time }
    end
  end
  return file
end

local layouts = {
  ["a file"] = {},
  ["a pipe"] = { layout = "pipe" },
  ["a compressed file"] = { compress = 83, piece = 100 },
}

for name, options in pairs(layouts) do
  describe(("the order of %s #portable"):format(name), function()
    local function times_of(times)
      return reading.all(add(builder.new(options), times), "time_ns")
    end

    it("puts a sample that follows a round marker before a later one", function()
      local times, rec = times_of { 100, 102, "round", 101, 103, "round" }
      assert.same({ 100, 101, 102, 103 }, times)
      assert.same({}, reading.warnings(rec))
    end)

    it("needs no round markers", function()
      assert.same(range(1, 9), (times_of { 3, 6, 9, 2, 5, 8, 1, 4, 7 }))
    end)

    it("takes samples that were written backwards", function()
      local backwards = {}
      for i = 1, 3000 do
        backwards[i] = 3001 - i
      end
      assert.same(range(1, 3000), (times_of(backwards)))
    end)

    it("keeps the written order among equal times", function()
      local file = builder.new(options)
      for tid, time in ipairs { 5, 7, 5, 7, 5, 7 } do
        file:sample { tid = tid, time = time }
      end
      assert.same({ 1, 3, 5, 2, 4, 6 }, (reading.all(file, "tid")))
    end)

    it("keeps the written order when there are no times", function()
      local file = builder.new(options)
      file:event { sample = "ip tid" }
      file:comm({ comm = "before" }):sample({}):comm({ comm = "after" }):sample {}
      assert.same({ "before", "after" }, (reading.all(file, "comm")))
      assert.same({ false, false }, (reading.all(file, "time")))
    end)

    it("lets an exec on one CPU rename a later sample on another", function()
      local file = builder.new(options)
      file:comm { pid = 7, comm = "sh", time = 10, cpu = 0 }
      file:sample({ pid = 7, time = 20, cpu = 0 }):sample({ pid = 7, time = 40, cpu = 0 }):round()
      file:comm({ pid = 7, comm = "make", exec = true, time = 30, cpu = 1 }):round()
      assert.same({ "sh", "make" }, (reading.all(file, "comm")))
    end)

    it("joins a deferred call chain that comes rounds later to each of its samples", function()
      local file = builder.new(options)
      file:event { sample = "ip tid time callchain", defer_callchain = true }
      local kernel = "0xffffffff81000010"
      local chain = { builder.KERNEL, kernel, builder.USER_DEFERRED, 77 }
      for time, tid in ipairs { 7, 8, 7 } do
        file:sample({ tid = tid, time = time, ip = kernel, callchain = chain }):round():round()
      end
      file:callchain_deferred {
        tid = 7,
        time = 9,
        cookie = 77,
        callchain = { builder.USER, 0x400010 },
      }
      local last = {}
      for i, stack in ipairs((reading.all(file, "stack"))) do
        last[i] = stack[#stack].ip
      end
      assert.same({ "0x400010", kernel, "0x400010" }, last)
    end)

    it("does not let records stamped zero move the start", function()
      local file = builder.new(options)
      file:comm { pid = 7, comm = "shop", time = 0 }
      file:mmap2 { pid = 7, start = 4096, size = 4096, path = "/opt/shop", time = 0 }
      add(file, { 5e9, 7e9, "round" }):lost_samples { count = 1, time = 0 }
      local elapsed, rec = reading.all(file, "elapsed")
      assert.same({ 0, 2 }, elapsed)
      assert.same({ 5, 7, 2 }, { rec.span.from.time, rec.span.to.time, rec.span.seconds })
      assert.not_matches("order", table.concat(rec.warnings))
    end)

    it("delivers a sample that breaks the promise of the markers, and counts it", function()
      local written = {}
      for time = 10, 5000 do
        written[#written + 1] = time
        if time % 10 == 0 then written[#written + 1] = "round" end
      end
      written[#written + 1] = 1
      local times, rec = times_of(written)
      assert.equal(4992, #times)
      assert.same(1, math.min(unpack(times)))
      assert(times[1] == 1 or reading.warnings(rec)[1]:find "%f[%d]1 .*order")
    end)
  end)
end

describe("a long recording without round markers #unsanitized", function()
  -- Like simpleperf's, or perf's with --overwrite: all of one CPU, then all of the next.
  local CPUS, EACH = 4, 100000
  local function by_cpu(options, stray)
    local file = builder.new(options)
    file:event { sample = "ip tid time cpu raw" }
    local values = { raw = ("x"):rep(212) }
    for cpu = 1, CPUS do
      if options.layout == "directory" then file:part(cpu - 1) end
      for i = 0, EACH - 1 do
        values.time, values.cpu = i * CPUS + cpu, cpu
        if stray and i % 100 == 50 then values.time = values.time + 1e15 end
        file:sample(values)
      end
    end
    return file:write()
  end

  local script = [[
    local rec, count, latest, late = assert(require("perfclock").open(...)), 0, 0, 0
    rec:each(function(s)
      count = count + 1
      if s.time_ns < latest then late = late + 1 else latest = s.time_ns end
    end)
    local peak = io.open("/proc/self/status"):read("*a"):match "VmHWM:%s*(%d+)"
    io.write(count, " ", late, " ", math.floor(peak / 1024), " ", table.concat(rec.warnings))
  ]]

  -- Checks that every sample comes, within 64 MiB. Returns how many came late, and the warnings.
  local function read(options, line, stray)
    local path = by_cpu(options, stray)
    local stdout =
      shell.check { "sh", "-c", line, shell.write(shell.temp_path "read.lua", script), path }
    shell.check { "rm", "-r", path }
    local count, late, peak, warnings = stdout:match "^(%d+) (%d+) (%d+) (.*)"
    assert.equal(CPUS * EACH, tonumber(count))
    assert.is_true(tonumber(peak) <= 64, peak .. " MiB")
    return tonumber(late), warnings
  end

  it("is merged from its runs if it is a file, without being held in memory", function()
    assert.same({ 0, "" }, { read({}, 'luajit "$0" "$1"') })
  end)

  it("is not held in memory by far-off times scattered all through it", function()
    assert.same({ 0, "" }, { read({}, 'luajit "$0" "$1"', true) })
  end)

  it("is merged from its parts if it is a compressed directory", function()
    assert.same({ 0, "" }, { read({ layout = "directory", compress = 81 }, 'luajit "$0" "$1"') })
  end)

  it("is ordered within a window if it is a stream, and what comes later is counted", function()
    local late, warnings = read({ layout = "pipe" }, 'cat "$1" | luajit "$0" -')
    assert.is_true(late > 0)
    assert.matches("%f[%d]" .. late .. " samples .*order", warnings)
  end)
end)
