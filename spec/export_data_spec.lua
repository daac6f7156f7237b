local builder = require "spec.support.builder"
local compare = require "spec.support.compare"
local exported = require "spec.support.exported"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local reading = require "spec.support.reading"
local recorder = require "spec.support.recorder"
local scenes = require "spec.support.scenes"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local timed = require "spec.support.timed"
local workload = require "spec.support.workload"

local EVERYTHING = "{when} {time_ns} {host} {cpu} {pid} {tid} {comm} {event} {ip} {dso} {stack}"

local function texts(view)
  return shop.texts(view:samples(), EVERYTHING)
end

local function sliced(view, options)
  local path = exported.path(view, "data", options)
  local slice = reading.open(path, { tz = "UTC" })
  assert.is_true(slice.complete)
  return slice, path
end

-- The middle third of the samples, and the numbers of its first and last.
local function middle(rec)
  local all = rec:head(math.huge)
  local first, last = math.floor(#all / 3), math.floor(#all * 2 / 3)
  return rec:where { time_from = all[first].time_ns, time_to = all[last + 1].time_ns }, first, last
end

local function part(list, first, last)
  return { unpack(list, first, last) }
end

describe("a slice as perf.data", function()
  for name, flags in pairs { plain = { "-g" }, compressed = { "-g", "-z" } } do
    it("has for stock perf the times of day and names of a " .. name .. " recording", function()
      local source = scenes.fork_and_exec(flags)
      local view, first, last = middle(reading.open(source, { tz = "UTC" }))
      local slice, path = sliced(view, { compress = name == "compressed" })
      compare.lists(part(perf.samples(source), first, last), perf.samples(path))
      compare.lists(texts(view), texts(slice))
      assert.equal("clock-data", slice.clock.source)
    end)
  end

  it("keeps build ids", function()
    local source = scenes.fork_and_exec { "-g" }
    local _, path = sliced((middle(reading.open(source))))
    local expected = perf.run { "buildid-list", "-i", source }
    assert.matches("%x+ %S+/threads\n", expected)
    compare.texts(expected, (perf.run { "buildid-list", "-i", path }))
  end)

  it("comes from a pipe, and goes to one", function()
    local source = scenes.threads { "-g" }
    local piped =
      shell.write(shell.temp_path "pipe", (perf.run { "inject", "-i", source, "-o", "-" }))
    local fields = { "--ns", "-G", "-F", "comm,tid,tod,ip,dso" }
    local expected = perf.script(source, shell.join(fields, { "--comms", "parser" }))
    local path, export = shell.temp_path "out.data", "perfclock export --comm parser "
    shell.check(("cat %s | %s - -o %s"):format(piped, export, path))
    compare.texts(expected, perf.script(path, fields))
    local stream = shell.check(export .. source .. " --format data -o -")
    local options = { stdin = stream, env = { TZ = "UTC" } }
    compare.texts(expected, (perf.run(shell.join({ "script", "-i", "-" }, fields), options)))
    assert.is_true(reading.open({ bytes = stream }).complete)
  end)

  it("keeps tracepoint formats", function()
    need.events "syscalls:sys_enter_close"
    local flags = { "-k", "mono", "-e", "syscalls:sys_enter_close,syscalls:sys_exit_close" }
    local source = perf.record(flags, { workload.compile "syscalls", 120 })
    local view, first, last = middle(reading.open(source))
    local slice, path = sliced(view)
    compare.lists(
      part(shell.lines(perf.script(source)), first, last),
      shell.lines(perf.script(path))
    )
    assert.equal(-9, slice:where({ event = "*exit*" }):head()[1].fields.ret)
  end)

  it("keeps the times and marks of our own recording", function()
    local source = shell.temp_path "own.data"
    local live = recorder.live { command = { workload.compile "threads", 60 }, output = source }
    assert(live:mark "started")
    live:count()
    local rec = reading.open(source, { tz = "UTC" })
    local view, first, last = middle(rec)
    local slice, path = sliced(view)
    compare.lists(texts(view), texts(slice))
    compare.lists(part(perf.samples(source), first, last), perf.samples(path))
    assert.equal("snapshots", slice.clock.source)
    assert.same({ "started" }, shop.texts(sliced(rec):records { type = "mark" }, "{text}"))
    assert.same({}, shop.texts(slice:records { type = "mark" }, "{text}"))
  end)

  for _, layout in ipairs { { layout = "pipe" }, { layout = "directory" }, { compress = 83 } } do
    it("reads the same as its view, from " .. (layout.layout or "zstd"), function()
      local view = shop.open(shop.build(layout)):where { from = "14:03:07.1", cpu = 1 }
      local slice =
        reading.open(exported.path(view, "data"), { kallsyms = shop.kallsyms(), tz = "UTC" })
      compare.lists(texts(view), texts(slice))
    end)
  end

  it("has its processes' ancestors, and says nothing of other processes", function()
    local file = shop.empty()
    for pid, name in pairs { [10] = "server", [20] = "secret" } do
      file:comm { pid = pid, comm = name }
      file:mmap2 { pid = pid, start = 0x400000, size = 0x1000, path = "/opt/" .. name }
    end
    file:fork { pid = 11, ppid = 10, tid = 11, ptid = 10, time = 5e9 }
    file:fork { pid = 12, ppid = 11, tid = 12, ptid = 11, time = 6e9 }
    file:sample { pid = 20, time = 7e9, ip = 0x400010 }
    file:sample { pid = 12, time = 8e9, ip = 0x400010 }
    for _, filter in ipairs {
      { pid = 12 },
      { comm = "server" },
      { time_from = 7.5 },
      { dso = "server" },
    } do
      local slice, path = sliced(shop.open(file):where(filter))
      assert.same({ "server /opt/server" }, shop.texts(slice:samples(), "{comm} {dso}"))
      assert.matches("server .*/opt/server", perf.script(path, { "-G", "-F", "comm,ip,dso" }))
      assert.is_nil(shell.read(path):find "secret")
    end
  end)

  it("has the losses of its window only", function()
    assert.equal(3, sliced(shop.open():where { from = "14:03:07.2", pid = 10 }).lost)
    assert.equal(0, sliced(shop.open():where { from = "14:03:07.3" }).lost)
  end)

  it("has the switches of its view, and no time beyond its window", function()
    local file = timed.samples({}, { clockid = 1, context_switch = true })
    file:comm { pid = 10, comm = "nginx", time = 1e9 }
    for step = 2, 9 do
      timed.snapshot(file, { time = step * 1e9, wall = timed.BOOT + step * 1e9 })
      file:switch { pid = 10, time = step * 1e9, out = step % 2 == 0 }
      file:switch({ pid = 20, time = step * 1e9 + 1 }):round()
    end
    local slice = sliced(shop.open(file):where { time_from = 5, time_to = 6.5, pid = 10 })
    local switches = shop.texts(slice:records { type = "switch" }, "{comm} {time:.1} {out}")
    assert.same({ "nginx 5.0 false", "nginx 6.0 true" }, switches)
    local thread = slice:threads()[1]
    assert.same({ 1, 0 }, { thread.running, thread.unknown })
    assert.near(0.5, thread.blocked, 2e-9)
  end)

  it("follows a running capture, but not one poll of it", function()
    local command = { workload.compile "threads", 20 }
    local source = shell.temp_path "own.data"
    local slice =
      sliced(recorder.live({ command = command, output = source }):where { comm = "parser" })
    compare.lists(
      texts(reading.open(source, { tz = "UTC" }):where { comm = "parser" }),
      texts(slice)
    )
    local live = recorder.live { command = command }
    local _, message = live:poll():export(shell.temp_path "poll.data")
    live:close()
    assert.matches("use recent() or save()", message, 1, true)
  end)

  it("makes a sound file of one that was cut off, and of no samples", function()
    local bytes = shop.build({ layout = "pipe" }):bytes()
    local cut = reading.open { bytes = bytes:sub(1, -10) }
    assert.is_false(cut.complete)
    assert.equal(5, sliced(cut):count())
    local empty, path = sliced(shop.open():where { pid = 9 })
    assert.equal(0, empty:count())
    assert.equal("", perf.script(path, { "-F", "tid" }))
  end)

  it("is for its owner alone", function()
    assert.equal("600\n", (shell.check { "stat", "-c", "%a", exported.path(shop.open(), "data") }))
  end)

  it("refuses what it cannot hold, and leaves no file", function()
    local two_clocks = builder.new()
    two_clocks:event { extra_clock = 0, sample = "ip tid time" }
    for reason, view in pairs {
      ["not a merge"] = assert(perfclock.merge { shop.open(), shop.open() }),
      ["other byte order"] = shop.open(shop.build { order = "big" }),
      ["second clock"] = reading.open(two_clocks:sample { time = 1 }),
    } do
      local folder = shell.temp_dir()
      local written, message = view:export(folder .. "/slice.data")
      assert.is_nil(written)
      assert.matches(reason, message)
      assert.equal("", (shell.check { "ls", "-A", folder }))
    end
  end)
end)

describe("a slice's clock", function()
  -- A sample halfway through each of 40 seconds, and a snapshot at its start. The wall clock is
  -- read with noise, gains `ppm`, and is set back by a minute at 20 s.
  local function stepping(event, ppm)
    local file = timed.samples({}, event)
    for second = 1, 40 do
      local time = second * 1e9
      local wall = timed.BOOT
        + time
        + second * ppm * 1e3
        + second * 7 % 13
        - (second >= 20 and 60e9 or 0)
      local others = { tai = timed.BOOT + time + 37e9 }
      timed.snapshot(file, { time = time, wall = wall, step = second == 20, others = others })
      file:sample({ time = time + 5e8 }):round()
    end
    return file
  end

  for name, file in pairs { steady = stepping(nil, 0), drifting = stepping({}, 30) } do
    it("is the view's in every window of a " .. name .. " clock that is stepped", function()
      local rec = timed.open(file, { offset = "250ms" })
      local windows = { { 0, 3 }, { 10.2, 10.8 }, { 17, 23 }, { 19.2, 19.8 }, { 33, 50 } }
      for _, window in ipairs(windows) do
        local view = rec:where { time_from = window[1], time_to = window[2] }
        local slice = sliced(view)
        local expected, actual = view:head(99), slice:head(99)
        assert.is_true(#expected > 0 and #expected == #actual)
        for index, sample in ipairs(expected) do
          -- The reading that is made for the window's end is a whole number of nanoseconds.
          local rounded = name == "drifting" and index == #expected
          assert.near(0, tonumber(actual[index].wall_ns - sample.wall_ns), rounded and 1 or 0)
          assert.equal(sample:format "{clocks.tai_ns}", actual[index]:format "{clocks.tai_ns}")
        end
        assert.equal("snapshots", slice.clock.source)
        local count = #shop.texts(slice:records { type = "snapshot" }, "{time}")
        assert.is_true(count <= window[2] - window[1] + 6)
      end
    end)
  end

  it("keeps the doubt that a step just after the window leaves", function()
    local slice = sliced(timed.open(stepping(nil, 0)):where { time_from = 18, time_to = 19.8 })
    assert.near(-60, slice.clock.steps[1].size, 1e-6)
  end)

  it("is right in both passes through a time that the wall clock repeats", function()
    local file = timed.samples {}
    for second = 1, 30 do
      local wall = timed.BOOT + (second >= 16 and second - 15 or second) * 1e9
      timed.snapshot(file, { time = second * 1e9, wall = wall, step = second == 16 })
      file:comm { comm = "name" .. second, time = second * 1e9 + 1 }
      file:sample({ time = second * 1e9 + 5e8 }):round()
    end
    local slice =
      sliced(timed.open(file):where { from = timed.BOOT + 3.2e9, to = timed.BOOT + 3.8e9 })
    assert.same({ 3.5e9, 3.5e9 }, timed.walls(slice))
    assert.same({ "name3", "name18" }, shop.texts(slice:samples(), "{comm}"))
  end)

  it("keeps a step through pipes", function()
    local source = stepping(nil, 0)
    source.options.layout = "pipe"
    local times = " | perfclock timehist - --format '{wall_ns}'"
    local export = ("cat %s | perfclock export - --format data -o -"):format(source:write())
    local expected = shop.texts(timed.open(source):samples(), "{wall_ns}")
    compare.lists(expected, shell.lines(shell.check(export .. times)))
  end)

  it("gives perf the times of its own window", function()
    local view = timed.open(stepping(nil, 0)):where { time_from = 30, time_to = 31 }
    local _, path = sliced(view)
    -- The offset is the one that was read at the step, with its 10 ns of noise.
    assert.matches(
      "2027-01-04 13:02:37.500000010",
      perf.script(path, { "--ns", "-F", "tod" }),
      1,
      true
    )
  end)

  it("stays an estimate, with its error", function()
    local rec = timed.open(timed.samples { 1e9, 2e9, 3e9 }, { anchor = "1=2027-01-04T13:03:07Z" })
    local slice = sliced((sliced(rec:where { time_from = 2 })))
    assert.same({ 1e9, 2e9 }, timed.walls(slice))
    assert.same({ "anchor", rec.clock.error }, { slice.clock.source, slice.clock.error })
    assert.matches("estimate", slice.warnings[1])
  end)

  it("stays absent", function()
    assert.equal("none", sliced(timed.open(timed.samples { 1e9 })).clock.source)
  end)

  it("keeps an offset from a realtime clock", function()
    local file = timed.samples({ timed.BOOT }, { clockid = 0 })
    assert.equal("realtime", sliced(timed.open(file)).clock.source)
    assert.same({ 2e9 }, timed.walls(sliced(timed.open(file, { offset = 2 }))))
  end)

  it("carries an old encoding over", function()
    local file = timed.samples({ 1e9, 2e9 }, {}, { magic = "PERFFILE" })
    file:legacy_record { time = 1e9, wall = timed.BOOT }
    file:legacy_record { time = 3e9, wall = timed.BOOT + 2.0002e9 }
    assert.same({ 0, 1.0001e9 }, timed.walls(sliced(timed.open(file))))
  end)
end)
