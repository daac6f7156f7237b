-- Where a view lies in time, and so what a time that is given to it means.
local clock = require "perfclock.clock"
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local readable = require "perfclock.readable"
local window = require "perfclock.window"

local C = core.C

local extents = {}

local int64 = ffi.typeof "int64_t" --[[@as any]]
local to_event, to_wall = clock.to_event, clock.to_wall

---A stretch of a recording. Its `first` and `last` are nil if it has no such times.
---@class perfclock.Extent
---@field first perfclock.int64? on the event clock
---@field last perfclock.int64?
---@field earliest perfclock.int64? wall time, which after a step back may not be that of `first`
---@field latest perfclock.int64?
---@field ended boolean

---@alias perfclock.Reach
---| "samples" from the first to the last
---| "recorded" all the time that it covers, which goes on while all its threads sleep
---| "shown" the first, but with any lull at either end

---@type table<perfclock.Recording, table<perfclock.Reach, perfclock.Extent>>
local final_extents = setmetatable({}, { __mode = "k" })

---@param extent perfclock.Extent
---@param wall_ns perfclock.int64?
local function include(extent, wall_ns)
  if not wall_ns then return end
  if not extent.earliest or wall_ns < extent.earliest then extent.earliest = wall_ns end
  if not extent.latest or wall_ns > extent.latest then extent.latest = wall_ns end
end

---@param totals any
---@param reach perfclock.Reach
---@return any first_ns 0 if there is none
---@return any last_ns
local function ends_within(totals, reach)
  local first_ns, last_ns = totals.first_sample_ns, totals.last_sample_ns
  if reach == "samples" then return first_ns, last_ns end
  local lull_ns = reach == "shown" and first_ns ~= 0 and C.PERFCLOCK_LEAST_LULL_NS
  local began_ns, ended_ns = totals.began_ns, totals.last_record_ns
  return lull_ns and began_ns + lull_ns > first_ns and first_ns or began_ns,
    lull_ns and last_ns + lull_ns > ended_ns and last_ns or ended_ns
end

---@param recording perfclock.Recording
---@param reach perfclock.Reach
---@return perfclock.Extent
local function extent_of(recording, reach)
  local kept = final_extents[recording] or {}
  if kept[reach] then return kept[reach] end
  local totals = recording:totals()
  local extent, first_ns, last_ns = { ended = totals.ended }, ends_within(totals, reach)
  if first_ns ~= 0 then
    extent.first, extent.last = int64(first_ns), int64(last_ns)
    include(extent, to_wall(recording, extent.first))
    include(extent, to_wall(recording, extent.last))
    for _, step in ipairs(clock.steps(recording)) do
      if step.size_ns < 0 and step.by_ns > extent.first and step.by_ns <= extent.last then
        include(extent, to_wall(recording, step.by_ns - 1))
        include(extent, to_wall(recording, step.by_ns))
      end
    end
  end
  final_extents[recording], kept[reach] = kept, extent.ended and extent or nil
  return extent
end

---@param inputs perfclock.Input[]
---@param reach perfclock.Reach
---@return perfclock.Extent # of which only the wall times mean something, if there are several
local function joint_extent(inputs, reach)
  if #inputs == 1 then return extent_of(inputs[1].recording, reach) end
  local joint = { ended = true }
  for _, input in ipairs(inputs) do
    local extent = extent_of(input.recording, reach)
    joint.ended = joint.ended and extent.ended
    include(joint, extent.earliest)
    include(joint, extent.latest)
  end
  return joint
end

