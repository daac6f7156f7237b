local cjson = require "cjson"
local ffi = require "ffi"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local recorder = require "spec.support.recorder"
local schedule = require "spec.support.schedule"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local workload = require "spec.support.workload"

local STATES = { "running", "runnable", "preempted", "blocked", "unknown", "absent" }

local function open(script, options)
  return shop.open(schedule.build(script, options))
end

local function between(view, from_ms, to_ms)
  return view:where { time_from = 5 + from_ms / 1e3, time_to = 5 + to_ms / 1e3 }
end

-- For each thread, the milliseconds in each state that it was in.
local function states(view)
  local found = {}
  for _, row in ipairs(view:threads()) do
    local parts = {}
    for _, state in ipairs(STATES) do
      local ms = math.floor((row[state] or 0) * 1e3 + 0.5)
      if ms > 0 then parts[#parts + 1] = state .. " " .. ms end
    end
    found[found[row.tid] and -row.tid or row.tid] = table.concat(parts, ", ")
  end
  return found
end

describe("threads #portable", function()
  local DAY = [[
    - 10 name main; - 11 name worker
    0 10 tick; 0 11@1 in; 10 11@1 block WRITE; 20 10 preempt; 25 10 in
    40 10 block READ; 70 10 in; 100 10 tick]]

  it("adds up each state, also for a wait that has not ended", function()
    assert.same(
      { [10] = "running 65, preempted 5, blocked 30", [11] = "running 10, blocked 90" },
      states(open(DAY))
    )
    assert.is_nil(open(DAY):threads()[1].runnable)
  end)

  it("counts a wait that began before the window, with its stack, whatever the filters", function()
    local view = between(open(DAY), 50, 60):where { comm = "worker", event = "cpu-clock" }
    assert.same({ [11] = "blocked 10" }, states(view))
    local wait = view:threads()[1].waits[1]
    assert.same({ "do_write", "do_syscall" }, { wait.stack[1].sym, wait.stack[2].sym })
    assert.near(0.01, wait.seconds, 1e-8)
    assert.same(
      states(view),
      states(open(DAY):where { tid = 11, from = "14:03:07.05", to = "+10ms" })
    )
  end)

  it("knows nothing outside the recording, or before a thread first arrives", function()
    assert.equal("running 10, blocked 90, unknown 70", states(between(open(DAY), -20, 150))[11])
    assert.same(
      { [10] = "running 50", [11] = "running 20, unknown 30", [12] = "unknown 50" },
      states(open "- 12 name idle; 0 10 tick; 30 11@1 in; 50 10 tick")
    )
  end)

  it("learns from a switch after the window that a thread was running", function()
    assert.equal("running 10", states(between(open "0 10 tick; 90 11@1 block", 20, 30))[11])
  end)

  it("parts the wait for a CPU from the sleep where wake-ups were recorded", function()
    local view = open "0 11 block; 30 10@1 wake 11; 34 11 in; 35 10@1 wake 99; 40 11 tick"
    assert.same({ [11] = "running 6, runnable 4, blocked 30" }, states(view))
  end)

  it("follows births, deaths and ids that are used again", function()
    assert.same(
      {
        [10] = "running 100",
        [11] = "running 30, preempted 1, absent 69",
        [-11] = "running 18, preempted 2, absent 80",
      },
      states(open [[
        0 10 tick; 10 11 fork; 12 11@1 in; 30 11@1 exit; 31 11@1 block
        69 11 fork; 70 11@1 in; 100 10 tick]])
    )
  end)

  it("gives a name only the time after it was taken", function()
    local view = open "- 10 name sh; 0 10 tick; 30 10 name nginx; 100 10 tick"
    assert.same({ [10] = "running 70, absent 30" }, states(view:where { comm = "nginx" }))
  end)

  it(
    "makes time unknown from the last record before a loss until a thread is seen again",
    function()
      local view = open [[
      0 10 tick; 0 11@1 tick; 0 12@2 block; 0 13@2 block; 20 10 tick
      40 13@2 in; 50 13@2 exit; 60 10 lose; 70 10 tick; 80 12@2 in; 100 11@1 tick]]
      assert.same({
        [10] = "running 50, unknown 50",
        [11] = "running 100",
        [12] = "running 20, blocked 20, unknown 60",
        [13] = "running 10, blocked 20, unknown 20, absent 50",
      }, states(view))
      assert.equal("unknown 10", states(between(view, 30, 40))[10])
    end
  )

  it("makes time unknown between switches that cannot follow each other", function()
    local view = open "0 10 in; 10 10 tick; 30 10 in; 40 10 block; 70 10 block; 100 10 in"
    assert.same({ [10] = "running 20, blocked 30, unknown 50" }, states(view))
  end)

  it("lets no two threads run on one CPU, though switches are missing", function()
    assert.same(
      { [10] = "running 30, unknown 70", [11] = "running 20, unknown 80" },
      states(open "0 10 in; 20 10 tick; 50 11 tick; 70 11 tick; 90 10 tick; 100 10 tick")
    )
  end)

  it("knows nothing where threads changed places and every switch was stripped", function()
    assert.same({ [10] = "unknown 100" }, states(open "0 10 tick; 100 10@1 tick"))
    assert.same(
      { [10] = "unknown 100", [11] = "unknown 100", [12] = "unknown 100" },
      states(open "0 12@1 tick; 50 10 tick; 100 11 tick")
    )
    assert.same(
      { [10] = "running 100", [11] = "running 100" },
      states(open "0 10 tick; 20 0@2 tick; 30 0@3 tick; 50 11@1 tick; 100 10 tick")
    )
  end)

  it("goes by sched_switch alone", function()
    local view = open(
      [[- 10 name a; - 11 name b; 0 11 trace S 10; 20 10 trace R+ 11; 30 11 trace D 10
        50 10 trace R 99]],
      { records = false }
    )
    assert.same(
      { [10] = "running 40, preempted 10", [11] = "running 10, blocked 40" },
      states(view)
    )
  end)

  it("matches wake-ups to threads in a PID namespace", function()
    local view = open [[
      0 11 trace S 0 511; 0 11 block; 10 10@1 wake 11; 30 10@1 wake 511; 40 11 in]]
    assert.same({ [11] = "runnable 10, blocked 30" }, states(view))
  end)

  it("keeps the threads of a merge's hosts apart", function()
    local other = schedule.build("50 10 block; 200 10 in"):feature("hostname", "other")
    local rows =
      assert(perfclock.merge { open(DAY), shop.open(other) }):where({ tid = 10 }):threads()
    assert.same({ "example", 0.03, 0.1, "other", 0.15, 0.05 }, {
      rows[1].host,
      rows[1].blocked,
      rows[1].absent,
      rows[2].host,
      rows[2].blocked,
      rows[2].absent,
    })
  end)

  it("reads a pipe as it does a file", function()
    local words = { "perfclock", "threads", "--json", "--time-from=5.05", "--time-to=5.06" }
    local pipe = { stdin = (schedule.build(DAY, { layout = "pipe" }):bytes()) }
    local rows = cjson.decode((shell.check(shell.join(words, { "-" }), pipe)))
    assert.same({ 0.01, 0.01 }, { rows[1].blocked, rows[2].blocked })
  end)

  it("prints a table, and names the flag that it needs", function()
    assert.equal(
      [[
2 threads, 2027-01-02 14:03:07.000 to 14:03:07.100 UTC (100 ms)
pid  tid  comm    running  preempted  blocked  blocked longest in
 10   11  worker  10.0 ms          0  90.0 ms  do_write < do_syscall
(and 1 more thread)]],
      tostring(open(DAY):threads { sort = "blocked", n = 1 })
    )
    assert.error_matches(function()
      shop.open():threads()
    end, "record with %-%-offcpu")
  end)
end)

describe("a thread that spins, sleeps and spins", function()
  local function readings(output)
    local list = {}
    for seconds, fraction, cpu_ns, on_cpu_ns in
      output:gmatch "(%d+)(%d%d%d%d%d%d%d%d%d) (%d+) (%d+)"
    do
      local wall_ns = ffi.new("int64_t", tonumber(seconds)) * 1e9 + tonumber(fraction)
      list[#list + 1] = { wall_ns = wall_ns, cpu = cpu_ns / 1e9, on_cpu = on_cpu_ns / 1e9 }
    end
    return unpack(list)
  end

  local withheld_before
  before_each(function()
    withheld_before = recorder.withheld()
  end)

  -- A thread's CPU clock counts each switch itself, and stands still while time is withheld, which
  -- /proc/stat gives only in ticks.
  local SWITCH_COST, TICK = 20e-6, 0.01
  local function check_running(rec, row, from, to)
    local used, switches = to.cpu - from.cpu, 0
    for _ in rec:records { type = "switch", from = from.wall_ns, to = to.wall_ns } do
      switches = switches + 1
    end
    local least = used - switches * SWITCH_COST - 1e-3
    local most = used + recorder.withheld() - withheld_before + 3 * TICK
    local complaint = ("ran for %g s, not %g to %g"):format(row.running, least, most)
    assert(row.running > least and row.running < most, complaint)
  end

  -- On a busy machine the wait for a CPU takes the place of running, and follows the sleep.
  local function check(rec, output)
    local start, asleep, awake, done = readings(output)
    local function measure(from_ns, to_ns)
      local row, sum = rec:where({ from = from_ns, to = to_ns }):threads()[1], 0
      for _, state in ipairs(STATES) do
        sum = sum + (row[state] or 0)
      end
      assert.near(tonumber(to_ns - from_ns) / 1e9, sum, 1e-6)
      assert.same({ 0, 0 }, { row.unknown, row.absent })
      return row
    end
    local spin = measure(start.wall_ns, asleep.wall_ns)
    assert.near(tonumber(asleep.wall_ns - start.wall_ns) / 1e9, spin.running + spin.preempted, 1e-3)
    check_running(rec, spin, start, asleep)

    local sleep = measure(asleep.wall_ns, awake.wall_ns)
    assert.near(awake.on_cpu - asleep.on_cpu, sleep.running, 1e-3)
    assert.is_true(sleep.blocked >= 0.299)

    local middle_ns
    for switch in rec:records { type = "switch", from = asleep.wall_ns } do
      if switch.out and not switch.preempted then
        middle_ns = middle_ns or switch.wall_ns + 150e6
      end
    end
    assert.near(0.1, measure(middle_ns, middle_ns + 100e6).blocked, 1e-6)
    local late = measure(middle_ns, done.wall_ns)
    check_running(rec, late, awake, done)
    local until_awake = measure(middle_ns, awake.wall_ns)
    local not_asleep = until_awake.preempted + until_awake.running
    local asleep_for = tonumber(awake.wall_ns - middle_ns) / 1e9 - not_asleep
    assert.near(asleep_for, late.blocked + (late.runnable or 0), 1e-3)
    return late
  end

  local function names(stack)
    local list = {}
    for index, frame in ipairs(stack) do
      list[index] = frame.sym
    end
    return table.concat(list, " ")
  end

  it("has its own clock's times in perf's recording of switches", function()
    local flags = { "-k", "mono", "-e", "cpu-clock", "--switch-events" }
    local path, output = perf.record(flags, { workload.compile "napper" })
    check(assert(perfclock.open(path)), output)
  end)

  it("has them, and the stack that slept, in perf's recording of tracepoints", function()
    need.events "sched:sched_switch"
    local flags =
      { "-k", "mono", "-g", "--switch-events", "-e", "sched:sched_switch,sched:sched_waking" }
    local path, output = perf.record(flags, { workload.compile "napper" })
    assert.matches(
      "nanosleep.* main",
      names(check(assert(perfclock.open(path)), output).waits[1].stack)
    )
  end)

  it("has them in our own recording", function()
    local privileged, path = need.events(), shell.temp_path "nap.data"
    local output =
      shell.check { "perfclock", "record", "--offcpu", "-o", path, "--", workload.compile "napper" }
    local late = check(assert(perfclock.open(path)), output)
    if privileged then assert.matches("nanosleep.* main", names(late.waits[1].stack)) end
  end)

  it("is seen asleep in a flight recorder's recent past", function()
    local live = recorder.live { command = { "sleep", "60" }, offcpu = true, keep = "1m" }
    recorder.await_state(live.pid, "S")
    recorder.sleep(0.2)
    assert.is_true(live:recent():threads()[1].blocked > 0.1)
  end)

  it("is accounted for over the whole span of a poll", function()
    local live = recorder.live { command = { "sleep", "60" }, offcpu = true, keep = "1m" }
    recorder.await_state(live.pid, "S")
    recorder.sleep(0.2)
    live:recent() -- which waits for the recorder to catch up
    local view = live:poll()
    local row = view:threads()[1]
    local sum = row.running + row.preempted + row.blocked + row.unknown + row.absent
    assert.near(view.span.seconds, sum, 1e-6)
    assert.is_true(row.blocked > 0.05)
  end)

  it("is seen asleep by a live capture", function()
    need.events()
    local live =
      assert(perfclock.live { command = { "sleep", "0.2" }, offcpu = true, quiet = true })
    local row = live:threads()[1]
    live:close()
    assert.equal("sleep", row.comm)
    assert.is_true(row.blocked >= 0.199)
  end)
end)
