-- The time keys of a filter, as the windows of a `perfclock_scan`.
require "perfclock.core"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"

local window = {}

local scan_type = ffi.typeof "perfclock_scan"
local int64 = ffi.typeof "int64_t" --[[@as any]]
local LEAST = bit.lshift(int64(1), 63)

---@type any
window.ALL =
  scan_type { last_ns = int64(-1), first_wall_ns = LEAST, last_wall_ns = bit.bnot(LEAST) }

---@param value any
---@param key string
---@return perfclock.int64
local function event_time(value, key)
  if type(value) == "table" and duration.is_int64(value.time_ns) then return value.time_ns end
  if value ~= value then error(("%s takes a time, not nan"):format(key), 0) end
  if type(value) == "number" then value = math.max(math.min(value, 9e9), 0) end
  local time_ns = duration.parse(value, key)
  if type(value) ~= "number" then return time_ns end
  -- The first nanosecond whose `time` is not below the number.
  while duration.seconds(time_ns - 1) >= value do
    time_ns = time_ns - 1
  end
  while duration.seconds(time_ns) < value do
    time_ns = time_ns + 1
  end
  return time_ns
end

---@param value any
---@return string?
local function sign_of(value)
  return type(value) == "string" and value:match "^%s*([+-])" or nil
end

---@param scan any
---@param filter perfclock.Filter
local function set_event_times(scan, filter)
  local from_ns = filter.time_from ~= nil and event_time(filter.time_from, "time_from")
  local to_ns = filter.time_to ~= nil and event_time(filter.time_to, "time_to")
  local forward, back = sign_of(filter.time_to) == "+", sign_of(filter.time_from) == "-"
  if (forward and (back or not from_ns)) or (back and not to_ns) then
    error("a signed time_from or time_to counts from the other one, so give that as a time", 0)
  elseif forward then
    to_ns = from_ns + to_ns
  elseif back then
    from_ns = to_ns + from_ns
  end
  if from_ns and to_ns and from_ns > to_ns then
    error("the window is reversed: time_to is before time_from", 0)
  end
  scan.first_ns = from_ns and from_ns > 0 and from_ns or 1
  if to_ns then scan.last_ns = to_ns > 0 and to_ns - 1 or 0 end
end

---@param filter perfclock.Filter
---@param context perfclock.TimeContext? needed for `from` and `to`
---@return any # a `perfclock_scan`
function window.of(filter, context)
  local scan = scan_type(window.ALL) --[[@as any]]
  if filter.time_from ~= nil or filter.time_to ~= nil then set_event_times(scan, filter) end
  if context then
    local from_ns, to_ns = require("perfclock.time.moment").window(filter.from, filter.to, context)
    if from_ns then scan.first_wall_ns = from_ns end
    if to_ns then scan.last_wall_ns = to_ns - 1 end
  end
  return scan
end

---@param left any
---@param right any
---@return any # what lies in both
function window.intersect(left, right)
  if rawequal(left, window.ALL) then return right end
  local both = scan_type(left) --[[@as any]]
  if right.first_ns > both.first_ns then both.first_ns = right.first_ns end
  if right.last_ns < both.last_ns then both.last_ns = right.last_ns end
  if right.first_wall_ns > both.first_wall_ns then both.first_wall_ns = right.first_wall_ns end
  if right.last_wall_ns < both.last_wall_ns then both.last_wall_ns = right.last_wall_ns end
  return both
end

---The least window of wall time that holds those of all the inputs.
---@param inputs perfclock.Input[]
---@return any
function window.around(inputs)
  if #inputs == 1 then return inputs[1].window end
  local all = scan_type(window.ALL) --[[@as any]]
  all.first_wall_ns, all.last_wall_ns = window.ALL.last_wall_ns, LEAST
  for _, input in ipairs(inputs) do
    local own = input.window
    if own.first_wall_ns < all.first_wall_ns then all.first_wall_ns = own.first_wall_ns end
    if own.last_wall_ns > all.last_wall_ns then all.last_wall_ns = own.last_wall_ns end
  end
  local from_ns, to_ns = window.wall(all)
  return (from_ns or to_ns) and all or window.ALL
end

---The half-open window of wall time; nil for an end that is open.
---@param scan any
---@return perfclock.int64? from_ns
---@return perfclock.int64? to_ns
function window.wall(scan)
  return scan.first_wall_ns ~= window.ALL.first_wall_ns and scan.first_wall_ns or nil,
    scan.last_wall_ns ~= window.ALL.last_wall_ns and scan.last_wall_ns + 1 or nil
end

---The same on the event clock.
---@param scan any
---@return perfclock.int64? from_ns
---@return perfclock.int64? to_ns
function window.event(scan)
  return scan.first_ns ~= 0 and int64(scan.first_ns) or nil,
    scan.last_ns ~= window.ALL.last_ns and int64(scan.last_ns) + 1 or nil
end

return window
