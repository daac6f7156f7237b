-- Refuses questions about what was not recorded, and says how to record it.
local core = require "perfclock.core"
local spelling = require "perfclock.spelling"

local C = core.C

local recorded = {}

local ADVICE = {
  [C.PERFCLOCK_HAS_TIME] = { "times", "record with -T" },
  [C.PERFCLOCK_HAS_TASK] = {
    "process or thread ids",
    "record with perf record or perfclock record",
  },
  [C.PERFCLOCK_HAS_CPU] = { "CPU numbers", "record with --sample-cpu" },
  [C.PERFCLOCK_HAS_IP] = { "addresses", "record with perf record or perfclock record" },
  [C.PERFCLOCK_HAS_ADDR] = { "data addresses", "record with -d" },
  [C.PERFCLOCK_HAS_WEIGHT] = { "weights", "record with -W" },
  [C.PERFCLOCK_HAS_STACK] = { "stacks", "record with -g" },
}

---The events that can have samples, each with its recording.
---@param timeline perfclock.Timeline
---@return { event: any, recording: perfclock.Recording }[]
function recorded.events(timeline)
  local all, sampled = {}, {}
  for origin = 0, #timeline.recordings do
    local recording = timeline.recordings[origin]
    for _, event in ipairs(recording:events()) do
      table.insert(all, { event = event, recording = recording })
      if not event.silent then table.insert(sampled, all[#all]) end
    end
  end
  return #sampled > 0 and sampled or all
end

---The PERFCLOCK_HAS_ flags of all events together.
---@param timeline perfclock.Timeline
---@return integer
function recorded.flags(timeline)
  if not timeline.flags then
    local flags = 0
    for _, entry in ipairs(recorded.events(timeline)) do
      flags = bit.bor(flags, entry.event.has)
    end
    timeline.flags = flags
  end
  return timeline.flags
end

---Raises unless some event has a PERFCLOCK_HAS_ flag.
---@param timeline perfclock.Timeline
---@param flag integer
---@param key string what needs it
function recorded.check(timeline, flag, key)
  if bit.band(recorded.flags(timeline), flag) ~= 0 then return end
  error(("'%s' needs %s, which were not recorded; %s"):format(key, unpack(ADVICE[flag])), 0)
end

---Raises unless some tracepoint has the field.
---@param timeline perfclock.Timeline
---@param name any
function recorded.check_field(timeline, name)
  local known = {}
  for _, entry in ipairs(recorded.events(timeline)) do
    for index = 0, math.huge do
      local field = C.perfclock_event_field(entry.event, index)
      if field == nil then break end
      known[core.string(field.name)] = true
    end
  end
  if known[name] then return end
  if next(known) then error(spelling.unknown("tracepoint field", name, known), 0) end
  local advice =
    "'fields.%s' needs a tracepoint, and none was recorded; record with -e SYSTEM:EVENT"
  error(advice:format(tostring(name)), 0)
end

---Raises unless some event's name or label matches.
---@param timeline perfclock.Timeline
---@param pattern string
function recorded.check_event(timeline, pattern)
  local names, seen = {}, {}
  for _, entry in ipairs(recorded.events(timeline)) do
    local event = entry.event
    for _, name in ipairs { event.name, event.label } do
      if C.perfclock_pattern_matches(pattern, name.text, name.length) then return end
    end
    local name = entry.recording:name(event.name)
    if not seen[name] then table.insert(names, name) end
    seen[name] = true
  end
  error(
    ("there is no event '%s'; the recording has %s"):format(pattern, table.concat(names, ", ")),
    0
  )
end

return recorded
