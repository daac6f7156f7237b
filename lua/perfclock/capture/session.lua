-- A running capture in the core.
local core = require "perfclock.core"
local ffi = require "ffi"
local kernel = require "perfclock.capture.kernel"
local planning = require "perfclock.capture.plan"
local selection = require "perfclock.capture.selection"

local C = core.C

---@class perfclock.Session
---@field handle any a `perfclock_capture *`
---@field plan perfclock.CapturePlan
local Session = {}
Session.__index = Session

---Turns a plan into a `perfclock_capture_request`, whose parts live as long as `kept` does.
---@param plan perfclock.CapturePlan
---@param kept table
---@return any
local function build_request(plan, kept)
  local function array(item_type, items)
    local built = ffi.new(item_type .. "[?]", #items + 1) -- with zeros at the end
    for index, item in ipairs(items) do
      built[index - 1] = item
    end
    kept[#kept + 1] = built
    return built
  end
  local function ids(numbers)
    return { array("int32_t", numbers), #numbers }
  end
  local events = {}
  for index, event in ipairs(plan.events) do
    events[index] = {}
    for key, value in pairs(event) do
      events[index][key] = key == "cpus" and ids(value) or value
    end
  end
  local fields = {
    events = array("perfclock_event_request", events),
    event_count = #events,
    clock = plan.clock.id,
    clocks = array("perfclock_clock_request", plan.clocks),
    clock_count = #plan.clocks,
    command = plan.command and array("const char *", plan.command),
    command_line = array("const char *", plan.command_line),
  }
  for _, key in ipairs { "pids", "tids", "cpus", "online_cpus" } do
    fields[key] = ids(plan[key])
  end
  for key, value in pairs(plan) do
    if type(value) ~= "table" and fields[key] == nil then fields[key] = value end
  end
  return ffi.new("perfclock_capture_request", fields)
end

---@param plan perfclock.CapturePlan
---@return perfclock.Session
local function open(plan)
  local session = setmetatable({ plan = plan, kept = {} }, Session)
  local refusal = ffi.new "perfclock_refusal" --[[@as any]]
  local handle = C.perfclock_capture_start(build_request(plan, session.kept), refusal, core.error)
  session.kept = nil
  if handle ~= nil then
    session.handle = ffi.gc(handle, C.perfclock_capture_free)
    return session
  end
  local message = core.message()
  if refusal.number == 0 then error(message, 0) end
  if selection.disband(plan.events, refusal.event + 1) then return open(plan) end
  error(kernel.explain_refusal(refusal, plan) or message, 0)
end

---Raises if the capture cannot start.
---@param plan perfclock.CapturePlan
---@return perfclock.Session
function Session.start(plan)
  planning.fit_to_machine(plan)
  io.stdout:flush() -- so that what the script has printed comes before what the command prints
  return open(plan)
end

ffi.cdef "int access(const char *path, int mode);"
local EXISTS, WRITABLE = 0, 2

---Raises now for a path that could not be written at the end, when that would lose the recording.
---@param path string
local function check_writable(path)
  if path == "" or ffi.C.access(path .. "/", EXISTS) == 0 then
    error(("cannot write to '%s': give the name of a file"):format(path), 0)
  elseif ffi.C.access(path:match "^.*/" or ".", WRITABLE) ~= 0 then
    error(("cannot write to %s: its folder is missing or read-only"):format(path), 0)
  end
end

---Starts a capture that has no reader, and that `finish` will leave in `plan.output`. Raises as
---`start` does.
---@param plan perfclock.CapturePlan
---@return perfclock.Session
function Session.start_recording(plan)
  plan.queue_bytes, plan.output = 0, plan.output or "perf.data"
  if plan.keep_bytes then
    plan.final_output, plan.output = plan.output, nil
    check_writable(plan.final_output)
  end
  return Session.start(plan)
end

---@return any # a `perfclock_capture_progress`
function Session:progress()
  local progress = ffi.new "perfclock_capture_progress"
  C.perfclock_capture_read_progress(self.handle, progress)
  return progress
end

---The command's exit status, once it has ended.
---@return integer?
function Session:status()
  local status = self:progress().status
  return status >= 0 and status or nil
end

---@return string[]
function Session:warnings()
  local warnings = { unpack(self.plan.warnings) }
  for index = 0, math.huge do
    local warning = core.string(C.perfclock_capture_warning(self.handle, index))
    if not warning then break end
    warnings[#warnings + 1] = warning
  end
  return warnings
end

---Waits for the end, and calls `tick` with the progress several times a second until then.
---@param tick fun(progress: any)?
function Session:run(tick)
  local progress = self:progress()
  while not progress.ended do
    if tick then tick(progress) end
    C.perfclock_capture_wait(self.handle, 250)
    progress = self:progress()
  end
end
jit.off(Session.run) -- compiled code does not notice Ctrl-C

---@param succeeded boolean
---@return true?, string?
local function outcome(succeeded)
  if succeeded then return true end
  return nil, core.message()
end

---@param path string
---@return true?, string?
function Session:save(path)
  return outcome(C.perfclock_capture_save(self.handle, path, core.error))
end

---@return true?, string?
function Session:stop()
  return outcome(C.perfclock_capture_stop(self.handle, core.error))
end

---Ends what `start_recording` began.
---@return true?, string?
function Session:finish()
  local stopped, message = self:stop()
  if not stopped or not self.plan.final_output then return stopped, message end
  return self:save(self.plan.final_output)
end

return Session
