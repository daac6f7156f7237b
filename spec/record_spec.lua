local build = require "spec.support.build"
local duration = require "perfclock.time.duration"
local misnames = require "spec.support.misnames"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local recorder = require "spec.support.recorder"
local shell = require "spec.support.shell"
local stepped = require "spec.support.stepped"
local workload = require "spec.support.workload"

local function names(view, key)
  local seen = {}
  view:each(function(s)
    seen[s[key]] = true
  end)
  return seen
end

describe("a recording of ours", function()
  for label, options in pairs {
    plain = {},
    ["compressed, with stacks"] = { stacks = true, compress = true },
    ["of several events"] = { events = "cpu-clock,page-faults/period=7/", addresses = true },
  } do
    it(label .. ", holds for stock perf what it holds for us #threads", function()
      options.command = { workload.compile "threads", 20 }
      local rec, path = recorder.record(options)
      local expected, count = perf.samples(path), 0
      for s in rec:samples() do
        count = count + 1
        local other = assert(expected[count])
        local frame = other.stack and other.stack[1] or other
        assert.same(
          { other.time, other.comm, other.tid, other.period, other.tod:sub(1, 10) },
          { s:format "{time}", s.comm, s.tid, s.period, s.when:sub(1, 10) }
        )
        local hour, minute, second = other.tod:match " (%d+):(%d+):(.*)"
        local of_day = duration.parse(("%sh%sm%ss"):format(hour, minute, second), "tod")
        assert.near(0, tonumber(s.wall_ns % 86400e9 - of_day), 200)
        assert.is_number(s.cpu)
        if
          s.dso:find "/threads$"
          and not misnames.pair(frame.sym, s.sym)
          and not s.sym:find "@plt$"
        then
          assert.equal(frame.sym, s.sym)
        end
      end
      assert.equal(#expected, count)
      assert.is_true(names(rec, "sym").parse_request)
      assert.same({ 0, 0, true }, { rec.status, rec.lost, rec.complete })

      local listed = shell.lines((perf.run { "evlist", "-i", path }))
      assert.equal(#listed, #rec.events)
      for index, event in ipairs(rec.events) do
        assert.equal(listed[index], event.label)
      end
      assert.matches("compress_reply", (perf.run { "report", "--stdio", "-i", path }))
      local build_id =
        shell.check({ need.tool "readelf", "-n", options.command[1] }):match "Build ID: (%x+)"
      assert.matches(build_id, (perf.run { "buildid-list", "-i", path }))
    end)
  end

  it("gives samply every sample", function()
    local rec, path =
      recorder.record { command = { workload.compile "threads", 20 }, stacks = true }
    local profile, total = shell.temp_path "profile.json", 0
    shell.check { need.tool "samply", "import", "--save-only", "-o", profile, path }
    for _, thread in ipairs(require("cjson").decode(shell.read(profile)).threads) do
      total = total + thread.samples.length
    end
    assert.equal(rec:count(), total)
  end)

  it("goes through a pipe to both readers, and the command's output does not", function()
    local record =
      shell.line(shell.join { build.command, "record", "-o", "-", "-e", recorder.POKES })
    local line = ("%s -- sh -c %s"):format(
      record,
      shell.quote("echo hello; " .. shell.line(recorder.pokes(50)))
    )
    assert.equal(50, #shell.lines(shell.check(line .. " | perf script -i - -F tod,tid")))
    assert.equal(50, #shell.lines(shell.check(line .. " | perfclock timehist - --format {when}")))
  end)

  it("samples once a period, also where the kernel counts in software", function()
    local rec =
      recorder.record { command = recorder.pokes(1000), events = recorder.POKES, period = 100 }
    assert.near(10, rec:count(), 1.5) -- each CPU keeps a remainder of its own
    assert.same({ [100] = true }, names(rec, "period"))
  end)

  it("does not take the ticks that a hurried timer skips for lost records", function()
    local rec = recorder.record {
      command = { workload.compile "threads", 10 },
      events = "cpu-clock",
      period = 1,
    }
    assert.is_true(rec:count() > 0)
    assert.equal(0, rec.lost)
  end)

  it("has stacks by DWARF where there are no frame pointers", function()
    local program = workload.compile("threads", { "-fomit-frame-pointer" })
    local rec = recorder.record { command = { program, 20 }, stacks = "dwarf", freq = 999 }
    local leaves = rec:where { sym = "parse_request" }
    assert.is_true(leaves:count() > 0)
    assert.equal(leaves:count(), leaves:where({ calls = "run_parser" }):count())
  end)

  it("has a weak group's members singly, if the kernel refuses the group", function()
    need.events()
    local path, confined = shell.temp_path(), workload.compile("confined", { "-DONLY_GROUPS" })
    local function record(events)
      return shell.run { confined, build.command, "record", "-o", path, "-e", events, "true" }
    end
    assert.matches("cannot be in that group", (select(2, record "{cpu-clock,faults}:u")))
    assert.equal(0, select(3, record "{cpu-clock,faults}:uW"))
    assert.matches("faults", (shell.check { "perf", "script", "-F", "event", "-i", path }))
    assert.not_matches("{", (shell.check { "perf", "evlist", "-g", "-i", path }))
  end)

  it("reads a group's members with its leader", function()
    local command = { workload.compile "faults", 3000 }
    command = { "sh", "-c", "exec " .. shell.line(command) .. " >/dev/null" }
    local _, path =
      recorder.record { command = command, events = "{page-faults,minor-faults}:S", period = 100 }
    local totals = {}
    for _, sample in ipairs(perf.samples(path)) do
      local event = sample.event:match "^[^:]*"
      totals[event] = (totals[event] or 0) + sample.period
    end
    assert.is_true(totals["page-faults"] >= 2800)
    assert.near(totals["page-faults"], totals["minor-faults"], 10)
  end)

  it("has a switch for each sleep, and a stack where the kernel may be sampled", function()
    local rec = recorder.record { command = recorder.pokes(20, 1000), offcpu = true }
    local sleeps = 0
    for switch in rec:records { type = "switch" } do
      if switch.out and not switch.preempted then sleeps = sleeps + 1 end
    end
    assert.is_true(sleeps >= 20)
    need.that(#rec.events == 2, "the kernel may not be sampled")
    assert.is_true(rec:where({ event = "context-switches", calls = "*nanosleep*" }):count() >= 20)
  end)

  it("has the tracepoints that a pattern and a filter select, mounting tracefs", function()
    local isolated, path = recorder.wrapper { "unshare", "--mount" }, shell.temp_path "perf.data"
    local record = { "perfclock", "record", "-o", path, "-e", "syscalls:sys_enter_getpp?d" }
    local filtered = { "-e", "raw_syscalls:sys_exit", "--filter", "ret == -9" }
    local line = shell.line(shell.join(record, filtered, { workload.compile "syscalls", 400 }))
    shell.check(shell.join(isolated, { "sh", "-c", "umount -a -t tracefs; " .. line }))
    local rec = assert(perfclock.open(path))
    assert.equal(100, rec:where({ event = "syscalls:sys_enter_getppid" }):count())
    assert.same({ 200, 100 }, { rec:count(), rec:where({ fields = { ret = -9 } }):count() })
    assert.equal(100, select(2, perf.script(path):gsub("NR %d+ = %-9\n", "")))
  end)
end)

describe("a target", function()
  -- Starts `threads`, which ends once it has worked while there was a file at the returned path.
  local function start_threads()
    local path = shell.temp_path "perf.data"
    local job = recorder.spawn { workload.compile "threads", 20, path }
    recorder.await(function()
      local comms = shell.run(("cat /proc/%d/task/*/comm"):format(job.pid))
      return comms:find "parser" and comms:find "zip worker"
    end)
    return job, path
  end

  it("that is a command is followed into its children", function()
    local rec =
      recorder.record { command = { workload.compile "family", workload.compile "threads", 10 } }
    local seen = names(rec, "sym")
    assert.is_true(seen.parent_work and seen.child_work and seen.compress_reply)
  end)

  it(
    "that is running already has its threads and mappings named, and ends the recording",
    function()
      local job, path = start_threads()
      local rec = recorder.record { pid = job.pid, output = path }
      job.wait()
      assert.same({ parser = true, ["zip worker"] = true, threads = true }, names(rec, "comm"))
      assert.is_true(rec:where({ comm = "parser", sym = "parse_request" }):count() > 0)
      assert.matches(
        "zip worker +compress_reply",
        perf.script(path, { "-F", "comm,ip,sym" }):gsub(" %x%x%x%x+ ", "")
      )
      assert.is_nil(rec.status)
    end
  )

  it("that is one thread leaves out the others", function()
    local job, path = start_threads()
    local rec = recorder.record { tid = job.pid, output = path }
    job.wait()
    assert.same({ [job.pid] = true }, names(rec, "tid"))
  end)

  it("that is running is followed into what it starts", function()
    local path = shell.temp_path "perf.data"
    local script = 'until test -e "$0" || ! kill -0 $PPID; do sleep 0.01; done; "$@"; true'
    local job = recorder.spawn(shell.join({ "sh", "-c", script, path }, recorder.pokes(70)))
    local rec = recorder.record { pid = job.pid, events = recorder.POKES, output = path }
    job.wait()
    assert.equal(70, rec:where({ sym = "poke", comm = "pokes" }):count())
  end)

  it("that is a CPU has only what ran there", function()
    local _, _, status =
      shell.run { need.tool "perf", "stat", "-C", "0", "-e", "cpu-clock", "true" }
    need.that(status == 0, "whole CPUs may not be recorded")
    local command = shell.join({ need.tool "taskset", "-c", "0" }, recorder.pokes(30))
    local rec, path = recorder.record { cpus = 0, command = command, events = recorder.POKES }
    assert.same({ [0] = true }, names(rec, "cpu"))
    assert.is_true(rec:where({ sym = "poke" }):count() >= 30)
    os.remove(path)
  end)
end)

describe("the wall clock of a recording", function()
  local function nanoseconds(digits)
    return duration.from_digits(digits, "", 1)
  end

  -- Returns the recording, and the offset that the workload saw.
  local function check_brackets(prefix, flags, tolerance)
    need.events()
    local path = shell.temp_path "perf.data"
    local record = { build.command, "record", "-e", "page-faults", "-c", "1", "-d", "-o", path }
    local output =
      shell.check(shell.join(prefix, record, flags, { workload.compile "faults", 2000 }))
    local brackets, rec, checked = {}, assert(perfclock.open(path)), 0
    for address, before, after in output:gmatch "(0x%x+) (%d+) (%d+)" do
      brackets[address] = { nanoseconds(before), nanoseconds(after) }
    end
    assert.equal("snapshots", rec.clock.source)
    assert.is_true(rec.clock.error <= 1e-6)
    for s in rec:samples { sym = "main" } do
      local bracket = brackets[s.addr]
      if bracket then
        local outside = math.max(tonumber(bracket[1] - s.wall_ns), tonumber(s.wall_ns - bracket[2]))
        assert.is_true(outside <= math.min(tolerance, rec.clock.error * 1e9), outside)
        checked = checked + 1
      end
    end
    assert.equal(2000, checked)
    return rec, nanoseconds(output:match "%d+"), path
  end

  it("puts each of 2,000 page faults between the workload's own readings", function()
    local rec, offset = check_brackets({}, {}, 100)
    rec:each(function(s)
      assert.near(0, tonumber(s.wall_ns - s.time_ns - offset), 100)
    end)
  end)

  for given, name in pairs { CLOCK_Raw = "monotonic_raw", boot = "boottime", ["11"] = "tai" } do
    it("holds with the clock " .. given, function()
      assert.equal(name, check_brackets({}, { "-k", given }, 100).clock.name)
    end)
  end

  it("holds with the kernel's own clock", function()
    check_brackets({}, { "-k", "perf" }, 1000)
  end)

  it("holds in a time namespace, for stock perf too", function()
    local shifted = recorder.wrapper { "unshare", "--time", "--fork", "--monotonic", "1000" }
    local began = recorder.now()
    local rec, _, path = check_brackets(shifted, {}, 1000)
    assert.is_true(began < rec.span.to.wall and rec.span.to.wall < recorder.now())
    local by_perf = shell.check { "date", "-u", "-d", perf.samples(path)[1].tod, "+%s.%N" }
    assert.near(rec:head(1)[1].wall, tonumber(by_perf), 1e-5)
  end)

  it("is read at the start, at the end and at least once a second, on a named boot", function()
    local began = recorder.now()
    local live = recorder.live { command = { "sleep", 600 } }
    local stalled, started = recorder.stall_meter(), recorder.now()
    recorder.await(function()
      return recorder.now() - started > 1.1 + math.min(stalled(), 1)
    end)
    local longest, ending = 1 + stalled(), recorder.now()
    live:stop()
    local ended, times = recorder.now(), {}
    for snapshot in live:records { type = "snapshot" } do
      times[#times + 1] = snapshot.wall
    end
    assert.is_true(began <= times[1] and times[1] <= started)
    assert.is_true(ending <= times[#times] and times[#times] <= ended)
    for index = 2, #times do
      local gap = math.min(times[index], ending) - math.max(times[index - 1], started)
      assert.is_true(gap <= longest, gap)
    end

    local _, path = recorder.record { command = { "true" } }
    local boot_id = shell.read("/proc/sys/kernel/random/boot_id"):match "%S+"
    assert.matches(boot_id, shell.read(path), 1, true)
  end)

  it("is read at once when it is set #unsanitized", function()
    local path, before, after, stalled = stepped.record(100)
    local steps = assert(perfclock.open(path, { quiet = true })).clock.steps
    assert.equal(1, #steps)
    assert.near(100, steps[1].size, 1e-5)
    assert.is_true(before <= steps[1].time and steps[1].time < after + 0.09 + stalled)
  end)

  it("comes with the further clocks that were asked for", function()
    local function uptime() -- cut to hundredths
      return tonumber(shell.read("/proc/uptime"):match "%S+")
    end
    local command, before = { workload.compile "threads", 5 }, uptime()
    local s = recorder.record({ command = command, clocks = { "boot", "tsc" } }):head(1)[1]
    assert.is_true(before <= s.clocks.boottime and s.clocks.boottime <= uptime() + 0.01)
    assert.truthy(s.clocks.tsc)
  end)
end)

describe("perfclock record", function()
  it("takes perf's flags however they are run together, and leaves the command its own", function()
    need.events()
    local path = shell.temp_path "perf.data"
    local flags = { "record", "-gdF", "99", "-m3", "--sample-cpu", "--output=" .. path, "-qz" }
    local command = { "echo", "-n", "-o", "--", "-5" }
    assert.same({ "-o -- -5", "", 0 }, { build.perfclock(shell.join(flags, command)) })
    local attr = perf.run { "evlist", "-v", "-i", path }
    assert.matches("sample_freq }: 99, sample_type: IP|TID|TIME|ADDR|CALLCHAIN|CPU|PERIOD", attr)
    assert.matches("Zstd, level = 1,", perf.script(path, { "--header-only" }))
  end)

  it("exits with 2 for wrong usage", function()
    for _, words in ipairs {
      "",
      "--filter x true",
      "-k sundial true",
      "-F",
      "-F often true",
      "--call-graph lbr true",
    } do
      assert.equal(2, select(3, shell.run("perfclock record " .. words)), words)
    end
  end)

  it("keeps a status line on a terminal", function()
    need.events()
    -- The log begins with the command line, which the brackets keep from matching.
    local log, wait =
      shell.temp_path "log", 'until grep -q "recordin[g]:" "$0"; do sleep 0.05; done'
    local line =
      shell.line { "perfclock", "record", "-o", shell.temp_path(), "sh", "-c", wait, log }
    local screen = shell.check({ need.tool "script", "-qefc", line, log }, { timeout = 60 })
    assert.matches("\rrecording: %d+ samples? in .*\r\27%[Kperfclock: recorded", screen)
  end)
end)

describe("perfclock list", function()
  it("offers events that can be recorded, by kind or by name", function()
    need.events()
    local names_listed = {}
    for name in build.perfclock({ "list", "sw" }):gmatch "(%S+) +software[^\n]*" do
      names_listed[#names_listed + 1] = name
    end
    assert.is_true(#names_listed >= 9)
    recorder.record { command = { "true" }, events = names_listed }
    local isolated = recorder.wrapper { "unshare", "--mount" }
    local found = shell.check(shell.join(isolated, { "perfclock", "list", "sched:*_swi?ch", "CS" }))
    assert.matches("^context%-switches +software; also cs\n", found)
    assert.matches("\nsched:sched_switch +tracepoint\n", found)
  end)
end)
