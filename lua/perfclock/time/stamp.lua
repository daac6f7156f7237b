-- Finds a date and time in text and takes it apart. What moment it means is for
-- perfclock.time.readings to say.
local duration = require "perfclock.time.duration"
local layouts = require "perfclock.time.layouts"

local stamp = {}

---@class perfclock.Stamp
---@field layout perfclock.Layout|"unix"
---@field text string that it was found in
---@field key string? that it was under, in JSON or logfmt
---@field first integer where it starts there
---@field after integer the position after it
---@field seconds_at integer? of the last two digits of its whole seconds
---@field decimals_end integer? the position after the digits that follow those
---@field resolution number seconds
---@field wall_ns perfclock.int64? of a Unix time, which has none of the fields below
---@field parts number[] of the date, which the layout's orders explain
---@field year integer? when it follows the time
---@field second integer of the day
---@field written_second integer? the same without the AM or PM that follows it
---@field fraction_ns integer
---@field offset integer? seconds east of UTC
---@field zone_word string? a word after the time, which may name a zone
---@field spaced_zone boolean? a space comes before the offset or the word

local MONTHS = {}
local NAMES =
  "january february march april may june july august september october november december"
local number = 0
for name in NAMES:gmatch "%a+" do
  number = number + 1
  for length = 3, #name do
    MONTHS[name:sub(1, length)] = number
  end
end

-- The resolution that a number of decimals gives.
local RESOLUTIONS = { [0] = 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9 }
stamp.RESOLUTIONS = RESOLUTIONS

---How far into a log's line of text its stamp may be.
stamp.REACH = 400

---@param part any a number, a month's name, or a position where the layout has no part
---@return number?
local function date_part(part)
  if type(part) == "number" or part:byte() <= 57 then return tonumber(part) end
  return MONTHS[part:lower()]
end

---A comma or a colon also separates columns, so it counts only before what looks like a fraction.
---@param text string
---@param position integer
---@return string digits
---@return integer after
local function read_fraction(text, position)
  local mark, digits, after = text:match("^([.,:])(%d+)()", position)
  if not mark then return "", position end
  local doubtful = mark == ":" or (mark == "," and text:sub(after, after) == ",")
  if doubtful and #digits % 3 ~= 0 then return "", position end
  return digits:sub(1, 9), after
end

