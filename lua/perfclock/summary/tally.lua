-- Counts a view's samples by keys, in the core, and gives the groups as rows.
local Pass = require "perfclock.pass"
local core = require "perfclock.core"
local ffi = require "ffi"
local recorded = require "perfclock.recorded"
local spelling = require "perfclock.spelling"
local states = require "perfclock.summary.states"
local values = require "perfclock.values"

local C = core.C

---@alias perfclock.Keys string|string[] such as "sym", "comm,sym" or { "comm", "fields.id" }

---@class perfclock.TallyOptions
---@field totals boolean? also count each function on a sample's stack
---@field selects boolean? it will be fed by `states.run`
---@field step_ns perfclock.int64? also group by buckets of time, as `bucket`
---@field zone perfclock.Zone? of those buckets; without one they are of event time

---One event's groups.
---@class perfclock.Section
---@field event string
---@field samples number
---@field period number
---@field idle_samples number? that a clock took of idle CPUs
---@field counts_ns boolean?
---@field scheduling boolean? its samples are switches or wake-ups
---@field groups integer how many there are, with any that `rows` leaves out
---@field rows table[] heaviest first

---@class perfclock.Tally
---@field private view perfclock.View
---@field private names string[] of its keys
---@field private handle any
---@field private selects boolean
local Tally = {}
Tally.__index = Tally

local MOST_KEYS = C.PERFCLOCK_TALLY_KEYS - 1

local NEEDS = {
  pid = C.PERFCLOCK_HAS_TASK,
  tid = C.PERFCLOCK_HAS_TASK,
  comm = C.PERFCLOCK_HAS_TASK,
  cpu = C.PERFCLOCK_HAS_CPU,
  addr = C.PERFCLOCK_HAS_ADDR,
  weight = C.PERFCLOCK_HAS_WEIGHT,
  host = 0,
}
local PERF_NAMES = { symbol = "sym" }

local KNOWN = { event = true }
for index = 0, math.huge do
  local name = core.string(C.perfclock_tally_key(index))
  if not name then break end
  KNOWN[name] = true
end

---@generic T
---@param result T
---@return T
function Tally.check_memory(result)
  if result == nil or result == false then error("out of memory", 0) end
  return result
end

---Whether any of the keys is about code, and so has a value for each frame of a stack.
---@param keys string[]
---@return boolean
function Tally.of_code(keys)
  for _, key in ipairs(keys) do
    if KNOWN[key] and not NEEDS[key] then return true end
  end
  return false
end

---@param view perfclock.View
---@param key string
local function check_key(view, key)
  local field = key:match "^fields%.(.+)"
  if field then return recorded.check_field(view._timeline, field) end
  if not KNOWN[key] then
    error(spelling.unknown("key", key, KNOWN) .. " (a tracepoint's field is fields.NAME)", 0)
  end
  if NEEDS[key] ~= 0 then recorded.check(view._timeline, NEEDS[key] or C.PERFCLOCK_HAS_IP, key) end
end

---The keys as a list, without "event", which every row has. Raises for one that is unknown, or was
---not recorded.
---@param view perfclock.View
---@param given perfclock.Keys
---@return string[]
function Tally.keys(view, given)
  local keys, seen = {}, { event = true }
  for _, item in ipairs(require("perfclock.filter").list(given, "keys")) do
    if type(item) ~= "string" then
      error(('keys are text such as "sym", or a list of them, not a %s'):format(type(item)), 0)
    end
    for word in item:gmatch "[^,%s]+" do
      local key = PERF_NAMES[word] or word
      if not seen[key] then table.insert(keys, key) end
      seen[key] = true
    end
  end
  if #keys > MOST_KEYS then error(("there can be at most %d keys"):format(MOST_KEYS), 0) end
  if Tally.of_code(keys) then Pass.expect_symbols(view) end -- before the checks scan the file
  for _, key in ipairs(keys) do
    check_key(view, key)
  end
  return keys
end

---@param view perfclock.View
---@return boolean
local function reads_counters(view)
  for _, entry in ipairs(recorded.events(view._timeline)) do
    if C.perfclock_event_reads_counters(entry.event) then return true end
  end
  return false
end

---@param view perfclock.View
---@param keys string[] as `Tally.keys` gives them
---@param options perfclock.TallyOptions
---@return perfclock.Tally
function Tally.new(view, keys, options)
  local selects = options.selects or reads_counters(view)
  local handle =
    C.perfclock_tally_new(selects and states.inputs(view) or nil, options.totals or false)
  ffi.gc(Tally.check_memory(handle), C.perfclock_tally_free)
  for _, key in ipairs(keys) do
    Tally.check_memory(C.perfclock_tally_add_key(handle, key))
  end
  if options.step_ns then C.perfclock_tally_add_buckets(handle, options.zone, options.step_ns) end
  return setmetatable({ view = view, names = keys, handle = handle, selects = selects }, Tally)
