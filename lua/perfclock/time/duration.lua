-- Lengths of time: a number is seconds, an int64 is nanoseconds, and text carries its unit.
local ffi = require "ffi"

local duration = {}

---@alias perfclock.int64 any an `int64_t`
---@alias perfclock.Duration number|string|perfclock.int64

---@type fun(value: any): perfclock.int64
local int64 = ffi.typeof "int64_t" --[[@as any]]

local LONGEST_NS = 2 ^ 63

-- stylua: ignore
local UNIT_NS = {
  ns = 1, us = 1e3, ["µs"] = 1e3, ["μs"] = 1e3, ms = 1e6,
  s = 1e9, sec = 1e9, m = 60e9, min = 60e9, h = 3600e9, d = 86400e9,
}

---@param value any
---@return boolean
function duration.is_int64(value)
  return type(value) == "cdata" and (ffi.istype("int64_t", value) or ffi.istype("uint64_t", value))
end

---The nanoseconds nearest to a number of seconds; nil if they do not fit.
---@param seconds number
---@return perfclock.int64?
function duration.from_seconds(seconds)
  if seconds ~= seconds or math.abs(seconds) * 1e9 >= LONGEST_NS then return nil end
  local whole = math.floor(seconds)
  return int64(whole) * 1e9 + math.floor((seconds - whole) * 1e9 + 0.5)
end

---Reads a decimal number of some unit exactly, where a Lua number would lose digits.
---@param whole string the digits before the point
---@param fraction string the digits after it
---@param unit_ns number
---@return perfclock.int64? # nil if it does not fit
function duration.from_digits(whole, fraction, unit_ns)
  local part = fraction == "" and 0 or math.floor(tonumber("0." .. fraction) * unit_ns + 0.5)
  if (tonumber(whole) or 0) * unit_ns + part >= LONGEST_NS then return nil end
  local high, low = tonumber(whole:sub(1, -10)) or 0, tonumber(whole:sub(-9)) or 0
  return (int64(high) * 1e9 + low) * unit_ns + part
end

---Reads text such as "200ms", "-1.5 s" or "1h30m".
---@param text string
---@return perfclock.int64?
function duration.from_text(text)
  local sign, position = text:match "^%s*([+-]?)%s*()"
  local total = int64(0)
  repeat
    local whole, fraction, unit, after =
      text:match("^(%d*)%.?(%d*)%s*([%a\128-\255]*)%s*()", position)
    local unit_ns = (whole ~= "" or fraction ~= "") and UNIT_NS[unit]
    local part = unit_ns and duration.from_digits(whole, fraction, unit_ns)
    if not part or total + part < 0 then return nil end
    total, position = total + part, after
  until position > #text
  return sign == "-" and -total or total
end

---Raises if `value` is not a length of time. Text that is just a number is seconds, as it is on a
---command line.
---@param value perfclock.Duration
---@param what string names the value in an error, such as "option 'keep'"
---@return perfclock.int64 nanoseconds
function duration.parse(value, what)
  local ns
  if type(value) == "number" then
    ns = duration.from_seconds(value)
  elseif type(value) == "string" then
    ns = duration.from_text(value:find "^[%s+-]*[%d.]+%s*$" and value .. "s" or value)
  elseif duration.is_int64(value) then
    ns = int64(value)
  end
  if ns then return ns end
  local advice = "a length of time such as 200ms, 1.5s or 2m (the units are ns, us, ms, s, m and h)"
  error(("%s takes %s, not '%s'"):format(what, advice, tostring(value)), 0)
end

---Nanoseconds as a number of seconds, rounded once more than the exact quotient at most.
---@param ns perfclock.int64
---@return number
function duration.seconds(ns)
  return tonumber(ns / 1e9) + tonumber(ns % 1e9) / 1e9
end

---@param ns perfclock.int64
---@return number
function duration.whole_seconds(ns)
  return tonumber(ns / 1e9) --[[@as number]]
end

---Nanoseconds in the unit of a Unix time, by its size: seconds up to the year 5138, then ms.
---@param size number
---@return number
function duration.unix_unit(size)
  return size < 1e11 and 1e9 or size < 1e14 and 1e6 or size < 1e17 and 1e3 or 1
end

local SHOWN_UNITS = { { "h", 3600 }, { "min", 60 }, { "s", 1 }, { "ms", 1e-3 }, { "us", 1e-6 } }

---About three digits and a unit, for a sentence.
---@param seconds number
---@return string
function duration.describe(seconds)
  for _, unit in ipairs(SHOWN_UNITS) do
    local count = seconds / unit[2]
    if math.abs(count) >= (unit[2] > 1 and 2 or 1) then
      return (math.abs(count) < 100 and "%.3g %s" or "%.0f %s"):format(count, unit[1])
    end
  end
  return ("%.0f ns"):format(seconds * 1e9)
end

return duration
