local build = require "spec.support.build"
local ffi = require "ffi"
local machine = require "perfclock.capture.machine"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local recorder = require "spec.support.recorder"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

ffi.cdef [[
struct live_spec_watch { int descriptor; short events, revents; };
int live_spec_poll(struct live_spec_watch *, unsigned long, int timeout_ms) __asm__("poll");
]]

local function is_readable(descriptor, timeout_ms)
  return ffi.C.live_spec_poll(ffi.new("struct live_spec_watch", descriptor, 1), 1, timeout_ms) == 1
end

local function await_end(live)
  recorder.await(function()
    return live.status
  end)
end

describe("a live capture #threads", function()
  it("ends a loop when its window is over, though nothing happens", function()
    local live = recorder.live { command = { "sleep", "60" } }
    live:count { to = "+200ms" }
    assert.is_nil(live.status)
    live:stop()
  end)

  it("gives every sample in order, as its output has them, and only once", function()
    local path = shell.temp_path "perf.data"
    local live = recorder.live { command = { workload.compile "threads", 30 }, output = path }
    local seen, written = {}, {}
    for s in live:samples() do
      seen[#seen + 1] = s:format "{when} {comm} {sym}"
    end
    for s in assert(perfclock.open(path)):samples() do
      written[#written + 1] = s:format "{when} {comm} {sym}"
    end
    assert.is_true(#seen > 100)
    assert.same(written, seen)
    assert.same({ 0, true, "snapshots" }, { live.status, live.complete, live.clock.source })
    assert.error_matches(function()
      live:count()
    end, "only once")
  end)

  it("delivers on a quiet system without waiting for more", function()
    local live = recorder.live { command = recorder.pokes(5, 2e5), events = recorder.POKES }
    local delays = {}
    for s in live:samples() do
      delays[#delays + 1] = recorder.now() - s.wall
    end
    table.sort(delays)
    assert.equal(5, #delays)
    assert.is_true(delays[3] < 0.1, delays[3])
  end)

  it("counts exactly what a one-page ring loses, and tears no sample at its end", function()
    local path, generated = shell.temp_path "perf.data", 5000
    local command = recorder.pokes(generated)
    command =
      { "sh", "-c", 'kill -STOP $PPID; "$@"; kill -CONT $PPID; "$@"', "sh", unpack(command) }
    local script = [[
      local live = assert(require("perfclock").live {
        command = { select(3, unpack(arg)) }, events = arg[2], ring = 1, output = arg[1] })
      local kept = {}
      for s in live:samples() do kept[#kept + 1] = s end
      collectgarbage()
      for index, s in ipairs(kept) do
        assert(s.sym == "poke" and s.period == 1 and s.pid == s.tid and s.comm == "pokes")
        assert(s.time_ns >= kept[math.max(index - 1, 1)].time_ns)
      end
      print(#kept, live.lost)
    ]]
    local output, stderr = build.lua(script, shell.join({ path, recorder.POKES }, command))
    local received, lost = output:match "(%d+)\t(%d+)"
    assert(received, stderr)
    assert.equal(2 * generated, received + lost)
    assert.is_true(tonumber(lost) > 0 and tonumber(received) > 200)
    local rec = assert(perfclock.open(path, { quiet = true }))
    assert.same({ tonumber(received), tonumber(lost) }, { rec:count(), rec.lost })
  end)

  it("drops only samples while the script sleeps, and counts them", function()
    local path, pokes = shell.temp_path "perf.data", shell.line(recorder.pokes(3000))
    local command = { "sh", "-c", ("%s; sleep 0.05; %s; %s"):format(pokes, pokes, pokes) }
    local options =
      { command = command, events = recorder.POKES, queue_bytes = "100K", output = path }
    local live = recorder.live(options)
    await_end(live)
    local counts = { sample = 0, exec = 0 }
    for record in live:records { type = { "sample", "comm" } } do
      local key = record.type == "comm" and record.comm == "pokes" and "exec" or record.type
      counts[key] = (counts[key] or 0) + 1
    end
    assert.is_true(live.lost > 0)
    assert.same({ 9000, 3 }, { counts.sample + live.lost, counts.exec })
    assert.equal(9000, assert(perfclock.open(path)):count())
  end)

  it("names what started while even names had no room", function()
    local started = shell.temp_path "started"
    local script = 'for i in $(seq 60); do /bin/true; done; exec "$0" 2000 1000 3>"$1"'
    local command = { "sh", "-c", script, recorder.pokes(0)[1], started }
    local live = recorder.live { command = command, events = recorder.POKES, queue_bytes = "4K" }
    recorder.await(function()
      return shell.exists(started)
    end)
    recorder.sleep(0.1)
    local s = live:head(1)[1]
    live:stop()
    assert.same({ "pokes", "poke" }, { s.comm, s.sym })
  end)

  it("can be driven by an event loop, in views that can be read again", function()
    local live = recorder.live { command = recorder.pokes(100, 2000), events = recorder.POKES }
    local views, total = {}, 0
    while assert(is_readable(live:fd(), 5000)) do
      local view = live:poll(0)
      if not view then break end
      views[#views + 1] = view
    end
    for _, view in ipairs(views) do
      assert.equal(view:count(), view:where({ sym = "poke" }):count())
      for s in view:samples() do
        assert.is_true(s.time_ns >= view.span.from.time_ns and s.time_ns <= view.span.to.time_ns)
      end
      total = total + view:count()
    end
    assert.is_true(#views > 2)
    assert.equal(100, total)
    assert.is_nil(live:poll(0))
  end)

  it("shows time passing when nothing happens", function()
    local live = recorder.live { command = { "sleep", 60 }, events = recorder.POKES }
    recorder.sleep(0.1)
    local first = live:poll(0)
    local began, quiet = recorder.now(), live:poll "150ms"
    assert.is_true(recorder.now() - began >= 0.14)
    assert.equal(0, quiet:count())
    assert.is_true(quiet.span.to.wall - first.span.to.wall > 0.05)
    assert.is_true(live:stop())
    assert.is_false(recorder.is_running(live.pid))
  end)

  it("puts marks on the timeline and in the file", function()
    local path = shell.temp_path "perf.data"
    local live = recorder.live { command = { "sleep", 60 }, output = path }
    local before = recorder.now()
    live:mark "deploy\0 began"
    local after = recorder.now()
    live:stop()
    for _, view in ipairs { live, assert(perfclock.open(path)) } do
      local mark = view:records { type = "mark" }()
      assert.equal("deploy\0 began", mark.text)
      assert.is_true(mark.wall >= before - 1e-6 and mark.wall <= after + 1e-6)
    end
    perf.script(path)
    assert.same({ nil, "the capture has ended" }, { live:mark "late" })
  end)

  it("is ended by SIGINT, after which the script goes on", function()
    local script = [[
      local command = { "sh", "-c", "kill -INT $PPID; sleep 60" }
      local live = assert(require("perfclock").live { command = command, quiet = true })
      for _ in live:samples() do end
      print(live.complete, live.status)
    ]]
    recorder.live({ command = { "true" } }):stop()
    assert.equal("true\t143\n", (build.lua(script)))
  end)
end)

describe("a polled capture", function()
  it("learns of a step of the clock that comes after a poll #unsanitized", function()
    local script = [[
      local live = assert(require("perfclock").live { command = { "sleep", 0.3 }, quiet = true })
      local before = #live:poll(0).clock.steps
      while live:poll(1) do end
      print(before, #live.clock.steps)
    ]]
    recorder.live({ command = { "true" } }):stop()
    local env = { LD_PRELOAD = workload.compile("stepper", { "-shared", "-fPIC" }) }
    assert.matches("^[01]\t1\n$", (build.lua(script, {}, { env = env })))
  end)
end)

describe("the flight recorder #threads", function()
  it("saves the recent past, with names from before it, and goes on", function()
    local command = { workload.compile "family", unpack(recorder.pokes(1e5, 1000)) }
    local live = recorder.live { command = command, events = recorder.POKES, keep = "200ms" }
    recorder.sleep(0.7)
    live:mark "now"
    local path, asked = shell.temp_path "perf.data", recorder.now()
    assert(live:save(path))
    local saved = assert(perfclock.open(path))
    assert.is_true(saved.complete)
    assert.is_true(saved.span.seconds > 0.1 and saved.span.seconds < 0.4, saved.span.seconds)
    assert.near(asked, saved.span.to.wall, 0.1)
    assert.equal("now", saved:records { type = "mark" }().text)
    assert.equal(saved:count(), saved:where({ comm = "pokes", sym = "poke" }):count())
    local by_perf = perf.samples(path)
    assert.same({ saved:count(), "pokes", "poke" }, { #by_perf, by_perf[1].comm, by_perf[1].sym })

    recorder.sleep(0.3)
    local recent = live:recent()
    live:stop()
    assert.is_true(recent.span.from.wall > saved.span.to.wall)
    assert.equal(recent:count(), recent:where({ sym = "poke" }):count())
  end)

  it("keeps thousands of mappings, and both ends of one that another has split", function()
    local command = { workload.compile "mapper", 5000 }
    local live = recorder.live { command = command, events = "faults/period=1/u", keep = "300ms" }
    await_end(live)
    local recent = live:recent()
    live:stop()
    assert.equal(50, recent:where({ sym = "touch" }):count())
    local untimed = 0
    for record in recent:records { type = "mmap" } do
      untimed = untimed + (record.wall and 0 or 1)
    end
    assert.is_true(untimed > 5000, untimed)
  end)

  it("does not save over the capture's own output", function()
    local path = shell.temp_path "perf.data"
    local live = recorder.live { command = { "sleep", 60 }, keep = 1, output = path }
    local saved, message = live:save(path)
    live:stop()
    assert.is_nil(saved)
    assert.matches("own output", message)
    assert.is_false(shell.exists(path .. ".old"))
  end)

  it("keeps the mappings that a child inherited from a parent that has gone", function()
    local script = "(while :; do :; done) & exit"
    local outer = { "sh", "-c", ("sh -c %s; sleep 0.4; kill 0"):format(shell.quote(script)) }
    local live =
      recorder.live { command = shell.join({ "setsid" }, outer), keep = "100ms", freq = 999 }
    await_end(live)
    local user = 0
    live:recent():each(function(s)
      if s.ip64 > 2 ^ 63 then return end
      user = user + 1
      assert.equal("sh", s.comm)
      assert.not_equal("[unknown]", s.dso)
    end)
    assert.is_true(user > 10)
  end)

  it("holds no more than keep_bytes, and says if that is less than keep", function()
    local options =
      { command = recorder.pokes(600, 500), events = recorder.POKES, stacks = "dwarf,4096" }
    options.keep, options.keep_bytes = "1h", "1M"
    local live, path = recorder.live(options), shell.temp_path "perf.data"
    await_end(live)
    assert(live:save(path))
    local size = #shell.read(path) - 2 ^ 16
    assert.is_true(size > 2 ^ 18 and size < 2 ^ 20 + 2 ^ 13, size)
    assert.matches("raise keep_bytes", table.concat(live.warnings, "\n"))
  end)

  it("saves from the command on SIGUSR2, and at the end", function()
    local folder = shell.temp_dir()
    local script =
      '"$0" 40; kill -USR2 $PPID; until [ -e "$1"/perf.data.2* ]; do sleep 0.01; done; "$0" 2'
    local record = { "record", "--keep", "30s", "-e", recorder.POKES, "-o", folder .. "/perf.data" }
    local command = { "sh", "-c", script, recorder.pokes(0)[1], folder }
    assert.equal(0, select(3, build.perfclock(shell.join(record, command))))
    local counts = {}
    for index, path in ipairs(machine.find(folder .. "/*")) do
      counts[index] = assert(perfclock.open(path)):count()
    end
    assert.same({ 42, 40 }, counts)
  end)
end)

describe("the example", function()
  it("live_top.lua shows what a process is busy with", function()
    recorder.live({ command = { "true" } }):stop()
    local job = recorder.spawn { workload.compile "threads", 150 }
    local output = shell.check { "luajit", "examples/live_top.lua", job.pid }
    job.wait()
    assert.matches("%%.* parse_request", output)
  end)

  it("save_on_stall.lua saves when its command sleeps", function()
    local folder, busy = shell.temp_dir(), shell.line(recorder.pokes(20, 1000))
    local script = build.root .. "/examples/save_on_stall.lua"
    local output = shell.check(
      { "luajit", script, "sh", "-c", busy .. "; sleep 0.6" },
      { cwd = folder }
    )
    assert.matches("saved stall%-1.data\n", output)
    local mark = assert(perfclock.open(folder .. "/stall-1.data")):records { type = "mark" }()
    assert.matches("no progress since", mark.text)
  end)
end)
