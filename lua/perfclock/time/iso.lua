-- ISO 8601's rarer forms, which no log uses, written out as its usual one.
local core = require "perfclock.core"

local C = core.C

local DAY = 86400

---@param day integer since 1970
---@param format string
---@return string
local function show(day, format)
  return os.date("!" .. format, day * DAY) --[[@as string]]
end

---@param year string
---@param month string|integer
---@param day string|integer
---@return integer? # since 1970
local function day_of(year, month, day)
  local number = C.perfclock_calendar_day(tonumber(year), tonumber(month), tonumber(day))
  return number ~= C.PERFCLOCK_NO_SUCH_DAY and number or nil
end

---The day that a week date, an ordinal date or a calendar date names.
---@param text string
---@return integer?
local function read_date(text)
  local year, rest = text:match "^([12]%d%d%d)(.*)"
  local january_4 = year and day_of(year, 1, 4) -- always in the first week
  if not january_4 then return nil end
  local week, weekday = rest:match "^%-?W(%d%d)%-?([1-7])$"
  if week then
    local day = january_4 - show(january_4, "%u") + (week - 1) * 7 + weekday
    return show(day, "%G%V") == year .. week and day or nil
  end
  local ordinal = rest:match "^%-?(%d%d%d)$"
  if ordinal then
    local day = january_4 - 4 + ordinal
    return show(day, "%Y") == year and day or nil
  end
  local month, day = rest:match "^%-?(%d%d)%-?(%d%d)$"
  return month and day_of(year, month, day)
end

---Gives a time its colons, and its minutes if it has only an hour.
---@param text string
---@return string
local function expand_time(text)
  local digits, rest = text:match "^(%d+)(.*)"
  if not digits then return text end
  if #digits == 6 then return digits:gsub("(..)(..)(..)", "%1:%2:%3") .. rest end
  local bare = rest == "" or rest:find "^[Z+-]"
  if #digits == 4 and bare then return digits:gsub("(..)(..)", "%1:%2") .. rest end
  return #digits == 2 and bare and digits .. ":00" .. rest or text
end

---@param text string
---@return string # unchanged unless it is such a form
return function(text)
  local date, time = text:match "^([%dW-]*)[T ](%d%d.*)"
  if date == "" then return expand_time(time) end
  local day = read_date(date or text:match "^([%dW-]*)[%s%])>}\"'`]*$" or "")
  if not day then return text end
  return show(day, "%Y-%m-%d") .. (time and " " .. expand_time(time) or "")
end
