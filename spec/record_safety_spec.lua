local build = require "spec.support.build"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local recorder = require "spec.support.recorder"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local function record_line(path, ...)
  need.events()
  return shell.join({ build.command, "record", "-o", path }, ...)
end

-- Returns once the file is there.
local function start_recorder(path, ...)
  local job = recorder.spawn(record_line(path, ...))
  recorder.await(function()
    return shell.exists(path)
  end)
  return job
end

-- Returns the recording.
local function check_cut_off(path)
  local rec = assert(perfclock.open(path, { quiet = true }))
  assert.equal(#shell.lines(perf.script(path, { "-G", "-F", "tid,tod" })), rec:count())
  assert.same({ false, "snapshots" }, { rec.complete, rec.clock.source })
  return rec
end

describe("a recorder that dies", function()
  it("at 40 random moments leaves 40 files that both readers take", function()
    math.randomseed(4)
    local samples = 0
    for _ = 1, 5 do
      local jobs = {}
      for index = 1, 8 do
        -- With so small a ring, the recorder is busy writing for much of the time.
        local flags = { "-e", recorder.POKES, "-m", "1", index % 2 == 0 and "-z" or "-g" }
        local path = shell.temp_path "perf.data"
        jobs[index] = start_recorder(path, flags, recorder.pokes(recorder.ENDLESS, 400))
        jobs[index].path = path
      end
      recorder.await_samples(jobs[1].path)
      for _, job in ipairs(jobs) do
        recorder.sleep(math.random() * 0.02)
        job.signal "KILL"
      end
      for _, job in ipairs(jobs) do
        job.wait()
        samples = samples + check_cut_off(job.path):count()
      end
    end
    assert.is_true(samples > 0)
  end)

  for step, moment in ipairs { "after the first step", "between the last two steps" } do
    it(moment .. " of a commit leaves the commits before it", function()
      local path, kill =
        shell.temp_path "perf.data", "inject=pwrite64:signal=KILL:when=" .. 2 + step
      local strace = recorder.wrapper { "strace", "-f", "-o", "/dev/null", "--seccomp-bpf" }
      -- The recorder stops before its first pass, and goes on once there is a sample for that.
      local faults = { "-e", "inject=ppoll:signal=STOP:when=1", "-e", kill }
      local script = 'while "$@" && kill -CONT $PPID; do sleep 0.02; done'
      local command = shell.join({ "sh", "-c", script, "sh" }, recorder.pokes(1))
      shell.run(shell.join(strace, faults, record_line(path, { "-e", recorder.POKES }, command)))
      assert.is_true(check_cut_off(path):count() > 0)
    end)
  end

  it("on a quiet system loses less than a second", function()
    local path, prompter, delays = shell.temp_path "perf.data", recorder.prompter(), {}
    local job = start_recorder(path, { "-e", recorder.POKES }, prompter.before(recorder.pokes "-"))
    -- Each poke comes just after a commit, and so has the longest wait for the next.
    for count = 1, 5 do
      local began, held_up = recorder.monotonic(), recorder.held_up()
      prompter.send()
      recorder.await_samples(path, count)
      delays[count] = recorder.monotonic() - began - (recorder.held_up() - held_up)
    end
    job.signal "KILL"
    job.wait()
    assert.equal(5, check_cut_off(path):count())
    table.sort(delays)
    assert.is_true(delays[3] < 1, delays[3])
  end)

  it("of a full disk says so, and leaves what fitted", function()
    local isolated, folder = recorder.wrapper { "unshare", "--mount" }, shell.temp_dir()
    -- A small ring keeps the first commit within the disk, however late it comes.
    local flags = { "-e", recorder.POKES, "-g", "-m", "4" }
    local record = record_line(folder .. "/perf.data", flags, recorder.pokes(recorder.ENDLESS, 50))
    local script = 'mount -t tmpfs -o size=200k none "$0" && "$@"; code=$?; '
      .. 'cp "$0/perf.data" "$0.data"; exit $code'
    local _, stderr, status =
      shell.run(shell.join(isolated, { "sh", "-c", script, folder }, record))
    assert.equal(1, status)
    assert.matches("No space left on device; the recording stopped there", stderr)
    assert.is_true(check_cut_off(folder .. ".data"):count() > 0)
  end)
end)

describe("the end of a recording", function()
  for _, signal in ipairs { "INT", "TERM" } do
    it("by SIG" .. signal .. " leaves a whole file and no process #threads", function()
      local path, pid_path = shell.temp_path "perf.data", shell.temp_path "pid"
      local job = start_recorder(path, { "sh", "-c", 'sleep 60 & echo $! >"$0"; wait', pid_path })
      local grandchild = recorder.await(function()
        return shell.exists(pid_path) and tonumber(shell.read(pid_path))
      end)
      job.signal(signal)
      job.wait()
      assert.is_true(assert(perfclock.open(path)).complete)
      assert.is_false(recorder.is_running(grandchild))
    end)
  end

  for ending, whole in pairs {
    ["os.exit(0)"] = true,
    ["error 'oops'"] = true,
    ["os.execute 'kill -KILL $PPID'"] = false,
  } do
    it(("by %s leaves no command"):format(ending), function()
      need.events()
      local path = shell.temp_path "perf.data"
      local script = [[
        local live = require("perfclock").live { command = { "sleep", 60 }, output = ... }
        print(live.pid)
        io.stdout:flush()
      ]]
      local pid = assert(tonumber((build.lua(script .. ending, { path }))))
      recorder.await(function()
        return not recorder.is_running(pid)
      end)
      assert.equal(whole, assert(perfclock.open(path, { quiet = true })).complete)
    end)
  end

  for name, trap in pairs { SIGTERM = "", SIGKILL = "trap '' TERM;" } do
    it(("by %s misses no process of a command that keeps starting them"):format(name), function()
      local pids = shell.temp_path "pids"
      local pause = name == "SIGKILL" and 0.05 or 0.001
      local loop = ('%s while :; do sleep 20 & echo $! >>"$0"; sleep %g; done'):format(trap, pause)
      local live = recorder.live { command = { "sh", "-c", loop, pids }, freq = 9 }
      recorder.await(function()
        return shell.exists(pids) and #shell.lines(shell.read(pids)) * (pause + 0.001) >= 0.1
      end)
      assert.is_true(live:stop())
      for _, pid in ipairs(shell.lines(shell.read(pids))) do
        assert.is_false(recorder.is_running(tonumber(pid)))
      end
    end)
  end

  it("gives a stopped command its SIGTERM", function()
    local live = recorder.live { command = { "sh", "-c", "kill -STOP $$; sleep 60" } }
    recorder.await_state(live.pid, "T")
    live:stop()
    assert.equal(143, live.status)
  end)

  it("leaves no thread or descriptor, whether or not it could start #threads", function()
    recorder.record({ command = { "true" } }):close()
    collectgarbage()
    collectgarbage()
    local before = { recorder.count_descriptors(), recorder.count_threads() }
    recorder.record({ command = { "sleep", 60 }, duration = "20ms", clockid = "perf" }):close()
    assert.is_true(recorder.live({ command = { "sleep", 60 }, keep = 1 }):stop())
    assert.is_nil(perfclock.record { command = { "/nonexistent" }, output = shell.temp_path() })
    assert.is_nil(perfclock.live { command = { "true" }, clockid = "realtime_coarse" })
    assert.same(before, { recorder.count_descriptors(), recorder.count_threads() })
    assert.equal(
      "",
      shell.check(
        "ps -o comm= --ppid "
          .. shell.read("/proc/self/stat"):match "%d+"
          .. " | grep -vx sh || true"
      )
    )
  end)

  it("gives the command's status", function()
    local function status(...)
      return select(3, shell.run(record_line(shell.temp_path "perf.data", { ... })))
    end
    assert.equal(7, status("sh", "-c", "exit 7"))
    assert.equal(137, status("--", "sh", "-c", "kill -KILL $$"))
    assert.equal(0, status("--duration", "20ms", "sleep", "60"))
    assert.equal(143, recorder.record({ command = { "sleep", 60 }, duration = "20ms" }).status)
    assert.equal(3, recorder.record({ command = { "sh", "-c", "exit 3" } }).status)
  end)
end)

describe("the output", function()
  it("is private, keeps the earlier one, and is left alone by a failed start", function()
    local folder = shell.temp_dir()
    local path = shell.write(folder .. "/perf.data", "first")
    shell.write(path .. ".old", "oldest")
    for _, options in ipairs {
      { command = { "no-such-program" } },
      { command = { "true" }, events = "no-such-event" },
      { command = { "true" }, clockid = 5 },
      { pid = 2 ^ 30 },
    } do
      options.output = path
      assert.is_nil(perfclock.record(options))
    end
    assert.same({ "first", "oldest" }, { shell.read(path), shell.read(path .. ".old") })
    recorder.record { command = { "true" }, output = path }
    assert.equal("first", shell.read(path .. ".old"))
    assert.equal("600\n", (shell.check { "stat", "-c", "%a", path }))
    assert.equal("perf.data\nperf.data.old\n", (shell.check { "ls", "-A", folder }))
  end)

  it("is written into, not replaced, if it is a FIFO", function()
    local fifo = shell.temp_path "fifo"
    shell.check { "mkfifo", fifo }
    local job = recorder.spawn(record_line(fifo, { "-e", recorder.POKES }, recorder.pokes(25)))
    local rec = assert(perfclock.open(fifo))
    assert.same({ 25, true }, { rec:count(), rec.complete })
    job.wait()
    shell.check { "test", "-p", fifo }
  end)
end)

describe("a refusal to record", function()
  local function complaint(prefix, ...)
    local path = shell.temp_path "perf.data"
    local _, stderr, status = shell.run(shell.join(prefix, record_line(path, { ... })))
    assert.same({ 1, 1, false }, { status, #shell.lines(stderr), shell.exists(path) }, stderr)
    return stderr
  end

  local function limited(limit)
    return { "sh", "-c", "ulimit " .. limit .. ' && exec "$@"', "sh" }
  end

  it("names a missing command, process or CPU", function()
    assert.matches("cannot run 'nonesuch': no such command", complaint({}, "nonesuch"))
    assert.matches("there is no process 1073741824", complaint({}, "-p", "1073741824"))
    assert.matches("CPU 9999 is not online", complaint({}, "-C", "9999"))
  end)

  it("lists the clocks that an event takes", function()
    need.events(recorder.POKES)
    assert.matches(
      "clock id 'realtime' is not supported for that event; "
        .. "these are: monotonic, monotonic_raw, perf",
      complaint({}, "-e", recorder.POKES, "-k", "real", "true")
    )
  end)

  it("gives the nearest tracepoint", function()
    local isolated = recorder.wrapper { "unshare", "--mount" }
    for _, name in ipairs { "sched:sched_swich", "sched_switch" } do
      assert.matches("did you mean 'sched:sched_switch'", complaint(isolated, "-e", name, "true"))
    end
  end)

  it("blames seccomp in a container", function()
    assert.matches(
      "seccomp.*%-%-cap%-add PERFMON",
      complaint({ workload.compile "confined" }, "true")
    )
  end)

  it("says which paranoia would do", function()
    local plain = recorder.without_privilege()
    assert.matches("perf_event_paranoid=0", complaint(plain, "-a", "true"))
    assert.matches("perf_event_paranoid=1", complaint(plain, "-e", "cpu-clock:k", "true"))
  end)

  it("blames locked memory for a ring that was asked for, and shrinks one that was not", function()
    local plain = shell.join(recorder.without_privilege(), limited "-l 64")
    assert.matches("locked memory.*ulimit %-l", complaint(plain, "-m", "64M", "true"))
    local path = shell.temp_path "perf.data"
    -- Other recorders share the user's allowance, so the ring may be tiny, and lose much.
    local enough = shell.temp_path "enough"
    local command = { "-g", workload.compile "threads", 10, enough }
    local job = recorder.spawn(shell.join(plain, record_line(path, command)))
    recorder.await_samples(path, 1, { calls = "run_parser" })
    shell.write(enough, "")
    local stderr, status = job.wait()
    assert.equal(0, status, stderr)
    assert.equal(1, select(2, stderr:gsub("user space only", "")))
    assert.is_true(assert(perfclock.open(path)):where({ calls = "run_parser" }):count() > 0)
  end)

  it("counts the descriptors that are needed", function()
    local many = ("cs,"):rep(40) .. "cs"
    assert.matches(
      "need %d+ descriptors.*ulimit %-n",
      complaint(limited "-n 30", "-e", many, "true")
    )
  end)

  it("says when there are no hardware counters", function()
    need.that(
      not shell.exists "/sys/bus/event_source/devices/cpu/type" and jit.arch == "x64",
      "there may be"
    )
    assert.matches("no hardware counters", complaint({}, "-e", "instructions", "true"))
  end)

  it("comes before the command runs, if the result could not be saved or read", function()
    need.events()
    local trace = shell.temp_path "ran"
    for _, options in ipairs {
      { keep = 1, output = shell.temp_dir() },
      { keep = 1, output = "" },
      { kallsyms = "/nonexistent", output = shell.temp_path() },
    } do
      options.command = { "touch", trace }
      assert.is_nil(perfclock.record(options))
    end
    assert.is_nil(perfclock.live { command = { "touch", trace }, symfs = "/nonexistent" })
    assert.is_false(shell.exists(trace))
  end)

  it("names the option whose list holds something odd", function()
    assert.error_matches(function()
      perfclock.record { pid = { true } }
    end, "^option 'pid' takes numbers")
    assert.error_matches(function()
      perfclock.record { pid = 1, clocks = { true } }
    end, "^unknown clock 'true'")
  end)

  it("raises for options that make no sense", function()
    for expected, options in pairs {
      ["did you mean 'stacks'"] = { command = { "true" }, stack = true },
      ["say what to record"] = {},
      ["not both"] = { command = { "true" }, freq = 1, period = 1 },
      ["longer than zero"] = { command = { "true" }, duration = 0 },
      ["a program and its arguments"] = { command = {} },
      ["a size such as"] = { command = { "true" }, ring = "lots" },
    } do
      assert.error_matches(function()
        perfclock.record(options)
      end, expected)
    end
  end)
end)
