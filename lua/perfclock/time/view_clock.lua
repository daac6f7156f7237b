-- `view.clock`: where a view's wall times come from and how good they are, in numbers and in words.
local clock = require "perfclock.clock"
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local extents = require "perfclock.extent"
local ffi = require "ffi"
local readable = require "perfclock.readable"
local spelling = require "perfclock.spelling"
local zones = require "perfclock.time.zone"

local C = core.C

local view_clock = {}

local int64 = ffi.typeof "int64_t" --[[@as any]]
local seconds, describe = duration.seconds, duration.describe

local NAMES = {
  [-1] = "perf",
  [0] = "realtime",
  [1] = "monotonic",
  [4] = "monotonic_raw",
  [7] = "boottime",
  [11] = "tai",
}

-- Where each source's times come from, and what its error takes for granted.
local SOURCES = {
  snapshots = { "the recorder's snapshots of both clocks" },
  realtime = { "the samples themselves" },
  legacy = {
    "an early encoding of the wall clock",
    "the recorder's readings were of the event clock",
  },
  ["clock-data"] = {
    "one reading of both clocks",
    "the clock was not set and the machine did not sleep",
  },
  ["same-boot"] = { "the same boot's clock", "the clock was not set in between" },
  mtime = { "the file's time", "the file was written as the last record came" },
  header = {
    "the date in the header",
    "the recorder started and stopped promptly",
  },
  anchor = { "an anchor", "the anchor is right" },
}

local ESTIMATES = { ["same-boot"] = true, mtime = true, header = true, anchor = true }

-- Looking for samples around more steps than this is not worth the time.
local STEPS_SEARCHED, STEPS_SHOWN = 16, 10

---@class perfclock.Step
---@field size number the seconds by which the wall clock jumped; below zero for backwards
---@field size_ns perfclock.int64
---@field after number the last event time known to be before the jump
---@field time number the first known to be after it; those between may be wrong by `size`
---@field time_ns perfclock.int64
---@field when string the wall time at `time`
---@field wall number
---@field wall_ns perfclock.int64

---@class perfclock.Clock
---@field id integer? the POSIX id of the event clock; nil for the kernel's own
---@field name string?
---@field source string
---@field error number? a bound on the error of every sample's wall time, in seconds
---@field error_outside_steps number? the same for samples that no step leaves in doubt
---@field steps perfclock.Step[]
---@field stamped boolean the reference is an estimate that `perfclock stamp` wrote
---@field private _view perfclock.View
local Clock = {}

local FIELDS = { id = true, name = true, source = true, error = true, steps = true }
FIELDS.error_outside_steps, FIELDS.stamped, FIELDS.to_wall, FIELDS.to_event = true, true, true, true

---@param id integer
---@return string
function view_clock.name(id)
  return NAMES[id] or ("clock %d"):format(id)
end

---@param self perfclock.Clock
---@return perfclock.Recording
local function only_recording(self)
  local view = type(self) == "table" and rawget(self, "_view")
  if not view then error("call this with a colon, as in rec.clock:to_wall()", 3) end
  local inputs = view._inputs
  if #inputs > 1 then error("a merge has several event clocks; use one of its recordings", 3) end
  return inputs[1].recording
end

---The wall time of an event time: seconds for a number, nanoseconds for an int64. Nil if the
---recording has no reference.
---@param time perfclock.Duration
---@return number|perfclock.int64|nil
function Clock:to_wall(time)
  local wall_ns = clock.to_wall(only_recording(self), duration.parse(time, "to_wall"))
  return wall_ns and (duration.is_int64(time) and wall_ns or seconds(wall_ns))
end

---The first event time at which the wall clock had reached a time: nanoseconds for an int64, and
---otherwise seconds. Nil if the recording has no reference.
---@param wall perfclock.Time
---@return number|perfclock.int64|nil
function Clock:to_event(wall)
  local recording = only_recording(self)
  if duration.is_int64(wall) then return clock.to_event(recording, wall) end
  if self.source == "none" then return nil end
  local found, message = extents.moment(self._view, wall)
  return found and found.time or error(message, 2)
end

---@param step perfclock.Step
---@return string
local function describe_step(step)
  local words = "the wall clock jumped %s by %s, to %s; it is not known when in the %s before that"
  local direction = step.size < 0 and "back" or "forward"
  return words:format(
    direction,
    describe(math.abs(step.size)),
    step.when,
    describe(step.time - step.after)
  )
