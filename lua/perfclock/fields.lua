-- A sample's `fields`. Each tracepoint gets a function that is one table constructor over its raw
-- data, so that a compiled loop which only reads the table need not make it.
local core = require "perfclock.core"
local ffi = require "ffi"
local readable = require "perfclock.readable"
local values = require "perfclock.values"

local C = core.C

local MOST_VALUES = 128

---The slow way, which serves any row.
---@param row any
---@return table?
local function describe(row)
  if C.perfclock_row_detail(row, "fields", values.begin()) then return values.take() end
end

local start = ffi.new "const char *[1]"

---@param row any
---@param index integer of the field
---@return string?
local function text(row, index)
  local length = C.perfclock_row_field_text(row, index, start)
  if length >= 0 then return (ffi.string(start[0], length)) end
end

---@param field any a `const perfclock_field *`
---@param offset integer
---@return string # the Lua expression for the integer there
local function integer_source(field, offset)
  local signed = field.is_signed and field.width < 8
  local source = ("cast(%sint%d, raw + %d)[0]"):format(
    signed and "" or "u",
    field.width * 8,
    offset
  )
  if field.kind == C.PERFCLOCK_FIELD_POINTER or field.kind == C.PERFCLOCK_FIELD_POINTER_ARRAY then
    return ("address(%s + 0ULL)"):format(source)
  end
  if field.width < 8 then return source end
  return ("%s(%s)"):format(field.is_signed and "signed" or "unsigned", source)
end

---@param field any
---@param index integer
---@return string? # the Lua expression for its value, if its length does not vary
---@return integer count of its values
local function field_source(field, index)
  if field.kind == C.PERFCLOCK_FIELD_TEXT then return ("text(row, %d)"):format(index), 1 end
  if field.kind < C.PERFCLOCK_FIELD_ARRAY then return integer_source(field, field.offset), 1 end
  local items, count = {}, math.floor(field.size / field.width)
  if field.place ~= C.PERFCLOCK_PLACE_FIXED or count > MOST_VALUES then return nil, count end
  for item = 1, count do
    items[item] = integer_source(field, field.offset + (item - 1) * field.width)
  end
  return ("setmetatable({ %s }, Readable)"):format(table.concat(items, ", ")), count
end

local READER = [[
local ffi, C, values, text, describe, setmetatable, Readable = ...
local cast, address, signed, unsigned = ffi.cast, values.address, values.signed, values.unsigned
local int8, uint8 = ffi.typeof "const int8_t *", ffi.typeof "const uint8_t *"
local int16, uint16 = ffi.typeof "const int16_t *", ffi.typeof "const uint16_t *"
local int32, uint32 = ffi.typeof "const int32_t *", ffi.typeof "const uint32_t *"
local uint64, raw_of = ffi.typeof "const uint64_t *", C.perfclock_row_raw
return function(row)
  local raw = raw_of(row, %d)
  if raw == nil then return describe(row) end
  return (setmetatable({ %s }, Readable))
end
]]

---@param event any a `const perfclock_event *`
---@return fun(row: any): table?
local function plan(event)
  local members, size, total = {}, 0, 0
  for index = 0, C.perfclock_event_field_count(event) - 1 do
    local field = C.perfclock_event_field(event, index)
    local source, count = field_source(field, index)
    size, total = math.max(size, field.offset + field.size), total + count
    if not source or total > MOST_VALUES or size > 0xffff then return describe end
    members[index + 1] = ("[%q] = %s"):format(ffi.string(field.name), source)
  end
  local build = assert(load(READER:format(size, table.concat(members, ",\n")), "=fields", "t", {}))
  return build(ffi, C, values, text, describe, setmetatable, readable.metatable)
end

---@param row any
---@param recording perfclock.Recording
---@return table?
return function(row, recording)
  local plans, index = recording.plans, row.event.index + 1
  local read = plans[index]
  if not read then
    read = plan(row.event)
    plans[index] = read
  end
  return (read(row))
end
