-- A view's clock: where its wall times come from, its span, and the meaning of a time within it.
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local window = require "perfclock.window"

local C = core.C

local clock = {}

local NAMES = {
  [-1] = "perf",
  [0] = "realtime",
  [1] = "monotonic",
  [4] = "monotonic_raw",
  [7] = "boottime",
  [11] = "tai",
}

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

---Why a recording has no wall times, and what to do; nil if it has them.
---@param recording perfclock.Recording
---@return string?
function clock.missing(recording)
  if core.string(C.perfclock_recording_clock_source(recording:surveyed())) ~= "none" then
    return nil
  end
  return "it has no clock reference, so times of day are unknown; record with perf record -k mono"
end

---Says once what a user must know about the wall times that they asked for.
---@param recording perfclock.Recording
function clock.explain(recording)
  if recording.explained then return end
  recording.explained = true
  local missing = clock.missing(recording)
  if missing then recording:say(missing) end
end

---Applies the `anchor` option, before the recording is surveyed.
---@param _ perfclock.Recording
---@return string? message if it cannot be applied
function clock.anchor(_)
  return "option 'anchor' is not supported"
end

---A sample's `clocks`.
---@return table?
function clock.other_clocks()
  return nil
end

---What gives a time its meaning in a view. Raises if the view has no wall times.
---@param view perfclock.View
---@return perfclock.TimeContext
function clock.context(view)
  local inputs = view._inputs
  local first = inputs[1].recording
  local missing = clock.missing(first)
  if missing then error(("%s: %s"):format(first.path, missing), 0) end
  local from_ns, to_ns = window.wall(view._window)
  return {
    zone = view._timeline.zone,
    from_ns = from_ns,
    to_ns = to_ns,
    to_event = #inputs == 1 and function(wall_ns)
      return to_event(first, wall_ns)
    end or nil,
    span = function()
      local first_ns, last_ns, growing
      for _, input in ipairs(inputs) do
        local totals = input.recording:totals()
        growing = growing or not totals.ended
        if totals.first_sample_ns ~= 0 then
          local own_first = to_wall(input.recording, totals.first_sample_ns)
          local own_last = to_wall(input.recording, totals.last_sample_ns)
          first_ns = first_ns and first_ns < own_first and first_ns or own_first
          last_ns = last_ns and last_ns > own_last and last_ns or own_last
        end
      end
      return first_ns, last_ns, growing
    end,
  }
end

---@param view perfclock.View
---@param value perfclock.Time
---@return perfclock.Moment?
---@return string? message
function clock.moment(view, value)
  local missing = clock.missing(view._inputs[1].recording)
  if missing then return nil, missing end
  return require("perfclock.time.moment").parse(value, clock.context(view))
end

local Span = {
  __tostring = function(span)
    if not span.from then return "no samples with times" end
    local from, to = span.from.when or span.from.time, span.to.when or span.to.time
    return ("%s to %s (%s)"):format(from, to, duration.describe(span.seconds))
  end,
}

---From the recording's first sample to its last, within the view's window.
---@param view perfclock.View
---@return table
function clock.span(view)
  local recording, span = view._inputs[1].recording, setmetatable({ seconds = 0 }, Span)
  if clock.missing(recording) then
    local totals = recording:totals()
    if totals.first_sample_ns == 0 then return span end
    local first_ns, last_ns = int64(totals.first_sample_ns), int64(totals.last_sample_ns)
    span.from = { time = duration.seconds(first_ns), time_ns = first_ns }
    span.to = { time = duration.seconds(last_ns), time_ns = last_ns }
    span.seconds = duration.seconds(last_ns - first_ns)
    return span
  end
  local context, moment = clock.context(view), require "perfclock.time.moment"
  local first_ns, last_ns = context.span()
  if not first_ns or not last_ns then return span end
  if context.from_ns and context.from_ns > first_ns then first_ns = context.from_ns end
  if context.to_ns and context.to_ns < last_ns then last_ns = context.to_ns end
  if last_ns < first_ns then last_ns = first_ns end
  span.from, span.to = moment.new(first_ns, context), moment.new(last_ns, context)
  span.seconds = duration.seconds(last_ns - first_ns)
  return span
end

---@class perfclock.Clock
---@field id integer? the POSIX id of the event clock
---@field name string?
---@field source string

local Clock = {
  __tostring = function(self)
    return ("%s; wall times from %s"):format(self.name, self.source)
  end,
}

---@param view perfclock.View
---@return perfclock.Clock
function clock.of(view)
  local handle = view._inputs[1].recording:surveyed()
  local id = C.perfclock_recording_clock_id(handle)
  local source = core.string(C.perfclock_recording_clock_source(handle))
  return setmetatable({ id = id >= 0 and id or nil, name = NAMES[id], source = source }, Clock)
end

return clock
