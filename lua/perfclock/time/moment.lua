-- Whatever `from` and `to` take, as a moment or as a window of wall time.
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local zones = require "perfclock.time.zone"

local moment = {}

---What a view knows that gives a time its meaning.
---@class perfclock.TimeContext
---@field zone perfclock.Zone
---The recording's first and last wall time, and true if more may come.
---@field span fun(reach: perfclock.Reach?): perfclock.int64?, perfclock.int64?, boolean?
---A wall time close to a stream's samples, for before the first has come.
---@field around (fun(): perfclock.int64)?
---@field await_start fun()? waits until it is certain which of a pipe's samples is the first
---@field warn fun(message: string)?
---@field to_event (fun(wall_ns: perfclock.int64): perfclock.int64?)?
---@field from_ns perfclock.int64? the window that the view has already
---@field to_ns perfclock.int64?

---@class perfclock.Moment
---@field when string RFC 3339, in the view's zone
---@field wall number Unix time
---@field wall_ns perfclock.int64
---@field time number? seconds on the event clock
---@field time_ns perfclock.int64?
---@field resolution number the seconds that its last digit stood for

---@alias perfclock.Time string|number|perfclock.int64|{ wall_ns: perfclock.int64 }

---@type fun(value: any): perfclock.int64
local int64 = ffi.typeof "int64_t" --[[@as any]]
local seconds = duration.seconds

-- Bounds beyond all recordings, which leave room to add to them.
local FAR_NS = 9e18

local Moment = {
  __tostring = function(self)
    return self.when
  end,
}

---@param wall_ns perfclock.int64
---@param context perfclock.TimeContext
---@param resolution number?
---@return perfclock.Moment
function moment.new(wall_ns, context, resolution)
  local time_ns = context.to_event and context.to_event(wall_ns)
  return setmetatable({
    when = zones.format(context.zone, wall_ns),
    wall = seconds(wall_ns),
    wall_ns = wall_ns,
    time = time_ns and seconds(time_ns),
    time_ns = time_ns,
    resolution = resolution or 1e-9,
  }, Moment)
end

-- Numbers -----------------------------------------------------------------------------------------

---@param value number
---@return perfclock.int64 wall_ns
---@return number resolution
local function from_number(value)
  local unit_ns = duration.unix_unit(value)
  if math.abs(value) * unit_ns > FAR_NS then return int64(value < 0 and -FAR_NS or FAR_NS), 1 end
  local whole = math.floor(value)
  local whole_ns, part_ns = int64(whole) * unit_ns, (value - whole) * unit_ns
  if part_ns == 0 then return whole_ns, unit_ns / 1e9 end
  -- A number is only good to a quarter of a microsecond, so .123 means .123 and not .123000145.
  local round_ns = math.floor(part_ns / 1e3 + 0.5) * 1e3
  if whole + round_ns / unit_ns == value then return whole_ns + round_ns, 1e-6 end
  return whole_ns + math.floor(part_ns + 0.5), 1e-6
end

---The first nanosecond whose `wall` is not below a number of seconds. Hundreds share each number.
---@param value number
---@param near_ns perfclock.int64
---@return perfclock.int64
local function first_nanosecond(value, near_ns)
  if value <= 0 or value * 1e9 > FAR_NS then return near_ns end
  local whole = math.floor(value)
  local _, exponent = math.frexp(value)
  local part_ns = math.floor((value - whole - 2 ^ (exponent - 54)) * 1e9) - 1
  local wall_ns = int64(whole) * 1e9 + part_ns
  while seconds(wall_ns) < value do
    wall_ns = wall_ns + 1
  end
  return wall_ns
end

---@param value perfclock.int64
---@param context perfclock.TimeContext
---@return perfclock.int64 wall_ns
---@return number resolution
local function from_int64(value, context)
  local size = tonumber(value) --[[@as number]]
  local unit_ns = duration.unix_unit(size)
  if unit_ns > 1 then
    -- A machine that never learnt the date has small nanosecond times.
    local first_ns = context.span()
    if first_ns and first_ns < 1e17 then unit_ns = 1 end
  end
  if math.abs(size) * unit_ns > FAR_NS then return from_number(size) end
  return int64(value) * unit_ns, unit_ns / 1e9
end

-- Relative times ----------------------------------------------------------------------------------

local LONGEST_RELATIVE = 64

---Takes "+200ms", "-1s", "start", "start+2s" and "end-5s" apart.
---@param value any
---@return "start"|"end"|"+"|"-"|nil base
---@return perfclock.int64? distance_ns
local function split_relative(value)
  if type(value) ~= "string" or #value > LONGEST_RELATIVE then return nil end
  local word, sign, rest = value:match "^%s*(%a*)%s*([+-]?)(.*)"
  word = word:lower()
  if word ~= "start" and word ~= "end" and (word ~= "" or sign == "") then return nil end
  if sign == "" then return rest == "" and word or nil, int64(0) end
  local distance_ns = duration.from_text(sign .. rest)
  return distance_ns and (word ~= "" and word or sign), distance_ns
