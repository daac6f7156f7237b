-- A view: some recordings, and which of their samples are wanted. Everything that gives samples
-- gives one of these.
local Pass = require "perfclock.pass"
local readable = require "perfclock.readable"
local spelling = require "perfclock.spelling"
local window = require "perfclock.window"

---One recording's share of a view.
---@class perfclock.Input
---@field recording perfclock.Recording
---@field window any a `perfclock_scan`, of which only the windows count
---@field filters any[] each a `perfclock_filter *`
---@field hosts string[][]? the patterns of each `host` key in those, which log entries heed too
---@field open (fun(scan: any): any)? gives a `perfclock_feed *` of something other than the whole

---What a view shares with those narrowed from it, and with their samples.
---@class perfclock.Timeline
---@field zone perfclock.Zone
---@field recordings table<integer, perfclock.Recording> by a row's `origin`, from 0
---@field start_wall_ns perfclock.int64? of a merge
---@field lines table<string, any> compiled templates
---@field line_count integer
---@field [string] any what other modules remember about it

---@class perfclock.View
---@field span { from: perfclock.Moment?, to: perfclock.Moment?, seconds: number }
---@field clock perfclock.Clock
---@field info table<string, any> the recording's features: host, kernel, arch, cpus, command...
---@field events perfclock.Event[]
---@field lost number how many records were lost while recording
---@field complete boolean? false if it is cut off; nil while a stream may have more
---@field warnings string[] what was skipped or guessed so far
---@field recordings perfclock.View[] a view of each recording in it, whole
---@field print fun(self, template?: string, file?: string|file*): true a line for each sample
---@field moment fun(self, time: perfclock.Time): perfclock.Moment?, string?
---@field with_log fun(self, path: string|string[], options?: perfclock.LogOptions): fun(): table?
---@field export fun(self, path: string, options?: table): true?, string?
---@field unresolved fun(self): perfclock.Unresolved[]
---@field archive fun(self, folder: string): perfclock.ArchivedFile[]?, string?
---@field _inputs perfclock.Input[]
---@field _timeline perfclock.Timeline
---@field _window any
---@field _extras table<string, any>? more methods, which narrower views keep
local View = {}

---@type table<string, fun(view: perfclock.View): any>
local properties = {}

-- Methods in modules of their own, which are loaded when they are first used.
local ELSEWHERE = {
  print = "perfclock.print",
  moment = "perfclock.extent",
  with_log = "perfclock.log.interleave",
  top = "perfclock.summary",
  histogram = "perfclock.summary",
  threads = "perfclock.summary",
  diff = "perfclock.summary",
  at = "perfclock.summary",
  export = "perfclock.export",
  unresolved = "perfclock.symbols",
  archive = "perfclock.symbols",
}

---The names of a view's methods and properties, as keys.
---@param view perfclock.View
---@return table<string, true>
local function names_of(view)
  local names = {}
  for _, members in ipairs { View, properties, ELSEWHERE, view._extras or {} } do
    for name in pairs(members) do
      names[name] = true
    end
  end
  return names
end

local metatable = {
  __index = function(self, key)
    local extras = rawget(self, "_extras")
    local member = extras and extras[key] or View[key]
    if member then return member end
    if properties[key] then return properties[key](self) end
    if ELSEWHERE[key] then return require(ELSEWHERE[key])[key] end
    if type(key) ~= "string" or key == "status" or key:find "^_" then return nil end
    error(spelling.unknown("method or field", key, names_of(self)), 2)
  end,
  __tostring = function(self)
    return require "perfclock.overview"(self)
  end,
}

local views = { names_of = names_of }

---@param inputs perfclock.Input[]
---@param zone perfclock.Zone
---@return perfclock.View
function views.new(inputs, zone)
  local recordings = {}
  for index, input in ipairs(inputs) do
    recordings[index - 1] = input.recording
  end
  local timeline = { zone = zone, recordings = recordings, lines = {}, line_count = 0 }
  return setmetatable({ _inputs = inputs, _timeline = timeline, _window = window.ALL }, metatable)
end

---A view of a whole recording, or of what `open` feeds of it.
---@param recording perfclock.Recording
---@param open (fun(scan: any): any)?
---@return perfclock.View
function views.of(recording, open)
  return views.new(
    { { recording = recording, window = window.ALL, filters = {}, open = open } },
    recording.zone
  )
end

---@param value any
---@return boolean
function views.is(value)
  return getmetatable(value) == metatable
end

---@param self any
---@param method string
local function check_self(self, method)
  if not views.is(self) then error(("call this with a colon, as in rec:%s()"):format(method), 3) end
end

-- Methods -----------------------------------------------------------------------------------------

