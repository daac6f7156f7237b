-- perfclock.clock_map: the clock model, built from a user's own pairs of readings.
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local spelling = require "perfclock.spelling"

local C = core.C

---@type fun(value: any): perfclock.int64
local int64 = ffi.typeof "int64_t" --[[@as any]]

local DRIFT_PPM = 1000
-- The model counts from zero, so the first clock's first reading is put in the middle of its range.
local MIDDLE = int64(2 ^ 62)
-- Leaves room to convert readings a thousand times further out than the pairs reach.
local WIDEST_RANGE = 2 ^ 52

---How one clock's readings become the model's integers.
---@class perfclock.MapAxis
---@field exact boolean the pairs gave int64s
---@field whole number the seconds that are subtracted first
---@field scale number integers a second

---@class perfclock.ClockMap
---@field error number a bound from the first pair to the last, in the second clock's seconds
---@field error_outside_steps number the same, away from the pairs on either side of each step
---@field steps { after: any, by: any, size: number }[]
---@field package model ffi.cdata*
---@field package from perfclock.MapAxis
---@field package to perfclock.MapAxis
local ClockMap = {}
ClockMap.__index = ClockMap

---@param value any
---@param what string
---@return number|perfclock.int64
local function reading(value, what)
  if type(value) == "table" and value.wall_ns then return value.wall_ns end
  if type(value) == "number" and math.abs(value) < math.huge then return value end
  return duration.parse(value, what)
end

---@param value number|perfclock.int64
---@return number
local function as_number(value)
  return type(value) == "number" and value or duration.seconds(value)
end

---A counter given as numbers may be far too large to be seconds, and then keeps fewer decimals.
---@param values any[]
---@return perfclock.MapAxis
local function new_axis(values)
  local low, high, exact = math.huge, -math.huge, true
  for _, value in ipairs(values) do
    low, high = math.min(low, as_number(value)), math.max(high, as_number(value))
    exact = exact and type(value) ~= "number"
  end
  local scale = 1e9
  while not exact and (high - low) * scale > WIDEST_RANGE do
    scale = scale / 10
  end
  return { exact = exact, whole = math.floor(low), scale = scale }
end

---@param axis perfclock.MapAxis
---@param value number|perfclock.int64
---@return perfclock.int64
local function encode(axis, value)
  if type(value) ~= "number" and axis.scale == 1e9 then return value - int64(axis.whole) * 1e9 end
  local scaled = (as_number(value) - axis.whole) * axis.scale
  if math.abs(scaled) >= 2 ^ 62 then
    error(("%s is too far from the clock map's pairs"):format(tostring(value)), 0)
  end
  return int64(math.floor(scaled + 0.5))
end

---@param axis perfclock.MapAxis
---@param count perfclock.int64
---@param exact boolean
---@return number|perfclock.int64
local function decode(axis, count, exact)
  if exact and axis.scale == 1e9 then return count + int64(axis.whole) * 1e9 end
  return axis.whole + tonumber(count) / axis.scale
end

---Where the pairs gave both clocks alike, an answer is of its question's kind.
---@param value number|perfclock.int64
---@param source perfclock.MapAxis
---@param target perfclock.MapAxis
---@return boolean
local function wants_exact(value, source, target)
  if source.exact == target.exact then return type(value) ~= "number" end
  return target.exact
end

---The second clock's reading when the first shows `value`.
---@param value perfclock.Duration
---@return number|perfclock.int64
function ClockMap:convert(value)
  value = reading(value, "convert")
  local count = C.perfclock_clock_convert(self.model, encode(self.from, value) + MIDDLE)
  return decode(self.to, count, wants_exact(value, self.from, self.to))
end

---The first clock's reading when the second first reaches `value`.
---@param value perfclock.Duration|perfclock.Moment
---@return number|perfclock.int64
function ClockMap:invert(value)
  value = reading(value, "invert")
  local count = int64(C.perfclock_clock_invert(self.model, encode(self.to, value))) - MIDDLE
  return decode(self.from, count, wants_exact(value, self.to, self.from))
end

