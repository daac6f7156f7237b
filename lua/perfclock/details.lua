-- What is decoded from a row's bytes: the further parts of a sample, and other records' fields.
local core = require "perfclock.core"
local ffi = require "ffi"
local readable = require "perfclock.readable"
local spelling = require "perfclock.spelling"
local values = require "perfclock.values"

local C = core.C

local details = {}

---The parts of a sample, as keys.
---@type table<string, true>
details.SAMPLE_PARTS = {}
for index = 0, math.huge do
  local name = core.string(C.perfclock_sample_detail_name(index))
  if not name then break end
  details.SAMPLE_PARTS[name] = true
end

---The types of record that `records` can pick, as keys.
---@return table<string, true>
function details.record_types()
  local types = {}
  for _, range in ipairs { { 0, 127 }, { 32768, 32832 }, { 65500, 65535 } } do
    for number = range[1], range[2] do
      types[ffi.string(C.perfclock_row_type_name(number))] = true
    end
  end
  return types
end

---The core knows a counter's event by its label.
---@param counters table[]
---@param recording perfclock.Recording
local function name_counters(counters, recording)
  local names = recording.plans.names
  if not names then
    names = {}
    for index = 0, math.huge do
      local event = C.perfclock_recording_event(recording.handle, index)
      if event == nil then break end
      names[recording:name(event.label)] = recording:name(event.name)
    end
    recording.plans.names = names
  end
  for _, counter in ipairs(counters) do
    counter.event = names[counter.event] or counter.event
  end
end

---@param row any
---@param recording perfclock.Recording
---@param key string
---@return any
local function decode(row, recording, key)
  if not C.perfclock_row_detail(row, key, values.begin()) then return nil end
  local value = values.take()
  if key == "counters" then name_counters(value, recording) end
  return value
end

---Raises for a name that no such row could have.
---@param row any
---@param recording perfclock.Recording
---@param key any
---@param common table<string, any> the getters of the fields that every row has a place for
---@return any
function details.get(row, recording, key, common)
  if type(key) ~= "string" then return nil end
  local value = decode(row, recording, key)
  if value ~= nil then return value end
  if common[key] or details.SAMPLE_PARTS[key] or row.type ~= C.PERFCLOCK_ROW_SAMPLE then
    return nil
  end
  local known = {}
  for _, names in ipairs { common, details.SAMPLE_PARTS } do
    for name in pairs(names) do
      known[name] = true
    end
  end
  error(spelling.unknown("field", key, known), 2)
end

-- Bulk, and numbers that only tie records together, are read by name but left out of a table.
local LEFT_OUT = {
  raw = true,
  user_stack = true,
  aux = true,
  id = true,
  stream_id = true,
  mode = true,
  exact = true,
  common = true,
  fields = true, -- which have a quicker way
  regs_abi = true,
}

---All that a row has beyond its common fields.
---@param row any
---@param recording perfclock.Recording
---@return table<string, any>
function details.all(row, recording)
  if row.type ~= C.PERFCLOCK_ROW_SAMPLE then
    C.perfclock_row_describe(row, values.begin())
    local own = values.take()
    if own.counters then name_counters(own.counters, recording) end
    return own
  end
  local all = {}
  for name in pairs(details.SAMPLE_PARTS) do
    if not LEFT_OUT[name] then all[name] = decode(row, recording, name) end
  end
  return all
end

---The names of a tracepoint's own fields; nil for another event.
---@param event any a `const perfclock_event *`
---@return string[]?
function details.field_names(event)
  if event.tracepoint == nil then return nil end
  local names = readable.table {}
  for index = 1, C.perfclock_event_field_count(event) do
    names[index] = ffi.string(C.perfclock_event_field(event, index - 1).name)
  end
  return names
end

---@class perfclock.Event
---@field name string
---@field label string as perf prints it
---@field unit string? of its period
---@field fields string[]? a tracepoint's
---@field attr table<string, any> its perf_event_attr

---@param event any
---@param recording perfclock.Recording
---@return perfclock.Event
function details.event(event, recording)
  C.perfclock_event_describe_attr(event, values.begin())
  return readable.table {
    attr = values.take(),
    name = recording:name(event.name),
    label = recording:name(event.label),
    unit = core.string(event.unit),
    fields = details.field_names(event),
  }
end

---@param value number|string|nil an integer, as a tree of values gives it
---@return perfclock.int64?
function details.int64(value)
  if type(value) ~= "string" then return value and ffi.new("int64_t", value) end
  local high, low = value:match "^0x(%x+)(%x%x%x%x%x%x%x%x)$"
  return ffi.new("int64_t", tonumber(high, 16)) * 2 ^ 32 + tonumber(low, 16)
end

---@param recording perfclock.Recording
---@return table<string, any>
function details.info(recording)
  C.perfclock_recording_describe(recording.handle, values.begin())
  local info = values.take()
  for _, members in ipairs { info, info.clock_data } do
    for key, value in pairs(members) do
      if key:find "_ns$" then members[key] = details.int64(value) end
    end
  end
  return info
end

---How the recording is stored: `pipe`, `big_endian`, `version`, `data_offset`,
---`data_size`, and `events` as its header describes them.
---@param recording perfclock.Recording
---@return table<string, any>
function details.file(recording)
  C.perfclock_recording_describe_file(recording.handle, values.begin())
  return values.take()
end

return details
