-- Which event an export is of. Unlike events are never added together.
local C = require("perfclock.core").C
local Pass = require "perfclock.pass"
local recorded = require "perfclock.recorded"

local events = {}

---@param event any
---@param patterns string[]?
---@return boolean
local function is_wanted(event, patterns)
  for _, pattern in ipairs(patterns or { "*" }) do
    for _, name in ipairs { event.name, event.label } do
      if C.perfclock_pattern_matches(pattern, name.text, name.length) then return true end
    end
  end
  return false
end

---The names of the events that match, each once, in the recordings' order.
---@param view perfclock.View
---@param wanted perfclock.Names?
---@return string[]
local function names_of(view, wanted)
  local patterns = wanted and require("perfclock.filter").list(wanted, "event")
  for _, pattern in ipairs(patterns or {}) do
    recorded.check_event(view._timeline, pattern)
  end
  local names, seen = {}, {}
  for _, entry in ipairs(recorded.events(view._timeline)) do
    local name = entry.recording:name(entry.event.name)
    if not seen[name] and is_wanted(entry.event, patterns) then
      names[#names + 1], seen[name] = name, true
    end
  end
  return names
end

---@param view perfclock.View
---@param name string
---@return perfclock.View
local function view_of(view, name)
  if #names_of(view) == 1 then return view end
  return view:where { event = name:gsub("[*?\\]", "\\%0") }
end

---Whether a view may have samples: a stream cannot be tried.
---@param view perfclock.View
---@return boolean
local function may_have_samples(view)
  for _, input in ipairs(view._inputs) do
    if input.recording:is_stream() then return true end
  end
  local pass = Pass.open(view, "samples")
  local batch = pass:next()
  pass:close()
  return batch ~= nil
end

---The view of one event: of those that are wanted, the first that it has samples of.
---@param view perfclock.View
---@param wanted perfclock.Names?
---@return perfclock.View
---@return string name
function events.choose(view, wanted)
  local names, found = names_of(view, wanted), {}
  if #names == 0 then error("option 'event' names no event", 0) end
  for _, name in ipairs(#names > 1 and names or {}) do
    if #found < 2 and may_have_samples(view_of(view, name)) then found[#found + 1] = name end
  end
  local name = found[1] or names[1]
  if #found > 1 then
    local message = "showing %s, the first of its events; choose with --event among %s"
    view._inputs[1].recording:say(message:format(name, table.concat(names, ", ")))
  end
  return view_of(view, name), name
end

return events