---@param text string
---@param position integer
---@return integer? offset
---@return integer? after
local function read_offset(text, position)
  local name, sign, hours, after = text:match("^ ?(%u*)([+-])(%d%d?)()", position)
  if not name or (name ~= "" and name ~= "UTC" and name ~= "GMT") then return nil end
  local minutes, finish = text:match("^:?([0-5]%d)()", after)
  finish = finish or after
  if (#hours < 2 and name == "" and not minutes) or text:find("^%.?%w", finish) then return nil end
  -- A number that follows a stamp in a log is no offset unless some zone could have it.
  local unusual = tonumber(hours) > 14 or tonumber(minutes or 0) % 15 ~= 0
  local rfc_3339 = text:find("^[+-][012]%d:", position) and tonumber(hours) < 24
  if unusual and not rfc_3339 then return nil end
  return (hours * 3600 + (minutes or 0) * 60) * (sign == "-" and -1 or 1), finish
end

---@param found perfclock.Stamp
---@param text string
local function read_zone(found, text)
  found.spaced_zone = text:byte(found.after) == 32
  local offset, after = read_offset(text, found.after)
  if not offset then
    offset, after = 0, text:match("^[Zz]()%f[%W]", found.after)
  end
  if after then
    found.offset, found.after = offset, after
    return
  end
  local word, finish = text:match("^ ?(%u%a+/[%w_/+-]+)()", found.after)
  if not word then
    word, finish = text:match("^ ?(%a%a?%a?%a?%a?)()%f[%W]", found.after)
  end
  if word then
    found.zone_word, found.after = word, finish
  end
end

---Reads what follows the minutes. False if that is no time of day.
---@param found perfclock.Stamp
---@param text string
---@param hour number
---@param minute number
---@return boolean
local function read_time(found, text, hour, minute)
  local second, after = text:match(found.layout.seconds, found.after)
  if second then
    local digits
    digits, found.after = read_fraction(text, after)
    found.seconds_at, found.decimals_end = after - 2, found.after
    found.fraction_ns = (tonumber(digits) or 0) * 10 ^ (9 - #digits)
    found.resolution = RESOLUTIONS[#digits]
  end
  second = tonumber(second) or 0
  if
    text:find("^%d", found.after) or (found.resolution == 60 and text:find("^:%d", found.after))
  then
    return false
  end
  local half, finish = text:match("^ ?([AaPp])%.?[Mm]%f[%W]%.?()", found.after)
  if half and hour >= 1 and hour <= 12 then
    found.written_second = hour * 3600 + minute * 60 + second
    hour, found.after = hour % 12 + (half:lower() == "p" and 12 or 0), finish
  end
  found.second = hour * 3600 + minute * 60 + second
  return minute < 60 and second <= 60 and found.second <= 86400
end

---@param text string
---@param layout perfclock.Layout
---@param first integer? this and the rest are what the layout's pattern found
---@return perfclock.Stamp?
local function take_apart(text, layout, first, last, one, two, three, hour, minute)
  if not first then return nil end
  one, two, three = date_part(one), date_part(two), date_part(three)
  if not (one and two and three) then return nil end
  ---@type perfclock.Stamp
  local found = {
    layout = layout,
    text = text,
    first = first,
    after = last + 1,
    resolution = 60,
    parts = { one, two, three },
    second = 0,
    fraction_ns = 0,
  }
  if not read_time(found, text, hour + 0, minute + 0) then return nil end
  if found.after > #text then return found end
  read_zone(found, text)
  if #layout.orders[1] == 2 then
    local year, after = text:match("^ ([12][09]%d%d)()%f[%W]", found.after)
    found.year, found.after = tonumber(year), after or found.after
  end
  return found
end

---A Unix time in seconds, ms, µs or ns that starts at `position`.
---@param text string
---@param position integer
---@return perfclock.Stamp?
function stamp.unix(text, position)
  local whole, after = text:match("^(%d+)()", position)
  if not whole then return nil end
  local fraction, finish = text:match("^%.(%d+)()", after)
  fraction, after = fraction or "", finish or after
  local exponent, beyond = text:match("^[eE]%+?([01]?%d)()%f[%W]", after)
  if exponent then
    local digits = fraction .. ("0"):rep(exponent - #fraction)
    whole, fraction, after = whole .. digits:sub(1, exponent), digits:sub(exponent + 1), beyond
  end
  local unit_ns = duration.unix_unit(whole + 0)
  local wall_ns = duration.from_digits(whole, fraction, unit_ns)
  local decimals = math.min(9, #fraction + 9 - math.log10(unit_ns))
  local resolution = RESOLUTIONS[math.floor(decimals + 0.5)]
  return wall_ns
    and {
      layout = "unix",
      text = text,
      first = position,
      after = after,
      seconds_at = not exponent and position + #whole - 11 + math.log10(unit_ns) or nil,
      decimals_end = after,
      wall_ns = wall_ns,
      resolution = resolution,
    }
end

---The stamp of one layout that starts exactly at `position`.
---@param text string
---@param position integer
---@param layout perfclock.Layout
---@return perfclock.Stamp?
function stamp.in_layout(text, position, layout)
  return take_apart(text, layout, text:find(layout.anchored, position))
end

---The stamp that starts exactly at `position`.
---@param text string
---@param position integer
---@return perfclock.Stamp?
function stamp.at(text, position)
  if text:find("^%d%d?:", position) then
    return stamp.in_layout(text, position, layouts[#layouts])
  end
  for _, layout in ipairs(layouts) do
    local found = stamp.in_layout(text, position, layout)
    if found then return found end
  end
  return stamp.unix(text, position)
end

---The first stamp of one layout anywhere in the text.
---@param text string
---@param layout perfclock.Layout
---@return perfclock.Stamp?
function stamp.find_layout(text, layout)
  local position = text:find(layout.pattern)
  while position do
    local found = stamp.in_layout(text, position, layout)
    if found then return found end
    position = text:find(layout.pattern, position + 1)
  end
  return nil
end

---The first stamp with a date anywhere in the text.
---@param text string
---@return perfclock.Stamp?
function stamp.find_dated(text)
  -- Every layout has one of these, and most text has neither.
  if not text:find "%d[:.-]%d%d" and not text:find "%d%d%d%d%d%d" then return nil end
  local best
  for _, layout in ipairs(layouts) do
    local found = not layout.weak and stamp.find_layout(text, layout)
    if found and (not best or found.first < best.first) then best = found end
  end
  return best
end

local WEEKDAYS = { mon = 1, tue = 2, wed = 3, thu = 4, fri = 5, sat = 6, sun = 7 }

---The position after any brackets, quotes and day of the week that start the text.
---@param text string
---@return integer
function stamp.skip_opening(text)
  local position = text:match "^[%s%[(<{\"'`@]*()"
  local day, after = text:match("^(%a%a%a)%a*[., ]+()", position)
  return day and WEEKDAYS[day:lower()] and after or position
end

---Replaces the spaces, minus signs and quotes of word processors and web pages with plain ones.
---@param text string
---@return string
function stamp.plain(text)
  if not text:find "[\194\226\239]" then return text end
  return (
    text
      :gsub("\194\160", " ")
      :gsub("\226\128[\137\175]", " ")
      :gsub("\226\136\146", "-")
      :gsub("\226\128[\144-\147]", "-")
      :gsub("\226\128[\152\153\156\157]", '"')
      :gsub("\226\128[\139\142\143]", "")
      :gsub("\239\187\191", "")
  )
end

return stamp