end

---The clock in words: a line about its source, and then one for each step.
---@return string
function Clock:describe()
  local name = self.name and self.name .. " clock" or "several clocks"
  local source = SOURCES[self.source]
  if not source then return name .. "; no clock reference, so no times of day" end
  local accuracy = self.error == 0 and "exact" or "good to " .. describe(self.error_outside_steps)
  local lines = {
    ("%s; wall times %sfrom %s (%s%s), %s%s"):format(
      name,
      ESTIMATES[self.source] and "are an estimate " or "",
      source[1],
      self.source,
      self.stamped and ", stamped" or "",
      accuracy,
      source[2] and " if " .. source[2] or ""
    ),
  }
  for index = 1, math.min(#self.steps, STEPS_SHOWN) do
    lines[#lines + 1] = describe_step(self.steps[index])
  end
  if #self.steps > STEPS_SHOWN then
    lines[#lines + 1] = ("and %d more steps"):format(#self.steps - STEPS_SHOWN)
  end
  if self.error > self.error_outside_steps then
    lines[#lines + 1] = ("samples just before a step may be wrong by up to %s"):format(
      describe(self.error)
    )
  end
  return table.concat(lines, "\n")
end

local metatable = {
  __index = function(_, key)
    if Clock[key] or FIELDS[key] or type(key) ~= "string" then return Clock[key] end
    error(spelling.unknown("clock field", key, FIELDS), 2)
  end,
  __tostring = Clock.describe,
}

---Whether a step leaves the wall time of any sample in doubt. A stream cannot be searched.
---@param view perfclock.View of one whole recording
---@param step any
---@return boolean
local function touches_samples(view, step)
  local recording = view._inputs[1].recording
  if recording:is_stream() or recording.closed then return true end
  local filter = { time_from = int64(step.after_ns) + 1, time_to = int64(step.by_ns) }
  local read, count = pcall(view.count, view, filter)
  return not read or count > 0
end

---Adds one recording's steps and errors to a clock.
---@param self table
---@param whole perfclock.View of that recording
---@param zone perfclock.Zone
local function include(self, whole, zone)
  local recording = whole._inputs[1].recording
  local totals, model = recording:totals(), C.perfclock_recording_clock(recording.handle)
  local last_ns = totals.last_sample_ns
  local bound = last_ns == 0 and C.perfclock_clock_least_error(model)
    or C.perfclock_clock_error(model, totals.first_sample_ns, last_ns)
  local outside = tonumber(bound) / 1e9
  if outside >= (self.error_outside_steps or 0) then
    self.source = ffi.string(C.perfclock_recording_clock_source(recording.handle))
    self.stamped = C.perfclock_recording_clock_stamped(recording.handle)
    self.error_outside_steps = outside
  end
  self.error = math.max(self.error or 0, outside)
  for index, step in ipairs(clock.steps(recording)) do
    local wall_ns, doubt =
      clock.to_wall(recording, step.by_ns) or int64(0), tonumber(step.doubt_ns) / 1e9
    if doubt > self.error and (index > STEPS_SEARCHED or touches_samples(whole, step)) then
      self.error = doubt
    end
    self.steps[#self.steps + 1] = readable.table {
      size = seconds(step.size_ns),
      size_ns = step.size_ns,
      after = seconds(int64(step.after_ns)),
      time = seconds(int64(step.by_ns)),
      time_ns = int64(step.by_ns),
      when = zones.format(zone, wall_ns),
      wall = seconds(wall_ns),
      wall_ns = wall_ns,
    }
  end
end

---For a merge, `source` and the errors are those of its least certain recording.
---@param view perfclock.View
---@return perfclock.Clock
function view_clock.of(view)
  if view._timeline.clock then return view._timeline.clock end
  local self = { source = "none", stamped = false, steps = readable.table {}, _view = view }
  local id = C.perfclock_recording_clock_id(view._inputs[1].recording:surveyed())
  for _, whole in ipairs(view.recordings) do
    local handle = whole._inputs[1].recording:surveyed()
    if C.perfclock_recording_clock_id(handle) ~= id then id = nil end
    if C.perfclock_recording_clock(handle) ~= nil then include(self, whole, view._timeline.zone) end
  end
  self.id, self.name = id and id >= 0 and id or nil, id and view_clock.name(id)
  view._timeline.clock = extents.is_final(view) and self or nil
  return setmetatable(self, metatable)
end

return view_clock
