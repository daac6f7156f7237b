-- The performance units that sysfs describes. The files are those of the kernel's
-- Documentation/ABI/testing/sysfs-bus-event_source-devices-{format,events}.
local bit = require "bit"
local ffi = require "ffi"
local machine = require "perfclock.capture.machine"
local spelling = require "perfclock.spelling"

local pmu = {}

---@type fun(value: any): any
local uint64 = ffi.typeof "uint64_t" --[[@as any]]

---As for perf, SYSFS_PATH names another tree.
---@return string
local function devices()
  return (os.getenv "SYSFS_PATH" or "/sys") .. "/bus/event_source/devices/"
end

---@param pattern string
---@return table<string, boolean>
local function base_names(pattern)
  local names = {}
  for _, path in ipairs(machine.find(devices() .. pattern)) do
    names[path:match "[^/]*$"] = true
  end
  return names
end

---Reads a decimal or hexadecimal number exactly.
---@param text string
---@return any # a `uint64_t`, or nil
function pmu.number(text)
  local digits, base = text:match "^0[xX](%x+)$", 16
  if not digits then
    digits, base = text:match "^%d+$", 10
  end
  local value = digits and uint64(0)
  for digit in (digits or ""):gmatch "." do
    local next_value = value * base + tonumber(digit, 16)
    if next_value / base ~= value then return nil end
    value = next_value
  end
  return value
end

---@alias perfclock.Term { key: string, value: string? }

---Splits "event=0x3c,name='a,b',edge".
---@param text string
---@return perfclock.Term[]
function pmu.split_terms(text)
  local terms = {}
  local masked = text:gsub("%b''", function(quoted)
    return (quoted:sub(2, -2):gsub(",", "\0"))
  end)
  for term in masked:gmatch "[^,]+" do
    local key, value = term:match "^%s*(.-)%s*=%s*(.-)%s*$"
    terms[#terms + 1] =
      { key = key or term:match "%S+" or "", value = value and value:gsub("%z", ",") }
  end
  return terms
end

---The named events of every unit, or those with one name.
---@param name string?
---@return { unit: string, name: string }[]
function pmu.aliases(name)
  local aliases = {}
  for _, path in ipairs(machine.find(devices() .. "*/events/*")) do
    local unit, alias = path:match "([^/]+)/events/([^/.]+)$" -- those with a dot describe another
    if alias and (not name or alias:lower() == name:lower()) then
      aliases[#aliases + 1] = { unit = unit, name = alias }
    end
  end
  return aliases
end

---The start of an event of this unit. Raises if there is no such unit.
---@param unit string
---@return perfclock.EventRequest
function pmu.event(unit)
  local folder = devices() .. unit
  local number = tonumber((machine.read(folder .. "/type")))
  if not number then
    local message = spelling.unknown("performance unit", unit, base_names "*")
    error(unit == "cpu" and "this machine has no hardware counters (no PMU 'cpu')" or message, 0)
  end
  local cpus = machine.read(folder .. "/cpumask") or machine.read(folder .. "/cpus")
  return { type = number, unit = unit, cpus = cpus and machine.parse_ranges(cpus) }
end

---Spreads a value over the bits that a format such as "config:0-7,32-35" names, lowest first.
---@param event perfclock.EventRequest
---@param term perfclock.Term
---@param format string
local function place_bits(event, term, format)
  local field, ranges = format:match "^(config[12]?):(.*)$"
  local positions = ranges and machine.parse_ranges(ranges)
  if not positions then
    error(("the term '%s' (%s) is not supported"):format(term.key, format), 0)
  end
  local value = pmu.number(term.value or "1")
  if not value or (#positions < 64 and bit.rshift(value, #positions) ~= 0) then
    local message = "the term '%s' takes a number of at most %d bits, not '%s'"
    error(message:format(term.key, #positions, term.value), 0)
  end
  local word = uint64(event[field] or 0)
  for index, position in ipairs(positions) do
    local mask = bit.lshift(uint64(1), position)
    local set = bit.band(bit.rshift(value, index - 1), 1) ~= 0
    word = set and bit.bor(word, mask) or bit.band(word, bit.bnot(mask))
  end
  event[field] = word
end

---Applies a term that is one of the unit's fields, or the name of one of its events.
---@param event perfclock.EventRequest
---@param term perfclock.Term
---@param apply fun(event: perfclock.EventRequest, term: perfclock.Term) for the terms of the latter
---@return boolean known
function pmu.apply_term(event, term, apply)
  local folder = devices() .. event.unit
  local format = machine.read(folder .. "/format/" .. term.key)
  local named = term.key == "event" and term.value and not pmu.number(term.value) and term.value
  if format and not named then
    place_bits(event, term, format)
    return true
  end
  local alias = machine.read(folder .. "/events/" .. (named or term.key))
  for _, part in ipairs(pmu.split_terms(alias or "")) do
    if part.value ~= "?" then apply(event, part) end -- "?" is for the user to give
  end
  return alias ~= nil
end

---@param unit string
---@return table<string, boolean>
function pmu.term_names(unit)
  local names = base_names(unit .. "/format/*")
  for name in pairs(base_names(unit .. "/events/*")) do
    if not name:find "%." then names[name] = true end
  end
  return names
end

return pmu
