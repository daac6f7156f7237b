local events = require "perfclock.capture.events"
local generic = require "perfclock.capture.generic_events"
local kernel = require "perfclock.capture.kernel"
local pmu = require "perfclock.capture.pmu"
local text = require "perfclock.text"
local tracefs = require "perfclock.capture.tracefs"

-- perf's names for the kinds.
local KINDS = { hw = "hardware", sw = "software", hwcache = "cache" }
for _, kind in ipairs { "hardware", "software", "cache", "pmu", "breakpoint", "tracepoint" } do
  KINDS[kind] = kind
end

---@param spelling string
---@return boolean
local function can_be_sampled(spelling)
  return (kernel.takes(events.parse(spelling .. ":u")[1]))
end

---@param kinds table<string, true>? the only ones wanted
---@return { name: string, kind: string, note: string? }[]
local function offered(kinds)
  local list = {}
  for _, event in ipairs(generic.list) do
    if can_be_sampled(event.name) then
      local note = event.aliases[1] and "also " .. table.concat(event.aliases, ", ")
      list[#list + 1] = { name = event.name, kind = event.kind, note = note }
    end
  end
  for _, alias in ipairs(pmu.aliases()) do
    list[#list + 1] = { name = ("%s/%s/"):format(alias.unit, alias.name), kind = "pmu" }
  end
  if can_be_sampled "mem:0x1000/4:w" then
    list[#list + 1] = { name = "mem:ADDRESS[/LENGTH][:ACCESS]", kind = "breakpoint" }
  end
  if kinds and not kinds.tracepoint then return list end
  local place, advice = tracefs.locate()
  if not place then text.complain("tracepoints are left out: " .. advice) end
  for _, tracepoint in ipairs(place and tracefs.find(place, "*", "*") or {}) do
    list[#list + 1] = { name = tracepoint.name, kind = "tracepoint" }
  end
  return list
end

---@param event { name: string, kind: string, note: string? }
---@param word string
---@return boolean
local function matches(event, word)
  if KINDS[word] then return KINDS[word] == event.kind end
  local C = require("perfclock.core").C
  local names = (event.name .. " " .. (event.note or ""):sub(#"also " + 1)):lower()
  local pattern = word:find "[*?]" and word:lower() or "*" .. word:lower() .. "*"
  for name in names:gmatch "[^%s,]+" do
    if C.perfclock_pattern_matches(pattern, name, #name) then return true end
  end
  return false
end

---@param words string[]
---@return table<string, true>? # nil unless every word names a kind
local function kinds_among(words)
  local kinds = {}
  for _, word in ipairs(words) do
    if not KINDS[word] then return nil end
    kinds[KINDS[word]] = true
  end
  return next(kinds) and kinds
end

---@type perfclock.Command
return {
  description = "Lists the events that this machine offers to perfclock record -e.",
  examples = [[
  perfclock list
  perfclock list software cache
  perfclock list 'sched:*wak*'
]],

  flags = function(parser)
    local kinds = "hardware, software, cache, pmu, breakpoint or tracepoint"
    parser:argument("word", "Part of a name, a pattern, or a kind: " .. kinds .. "."):args "*"
  end,

  run = function(arguments)
    local ban, count = kernel.explain_ban(), 0
    if ban then error(ban, 0) end
    for _, event in ipairs(offered(kinds_among(arguments.word))) do
      local wanted = #arguments.word == 0
      for _, word in ipairs(arguments.word) do
        wanted = wanted or matches(event, word)
      end
      if wanted then
        local note = event.note and "; " .. event.note or ""
        assert(io.write(("%-49s %s%s\n"):format(text.printable(event.name), event.kind, note)))
        count = count + 1
      end
    end
    if count == 0 then text.complain "no event here matches" end
  end,
}
