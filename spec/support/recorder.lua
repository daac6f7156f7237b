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
]]

local recorder = {}

--- The breakpoint that counts the writes of the `pokes` workload.
recorder.POKES = "mem:0x10000000/8:w:u"

function recorder.sleep(seconds)
  ffi.C.usleep(seconds * 1e6)
end

--- Unix time, in seconds.
function recorder.now()
  local now = ffi.new "struct recorder_time"
  ffi.C.recorder_clock_gettime(0, now)
  return tonumber(now.seconds) + tonumber(now.nanoseconds) / 1e9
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
  return assert(require("perfclock").live(options))
end

--- The command that pokes `count` times, with an optional pause after each.
function recorder.pokes(count, microseconds)
  need.events(recorder.POKES)
  return { workload.compile "pokes", count, microseconds }
end

--- Starts a command. The job has `pid`, `signal(name)`, and `wait()`, which returns what the
--- command printed to either stream.
function recorder.spawn(command)
  local pipe = assert(io.popen("echo $$; exec 2>&1 " .. shell.line(command)))
  local job = { pid = tonumber(pipe:read "*l") }
  function job.signal(name)
    ffi.C.kill(job.pid, ({ INT = 2, KILL = 9, USR2 = 12, TERM = 15 })[name])
  end
  function job.wait()
    local output = pipe:read "*a"
    pipe:close()
    return output
  end
  return job
end

--- Returns the first true result of `condition`, and raises after 20 seconds without one.
function recorder.await(condition)
  local deadline = recorder.now() + 20
  repeat
    local result = condition()
    if result then return result end
    recorder.sleep(0.002)
  until recorder.now() > deadline
  error("waited in vain", 2)
end

function recorder.is_running(pid)
  local status = require("perfclock.capture.machine").read(("/proc/%d/status"):format(pid))
  return status ~= nil and not status:find "State:%s*Z"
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

--- How many entries a folder of /proc/self has.
function recorder.own(folder)
  return #require("perfclock.capture.machine").find("/proc/self/" .. folder .. "/*")
end

return recorder
