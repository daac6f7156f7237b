-- What can be said about one event: its modifiers (":upp") and its terms ("/period=1000/").
local pmu = require "perfclock.capture.pmu"
local spelling = require "perfclock.spelling"

local settings = {}

---The fields of a `perfclock_event_request`, and a few that only guide the filling in of others.
---@class perfclock.EventRequest
---@field [string] any

local MODIFIERS = "ukhGHIpPSDWe"
local DEFAULT_STACK_BYTES, LARGEST_STACK_BYTES = 8192, 65528

---@param text string
---@return boolean
function settings.are_modifiers(text)
  return text:find("^[" .. MODIFIERS .. "]+$") ~= nil
end

---Gives modifiers the meaning that perf 6.1 does.
---@param event perfclock.EventRequest
---@param modifiers string those of the event and of its group
function settings.apply_modifiers(event, modifiers)
  local wrong = modifiers:match("[^" .. MODIFIERS .. "]")
  if wrong then
    local message = "the event '%s' has the unknown modifier '%s'; the modifiers are %s"
    error(message:format(event.name, wrong, (MODIFIERS:gsub(".", " %0"):sub(2))), 0)
  end
  local function has(letters)
    return modifiers:find("[" .. letters .. "]") ~= nil
  end
  event.levels_chosen = has "ukh"
  event.exclude_user = has "kh" and not has "u"
  event.exclude_kernel = has "uh" and not has "k"
  event.exclude_hv = has "uk" and not has "h"
  event.exclude_host = has "G" and not has "H"
  event.exclude_guest = not has "G" and (modifiers == "" or has "Hup")
  event.exclude_idle = has "I"
  event.precise_ip = select(2, modifiers:gsub("p", ""))
  if event.precise_ip > 3 then
    error(("the event '%s' has more than three p's"):format(event.name), 0)
  end
  event.most_precise = has "P"
  event.reads_group = has "S"
  event.weak = has "W"
  event.pinned, event.exclusive = has "D" and not event.follower, has "e" and not event.follower
end

---@param value any
---@param what string
---@param largest number
---@return integer
function settings.count(value, what, largest)
  local number = tonumber(value)
  if number and number >= 1 and number <= largest and number % 1 == 0 then return number end
  error(
    ("%s takes a whole number from 1 to %.0f, not '%s'"):format(what, largest, tostring(value)),
    0
  )
end

---A value as text; or a list's items, with commas between them.
---@param given any
---@return string
function settings.joined(given)
  local words = {}
  for index, item in ipairs(type(given) == "table" and given or { given }) do
    words[index] = tostring(item)
  end
  return table.concat(words, ",")
end

---@param value any
---@return integer
local function stack_bytes(value)
  return math.ceil(settings.count(value, "the size of a stack dump", LARGEST_STACK_BYTES) / 8) * 8
end

---Reads "fp", "fp,DEPTH", "dwarf", "dwarf,BYTES" or "no" into an event.
---@param event perfclock.EventRequest
---@param text string
function settings.apply_stacks(event, text)
  local mode, size = text:match "^([^,]*),?(.*)$"
  if mode == "dwarf" then
    event.sample_stack_user = event.sample_stack_user
      or size ~= "" and stack_bytes(size)
      or DEFAULT_STACK_BYTES
  elseif mode == "fp" and size ~= "" then
    event.sample_max_stack = event.sample_max_stack
      or settings.count(size, "a stack's depth", 65535)
  elseif mode ~= "fp" and mode ~= "no" then
    error(("stacks are recorded by 'fp' or 'dwarf', not by '%s'"):format(text), 0)
  end
  event.stacks = "PERFCLOCK_STACKS_" .. (mode == "no" and "NONE" or mode:upper())
end

local function set_word(event, value, key)
  event[key] = pmu.number(value or "")
    or error(("the term '%s' takes a number, not '%s'"):format(key, value or ""), 0)
end

local function set_rate(event, value, key)
  event.sample_period = settings.count(value, ("the term '%s'"):format(key), 2 ^ 53)
  event.freq = key == "freq"
end

local function set_inheritance(event, value, key)
  event.inherit = (key == "inherit") == (value ~= "0")
end

local TERMS = {
  config = set_word,
  config1 = set_word,
  config2 = set_word,
  period = set_rate,
  freq = set_rate,
  inherit = set_inheritance,
  ["no-inherit"] = set_inheritance,
  name = function(event, value)
    event.name = value ~= "" and value or error("the term 'name' needs a value", 0)
  end,
  ["call-graph"] = function(event, value)
    event.call_graph = value or "fp"
  end,
  ["stack-size"] = function(event, value)
    event.sample_stack_user = stack_bytes(value)
  end,
  ["max-stack"] = function(event, value)
    event.sample_max_stack = settings.count(value, "the term 'max-stack'", 65535)
  end,
}

---@param event perfclock.EventRequest
---@param term perfclock.Term
function settings.apply_term(event, term)
  if TERMS[term.key] then return TERMS[term.key](event, term.value, term.key) end
  if event.unit and pmu.apply_term(event, term, settings.apply_term) then return end
  local raw = event.unit and not term.value and term.key:match "^r0?x?(%x+)$"
  if raw then return set_word(event, "0x" .. raw, "config") end
  local known = event.unit and pmu.term_names(event.unit) or {}
  for name in pairs(TERMS) do
    known[name] = true
  end
  error(("in the event '%s': %s"):format(event.name, spelling.unknown("term", term.key, known)), 0)
end

return settings
