-- Time zones, and the moments at which their clocks show a given time.
local core = require "perfclock.core"
local ffi = require "ffi"

local C = core.C

local zone = {}

---@alias perfclock.Zone ffi.cdata* a `perfclock_zone *`

local DAY = 86400
local text = ffi.new("char[?]", C.PERFCLOCK_WHEN_ROOM)

---Half a second in, where rounding to a Lua number cannot cross a change of the clocks.
---@param second number
---@return number
local function middle_ns(second)
  return (second + 0.5) * 1e9
end

---@param name string? nil for the local zone
---@return perfclock.Zone?
---@return string? message
function zone.new(name)
  local made = C.perfclock_zone_new(name, core.error)
  if made == nil then return nil, core.message() end
  return ffi.gc(made, C.perfclock_zone_free)
end

---@param self perfclock.Zone
---@param wall_ns perfclock.int64
---@return string # RFC 3339, with nine decimals
function zone.format(self, wall_ns)
  return (ffi.string(text, C.perfclock_zone_format(self, wall_ns, text)))
end

---@param self perfclock.Zone
---@param second number Unix time
---@return integer # seconds east of UTC
function zone.offset(self, second)
  return C.perfclock_zone_offset(self, middle_ns(second))
end

---@param self perfclock.Zone
---@param second number Unix time
---@return string
function zone.abbreviation(self, second)
  return ffi.string(C.perfclock_zone_abbreviation(self, middle_ns(second)))
end

---The Unix times at which the zone's clocks show a time: none when they skip it, and two when they
---repeat it.
---@param self perfclock.Zone
---@param shown number seconds since the zone's clocks showed 1970
---@return number? first
---@return number? second
function zone.instants(self, shown)
  local before, after = zone.offset(self, shown - DAY), zone.offset(self, shown + DAY)
  local first = zone.offset(self, shown - before) == before and shown - before or nil
  if before == after or zone.offset(self, shown - after) ~= after then return first end
  if first then return first, shown - after end
  return shown - after
end

---@param offset integer seconds east of UTC
---@return string # a name that `tz` takes
function zone.offset_name(offset)
  if offset == 0 then return "UTC" end
  local minutes = math.floor(math.abs(offset) / 60)
  return ("%s%02d:%02d"):format(offset < 0 and "-" or "+", math.floor(minutes / 60), minutes % 60)
end

return zone
