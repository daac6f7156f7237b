-- A sample's `fields`. Each tracepoint gets a function that is one table constructor, so that a
-- compiled loop which only reads the table need not make it.
local core = require "perfclock.core"
local ffi = require "ffi"
local readable = require "perfclock.readable"
local values = require "perfclock.values"

local C = core.C

local MOST_SLOTS = 128
local slots = ffi.new("perfclock_slot[?]", MOST_SLOTS)

---The slow way, which serves any row.
---@param row any
---@return table?
local function describe(row)
  if C.perfclock_row_detail(row, "fields", values.begin()) then return values.take() end
end

---@param field any a `const perfclock_field *`
---@param slot integer
---@return string # the Lua expression for one of its values
local function value_source(field, slot)
  local source = "slots[@].number"
  if field.kind ~= C.PERFCLOCK_FIELD_INTEGER and field.kind ~= C.PERFCLOCK_FIELD_ARRAY then
    source = "text(slots[@].text, slots[@].length)"
  elseif field.width == 8 then
    source = "slots[@].length == 0 and slots[@].number or text(slots[@].text, slots[@].length)"
  end
  return (source:gsub("@", slot))
end

---@param event any a `const perfclock_event *`
---@return string? # the members of the constructor; nil if the values do not fit the slots
local function members_source(event)
  local members, used = {}, 0
  for index = 1, C.perfclock_event_field_count(event) do
    local field = C.perfclock_event_field(event, index - 1)
    local array = field.kind >= C.PERFCLOCK_FIELD_ARRAY
    local count = array and math.floor(field.size / field.width) or 1
    if array and field.place ~= C.PERFCLOCK_PLACE_FIXED or used + count > MOST_SLOTS then
      return nil
    end
    local items = {}
    for item = 1, count do
      items[item], used = value_source(field, used), used + 1
    end
    local form = array and "[%q] = setmetatable({ %s }, Readable)" or "[%q] = %s"
    members[index] = form:format(ffi.string(field.name), table.concat(items, ", "))
  end
  return table.concat(members, ",\n")
end

local READER = [[
local fill, slots, text, setmetatable, Readable, describe = ...
return function(row)
  if not fill(row, slots) then return describe(row) end
  local fields = setmetatable({ %s }, Readable)
  return fields
end
]]

---@param event any
---@return fun(row: any): table?
local function plan(event)
  local members = members_source(event)
  if not members then return describe end
  local build = assert(load(READER:format(members), "=fields", "t", {}))
  local fill = C.perfclock_row_fill_slots
  return build(fill, slots, ffi.string, setmetatable, readable.metatable, describe)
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
