-- A time as someone typed or pasted it, settled to one moment by a recording's span.
-- page/stamp.js finds a stamp by the same rules.
local abbreviations = require "perfclock.time.abbreviations"
local duration = require "perfclock.time.duration"
local iso = require "perfclock.time.iso"
local layouts = require "perfclock.time.layouts"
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

---Whether a stamp can be a line's own: it has seconds, is no count or id, and ends a word.
---@param found perfclock.Stamp
---@param text string
---@return boolean
local function stands_out(found, text)
  if found.resolution > 1 then return false end
  if found.wall_ns and (found.wall_ns < 1e18 or found.wall_ns >= 4.1e18) then return false end
  if found.zone_word or ends_cleanly(found, text) then return true end
  return text:find("^[%s%])>\"',;:|]", found.after) ~= nil and not text:find("^:%x%x:", found.after)
end

---The first time of day or Unix time that is a word of its own.
---@param text string
---@return perfclock.Stamp?
local function find_undated(text)
  for position in (" " .. text):gmatch "[%s%[(<|,;=\"'@]()%d" do
    local found = stamp.in_layout(text, position - 1, layouts[#layouts])
      or stamp.unix(text, position - 1)
    if found and stands_out(found, text) then return found end
  end
  return nil
end

---Whether the text before a stamp is a day that could not be read, as in "Jam 4" and "yesterday".
---@param found perfclock.Stamp
---@param text string
---@return boolean
local function follows_day(found, text)
  local before = " " .. text:sub(1, found.first - 1)
  if before:find "%d[-/.]$" and text:find("^%d%d?%D", found.first) then return true end
  if found.wall_ns or not found.layout.weak then return false end
  local word = found.zone_word
  local is_last = ends_cleanly(found, text) and (not word or abbreviations[word:upper()] ~= nil)
  return before:find "[%s%[(/.]%d+%l?%l?[%s,.@]+$" ~= nil
    or before:find "%d%-%d+[%s,@]+$" ~= nil
    or before:find "%s%d%d?%.? %a%l+[%s,.]+$" ~= nil
    or (is_last and before:find "^[%a%s]+$" ~= nil and before:find "%l" ~= nil)
end

---A whole line of a log is taken for its first stamp, but a stamp with one stray word after it and
---nothing before it is not.
---@param text string
---@param position integer after the brackets and the weekday that open it
---@return perfclock.Stamp?
---@return boolean? in_line
local function find_in_line(text, position)
  local keyed = text:find '^%s*{%s*"' and require("perfclock.log.finder").in_json(text)
  if keyed then return keyed, true end
  local found, dated = find_undated(text), stamp.find_dated(text)
  if dated and (not found or found.wall_ns or found.first >= dated.first) then found = dated end
  if dated and found and follows_day(found, text) then found = dated end
  if not found or not stands_out(found, text) or follows_day(found, text) then return nil end
  local more = found.zone_word and "^%W.*%w" or "^..*%S%s+%S"
  if found.first <= position and not text:find(more, found.after) then return nil end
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
  return find_in_line(text, position)
end

---Whether the text is a stamp and no more, so that a word after its time can only be a zone.
---@param text string
---@return boolean
function typed.is_stamp(text)
  local found, in_line = find(stamp.plain(text:sub(1, LONGEST_TEXT)))
  if not found or in_line then return false end
  local word = found.zone_word
  return not word or word:find "^%u" ~= nil or abbreviations[word:upper()] ~= nil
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
