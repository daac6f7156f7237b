-- What the specs of recording share.
local ffi = require "ffi"
local need = require "spec.support.need"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

ffi.cdef [[
struct recorder_time { long seconds, nanoseconds; };
int recorder_clock_gettime(int clock, struct recorder_time *now) __asm__("clock_gettime");
int usleep(unsigned microseconds);
int kill(int pid, int signal);
int recorder_waitpid(int pid, int *status, int options) __asm__("waitpid");
]]

local recorder = {}

local REALTIME, MONOTONIC = 0, 1
local PATIENCE, LONGEST_TURN = 60, 0.02

local endings = {}

--- Ends what the current spec has started, even if it failed. The spec helper calls this.
function recorder.clean_up()
  while #endings > 0 do
    table.remove(endings)()
  end
end

--- A count of pokes that lasts until the workload is ended, or its parent is.
recorder.ENDLESS = 1e12

--- The breakpoint that counts the writes of the `pokes` workload.
recorder.POKES = "mem:0x10000000/8:w:u"

function recorder.sleep(seconds)
  ffi.C.usleep(seconds * 1e6)
end

local function read_clock(clock)
  local now = ffi.new "struct recorder_time"
  ffi.C.recorder_clock_gettime(clock, now)
  return tonumber(now.seconds) + tonumber(now.nanoseconds) / 1e9
end

--- Unix time, in seconds.
function recorder.now()
  return read_clock(REALTIME)
end

--- The default event clock, in seconds.
function recorder.monotonic()
  return read_clock(MONOTONIC)
end

--- `perfclock.record` to a new file, in UTC. Returns the recording and its path.
function recorder.record(options)
  need.events()
  options.quiet = true
  options.output, options.tz = options.output or shell.temp_path "perf.data", "UTC"
  return assert(require("perfclock").record(options)), options.output
end

function recorder.live(options)
  need.events()
  options.quiet = true
  local live = assert(require("perfclock").live(options))
  endings[#endings + 1] = function()
    live:close()
  end
  return live
end

--- The command that pokes `count` times, with an optional pause after each.
function recorder.pokes(count, microseconds)
  need.events(recorder.POKES)
  return { workload.compile "pokes", count, microseconds }
end

--- A FIFO that tells a command when to go on. `before(command)` is that command with the FIFO for
--- its input, `send(count)` gives it so many newlines, and `close()` ends the input. Close it only
--- once the command has started.
function recorder.prompter()
  local prompter = { path = shell.temp_path "prompts" }
  shell.check { "mkfifo", prompter.path }
  local fifo = assert(io.open(prompter.path, "r+e")) -- "e" keeps it from child processes
  function prompter.before(command)
    return shell.join({ "sh", "-c", 'exec "$@" <"$0"', prompter.path }, command)
  end
  function prompter.send(count)
    assert(fifo:write(("\n"):rep(count or 1)))
    assert(fifo:flush())
  end
  function prompter.close()
    if io.type(fifo) == "file" then fifo:close() end
  end
  endings[#endings + 1] = prompter.close
  return prompter
end

--- Starts a command. The job has `pid`, `signal(name)`, and `wait()`, which returns what the
--- command printed to either stream, and its status as waitpid gives it.
function recorder.spawn(command)
  local pipe = assert(io.popen("echo $$; exec 2>&1 " .. shell.line(command)))
  local job = { pid = tonumber(pipe:read "*l") }
  function job.signal(name)
    ffi.C.kill(job.pid, ({ INT = 2, KILL = 9, USR2 = 12, TERM = 15 })[name])
  end
  function job.wait()
    local output, status = pipe:read "*a", ffi.new("int[1]", -1)
    ffi.C.recorder_waitpid(job.pid, status, 0)
    pipe:close()
    return output, status[0]
  end
  endings[#endings + 1] = function()
    if io.type(pipe) ~= "file" then return end
    job.signal "KILL"
    pipe:close()
  end
  return job
end

--- Returns the first true result of `condition`, and raises after a minute without one.
function recorder.await(condition)
  local deadline = recorder.monotonic() + PATIENCE
  repeat
    local overdue, result = recorder.monotonic() > deadline, condition()
    if result then return result end
    recorder.sleep(0.002)
  until overdue
  error("waited in vain", 2)
end

--- Waits until a file that is being recorded holds `count` samples, or one, that pass `filter`.
function recorder.await_samples(path, count, filter)
  local function count_so_far()
    local rec = assert(require("perfclock").open(path, { quiet = true }))
    local _, found = pcall(rec.count, rec, filter)
    rec:close()
    return found
  end
  recorder.await(function()
    local _, found = pcall(count_so_far)
    return type(found) == "number" and found >= (count or 1)
  end)
end

local function machine()
  return require "perfclock.capture.machine"
end

--- The letter that ps shows for a process, or nil if it has gone.
function recorder.state(pid)
  return (machine().read(("/proc/%d/status"):format(pid)) or ""):match "State:%s*(%a)"
end

function recorder.await_state(pid, state)
  recorder.await(function()
    return recorder.state(pid) == state
  end)
end

function recorder.is_running(pid)
  return not (recorder.state(pid) or "X"):find "[ZX]"
end

--- The seconds that the machine has spent in interrupts, or held back by its hypervisor.
function recorder.withheld()
  local irq, soft, steal = shell.read("/proc/stat"):match(("%S+ +"):rep(6) .. "(%d+) (%d+) (%d+)")
  return (irq + soft + steal) / 100
end

--- That, and the seconds for which the present threads of this process have waited for a CPU.
function recorder.held_up()
  local seconds = recorder.withheld()
  for _, path in ipairs(machine().find "/proc/self/task/*/schedstat") do
    seconds = seconds + ((machine().read(path) or ""):match " (%d+)" or 0) / 1e9
  end
  return seconds
end

--- Returns a function that gives the seconds which this process has lost to the machine since. It
--- must be called every few milliseconds, as `await` does: a longer pause counts as lost too.
function recorder.stall_meter()
  local last, held_up, paused = recorder.monotonic(), recorder.held_up(), 0
  return function()
    local waited = recorder.held_up() - held_up
    local now = recorder.monotonic()
    last, paused = now, paused + math.max(now - last - LONGEST_TURN, 0)
    return waited + paused
  end
end

--- `prefix`, if this machine lets it run a command.
function recorder.wrapper(prefix)
  need.tool(prefix[1])
  local _, stderr, status = shell.run(shell.join(prefix, { "true" }))
  need.that(status == 0, shell.line(prefix) .. " is refused: " .. stderr)
  return prefix
end

--- What to put before a command so that it has no privilege.
function recorder.without_privilege()
  need.events()
  need.that(shell.read "/proc/sys/kernel/perf_event_paranoid" == "2\n", "paranoia is not 2")
  if shell.check { "id", "-u" } ~= "0\n" then return {} end
  return recorder.wrapper { "setpriv", "--bounding-set=-all", "--inh-caps=-all" }
end

--- How many descriptors this process has.
function recorder.count_descriptors()
  return #machine().find "/proc/self/fd/*"
end

--- How many threads it has. The kernel still lists one for a moment after it has been joined.
function recorder.count_threads()
  local PF_EXITING, count = 4, 0
  for _, path in ipairs(machine().find "/proc/self/task/*/stat") do
    local flags = (machine().read(path) or ""):match(".*%)" .. (" %S+"):rep(6) .. " (%d+)")
    if flags and bit.band(tonumber(flags), PF_EXITING) == 0 then count = count + 1 end
  end
  return count
end

return recorder
