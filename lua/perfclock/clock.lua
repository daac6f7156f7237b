-- A recording's clock: whether it has wall times, and converting to and from them.
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local readable = require "perfclock.readable"

local C = core.C

local clock = {}

-- A device that has not learnt the date counts from 1970.
local EARLIEST_REAL_YEAR, EARLIEST_REAL_NS = 2001, 978307200e9

local int64 = ffi.typeof "int64_t" --[[@as any]]
local wall_out, time_out = ffi.new "int64_t[1]", ffi.new "uint64_t[1]"

---@param recording perfclock.Recording
---@param time_ns perfclock.int64
---@return perfclock.int64?
local function to_wall(recording, time_ns)
  return C.perfclock_recording_to_wall(recording:surveyed(), time_ns, wall_out) and wall_out[0]
    or nil
end

---@param recording perfclock.Recording
---@param wall_ns perfclock.int64
---@return perfclock.int64?
local function to_event(recording, wall_ns)
  local found = C.perfclock_recording_to_event(recording:surveyed(), wall_ns, time_out)
  return found and int64(time_out[0]) or nil
end

clock.to_wall, clock.to_event = to_wall, to_event

---The date in hiperf's header, which has no zone; nil if there is none, or no real one.
---@param recording perfclock.Recording
---@return string?
function clock.header_date(recording)
  local date = require("perfclock.details").info(recording).record_time
  return date and (tonumber(date:match "%d+%s*$") or 0) >= EARLIEST_REAL_YEAR and date or nil
end

---When a recording's file was written; nil for a pipe, or a file whose time was wiped.
---@param recording perfclock.Recording
---@return perfclock.int64?
function clock.modified(recording)
  local modified_ns = C.perfclock_recording_modified(recording.handle)
  return modified_ns >= EARLIEST_REAL_NS and modified_ns or nil
end

---Why a recording has no wall times, and what to do; nil if it has them.
---@param recording perfclock.Recording
---@return string?
function clock.missing(recording)
  if C.perfclock_recording_clock(recording:surveyed()) ~= nil then return nil end
  local date = clock.header_date(recording)
  if date then
    return ("its header's date, %s, has no zone; give tz (--tz) to get times of day"):format(date)
  end
  local obstacle = ffi.string(C.perfclock_recording_clock_obstacle(recording.handle))
  return ("it has no clock reference%s, so times of day are unknown; %s"):format(
    obstacle ~= "" and (" (and %s)"):format(obstacle) or "",
    clock.advice(recording)
  )
end

---How to get wall times that a recording lacks.
---@param recording perfclock.Recording
---@return string
function clock.advice(recording)
  local anchor = clock.modified(recording) and "estimate them with --anchor mtime"
    or "give --anchor EVENT_TIME=WALL_TIME"
  local had_flag = C.perfclock_recording_clock_id(recording.handle) >= 0
  return ("record with perf record -k mono%s, or %s"):format(
    had_flag and " (perf 5.9 or later, and let it finish)" or "",
    anchor
  )
end

---@type table<perfclock.Recording, true>
local explained = setmetatable({}, { __mode = "k" })

---Says once what a user must know about the wall times that they asked for.
---@param recording perfclock.Recording
function clock.explain(recording)
  if explained[recording] then return end
  explained[recording] = true
  local missing = clock.missing(recording)
  if missing then recording:say(missing) end
end

local readings = ffi.new("perfclock_other_clock[?]", C.PERFCLOCK_OTHER_CLOCKS) --[[@as any]]

---A sample's `clocks`: each in seconds, and with "_ns" exactly; a counter in ticks, and with "64".
---@param row any
---@return table<string, any>?
function clock.other_clocks(row)
  local count = C.perfclock_row_clocks(row, readings)
  if count == 0 then return nil end
  local clocks = readable.table {}
  for index = 0, count - 1 do
    local name, value = ffi.string(readings[index].name), readings[index].value
    if readings[index].counts_ticks then
      clocks[name], clocks[name .. "64"] = tonumber(value), value
    else
      clocks[name], clocks[name .. "_ns"] = duration.seconds(value), value
    end
  end
  return clocks
end

---The steps of a recording's wall clock, as `perfclock_clock_step`s.
---@param recording perfclock.Recording
---@return any[]
function clock.steps(recording)
  local model, steps = C.perfclock_recording_clock(recording:surveyed()), {}
  local step = ffi.new "perfclock_clock_step"
  while model ~= nil and C.perfclock_clock_get_step(model, #steps, step) do
    steps[#steps + 1] = ffi.new("perfclock_clock_step", step)
  end
  return steps
end

return clock
