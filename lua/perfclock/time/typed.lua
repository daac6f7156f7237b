-- A time as someone typed or pasted it, settled to one moment by a recording's span.
local duration = require "perfclock.time.duration"
local iso = require "perfclock.time.iso"
local readings = require "perfclock.time.readings"
local stamp = require "perfclock.time.stamp"
local zones = require "perfclock.time.zone"

local typed = {}

local READINGS_SHOWN = 4
local LONGEST_TEXT = 4096

---Whether what follows a stamp only closes it or repeats its zone, as Go, Java and JavaScript do.
---@param found perfclock.Stamp
---@param text string
---@return boolean
local function ends_cleanly(found, text)
  if text:find("^[%s%])>}\"'`,;:.]*$", found.after) then return true end
  return found.offset ~= nil and text:find("^[%s%[(]", found.after) ~= nil
end

---A whole line of a log is taken for its stamp, but a stamp with one stray word is not.
---@param text string
---@param opening perfclock.Stamp? the stamp that begins it
---@return perfclock.Stamp?
---@return boolean? in_line
local function find_in_line(text, opening)
  if text:find '^%s*{%s*"' then return require("perfclock.log.finder").in_json(text), true end
  local found = stamp.find_dated(text) or opening
  if not found or found.resolution > 1 or (found.wall_ns and found.wall_ns < 1e18) then
    return nil
  end
  if ends_cleanly(found, text) then return found end
  local more = found.zone_word and "^%W.*%w" or "^[%s%])>\"',;:|].*%S%s+%S"
  if not text:find(more, found.after) then return nil end
  -- Zones are written in capitals, and syslog follows its time with a host, which may be "est".
  if found.zone_word and found.zone_word:find "^%l" then found.zone_word = nil end
  return found, true
end

---@param text string
---@return perfclock.Stamp?
---@return boolean? in_line
local function find(text)
  local position = stamp.skip_opening(text)
  text = text:sub(1, position - 1) .. iso(text:sub(position))
  local opening = stamp.at(text, position)
  if opening and ends_cleanly(opening, text) then return opening end
  -- A date alone is its midnight.
  local date = text:match("^(.*%d%d)[%s%])>}\"'`]*$", position)
  local found = date and not date:find ":" and stamp.at(date .. " 00:00", 1) or nil
  if found and found.after > #date + 6 then
    found.resolution = 86400
    return found
  end
  return find_in_line(text, opening)
end

---@param text string
---@param found perfclock.Stamp
---@param list number[]
---@param context perfclock.TimeContext
---@return string
local function show_readings(text, found, list, context)
  local shown = {}
  for index = 1, math.min(#list, READINGS_SHOWN) do
    shown[index] = zones.format(context.zone, readings.wall_ns(found, list[index]))
  end
  if #list > READINGS_SHOWN then shown[#shown + 1] = "later ones" end
  return ("'%s' is ambiguous: it can mean %s; write out the one that you mean"):format(
    text,
    table.concat(shown, " or ")
  )
end

---Of readings that all miss the recording, those on the day or in the year that is nearest to it.
---@param list number[]
---@param period number
---@param low number
---@param high number
---@return number[]
local function nearest_round(list, period, low, high)
  local nearest, round = readings.nearest(list, low, high), {}
  for _, second in ipairs(list) do
    local close = math.abs(second - nearest) < period * 0.9
    if close and math.max(low - second, second - high) <= period * 0.55 then
      round[#round + 1] = second
    end
  end
  return round
end

---The readings that remain once the recording has had its say.
---@param found perfclock.Stamp
---@param context perfclock.TimeContext
---@return number[]? # nil if the stamp needs a span and there is none
local function settle(found, context)
  local period = readings.period(found)
  local list = not period and readings.list(found, context.zone) or nil
  if list and #list < 2 then return list end
  local first_ns, last_ns = readings.vicinity(context)
  if not first_ns then return list end
  local low, high = duration.whole_seconds(first_ns), duration.whole_seconds(last_ns)
  list = list or readings.list(found, context.zone, low, high)
  local within = {}
  for _, second in ipairs(list) do
    if second <= high and second + found.resolution + 1 > low then
      -- "14:03" stands for a whole minute, so it is within a recording that starts at 14:03:05.
      local wall_ns = readings.wall_ns(found, second)
      if wall_ns <= last_ns and wall_ns + math.floor(found.resolution * 1e9 + 0.5) > first_ns then
        within[#within + 1] = second
      end
    end
  end
  if #within > 0 then return within end
  return period and nearest_round(list, period, low, high) or list
end

---@param text string
---@param context perfclock.TimeContext
---@return perfclock.int64? wall_ns
---@return perfclock.Stamp|string # the stamp, or a message
function typed.read(text, context)
  local found, in_line = find(stamp.plain(text:sub(1, LONGEST_TEXT)))
  if not found then
    local forms = "14:03:07.250, 2027-01-02T14:03:07+01:00, a log's stamp, Unix time or start+2s"
    local hint = duration.from_text(text) and ("; for a length of time write +%s"):format(text)
    return nil,
      ("cannot read '%s' as a time%s"):format(
        text:sub(1, 200),
        hint or ("; write it like " .. forms)
      )
  end
  if found.wall_ns then return found.wall_ns, found end
  local list = settle(found, context)
  if not list then
    return nil,
      ("'%s' needs its whole date, as the recording has no span to take it from"):format(text)
  elseif #list == 0 then
    local causes = "the calendar has no such date, or the clocks skipped that time"
    return nil, ("'%s' does not exist: %s"):format(text, causes)
  elseif
    found.zone_word
    and not in_line
    and not readings.knows_zone(found, context.zone, list[1])
  then
    local advice = "write an offset such as +01:00"
    return nil, ("unknown time zone '%s' in '%s'; %s"):format(found.zone_word, text, advice)
  elseif #list > 1 then
    return nil, show_readings(text, found, list, context)
  end
  return readings.wall_ns(found, list[1]), found
end

return typed
