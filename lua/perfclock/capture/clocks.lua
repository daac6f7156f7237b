-- The names of clocks, as a capture's options give them.
local settings = require "perfclock.capture.settings"
local spelling = require "perfclock.spelling"

local clocks = {}

clocks.PERF = -1

---Those that can stamp events, in the order in which to suggest them.
clocks.FOR_EVENTS = { "monotonic", "monotonic_raw", "realtime", "boottime", "tai", "perf" }

-- The ids of linux/time.h.
local IDS = {
  realtime = 0,
  monotonic = 1,
  process_cputime_id = 2,
  thread_cputime_id = 3,
  monotonic_raw = 4,
  realtime_coarse = 5,
  monotonic_coarse = 6,
  boottime = 7,
  realtime_alarm = 8,
  boottime_alarm = 9,
  tai = 11,
}
local SHORT = { mono = "monotonic", raw = "monotonic_raw", real = "realtime", boot = "boottime" }

---@param given string|number
---@param others table<string, integer> the names beyond POSIX's that are allowed
---@return { id: integer, name: string }
local function look_up(given, others)
  local text =
    tostring(given):lower():match("^%s*(.-)%s*$"):gsub("^clock_", ""):gsub("%f[-]%-(%a)", "_%1")
  local name, number = SHORT[text] or text, text:find "^%-?%d%d?%d?$" and tonumber(text)
  local known = {}
  for _, ids in ipairs { IDS, others } do
    for spelt, id in pairs(ids) do
      if spelt == name or id == number then return { id = id, name = spelt } end
      known[spelt] = true
    end
  end
  if number and number >= 0 then return { id = number, name = text } end
  error(spelling.unknown("clock", given, known), 0)
end

---The clock to stamp events with.
---@param given string|number
---@return { id: integer, name: string }
function clocks.for_events(given)
  return look_up(given, { perf = clocks.PERF })
end

---The further clocks to read at each snapshot.
---@param given string|(string|number)[]
---@return { id: integer, name: string }[]
function clocks.further(given)
  local list, seen = {}, {}
  for word in settings.joined(given):gmatch "[^,%s]+" do
    local clock = word:find "^/" and { id = 0, name = word } or look_up(word, { tsc = -9 })
    if not seen[clock.name] then list[#list + 1] = clock end
    seen[clock.name] = true
  end
  return list
end

return clocks
