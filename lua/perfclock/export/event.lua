-- Which event an export is of. Unlike events are never added together.
local Pass = require "perfclock.pass"
local core = require "perfclock.core"
local ffi = require "ffi"
local recorded = require "perfclock.recorded"

local C = core.C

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
function events.names(view, wanted)
  local patterns = wanted and require("perfclock.filter").list(wanted, "event")
  for _, pattern in ipairs(patterns or {}) do
    if type(pattern) ~= "string" then
      error(("'event' takes names, not a %s"):format(type(pattern)), 0)
    end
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

---An input whose samples stand for a member of their group. A counter's change is since the sample
---before, so the window is applied afterwards.
---@param input perfclock.Input
---@param member any
---@return perfclock.Input
local function member_input(input, member)
  local function open(scan)
    local all = require("perfclock.window").ALL
    local from_start = ffi.new("perfclock_scan", scan) --[[@as any]]
    from_start.first_ns, from_start.first_wall_ns = all.first_ns, all.first_wall_ns
    local feed = input.open and input.open(from_start)
      or core.check(C.perfclock_feed_open(input.recording.handle, from_start, core.error))
    return core.check(C.perfclock_feed_member(feed, member, scan, core.error))
  end
  local recording, window, filters = input.recording, input.window, input.filters
  return { recording = recording, window = window, filters = filters, open = open }
end

---@param view perfclock.View
---@param name string
---@param is_read fun(event: any): boolean whether to take an event's samples from counters
---@return perfclock.View
local function with_member(view, name, is_read)
  local copy = view:where {}
  for index, input in ipairs(copy._inputs) do
    for _, event in ipairs(input.recording:events()) do
      if input.recording:name(event.name) == name and is_read(event) then
        copy._inputs[index] = member_input(input, event)
      end
    end
  end
  return copy
end

---The view of some events. One member of a group gets the samples of its leader.
---@param view perfclock.View
---@param wanted perfclock.Names
---@return perfclock.View
function events.narrow(view, wanted)
  local names = events.names(view, wanted)
  if #names == 1 then view = with_member(view, names[1], C.perfclock_event_is_only_read) end
  return view:where { event = wanted }
end

---As in perf report, an event that reads counters weighs by their changes, also if it leads.
---@param view perfclock.View
---@param name string
---@return perfclock.View
local function view_of(view, name)
  view = with_member(view, name, C.perfclock_event_reads_counters)
  if #events.names(view) == 1 then return view end
  return view:where { event = name:gsub("[*?\\]", "\\%0") }
end

---Whether an input's filters leave any event.
---@param input perfclock.Input
---@return boolean
local function admits_any(input)
  for _, event in ipairs(input.recording:events()) do
    local admitted = true
    for _, filter in ipairs(input.filters) do
      admitted = admitted and C.perfclock_filter_admits(filter, event)
    end
    if admitted then return true end
  end
  return false
end

---Whether a view may have samples. A stream cannot be tried, so its filters must tell.
---@param view perfclock.View
---@return boolean
local function may_have_samples(view)
  local streams, admitted = false, false
  for _, input in ipairs(view._inputs) do
    streams, admitted = streams or input.recording:is_stream(), admitted or admits_any(input)
  end
  if streams then return admitted end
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
  local names, found = events.names(view, wanted), {}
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
