-- Times one whole process, with no shell or other go-between in the measurement.
local ffi = require "ffi"
local shell = require "spec.support.shell"

ffi.cdef [[
struct bench_time { long seconds, fraction; };
struct bench_usage { struct bench_time user, system; long peak_kibibytes, others[13]; };
int clock_gettime(int clock, struct bench_time *now);
int fork(void);
int creat(const char *path, unsigned mode);
int dup2(int from, int to);
int setenv(const char *name, const char *value, int overwrite);
int unsetenv(const char *name);
int execvp(const char *program, const char **arguments);
int wait4(int pid, int *status, int options, struct bench_usage *usage);
void _exit(int status);
]]
local C = ffi.C
local CLOCK_MONOTONIC = 1

local measure = {}

local function now()
  local time = ffi.new "struct bench_time"
  C.clock_gettime(CLOCK_MONOTONIC, time)
  return tonumber(time.seconds) + tonumber(time.fraction) / 1e9
end

--- Runs an argument list, or a line for sh, with its standard output going to the path `output`.
--- Returns its wall time in seconds, its peak resident memory in MiB and its CPU time in seconds.
--- A child starts from its parent's resident size, so the harness never holds much in memory.
function measure.run(command, output)
  if type(command) == "string" then command = { "sh", "-c", command } end
  local arguments = ffi.new("const char *[?]", #command + 1)
  for i, word in ipairs(command) do
    arguments[i - 1] = word
  end
  local errors, mode = shell.temp_path "stderr", tonumber("644", 8)
  local status, usage = ffi.new "int[1]", ffi.new "struct bench_usage"
  -- Neither side finds anything in perf's cache, unless its row says so.
  local home = shell.temp_dir()

  local started = now()
  local pid = C.fork()
  if pid == 0 then
    C.dup2(C.creat(output, mode), 1)
    C.dup2(C.creat(errors, mode), 2)
    C.setenv("HOME", home, 1)
    C.unsetenv "PERF_BUILDID_DIR"
    C.execvp(arguments[0], arguments)
    C._exit(127)
  end
  assert(pid > 0 and C.wait4(pid, status, 0, usage) == pid, "cannot start a process")
  local seconds = now() - started

  if status[0] ~= 0 then error(shell.line(command) .. " failed: " .. shell.read(errors), 0) end
  local whole = tonumber(usage.user.seconds + usage.system.seconds)
  local cpu_seconds = whole + tonumber(usage.user.fraction + usage.system.fraction) / 1e6
  return seconds, tonumber(usage.peak_kibibytes) / 1024, cpu_seconds
end

--- Calls a function that may need much memory in a process of its own, and raises what it raises.
function measure.apart(check, ...)
  local failure, status = shell.temp_path "failure", ffi.new "int[1]"
  local pid = C.fork()
  if pid == 0 then
    local passed, message = pcall(check, ...)
    if not passed then pcall(shell.write, failure, tostring(message)) end
    C._exit(passed and 0 or 1)
  end
  assert(pid > 0 and C.wait4(pid, status, 0, nil) == pid, "cannot start a process")
  if status[0] ~= 0 then error(shell.exists(failure) and shell.read(failure) or "it crashed", 0) end
end

return measure
