-- Makes Ctrl-C raise an error in whatever is running, as often as it is pressed.
--
-- luajit's own handler sets a hook that raises, but it serves only once, and compiled code runs no
-- hooks. So the core puts the handler back after each use, and the profiler is kept running: code
-- compiled under it returns to the interpreter at each of its ticks.
local C = require("perfclock.core").C
local ffi = require "ffi"

ffi.cdef [[
void luaJIT_profile_start(void *state, const char *mode, void *on_tick, void *data);
]]

local interrupt = {}

---@param failure any
---@return any
local function disarm(failure)
  C.perfclock_interrupt_allow(false)
  debug.sethook()
  return failure
end

---From now on Ctrl-C is ignored, except within `interrupt.call`.
function interrupt.take_over()
  C.perfclock_interrupt_take_over()
  -- A tick must run no Lua, where the hook's error would be fatal, so jit.profile is of no use.
  local thread = coroutine.create(disarm)
  local state = ffi.cast("void *", tonumber(("%p"):format(thread)))
  -- By line, or a loop that calls nothing would have no check.
  ffi.C.luaJIT_profile_start(state, "li10", C.perfclock_interrupt_answer, nil)
end

---Like `pcall`, for one result.
---@param work function
---@return boolean succeeded
---@return any result
function interrupt.call(work)
  return xpcall(function()
    C.perfclock_interrupt_allow(true)
    return disarm((work()))
  end, disarm)
end

---@param failure any
---@return boolean
function interrupt.caused(failure)
  return type(failure) == "string" and failure:find "interrupted!$" ~= nil
end

return interrupt