end

---@param wall_ns perfclock.int64
---@param distance_ns perfclock.int64
---@return perfclock.int64
local function moved(wall_ns, distance_ns)
  local sum = tonumber(wall_ns) + tonumber(distance_ns)
  return math.abs(sum) > FAR_NS and (from_number(sum)) or wall_ns + distance_ns
end

---The time that a relative one counts from, when the window's other bound does not say.
---@param base string
---@param context perfclock.TimeContext
---@return perfclock.int64?
---@return string? message
local function base_of(base, context)
  if base == "+" and context.from_ns then return context.from_ns end
  if base == "-" and context.to_ns then return context.to_ns end
  local from_start = base == "start" or base == "+"
  if from_start and context.await_start then context.await_start() end
  local first_ns, last_ns, growing = context.span "samples"
  if not first_ns and not growing then return nil, "the recording has no samples with times" end
  if from_start then
    -- A capture that has no sample yet counts from when it began.
    return first_ns or context.around and context.around(),
      "the recording has no start to count from; give a whole time"
  end
  return not growing and last_ns or nil, "the recording's end is not known yet; give a whole time"
end

-- Any value ---------------------------------------------------------------------------------------

---@param value any
---@param context perfclock.TimeContext
---@return perfclock.int64? wall_ns
---@return any resolution or a message
---@return perfclock.Stamp?
local function resolve(value, context)
  local kind = type(value)
  if kind == "number" and value == value then
    return from_number(value)
  elseif kind == "table" then
    local wall_ns = value.wall_ns
    if duration.is_int64(wall_ns) then return wall_ns, rawget(value, "resolution") or 1e-9 end
    return nil, "a table given as a time must be a moment, sample or log line that has a wall time"
  elseif duration.is_int64(value) then
    return from_int64(value, context)
  elseif kind ~= "string" then
    return nil, ("a time is text, a number, a moment or a sample, not %s"):format(tostring(value))
  end
  local base, distance_ns = split_relative(value)
  if base then
    local base_ns, message = base_of(base, context)
    if not base_ns then return nil, ("cannot place '%s': %s"):format(value, message) end
    return moved(base_ns, distance_ns), 1e-9
  end
  local wall_ns, found = require("perfclock.time.typed").read(value, context)
  if not wall_ns then return nil, found end
  ---@cast found perfclock.Stamp
  return wall_ns, found.resolution, found
end

---@param value perfclock.Time
---@param context perfclock.TimeContext
---@return perfclock.Moment?
---@return string? message
function moment.parse(value, context)
  local wall_ns, resolution = resolve(value, context)
  if not wall_ns then return nil, resolution end
  return moment.new(wall_ns, context, resolution), nil
end

-- Windows -----------------------------------------------------------------------------------------

---@param context perfclock.TimeContext
---@return string
function moment.describe_span(context)
  local first_ns, last_ns = context.span()
  if not first_ns then return "the recording has no times yet" end
  local first, last = zones.format(context.zone, first_ns), zones.format(context.zone, last_ns)
  return ("the recording runs from %s to %s"):format(first, last)
end

---@param from_ns perfclock.int64?
---@param to_ns perfclock.int64?
---@param found perfclock.Stamp how the bound that misses was written
---@param context perfclock.TimeContext
---@return string
local function advice_on_miss(from_ns, to_ns, found, context)
  if found.offset or found.zone_word then return "" end
  if found.wall_ns then
    return found.wall_ns < 1e17 and "; for a time on the event clock use time_from and time_to"
      or ""
  end
  local first_ns, last_ns = context.span()
  local latest_ns = to_ns or from_ns + found.resolution * 1e9
  local name = require("perfclock.time.readings").likely_zone(
    context.zone,
    from_ns or to_ns,
    latest_ns,
    first_ns,
    last_ns,
    found.layout.weak
  )
  return name and ("; if the time is in the zone %s, say so with tz (--tz=%s)"):format(name, name)
    or ""
end

---@param side "from"|"to"
---@param value any
---@param context perfclock.TimeContext
---@return perfclock.int64?
---@return perfclock.Stamp?
local function bound(side, value, context)
  if value == nil then return nil end
  local wall_ns, message, found = resolve(value, context)
  if not wall_ns then error(("%s: %s"):format(side, message), 0) end
  return wall_ns, found
end

---Two times of day that are written in order are of one day, though each alone may be nearer to the
---recording on another: 00:00 to 23:59, say. Reads one of them again, from beside the other.
---@param side "from"|"to"
---@param value any
---@param near_ns perfclock.int64
---@param context perfclock.TimeContext
---@return perfclock.int64?
local function on_same_day(side, value, near_ns, context)
  local function span()
    return near_ns, near_ns
  end
  return (bound(side, value, { zone = context.zone, span = span }))
