-- Asks the kernel what it will take, and explains its refusals.
local clocks = require "perfclock.capture.clocks"
local core = require "perfclock.core"
local ffi = require "ffi"
local generic = require "perfclock.capture.generic_events"
local machine = require "perfclock.capture.machine"

local kernel = {}

local EPERM, ENOENT, EACCES, EBUSY, ENODEV, EINVAL = 1, 2, 13, 16, 19, 22
local ENOSPC, ENOSYS, EOVERFLOW, EOPNOTSUPP = 28, 38, 75, 95
local MONOTONIC = 1

---@param base table
---@param changes table
---@return perfclock.EventRequest
local function changed(base, changes)
  local copy = {}
  for _, fields in ipairs { base, changes } do
    for key, value in pairs(fields) do
      copy[key] = value
    end
  end
  return copy
end

---Whether the event can be opened on this thread, or for a unit that has its own CPUs, on one.
---@param event perfclock.EventRequest
---@param changes table? fields to try in place of the event's
---@param clock integer?
---@return boolean opened
---@return integer errno
function kernel.takes(event, changes, clock)
  local fields = changed(event, changes or {})
  fields.cpus = nil
  fields.sample_period = fields.sample_period or 1000003
  local request = ffi.new("perfclock_event_request", fields)
  local number = core.C.perfclock_event_probe(request, clock or MONOTONIC, -1)
  if number ~= 0 and event.cpus then
    number = core.C.perfclock_event_probe(request, clock or MONOTONIC, event.cpus[1] or 0)
  end
  return number == 0, number
end

local ANY_EVENT = { type = generic.TYPE.software, config = generic.by_name["cpu-clock"].config }
local USER_ONLY = { exclude_kernel = true, exclude_hv = true }

---Whether this process may sample the kernel as well as user space.
---@return boolean
function kernel.may_be_sampled()
  return (kernel.takes(ANY_EVENT))
end

---@return string
function kernel.paranoia()
  local level = machine.setting "perf_event_paranoid"
  return ("kernel.perf_event_paranoid is %s"):format(level or "unknown")
end

---@param level integer
---@return string
local function ask_for_level(level)
  local advice = "%s; record as root or with CAP_PERFMON, or run `sudo sysctl %s=%d`"
  return advice:format(kernel.paranoia(), "kernel.perf_event_paranoid", level)
end

---Why not even the plainest event opens; nil if it does.
---@return string?
function kernel.explain_ban()
  local opened, number = kernel.takes(ANY_EVENT, USER_ONLY)
  if opened then return nil end
  local filtered = (machine.read "/proc/self/status" or ""):find "\nSeccomp:%s*2"
  if filtered and (number == EPERM or number == ENOSYS) then
    return "a seccomp filter, such as a container's, forbids perf_event_open; start the container "
      .. "with `--cap-add PERFMON`, or with a seccomp profile that allows that call"
  end
  if number == ENOSYS then return "this kernel was built without perf events" end
  if number ~= EACCES and number ~= EPERM then return nil end
  if (machine.setting "perf_event_paranoid" or 3) > 2 then
    return "perf events are not permitted: " .. ask_for_level(2)
  end
  return "a security policy, such as SELinux's or a container's, forbids perf_event_open"
end

local function explain_denial(event, tid)
  if tid == -1 then return "recording whole CPUs is not permitted: " .. ask_for_level(0) end
  if kernel.takes(event) then
    return ("thread %d may not be observed; record as its user, or as root"):format(tid)
  end
  return "it is not permitted: " .. ask_for_level(event.tracepoint and -1 or 1)
end

local function explain_clock(event, clock)
  local accepted = {}
  for _, name in ipairs(clocks.FOR_EVENTS) do
    if kernel.takes(event, nil, clocks.for_events(name).id) then accepted[#accepted + 1] = name end
  end
  if #accepted == 0 then return nil end
  local message = "the clock id '%s' is not supported for that event; these are: %s"
  return message:format(clock.name, table.concat(accepted, ", "))
end

local function explain_lack(event)
  if event.precise_ip > 0 and kernel.takes(event, { precise_ip = 0 }) then
    return "the processor cannot sample it that precisely; use fewer p's, or :P"
  end
  if kernel.takes(event, { sample_period = 0, freq = false, exclude_guest = false }) then
    return "it can be counted here, but not sampled"
  end
  if event.type == generic.TYPE.breakpoint then
    return "the processor cannot watch that; the address must be aligned to the length (1, 2, 4 or "
      .. "8), and x86 watches w, rw or x but not r alone"
  end
  local counts_in_hardware = event.type ~= generic.TYPE.software and not event.tracepoint
  if counts_in_hardware and not event.unit and not kernel.takes({ type = 0 }, USER_ONLY) then
    return "this machine has no hardware counters (no PMU), like most virtual machines; "
      .. "use a software event such as cpu-clock"
  end
  return "this machine does not support it; `perfclock list` shows what it has"
end

---@param event perfclock.EventRequest
---@param clock { id: integer, name: string }
---@param number integer an errno
---@param tid integer
---@return string?
local function explain(event, clock, number, tid)
  if number == EACCES or number == EPERM then return explain_denial(event, tid) end
  if number == ENOSPC and event.type == generic.TYPE.breakpoint then
    return "the processor has no breakpoint register left; most have four"
  elseif number == EBUSY then
    return "another profiler has the counters to itself"
  elseif number == EOVERFLOW then
    local message = "its stacks are deeper than kernel.perf_event_max_stack, which is %s"
    return message:format(machine.setting "perf_event_max_stack")
  elseif number ~= EINVAL and number ~= ENOENT and number ~= ENODEV and number ~= EOPNOTSUPP then
    return nil
  end
  if not kernel.takes(event, nil, clock.id) then
    return explain_clock(event, clock) or explain_lack(event)
  end
  return event.follower and "it cannot be in that group, which may have too many events" or nil
end

---A message for a `perfclock_refusal`; nil if there is no more to say than its errno does.
---@param refusal any
---@param plan perfclock.CapturePlan
---@return string?
function kernel.explain_refusal(refusal, plan)
  local event = plan.events[refusal.event + 1]
  local reason = kernel.explain_ban() or explain(event, plan.clock, refusal.number, refusal.tid)
  return reason and ("cannot record the event '%s': %s"):format(event.name, reason)
end

return kernel