function ClockMap:__tostring()
  return ("a clock map, good to %g; steps: %d"):format(self.error, #self.steps)
end

---@param given table[]
---@return table[] # each `from`, `to` and `error`, in the model's integers and in order
---@return perfclock.MapAxis from
---@return perfclock.MapAxis to
local function read_pairs(given)
  if type(given) ~= "table" or #given == 0 then
    error("clock_map takes a list of one or more pairs, each { from, to }", 0)
  end
  local froms, tos, list = {}, {}, {}
  for index, pair in ipairs(given) do
    local what = ("pair %d of the clock map"):format(index)
    if type(pair) ~= "table" then error(what .. " is not a table such as { from, to }", 0) end
    spelling.check("key", pair, { true, true, true, from = true, to = true, error = true })
    froms[index], tos[index] =
      reading(pair.from or pair[1], what), reading(pair.to or pair[2], what)
    list[index] = { error = math.abs(as_number(reading(pair.error or pair[3] or 0, what))) }
  end
  local from, to = new_axis(froms), new_axis(tos)
  for index, pair in ipairs(list) do
    pair.from, pair.to = encode(from, froms[index]), encode(to, tos[index])
    pair.error = math.ceil(pair.error * to.scale)
  end
  table.sort(list, function(left, right)
    return left.from < right.from
  end)
  return list, from, to
end

---@param list table[]
---@return { rise: perfclock.int64, run: perfclock.int64, slope: number }[] # those that go forwards
local function stretches_of(list)
  local stretches = {}
  for index = 2, #list do
    local rise, run = list[index].to - list[index - 1].to, list[index].from - list[index - 1].from
    if run == 0 and rise ~= 0 then
      error("two pairs of the clock map give the same reading different times", 0)
    elseif rise > 0 then
      stretches[#stretches + 1] = { rise = rise, run = run, slope = tonumber(rise) / tonumber(run) }
    end
  end
  table.sort(stretches, function(left, right)
    return left.slope < right.slope
  end)
  return stretches
end

---The median rate, which steps do not move. Of two in the middle, the one nearer to `unit_slope`.
---@param stretches table[]
---@param unit_slope number
---@return table?
local function usual_stretch(stretches, unit_slope)
  local low, high = stretches[math.ceil(#stretches / 2)], stretches[math.floor(#stretches / 2) + 1]
  if not low then return nil end
  return math.abs(low.slope - unit_slope) <= math.abs(high.slope - unit_slope) and low or high
end

---How far the pairs scatter, so that noise is not taken for steps: from the median of how
---much each stretch departs from the usual rate. Zero where drift allows for that much already.
---@param stretches table[]
---@param slope number
---@param drift_ppm number
---@return number
local function scatter(stretches, slope, drift_ppm)
  local departures = {}
  for index, stretch in ipairs(stretches) do
    departures[index] = math.abs(stretch.slope - slope) * tonumber(stretch.run)
  end
  table.sort(departures)
  local middle = math.ceil(#stretches / 2)
  local drift = middle > 0 and tonumber(stretches[middle].rise) * drift_ppm / 1e6
  return #stretches >= 5 and departures[middle] * 6 > drift and math.ceil(departures[middle] * 3)
    or 0
end

---@param self perfclock.ClockMap
---@param list table[]
local function describe(self, list)
  local bound =
    C.perfclock_clock_error(self.model, list[1].from + MIDDLE, list[#list].from + MIDDLE)
  self.error_outside_steps, self.steps = tonumber(bound) / self.to.scale, {}
  local step = ffi.new "perfclock_clock_step" --[[@as any]]
  local doubt = 0
  while C.perfclock_clock_get_step(self.model, #self.steps, step) do
    local size = tonumber(step.size_ns) / self.to.scale
    self.steps[#self.steps + 1] = {
      after = decode(self.from, int64(step.after_ns) - MIDDLE, self.from.exact),
      by = decode(self.from, int64(step.by_ns) - MIDDLE, self.from.exact),
      size = size,
    }
    doubt = math.max(doubt, tonumber(step.doubt_ns) / self.to.scale)
  end
  self.error = math.max(self.error_outside_steps, doubt)
end

---Builds a converter from pairs of simultaneous readings, each `{ from, to, error }`.
---@param given table[]
---`drift` is how far the rate may vary, in parts per million, before a change counts as a step.
---@param options { drift: number? }?
---@return perfclock.ClockMap
return function(given, options)
  spelling.check("option", options or {}, { drift = "number" })
  local drift_ppm = math.min(math.max(options and options.drift or DRIFT_PPM, 1), 2 ^ 32 - 1)
  local list, from, to = read_pairs(given)
  local stretches = stretches_of(list)
  local usual = usual_stretch(stretches, to.scale / from.scale) or { rise = 1, run = 1, slope = 1 }
  local noise = scatter(stretches, usual.slope, drift_ppm)
  local pairs = ffi.new("perfclock_clock_pair[?]", #list) --[[@as any]]
  for index, pair in ipairs(list) do
    pairs[index - 1] = { pair.from + MIDDLE, pair.to, pair.error > 0 and pair.error or noise }
  end
  local model = C.perfclock_clock_new(pairs, #list, usual.rise, usual.run, drift_ppm)
  if model == nil then error("out of memory", 0) end
  local self = { model = ffi.gc(model, C.perfclock_clock_free), from = from, to = to }
  describe(self, list)
  return setmetatable(self, ClockMap)
end