---The seconds of a stretch of wall time that lie in the view, and that some recording of it covers.
---@param view perfclock.View
---@param from_ns perfclock.int64?
---@param to_ns perfclock.int64?
---@return number
function extents.covered(view, from_ns, to_ns)
  local own_from_ns, own_to_ns = window.wall(view._window)
  if own_from_ns and not (from_ns and from_ns > own_from_ns) then from_ns = own_from_ns end
  if own_to_ns and not (to_ns and to_ns < own_to_ns) then to_ns = own_to_ns end
  local known, total_ns = {}, int64(0)
  for _, input in ipairs(view._inputs) do
    local extent = extent_of(input.recording, "recorded")
    known[#known + 1] = extent.earliest and extent or nil
  end
  table.sort(known, function(left, right)
    return left.earliest < right.earliest
  end)
  for _, extent in ipairs(known) do
    local start_ns = from_ns and from_ns > extent.earliest and from_ns or extent.earliest
    local end_ns = to_ns and to_ns <= extent.latest and to_ns or extent.latest + 1
    if start_ns < end_ns then
      total_ns, from_ns = total_ns + (end_ns - start_ns), end_ns
    end
  end
  return duration.seconds(total_ns)
end

---@param inputs perfclock.Input[]
local function await_start(inputs)
  for _, input in ipairs(inputs) do
    repeat
    until not C.perfclock_recording_approach_start(input.recording.handle)
  end
end
jit.off(await_start) -- compiled code does not notice Ctrl-C

---What gives a time its meaning in a view. Raises if the view has no wall times.
---@param view perfclock.View
---@return perfclock.TimeContext
function extents.context(view)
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
    span = function(reach)
      local extent = joint_extent(inputs, reach or "recorded")
      return extent.earliest, extent.latest, not extent.ended
    end,
    await_start = function()
      await_start(inputs)
    end,
    warn = function(message)
      first:say(message)
    end,
    around = function()
      local start_ns = C.perfclock_recording_start(first.handle)
      return start_ns ~= 0 and start_ns or int64(os.time()) * 1e9
    end,
  }
end

---@param view perfclock.View
---@param value perfclock.Time
---@return perfclock.Moment?
---@return string? message
function extents.moment(view, value)
  if type(view) ~= "table" or not rawget(view, "_inputs") then
    error("call this with a colon, as in rec:moment()", 2)
  end
  local missing = clock.missing(view._inputs[1].recording)
  if missing then return nil, missing end
  return require("perfclock.time.moment").parse(value, extents.context(view))
end

local Span = {
  __tostring = function(span)
    if not span.from then return "no samples with times" end
    local from, to = span.from.when or span.from.time, span.to.when or span.to.time
    return ("%s to %s (%s)"):format(from, to, duration.describe(span.seconds))
  end,
}

---@param view perfclock.View
---@param time_ns perfclock.int64
---@return table # a moment, whose wall fields are nil if the recording has no reference
local function moment_at(view, time_ns)
  local wall_ns = to_wall(view._inputs[1].recording, time_ns)
  local zone = { zone = view._timeline.zone }
  local result = wall_ns and require("perfclock.time.moment").new(wall_ns, zone)
    or readable.table {}
  result.time, result.time_ns = duration.seconds(time_ns), time_ns
  return result
end

---@param view perfclock.View
---@param reach perfclock.Reach
---@return table? from
---@return table? to
local function ends_of(view, reach)
  local extent = joint_extent(view._inputs, reach)
  if #view._inputs > 1 then
    if not extent.earliest then return nil end
    local context, moment = extents.context(view), require "perfclock.time.moment"
    return moment.new(extent.earliest, context), moment.new(extent.latest, context)
  end
  if not extent.first then return nil end
  local from_ns, to_ns = window.event(view._window)
  local first_ns = from_ns and from_ns > extent.first and from_ns or extent.first
  local last_ns = to_ns and to_ns < extent.last and to_ns or extent.last
  return moment_at(view, first_ns), moment_at(view, last_ns > first_ns and last_ns or first_ns)
end

---A stretch of the recording, within the view's window.
---@param view perfclock.View
---@param reach perfclock.Reach
---@return table
function extents.span(view, reach)
  local from, to = ends_of(view, reach)
  if not from or not to then return setmetatable({ seconds = 0 }, Span) end
  local from_ns, to_ns = window.wall(view._window)
  if from_ns or to_ns then
    local context, moment = extents.context(view), require "perfclock.time.moment"
    if from_ns and from_ns > from.wall_ns then from = moment.new(from_ns, context) end
    if to_ns and to_ns < to.wall_ns then to = moment.new(to_ns, context) end
    if to.wall_ns < from.wall_ns then to = from end
  end
  -- The wall clock may have been set back by more than the recording lasted.
  local by_wall = from.wall_ns and to.wall_ns >= from.wall_ns
  local length_ns = by_wall and to.wall_ns - from.wall_ns or to.time_ns - from.time_ns
  return setmetatable({ from = from, to = to, seconds = duration.seconds(length_ns) }, Span)
end

---Whether no more records can come to change a view's span or clock.
---@param view perfclock.View
---@return boolean
function extents.is_final(view)
  return joint_extent(view._inputs, "samples").ended
end

return extents
