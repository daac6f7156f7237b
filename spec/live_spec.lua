local build = require "spec.support.build"
local extents = require "perfclock.extent"
local ffi = require "ffi"
local machine = require "perfclock.capture.machine"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local recorder = require "spec.support.recorder"
local shell = require "spec.support.shell"
local stepped = require "spec.support.stepped"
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

-- Polls until `count` records of a type have come, and returns the last.
local function await_records(live, kind, count)
  local last
  return recorder.await(function()
    for record in live:poll(0):records { type = kind } do
      last, count = record, count - 1
    end
    return count <= 0 and last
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
    local prompter, delays = recorder.prompter(), {}
    local live =
      recorder.live { command = prompter.before(recorder.pokes "-"), events = recorder.POKES }
    local held_up = recorder.held_up()
    prompter.send()
    for s in live:samples() do
      delays[#delays + 1] = recorder.now() - s.wall - (recorder.held_up() - held_up)
      if #delays < 5 then
        held_up = recorder.held_up()
        prompter.send()
      else
        prompter.close()
      end
    end
    table.sort(delays)
    assert.equal(5, #delays)
    assert.is_true(delays[3] < 0.1, delays[3])
  end)

  it("counts exactly what a one-page ring loses, and tears no sample at its end", function()
    local path, burst, prompted = shell.temp_path "perf.data", 5000, 200
    local bursts = [[
      exec <"$0"
      while kill -STOP $PPID && grep -q '^State:.[^T]' /proc/$PPID/task/*/status; do :; done
      "$1" $2; kill -CONT $PPID; "$1" $2; exec "$1" -
    ]]
    -- Each of the first samples prompts one more, so the ring wraps however late it is read.
    local script = [[
      local path, event, prompted, bursts, pokes, burst = ...
      local prompter = require("spec.support.recorder").prompter()
      local command = { "sh", "-c", bursts, prompter.path, pokes, burst }
      local options = { command = command, events = event, ring = 1, output = path }
      local live = assert(require("perfclock").live(options))
      local kept = {}
      for s in live:samples() do
        kept[#kept + 1] = s
        if #kept <= tonumber(prompted) then prompter.send() else prompter.close() end
      end
      require("spec.support.shell").remove_scratch()
      collectgarbage()
      for index, s in ipairs(kept) do
        assert(s.sym == "poke" and s.period == 1 and s.pid == s.tid and s.comm == "pokes")
        assert(s.time_ns >= kept[math.max(index - 1, 1)].time_ns)
      end
      print(#kept, live.lost)
    ]]
    local output, stderr =
      build.lua(script, { path, recorder.POKES, prompted, bursts, recorder.pokes(0)[1], burst })
    local received, lost = output:match "(%d+)\t(%d+)"
    assert(received, stderr)
    assert.equal(2 * burst + prompted, received + lost)
    assert.is_true(tonumber(lost) > 0 and tonumber(received) > 200)
    local rec = assert(perfclock.open(path, { quiet = true }))
    assert.same({ tonumber(received), tonumber(lost) }, { rec:count(), rec.lost })
  end)

  it("drops only samples while the script sleeps, and counts them", function()
    local path, pokes = shell.temp_path "perf.data", shell.line(recorder.pokes(3000))
    local prompter = recorder.prompter()
    local command =
      prompter.before { "sh", "-c", ("%s; read _; %s; %s"):format(pokes, pokes, pokes) }
    local options =
      { command = command, events = recorder.POKES, queue_bytes = "100K", output = path }
    local live = recorder.live(options)
    recorder.await_samples(path, 3000) -- which fill the queue
    prompter.send()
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
    local path = shell.temp_path "perf.data"
    local script = 'for i in $(seq 60); do /bin/true; done; exec "$@"'
    local command = shell.join({ "sh", "-c", script, "sh" }, recorder.pokes(recorder.ENDLESS, 1000))
    local live = recorder.live {
      command = command,
      events = recorder.POKES,
      queue_bytes = "4K",
      output = path,
    }
    recorder.await_samples(path)
    local s = live:head(1)[1]
    live:stop()
    assert.same({ "pokes", "poke" }, { s.comm, s.sym })
  end)

  it("can be driven by an event loop, in views that can be read again", function()
    local prompter = recorder.prompter()
    local live =
      recorder.live { command = prompter.before(recorder.pokes "-"), events = recorder.POKES }
    local views, sent, received, total = {}, 0, 0, 0
    repeat
      if received == 100 then
        prompter.close()
      elseif received == sent then
        prompter.send(25)
        sent = sent + 25
      end
      assert(is_readable(live:fd(), 60000))
      local view = live:poll(0)
      views[#views + 1], received = view, received + (view and view:count() or 0)
    until not view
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
    recorder.await_state(live.pid, "S")
    live:mark "the last news"
    await_records(live, "mark", 1)
    local began, quiet = recorder.now(), live:poll "150ms"
    assert.is_true(recorder.now() - began >= 0.14)
    local stalled, polled = recorder.stall_meter(), recorder.now()
    recorder.await(function()
      stalled()
      assert.equal(0, quiet:count())
      if quiet.span.to.wall > began + 0.05 then return true end
      quiet = live:poll(0)
    end)
    assert.is_true(recorder.now() - polled < 0.1 + stalled())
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
      local live = assert(require("perfclock").live { command = { "sleep", 60 }, quiet = true })
      local before = #live:poll(0).clock.steps
      step_clock(100)
      live:stop()
      while live:poll(1) do end
      print(before, #live.clock.steps)
    ]]
    assert.equal("0\t1\n", stepped.run(script))
  end)
end)

describe("the flight recorder #threads", function()
  it("saves the recent past, with names from before it, and goes on", function()
    local prompter = recorder.prompter()
    local live = recorder.live {
      command = prompter.before { workload.compile "family", unpack(recorder.pokes "-") },
      events = recorder.POKES,
      keep_bytes = "16K",
      queue_bytes = "1M",
    }
    -- More than is kept, in portions of which each fits.
    local function overfill()
      local last
      for _ = 1, 3 do
        prompter.send(150)
        last = await_records(live, "sample", 150)
      end
      return last
    end
    local path, last = shell.temp_path "perf.data", overfill()
    live:mark "now"
    assert(live:save(path))
    local saved = assert(perfclock.open(path))
    assert.is_true(saved.complete)
    assert.is_true(saved:count() >= 150 and saved:count() < 450, saved:count())
    assert.equal(1, saved:count { time_from = last.time_ns })
    assert.equal("now", saved:records { type = "mark" }().text)
    assert.equal(saved:count(), saved:where({ comm = "pokes", sym = "poke" }):count())
    local by_perf = perf.samples(path)
    assert.same({ saved:count(), "pokes", "poke" }, { #by_perf, by_perf[1].comm, by_perf[1].sym })

    overfill()
    local recent = live:recent()
    live:stop()
    assert.is_true(recent.span.from.wall > saved.span.to.wall)
    assert.equal(recent:count(), recent:where({ sym = "poke" }):count())
  end)

  it("saves every sample of the time that it keeps, and no older one", function()
    local KEEP, command = 0.2, recorder.pokes(recorder.ENDLESS, 1000)
    local live = recorder.live { command = command, events = recorder.POKES, keep = KEEP }
    local samples = {}
    local function take(view)
      local polled = recorder.monotonic()
      for s in view:samples() do
        samples[#samples + 1] = { time = s.time, polled = polled }
      end
    end
    recorder.await(function()
      take(live:poll(0))
      return samples[1] and samples[#samples].time > samples[1].polled + 2 * KEEP
    end)
    local path, asked = shell.temp_path "perf.data", recorder.monotonic()
    assert(live:save(path))
    local answered, saved = recorder.monotonic(), {}
    live:stop()
    take(live:poll(0))
    for s in assert(perfclock.open(path)):samples() do
      assert.same({ "pokes", "poke" }, { s.comm, s.sym })
      saved[s.time] = true
    end
    for index, s in ipairs(samples) do
      -- A sample is surely in its ring once the next has been taken.
      local was_ready = samples[index + 1] and samples[index + 1].time < asked
      if was_ready and s.time > answered - KEEP then assert.is_true(saved[s.time]) end
      if s.polled < asked - KEEP then assert.is_nil(saved[s.time]) end
    end
  end)

  it("says that it covers the time that it keeps, though nothing happened in it", function()
    local live = recorder.live { command = { "sleep", 600 }, events = recorder.POKES, keep = 0.05 }
    local started = recorder.monotonic()
    live:recent() -- so that the pass which takes the mark begins later than that
    live:mark "dropped"
    local recent = recorder.await(function()
      local view = live:recent()
      return not view:records { type = "mark" }() and view
    end)
    local covered = extents.span(recent, "recorded")
    assert.is_true(covered.seconds > 0)
    assert.is_true(covered.from.time > started)
  end)

  describe("with switches", function()
    local function last_switch(view)
      local last
      for switch in view:records { type = "switch" } do
        last = switch
      end
      return last
    end

    -- What is kept once all that has happened so far has been dropped.
    local function after_forgetting(live)
      live:recent()
      live:mark "dropped"
      return recorder.await(function()
        local view = live:recent()
        return not view:records { type = "mark" }() and view
      end)
    end

    -- Starts `pokes -`, and lets it poke once and wait for more.
    local function start_sleeper()
      local prompter = recorder.prompter()
      local command = prompter.before(recorder.pokes "-")
      local live =
        recorder.live { command = command, events = recorder.POKES, offcpu = true, keep = "20ms" }
      need.that(#live.events == 2, "the kernel may not be sampled")
      local function poke()
        prompter.send()
        recorder.await(function()
          return live:poll(0):count { event = "mem:*" } > 0
        end)
        recorder.await_state(live.pid, "S")
        -- This names a system call only once the thread is off its CPU.
        recorder.await(function()
          return machine.read(("/proc/%d/syscall"):format(live.pid)):find "^%d"
        end)
      end
      poke()
      return live, poke
    end

    it("knows where and since when a thread sleeps, and covers no more for it", function()
      local live, poke = start_sleeper()
      after_forgetting(live)
      local woken = recorder.monotonic()
      poke()
      local asleep = recorder.monotonic()
      after_forgetting(live)
      local path, slice = shell.temp_path "perf.data", shell.temp_path "slice.data"
      assert(live:save(path))
      assert(assert(perfclock.open(path)):export(slice))
      for _, view in ipairs { live:recent(), perfclock.open(path), (perfclock.open(slice)) } do
        local switch, covered = last_switch(view), extents.span(view, "recorded")
        assert.is_true(switch.out and woken < switch.time and switch.time < asleep)
        assert.same({ 1, 1 }, { view:count(), view:count { comm = "pokes" } })
        assert.is_true(covered.from.time > asleep and view.span.from.time > asleep)
        assert.is_true(view:histogram("1ms")[1].wall > covered.from.wall - 0.002)
        local row = view:threads()[1]
        assert.same({ live.pid, 0, 0 }, { row.tid, row.running, row.unknown })
        assert.near(covered.to.time - covered.from.time, row.blocked, 1e-6)
        local wait = view:at(covered.from).blocked[1]
        assert.equal(switch.wall_ns, wait.since.wall_ns)
        assert.matches("read", require("perfclock.summary.threads").place(wait.stack))
      end
      assert.matches("pokes.*context%-switches.*libc", perf.script(path))
    end)

    it("forgets threads that have ended", function()
      local script = '"$0" 3 100; "$0" 3 100; exec "$0" -'
      local prompter = recorder.prompter()
      local command = prompter.before { "sh", "-c", script, recorder.pokes(0)[1] }
      local live =
        recorder.live { command = command, events = recorder.POKES, switches = true, keep = "20ms" }
      prompter.send()
      await_records(live, "sample", 7)
      for switch in after_forgetting(live):records { type = "switch" } do
        assert.equal(live.pid, switch.tid)
      end
    end)

    it("forgets a sleep from before a loss", function()
      -- The shell waits for its child, whose every sample is too large for the ring.
      local prompter = recorder.prompter()
      local script = '"$0" -; :'
      local live = recorder.live {
        command = prompter.before { "sh", "-c", script, recorder.pokes(0)[1] },
        events = recorder.POKES,
        stacks = "dwarf,65528",
        ring = 1,
        switches = true,
        keep = "20ms",
      }
      recorder.await(function()
        prompter.send()
        return live:poll(0):records { type = "lost" }()
          and not after_forgetting(live):records { type = "switch", tid = live.pid }()
      end)
    end)
  end)

  it("keeps thousands of mappings, and both ends of one that another has split", function()
    local prompter, mapped = recorder.prompter(), shell.temp_path "mapped"
    local command = prompter.before { workload.compile "mapper", 5000, mapped }
    local live =
      recorder.live { command = command, events = "faults/period=1/u", keep_bytes = "32K" }
    local function count_mappings(view)
      local timed, untimed = 0, 0
      for record in view:records { type = "mmap" } do
        timed, untimed = timed + (record.wall and 1 or 0), untimed + (record.wall and 0 or 1)
      end
      return timed, untimed
    end
    recorder.await(function()
      return shell.exists(mapped)
    end)
    -- Marks push the mappings' own records out.
    recorder.await(function()
      live:mark(("x"):rep(12000))
      return count_mappings(live:recent()) == 0
    end)
    prompter.send()
    await_end(live)
    local recent = live:recent()
    live:stop()
    assert.equal(50, recent:where({ sym = "touch" }):count())
    local _, untimed = count_mappings(recent)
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
    -- The orphan spins for as long as the outer shell lives.
    local inner = "(while kill -0 $0; do for i in 1 2 3 4 5 6 7 8 9; do :; done; done) 2>&- & exit"
    local outer = recorder.prompter().before { "sh", "-c", 'sh -c "$0" $$; read _', inner }
    local live = recorder.live { command = outer, keep = "100ms", freq = 999 }
    local gone = await_records(live, "exit", 1)
    local user = recorder.await(function()
      local recent, samples = live:recent(), {}
      recent:each(function(s)
        if s.ip64 < 2 ^ 63 then samples[#samples + 1] = s end
      end)
      return #samples > 10 and recent.span.from.time > gone.time + 0.1 and samples
    end)
    for _, s in ipairs(user) do
      assert.equal("sh", s.comm)
      assert.not_equal("[unknown]", s.dso)
    end
  end)

  it("holds no more than keep_bytes, and says if that is less than keep", function()
    local live = recorder.live {
      command = recorder.pokes(recorder.ENDLESS, 500),
      events = recorder.POKES,
      stacks = "dwarf,4096",
      ring = "128K", -- what one pass takes from the rings is kept or dropped whole
      keep = "1h",
      keep_bytes = "1M",
    }
    recorder.await(function()
      return table.concat(live.warnings, "\n"):find "raise keep_bytes"
    end)
    recorder.sleep(0.2)
    local path = shell.temp_path "perf.data"
    assert(live:save(path))
    local size = #shell.read(path) - 2 ^ 16
    assert.is_true(size > 2 ^ 18 and size < 2 ^ 20 + 2 ^ 13, size)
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
    need.events()
    local enough, log = shell.temp_path "enough", shell.write(shell.temp_path "log", "")
    local busy = recorder.spawn { workload.compile "threads", 10, enough }
    local top = { "luajit", "-e", 'io.stdout:setvbuf "line"', "examples/live_top.lua", busy.pid }
    local job = recorder.spawn(shell.join({ "sh", "-c", 'exec "$@" >"$0"', log }, top))
    recorder.await(function()
      return shell.read(log):find "%%.* parse_request" or not recorder.is_running(job.pid)
    end)
    shell.write(enough, "")
    busy.wait()
    local errors, status = job.wait()
    assert.equal(0, status, errors)
    assert.matches("%%.* parse_request", shell.read(log))
  end)

  it("save_on_stall.lua saves when its command sleeps", function()
    local folder, busy = shell.temp_dir(), shell.line(recorder.pokes(20, 1000))
    local script = build.root .. "/examples/save_on_stall.lua"
    local prompter = recorder.prompter()
    local command = { "env", "-C", folder, "luajit", script, "sh", "-c", busy .. "; read _" }
    local job = recorder.spawn(prompter.before(command))
    recorder.await(function()
      return shell.exists(folder .. "/stall-1.data") or not recorder.is_running(job.pid)
    end)
    prompter.send()
    local output, status = job.wait()
    assert.equal(0, status, output)
    assert.matches("saved stall%-1.data\n", output)
    local mark = assert(perfclock.open(folder .. "/stall-1.data")):records { type = "mark" }()
    assert.matches("no progress since", mark.text)
  end)
end)
