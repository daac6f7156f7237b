-- The moments that a stamp can mean. There are several when it lacks a date or a year, when day and
-- month could be either way round, or when its zone leaves a choice.
local abbreviations = require "perfclock.time.abbreviations"
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local zones = require "perfclock.time.zone"

local C = core.C

local readings = {}

local DAY, YEAR = 86400, 365.2425 * 86400
local NO_SUCH_DAY = C.PERFCLOCK_NO_SUCH_DAY
-- Nanoseconds since 1970 fit in 64 bits until 2262.
local FIRST_YEAR, LAST_YEAR = 1900, 2261

---@type fun(value: any): perfclock.int64
local int64 = ffi.typeof "int64_t" --[[@as any]]

---@type table<string, perfclock.Zone>
local named_zones = {}

---@param word string?
---@return perfclock.Zone?
local function named_zone(word)
  if not word or not word:find("/", 1, true) then return nil end
  named_zones[word] = named_zones[word] or zones.new(word)
  return named_zones[word]
end

---Appends the Unix seconds at which the stamp's time of day comes on one day.
---@param list number[]
---@param found perfclock.Stamp
---@param day integer since 1970
---@param zone perfclock.Zone
local function add_day(list, found, day, zone)
  local shown = day * DAY + found.second
  if found.offset then
    list[#list + 1] = shown - found.offset
    return
  end
  local word = found.zone_word
  local first, second = zones.instants(named_zone(word) or zone, shown)
  if word then
    word = word:upper()
    if first and zones.abbreviation(zone, first) == word then
      second = nil
    elseif second and zones.abbreviation(zone, second) == word then
      first, second = second, nil
    elseif abbreviations[word] then
      for _, hours in ipairs(abbreviations[word]) do
        list[#list + 1] = shown - hours * 3600
      end
      return
    end
  end
  list[#list + 1] = first
  list[#list + 1] = second
end

---@param list number[]
---@param found perfclock.Stamp
---@param zone perfclock.Zone
---@param year number
---@param month number
---@param day number
local function add_date(list, found, zone, year, month, day)
  if year < 100 then year = year + (year < 70 and 2000 or 1900) end
  if year < FIRST_YEAR or year > LAST_YEAR then return end
  local number = C.perfclock_calendar_day(year, month, day)
  if number ~= NO_SUCH_DAY then add_day(list, found, number, zone) end
end

-- Where the year, month and day are among a stamp's three parts.
local PLACES = {
  ymd = { 1, 2, 3 },
  dmy = { 3, 2, 1 },
  mdy = { 3, 1, 2 },
  md = { nil, 2, 3 },
  dm = { nil, 3, 2 },
}

---How often a stamp's time comes round, in seconds; nil if it has a whole date.
---@param found perfclock.Stamp
---@return number?
function readings.period(found)
  if found.wall_ns or found.year then return nil end
  local parts = #found.layout.orders[1]
  return parts == 0 and DAY or parts == 2 and YEAR or nil
end

---The Unix seconds that a stamp can mean, in order and without its fraction. One that comes round
---again is read for the time from `low` to `high`, and at least once on either side.
---@param found perfclock.Stamp not a Unix time
---@param zone perfclock.Zone for a stamp that names none
---@param low number?
---@param high number?
---@param only_order string? such as "dmy", for a layout that has several
---@return number[]
function readings.list(found, zone, low, high, only_order)
  local list, parts, orders = {}, found.parts, found.layout.orders
  for _, order in ipairs(orders) do
    local places = PLACES[order]
    if not places then
      for day = math.floor(low / DAY) - 1, math.floor(high / DAY) + 1 do
        add_day(list, found, day, zone)
      end
    elseif not only_order or #orders == 1 or only_order:find(order, 1, true) == 1 then
      local year = found.year or parts[places[1]]
      local first_year = year or (1970 + math.floor(low / YEAR - 0.6))
      for each = first_year, year or (1970 + math.floor(high / YEAR + 0.6)) do
        add_date(list, found, zone, each, parts[places[2]], parts[places[3]])
      end
    end
  end
  if #list < 2 or (#orders == 1 and not found.zone_word) then return list end
  table.sort(list)
  for index = #list, 2, -1 do
    if list[index] == list[index - 1] then table.remove(list, index) end
  end
  return list
end

---@param found perfclock.Stamp
---@param second number one of its readings
---@return perfclock.int64
function readings.wall_ns(found, second)
  return int64(second) * 1e9 + found.fraction_ns
end

---Whether the word after a stamp's time was understood as a zone.
---@param found perfclock.Stamp
---@param zone perfclock.Zone
---@param second number one of its readings
---@return boolean
function readings.knows_zone(found, zone, second)
  local word = found.zone_word --[[@as string]]
  return abbreviations[word:upper()] ~= nil
    or named_zone(word) ~= nil
    or zones.abbreviation(zone, second) == word:upper()
end

---The reading that is closest to the time from `low` to `high`.
---@param list number[]
---@param low number
---@param high number
---@return number?
function readings.nearest(list, low, high)
  local best, least = nil, math.huge
  for _, second in ipairs(list) do
    local distance = math.max(low - second, second - high)
    if distance < least then
      best, least = second, distance
    end
  end
  return best
end

-- The offsets in use that are not whole hours.
local ODD_OFFSETS = { 5.5, 9.5, 10.5, 3.5, 4.5, 6.5, -3.5, -2.5, -9.5, 5.75, 8.75, 12.75, 13.75 }

---Names a zone in which times that miss a recording would meet it.
---@param zone perfclock.Zone the one that they were read in
---@param from_ns perfclock.int64 the first of the times
---@param to_ns perfclock.int64 the last
---@param first_ns perfclock.int64 the recording's start
---@param last_ns perfclock.int64
---@param any_day boolean? the times have no date
---@return string? # a name that `tz` takes
function readings.likely_zone(zone, from_ns, to_ns, first_ns, last_ns, any_day)
  local from, to = duration.seconds(from_ns), duration.seconds(to_ns)
  local first, last = duration.seconds(first_ns), duration.seconds(last_ns)
  local assumed = zones.offset(zone, math.floor(first))
  local candidates = { 0 }
  for distance = 1, 26 do
    candidates[#candidates + 1] = math.floor(assumed / 3600) + distance
    candidates[#candidates + 1] = math.ceil(assumed / 3600) - distance
  end
  for _, hours in ipairs(ODD_OFFSETS) do
    candidates[#candidates + 1] = hours
  end
  for _, hours in ipairs(candidates) do
    for days = any_day and -1 or 0, any_day and 1 or 0 do
      local shift = assumed - hours * 3600 + days * DAY
      local meets = from + shift <= last and to + shift >= first
      if meets and hours >= -12 and hours <= 14 and hours * 3600 ~= assumed then
        return zones.offset_name(hours * 3600)
      end
    end
  end
  return nil
end

---The time that ambiguous stamps are settled by: the span, or else a moment that is close to it.
---@param context perfclock.TimeContext
---@return perfclock.int64? first_ns
---@return perfclock.int64? last_ns
function readings.vicinity(context)
  local first_ns, last_ns = context.span()
  if first_ns or not context.around then return first_ns, last_ns end
  first_ns = context.around()
  return first_ns, first_ns
end

return readings