---A narrower view.
---@param filter perfclock.Filter?
---@return perfclock.View
function View:where(filter)
  check_self(self, "where")
  if filter == nil then return self end
  local inputs, narrowed = require("perfclock.filter").narrow(self, filter)
  local view =
    { _inputs = inputs, _timeline = self._timeline, _window = narrowed, _extras = self._extras }
  return setmetatable(view, metatable)
end

---An iterator over the samples, in time order.
---@param filter perfclock.Filter?
---@return fun(): perfclock.Sample?
function View:samples(filter)
  check_self(self, "samples")
  return require("perfclock.loops").iterate(self:where(filter), "samples")
end

---Calls `visit` for each sample, until it returns false.
---@param filter perfclock.Filter?
---@param visit fun(sample: perfclock.Sample): boolean?
---@overload fun(self: perfclock.View, visit: fun(sample: perfclock.Sample): boolean?)
function View:each(filter, visit)
  check_self(self, "each")
  if visit == nil then
    filter, visit = nil, filter --[[@as any]]
  end
  if type(visit) ~= "function" then error("each takes a function to call for each sample", 2) end
  require("perfclock.loops").each(self:where(filter), visit)
end

---An iterator over samples and all other records, in one order.
---@param filter perfclock.Filter?
---@return fun(): perfclock.Sample?
function View:records(filter)
  check_self(self, "records")
  local loops = require "perfclock.loops"
  if type(filter) ~= "table" or filter.type == nil then
    return loops.iterate(self:where(filter), "records")
  end
  local rest, types, known = {}, {}, require("perfclock.details").record_types()
  for key, value in pairs(filter) do
    rest[key] = value
  end
  rest.type = nil
  for _, name in ipairs(require("perfclock.filter").list(filter.type, "type")) do
    if not known[name] then error(spelling.unknown("record type", name, known), 2) end
    types[name] = true
  end
  return loops.iterate_types(self:where(rest), types)
end

---How many samples there are.
---@param filter perfclock.Filter?
---@return number
function View:count(filter)
  check_self(self, "count")
  return Pass.run(self:where(filter), "samples", function() end)
end

local Head = readable.lines "(no samples)"

---The first samples.
---@param count integer? by default ten
---@return perfclock.Sample[]
function View:head(count)
  check_self(self, "head")
  count = count or 10
  if type(count) ~= "number" or count < 0 then error("head takes a number of samples", 2) end
  local samples = setmetatable({}, Head)
  if count < 1 then return samples end
  self:each(function(sample)
    samples[#samples + 1] = sample
    return #samples + 1 <= count
  end)
  return samples
end

---Releases threads and descriptors, for all views of the same recordings. Kept samples stay right.
function View:close()
  check_self(self, "close")
  for _, input in ipairs(self._inputs) do
    input.recording:close()
  end
end

-- Properties --------------------------------------------------------------------------------------

function properties.span(view)
  return require("perfclock.extent").span(view, "samples")
end

function properties.clock(view)
  return require("perfclock.time.view_clock").of(view)
end

function properties.recordings(view)
  local list = {}
  for index, input in ipairs(view._inputs) do
    list[index] = views.of(input.recording, input.open)
  end
  return readable.table(list)
end

---Of a merge, what all its recordings agree on.
function properties.info(view)
  if view._timeline.info then return view._timeline.info end
  local details, info = require "perfclock.details", nil
  for _, input in ipairs(view._inputs) do
    local own = details.info(input.recording)
    for key, value in pairs(info or {}) do
      if readable.show(value) ~= readable.show(own[key]) then info[key] = nil end
    end
    info = info or own
  end
  view._timeline.info = info
  return info
end

function properties.events(view)
  local details, events, earlier = require "perfclock.details", readable.table {}, {}
  for _, input in ipairs(view._inputs) do
    local first_own = #events + 1
    for _, event in ipairs(input.recording:events()) do
      local described = details.event(event, input.recording)
      if not earlier[described.label] then events[#events + 1] = described end
    end
    for index = first_own, #events do
      earlier[events[index].label] = true
    end
  end
  return events
end

function properties.lost(view)
  local lost = 0
  for _, input in ipairs(view._inputs) do
    lost = lost + tonumber(input.recording:totals().lost)
  end
  return lost
end

function properties.complete(view)
  local complete = true ---@type boolean?
  for _, input in ipairs(view._inputs) do
    local totals = input.recording:totals()
    if totals.ended and not totals.complete then return false end
    if not totals.ended then complete = nil end
  end
  return complete
end

local Warnings = readable.lines "(no warnings)"

function properties.warnings(view)
  local list = setmetatable({}, Warnings)
  for _, input in ipairs(view._inputs) do
    local recording = input.recording
    if not recording.closed then recording:surveyed() end
    for _, warning in ipairs(recording:warnings()) do
      list[#list + 1] = #view._inputs > 1 and recording.path .. ": " .. warning or warning
    end
  end
  return list
end

return views
