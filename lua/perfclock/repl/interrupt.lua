-- Makes Ctrl-C raise an error in whatever is running, as often as it is pressed.
--
-- luajit's own handler sets a hook that raises, but it serves only once, and compiled code runs no
-- hooks. So the handler is put back after each use, and the profiler is kept running: code compiled
-- under it returns to the interpreter at each of its ticks.
local ffi = require "ffi"
local profile = require "jit.profile"

ffi.cdef [[
struct perfclock_sigaction { void *handler; unsigned long mask[16]; int flags; void *restorer; };
int perfclock_sigaction(int signal, const struct perfclock_sigaction *action,
                        struct perfclock_sigaction *earlier) asm("sigaction");
]]

local interrupt = {}

local SIGINT = 2
local Action = ffi.typeof "struct perfclock_sigaction" --[[@as any]]
local raising, ignoring, current = Action(), Action(ffi.cast("void *", 1)), Action()

-- A capture has a handler of its own while it runs, so only the default is replaced.
local function rearm()
  ffi.C.perfclock_sigaction(SIGINT, nil, current)
  if current.handler == nil then ffi.C.perfclock_sigaction(SIGINT, raising, nil) end
end

---@param failure any
---@return any
local function disarm(failure)
  ffi.C.perfclock_sigaction(SIGINT, ignoring, nil)
  debug.sethook()
  return failure
end

---From now on Ctrl-C is ignored, except within `interrupt.call`.
function interrupt.take_over()
  ffi.C.perfclock_sigaction(SIGINT, ignoring, raising)
  raising.flags = 0 -- without SA_RESTART, it also ends a wait for input
  profile.start("li10", rearm) -- by line, or a loop that calls nothing would have no check
end

---Like `pcall`, for one result.
---@param work function
---@return boolean succeeded
---@return any result
function interrupt.call(work)
  return xpcall(function()
    ffi.C.perfclock_sigaction(SIGINT, raising, nil)
    return disarm((work()))
  end, disarm)
end

---@param failure any
---@return boolean
function interrupt.caused(failure)
  return type(failure) == "string" and failure:find "interrupted!$" ~= nil
end

return interrupt