end

---@param found any
---@return boolean
local function is_time_of_day(found)
  return type(found) == "table" and not found.wall_ns and found.layout.weak
end

---@param from any
---@param to any
---@param context perfclock.TimeContext
---@return perfclock.int64? from_ns
---@return perfclock.int64? to_ns
---@return perfclock.Stamp|boolean|nil from_typed true for text that is not a stamp
---@return perfclock.Stamp|boolean|nil to_typed
local function bounds(from, to, context)
  local from_base, back_ns = split_relative(from)
  local to_base, forward_ns = split_relative(to)
  if from_base == "-" and to_base == "+" then
    error(("from '%s' and to '%s' count from each other; give a time for one"):format(from, to), 0)
  elseif to_base == "+" and from ~= nil then
    local from_ns, found = bound("from", from, context)
    local as_typed = found or type(from) == "string"
    return from_ns, moved(from_ns, forward_ns), as_typed, as_typed
  end
  local to_ns, to_found = bound("to", to, context)
  local to_typed = to_found or type(to) == "string"
  local from_ns, from_found
  if from_base == "-" and to_ns then
    from_ns, from_found = moved(to_ns, back_ns), to_typed
  else
    from_ns, from_found = bound("from", from, context)
    from_found = from_found or type(from) == "string"
  end
  if is_time_of_day(from_found) and is_time_of_day(to_found) and from_ns > to_ns then
    ---@cast from_found perfclock.Stamp
    ---@cast to_found perfclock.Stamp
    local length_ns = (to_found.second - from_found.second) * 1e9
    local _, last_ns = require("perfclock.time.readings").vicinity(context)
    if length_ns > 0 and from_ns > last_ns then
      from_ns = on_same_day("from", from, to_ns - length_ns, context)
    elseif length_ns > 0 then
      to_ns = on_same_day("to", to, from_ns + length_ns, context)
    end
  end
  -- The window is half-open, but up to the end means with the last sample.
  if to_base == "end" and forward_ns == 0 then to_ns = to_ns + 1 end
  return from_ns, to_ns, from_found, to_typed
end

---@param problem string
---@param from_ns perfclock.int64?
---@param to_ns perfclock.int64?
---@param context perfclock.TimeContext
---@param advice string
local function refuse(problem, from_ns, to_ns, context, advice)
  local from = from_ns and " from " .. zones.format(context.zone, from_ns) or ""
  local to = to_ns and " to " .. zones.format(context.zone, to_ns) or ""
  error(
    ("the window%s%s %s; %s%s"):format(from, to, problem, moment.describe_span(context), advice),
    0
  )
end

---A lone bound in the wrong zone may lie on the side where it selects everything.
---@param wall_ns perfclock.int64
---@param found perfclock.Stamp|boolean|nil how it was written
---@param context perfclock.TimeContext
local function check_lone_bound(wall_ns, found, context)
  if type(found) ~= "table" or found.wall_ns or found.resolution > 1 then return end
  local first_ns, last_ns = context.span()
  if not context.warn or (wall_ns >= first_ns and wall_ns <= last_ns) then return end
  local advice = advice_on_miss(wall_ns, nil, found, context)
  if advice == "" then return end
  local when = zones.format(context.zone, wall_ns)
  context.warn(("%s is outside the recording, and leaves nothing out%s"):format(when, advice))
end

---The half-open window that `from` and `to` select; nil leaves an end open. Raises if either cannot
---be read, if they are reversed, or if text misses the recording.
---@param from perfclock.Time?
---@param to perfclock.Time?
---@param context perfclock.TimeContext
---@return perfclock.int64? from_ns
---@return perfclock.int64? to_ns
function moment.window(from, to, context)
  local from_ns, to_ns, from_typed, to_typed = bounds(from, to, context)
  if from_ns and to_ns and from_ns > to_ns then
    -- A number is coarser than a sample: `from = s, to = s.wall` is empty, not reversed.
    local coarse = type(from) == "number" or type(to) == "number"
    if not coarse or seconds(from_ns) > seconds(to_ns) then
      refuse("is reversed: it ends before it starts", from_ns, to_ns, context, "")
    end
  end
  if from_typed or to_typed then
    local first_ns, last_ns, growing = context.span()
    if first_ns and not growing then
      local found = (from_typed and from_ns > last_ns and from_typed)
        or (to_typed and to_ns <= first_ns and to_typed)
      if found then
        local advice = found ~= true and advice_on_miss(from_ns, to_ns, found, context) or ""
        refuse("misses the recording", from_ns, to_ns, context, advice)
      elseif not (from_ns and to_ns) then
        check_lone_bound(from_ns or to_ns, from_typed or to_typed, context)
      end
    end
  end
  if type(from) == "number" then from_ns = first_nanosecond(from, from_ns) end
  if type(to) == "number" then to_ns = first_nanosecond(to, to_ns) end
  return from_ns, to_ns
end

return moment
