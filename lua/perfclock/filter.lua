-- Checks a filter's keys, and builds the core's filter of them.
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local extents = require "perfclock.extent"
local ffi = require "ffi"
local recorded = require "perfclock.recorded"
local spelling = require "perfclock.spelling"
local window = require "perfclock.window"

local C = core.C

local filters = {}

---@alias perfclock.Names string|string[] matched whole; `*` and `?` are wild, and `\` quotes
---@alias perfclock.Numbers integer|integer[]

---Keys intersect, and a list means any of its members.
---@class perfclock.Filter
---@field from perfclock.Time? the first wall time
---@field to perfclock.Time? just after the last
---@field time_from perfclock.Duration? the same on the event clock
---@field time_to perfclock.Duration?
---@field event perfclock.Names?
---@field comm perfclock.Names?
---@field host perfclock.Names?
---@field sym perfclock.Names?
---@field dso perfclock.Names? without a "/", the file's base name
---@field calls perfclock.Names? a function anywhere on the stack
---@field pid perfclock.Numbers?
---@field tid perfclock.Numbers?
---@field cpu perfclock.Numbers?
---@field resolved boolean? whether the sample has a symbol
---@field fields table<string, any>? a tracepoint's
---@field except perfclock.Filter? leaves out what this filter would select
---@field type string|string[]|nil for `records` only

-- Cheapest first, which is the order in which they are tried.
local CLAUSES = {
  { key = "host" },
  { key = "pid", numbers = true, needs = C.PERFCLOCK_HAS_TASK },
  { key = "tid", numbers = true, needs = C.PERFCLOCK_HAS_TASK },
  { key = "cpu", numbers = true, needs = C.PERFCLOCK_HAS_CPU },
  { key = "comm", needs = C.PERFCLOCK_HAS_TASK },
  { key = "event" },
  { key = "sym", needs = C.PERFCLOCK_HAS_IP },
  { key = "dso", needs = C.PERFCLOCK_HAS_IP },
  { key = "calls", needs = C.PERFCLOCK_HAS_STACK },
}

local TIME_KEYS = { from = true, to = true, time_from = true, time_to = true }
---@type table<string, string|true>
local KEYS = { resolved = "boolean", fields = "table", except = "table" }
for key in pairs(TIME_KEYS) do
  KEYS[key] = true
end
for _, clause in ipairs(CLAUSES) do
  KEYS[clause.key] = true
end

local DEEPEST = 32
local int64 = ffi.typeof "int64_t" --[[@as any]]

---@param succeeded boolean
local function check_memory(succeeded)
  if not succeeded then error("out of memory", 0) end
end

---@param value any
---@param key string
---@return any[]
function filters.list(value, key)
  if type(value) ~= "table" then return { value } end
  for index in pairs(value) do
    if type(index) ~= "number" or index > #value then
      error(("'%s' takes a value or a list of values, not a table with keys"):format(key), 0)
    end
  end
  return value
end

---The bits of an integer that is given as a number, an int64, or decimal or "0x" text.
---@param value any
---@return perfclock.int64?
local function integer_of(value)
  if duration.is_int64(value) then return int64(value) end
  if type(value) == "number" then
    return value % 1 == 0 and math.abs(value) < 2 ^ 63 and int64(value) or nil
  end
  if type(value) ~= "string" then return nil end
  local sign, digits = value:match "^(%-?)(%d+)$"
  local base = digits and 10 or 16
  digits = digits or value:match "^0[xX](%x+)$"
  if not digits or #digits > (base == 10 and 20 or 16) then return nil end
  local total = int64(0)
  for digit in digits:gmatch "." do
    total = total * base + tonumber(digit, 16)
  end
  return sign == "-" and -total or total
end

---@param filter any
---@param clause table
---@param given any
---@param timeline perfclock.Timeline
local function add_clause(filter, clause, given, timeline)
  local key = clause.key
  if clause.needs then recorded.check(timeline, clause.needs, key) end
  check_memory(C.perfclock_filter_add_clause(filter, C["PERFCLOCK_KEY_" .. key:upper()], nil))
  for _, value in ipairs(filters.list(given, key)) do
    if clause.numbers then
      local number = integer_of(value)
      if not number then
        error(("'%s' takes whole numbers, not '%s'"):format(key, tostring(value)), 0)
      end
      check_memory(C.perfclock_filter_add_number(filter, number))
    else
      if type(value) ~= "string" then
        error(("'%s' takes names, not a %s"):format(key, type(value)), 0)
      end
      if key == "event" then recorded.check_event(timeline, value) end
      check_memory(C.perfclock_filter_add_pattern(filter, value))
    end
  end
end

---One name may be text in one tracepoint and a number in another, so a value is added as both.
---@param filter any
---@param name string
---@param given any
---@param timeline perfclock.Timeline
local function add_field(filter, name, given, timeline)
  recorded.check_field(timeline, name)
  check_memory(C.perfclock_filter_add_clause(filter, C.PERFCLOCK_KEY_FIELD, name))
  for _, value in ipairs(filters.list(given, "fields." .. name)) do
    local number = integer_of(value)
    if not number and type(value) ~= "string" then
      error(("'fields.%s' takes whole numbers or text, not '%s'"):format(name, tostring(value)), 0)
    end
    check_memory(not number or C.perfclock_filter_add_number(filter, number))
    check_memory(C.perfclock_filter_add_pattern(filter, tostring(value)))
  end
end

---@param filter any
---@param key integer
---@param ... any
local function add_numbers(filter, key, ...)
  check_memory(C.perfclock_filter_add_clause(filter, key, nil))
  for _, number in ipairs { ... } do
    check_memory(C.perfclock_filter_add_number(filter, number))
  end
end

---@param given perfclock.Filter
---@param view perfclock.View
---@return any # a `perfclock_scan`, or nil if the filter has no time key
local function window_of(given, view)
  local by_wall = given.from ~= nil or given.to ~= nil
  if not by_wall and given.time_from == nil and given.time_to == nil then return nil end
  recorded.check(view._timeline, C.PERFCLOCK_HAS_TIME, by_wall and "from" or "time_from")
  return window.of(given, by_wall and extents.context(view) or nil)
end

---@param given perfclock.Filter
---@param view perfclock.View
---@param depth integer of `except`; only within one are times left to the filter
---@return any
local function build(given, view, depth)
  if depth > DEEPEST then error(("'except' is nested more than %d deep"):format(DEEPEST), 0) end
  spelling.check("filter key", given, KEYS)
  local filter, timeline = C.perfclock_filter_new(), view._timeline
  check_memory(filter ~= nil)
  ffi.gc(filter, C.perfclock_filter_free)
  local scan = depth > 0 and window_of(given, view)
  if scan and window.event(scan) then
    add_numbers(filter, C.PERFCLOCK_KEY_TIME, scan.first_ns, scan.last_ns)
  end
  if scan and (given.from ~= nil or given.to ~= nil) then
    add_numbers(filter, C.PERFCLOCK_KEY_WALL, scan.first_wall_ns, scan.last_wall_ns)
  end
  for _, clause in ipairs(CLAUSES) do
    if given[clause.key] ~= nil then add_clause(filter, clause, given[clause.key], timeline) end
  end
  for name, value in pairs(given.fields or {}) do
    add_field(filter, name, value, timeline)
  end
  if given.resolved ~= nil then
    add_numbers(filter, C.PERFCLOCK_KEY_RESOLVED, given.resolved and 1 or 0)
  end
  if given.except then
    local exception = build(given.except, view, depth + 1)
    check_memory(not next(given.except) or C.perfclock_filter_add_exception(filter, exception))
  end
  return filter
end

---@param given perfclock.Filter
---@return boolean
local function has_other_keys(given)
  for key in pairs(given) do
    if not TIME_KEYS[key] then return true end
  end
  return false
end

---A view's inputs, narrowed by a filter.
---@param view perfclock.View
---@param given perfclock.Filter
---@return perfclock.Input[]
---@return any window of the view as a whole
function filters.narrow(view, given)
  spelling.check("filter key", given, KEYS)
  local scan, other_keys, inputs = window_of(given, view), has_other_keys(given), {}
  for index, input in ipairs(view._inputs) do
    local list = input.filters
    if other_keys then
      list = { unpack(list) }
      list[#list + 1] = build(given, view, 0)
    end
    inputs[index] = {
      recording = input.recording,
      open = input.open,
      filters = list,
      hosts = given.host and { filters.list(given.host, "host"), unpack(input.hosts or {}) }
        or input.hosts,
      window = scan and window.intersect(input.window, scan) or input.window,
    }
  end
  return inputs, scan and window.intersect(view._window, scan) or view._window
end

return filters