end

---@param batch any
function Tally:add(batch)
  Tally.check_memory(C.perfclock_tally_add(self.handle, batch))
end

---Feeds it the whole view.
---@return perfclock.Tally
function Tally:run()
  local function add(batch)
    self:add(batch)
  end
  if self.selects then
    states.run(self.view, add)
  else
    Pass.run(self.view, "unordered", add)
  end
  return self
end

---@param cell any a `perfclock_cell`
---@return any
local function value_of(cell)
  local kind = cell.kind
  if kind == C.PERFCLOCK_VALUE_TEXT then return ffi.string(cell.name.text, cell.name.length) end
  if kind == C.PERFCLOCK_VALUE_SIGNED then return values.signed(cell.number) end
  if kind == C.PERFCLOCK_VALUE_UNSIGNED then return values.unsigned(cell.number) end
  if kind == C.PERFCLOCK_VALUE_ADDRESS then return values.address(cell.number) end
  if kind == C.PERFCLOCK_VALUE_BOOLEAN then return cell.number ~= 0 end
end

---@param keys string[]
---@param cells any
---@param group any a `perfclock_group`
---@param section perfclock.Section
---@return table
local function row_of(keys, cells, group, section)
  local period, whole = tonumber(group.period), math.max(section.period, 1)
  local row = {
    event = section.event,
    samples = tonumber(group.samples),
    period = period,
    percent = 100 * period / whole,
    total_percent = 100 * tonumber(group.total_period) / whole,
  }
  for chain = 1, 2 do
    local cell = cells[chain == 1 and group.sample_keys or group.frame_keys]
    while cell.key > 0 do
      if keys[cell.key] then
        row[keys[cell.key]] = value_of(cell)
      elseif cell.kind >= 0 then
        row.bucket, row.idle_samples =
          ffi.cast("int64_t", cell.number), tonumber(group.idle_samples)
      end
      cell = cells[cell.rest]
    end
  end
  return row
end

---A section without samples for each name that the view's events have, in their order.
---@param view perfclock.View
---@return perfclock.Section[]
---@return table<string, perfclock.Section> by_name
local function empty_sections(view)
  local sections, by_name = {}, {}
  for _, input in ipairs(view._inputs) do
    for _, event in ipairs(input.recording:events()) do
      local name = input.recording:name(event.name)
      if not by_name[name] then
        by_name[name] = { event = name, samples = 0, period = 0, groups = 0, rows = {} }
        by_name[name].counts_ns = event.counts_ns
          and bit.band(event.has, C.PERFCLOCK_HAS_PERIOD) ~= 0
        by_name[name].scheduling = C.perfclock_event_is_scheduling(event)
        sections[#sections + 1] = by_name[name]
      end
    end
  end
  return sections, by_name
end

---Frees its groups, which the collector takes for small.
function Tally:close()
  C.perfclock_tally_free(ffi.gc(self.handle, nil))
  self.handle = nil
end

---Ends the counting. There is a section for each event that has samples.
---@param most number? rows in each
---@param by_total boolean?
---@return perfclock.Section[]
function Tally:sections(most, by_total)
  local count = ffi.new "uint32_t[1]"
  local groups = C.perfclock_tally_finish(self.handle, by_total or false, count)
  local cells, by_cell = C.perfclock_tally_cells(self.handle), {}
  local all, by_name = empty_sections(self.view)
  for index = 0, count[0] - 1 do
    local group = groups[index]
    local section = by_cell[group.event] or by_name[value_of(cells[group.event])]
    by_cell[group.event] = section
    section.samples = section.samples + tonumber(group.samples)
    section.period = section.period + tonumber(group.period)
    section.idle_samples = (section.idle_samples or 0) + tonumber(group.idle_samples)
    section.groups = section.groups + 1
  end
  for index = 0, count[0] - 1 do
    local section = by_cell[groups[index].event]
    if #section.rows + 1 <= (most or math.huge) then
      section.rows[#section.rows + 1] = row_of(self.names, cells, groups[index], section)
    end
  end
  self:close()
  local sections = {}
  for _, section in ipairs(all) do
    if section.samples > 0 then sections[#sections + 1] = section end
  end
  return sections
end

---The rows of all sections, in one list.
---@param sections { rows: table[] }[]
---@return table[]
function Tally.rows(sections)
  local rows = {}
  for _, section in ipairs(sections) do
    for _, row in ipairs(section.rows) do
      rows[#rows + 1] = row
    end
  end
  return rows
end

return Tally
