-- Samples and the entries of logs in one wall-clock order. An entry comes before a sample of the
-- same time.
local Pass = require "perfclock.pass"
local clock = require "perfclock.clock"
local core = require "perfclock.core"
local entry = require "perfclock.log.entry"
local extents = require "perfclock.extent"
local log = require "perfclock.log"
local moment = require "perfclock.time.moment"
local window = require "perfclock.window"

local C = core.C

local interleave = {}

---@param view perfclock.View
---@return perfclock.int64? from_ns the wall times that the view's windows let through
---@return perfclock.int64? to_ns
local function wall_window(view)
  local from_ns, to_ns = window.wall(view._window)
  if #view._inputs > 1 then return from_ns, to_ns end
  local recording, first_ns, end_ns = view._inputs[1].recording, window.event(view._window)
  first_ns = first_ns and clock.to_wall(recording, first_ns)
  end_ns = end_ns and clock.to_wall(recording, end_ns)
  if first_ns and not (from_ns and from_ns > first_ns) then from_ns = first_ns end
  if end_ns and not (to_ns and to_ns < end_ns) then to_ns = end_ns end
  return from_ns, to_ns
end

---@param view perfclock.View
---@param host string
---@return boolean
local function hides_host(view, host)
  for _, patterns in ipairs(view._inputs[1].hosts or {}) do
    local matches = false
    for _, pattern in ipairs(patterns) do
      matches = matches or C.perfclock_pattern_matches(pattern, host, #host)
    end
    if not matches then return true end
  end
  return false
end

---The entries of some logs that lie in a view's window, earliest first.
---@class perfclock.EntryQueue
---@field wall_ns perfclock.int64? of the next entry; nil at the end
---@field private view perfclock.View
---@field private context perfclock.TimeContext
---@field private metatable table
---@field private host string?
---@field private sources { log: perfclock.Log, path: string, place: integer, stop: integer }[]
---@field private front table? the source of the next entry
local Queue = {}
Queue.__index = Queue

---@private
function Queue:choose()
  self.front, self.wall_ns = nil, nil
  for _, source in ipairs(self.sources) do
    local wall_ns = source.place < source.stop and source.log:wall_ns(source.place)
    if wall_ns and not (self.wall_ns and self.wall_ns <= wall_ns) then
      self.front, self.wall_ns = source, wall_ns
    end
  end
end

---@param view perfclock.View
---@param paths string[]
---@param options perfclock.LogOptions
---@return perfclock.EntryQueue
function Queue.open(view, paths, options)
  local context, recording = extents.context(view), view._inputs[1].recording
  local from_ns, to_ns = wall_window(view)
  local self = setmetatable({ view = view, context = context, sources = {} }, Queue)
  self.metatable = entry.metatable(view._timeline)
  for index, path in ipairs(paths) do
    if type(path) ~= "string" then
      error("with_log takes the path of a log, or a list of them", 0)
    end
    local opened = log.open(path, options, context)
    for _, warning in ipairs(opened.warnings) do
      recording:warn(warning)
    end
    self.sources[index] = {
      log = opened,
      path = path,
      place = from_ns and opened:seek(from_ns) or 1,
      stop = to_ns and opened:seek(to_ns) or opened.count + 1,
    }
  end
  self.host = options.host or #view._inputs == 1 and recording:host() or nil
  if self.host and hides_host(view, self.host) then self.sources = {} end
  self:choose()
  return self
end

---@return perfclock.LogEntry
function Queue:take()
  local source, wall_ns = self.front, self.wall_ns
  ---@cast source -?
  local line, resolution = source.log:entry(source.place)
  local fields = moment.new(wall_ns, self.context, resolution) --[[@as table]]
  fields.type, fields.line, fields.path, fields.host = "log", line, source.path, self.host
  -- An entry from before the boot has no event time.
  if fields.time_ns and fields.time_ns <= 0 then
    fields.time, fields.time_ns = nil, nil
  end
  local start = self.start or self.view._timeline.start_wall_ns or self.context.span "samples"
  if start then
    self.start, fields.elapsed_ns = start, tonumber(wall_ns - start)
    fields.elapsed = fields.elapsed_ns / 1e9
  end
  source.place = source.place + 1
  self:choose()
  return setmetatable(fields, self.metatable)
end

---An iterator over samples and log entries.
---@param view perfclock.View
---@param path string|string[]
---@param options perfclock.LogOptions?
---@return fun(): perfclock.Sample|perfclock.LogEntry|nil
function interleave.with_log(view, path, options)
  if not require("perfclock.view").is(view) then
    error("call this with a colon, as in rec:with_log()", 2)
  end
  local queue = Queue.open(view, type(path) == "table" and path or { path or false }, options or {})
  local next_sample, sample, ended = view:samples(), nil, false
  return function()
    if not sample and not ended then
      sample = next_sample()
      ended = not sample
    end
    if queue.wall_ns then
      local wall_ns = sample and sample.wall_ns
      if ended or (wall_ns and queue.wall_ns <= wall_ns) then return queue:take() end
    end
    local result = sample
    sample = nil
    return result
  end
end

---@param item perfclock.LogEntry
---@param source string? the user's template for samples
---@return string
local function entry_text(item, source)
  if source and source:find "{%s*line[%s:}]" then return item:format(source) .. "\n" end
  local line = entry.printable(item.line)
  return (source and line or item.when .. " log " .. line:gsub("\n", "\n    ")) .. "\n"
end

---Writes the time history, or a template's lines, with the entries of `timehist --log` among them.
---@param view perfclock.View
---@param file file*
---@param options perfclock.PrintOptions
---@param paths string[]
---@param log_options perfclock.LogOptions
---@return number samples
function interleave.write(view, file, options, paths, log_options)
  local printing = require "perfclock.print"
  local queue = Queue.open(view, paths, log_options)
  local line, heading = printing.line(view, options)
  local function write_entry()
    printing.check(file:write(entry_text(queue:take(), options.template)))
  end
  local function flush()
    printing.check(file:flush())
  end
  printing.check(file:write(heading))
  local count = Pass.run(view, "samples", function(batch)
    local rows, first = batch.rows, 0
    for index = 0, batch.count - 1 do
      while queue.wall_ns and queue.wall_ns <= rows[index].wall_ns do
        printing.check(C.perfclock_line_print(line.handle, rows + first, index - first, file))
        first = index
        write_entry()
      end
    end
    printing.check(C.perfclock_line_print(line.handle, rows + first, batch.count - first, file))
  end, flush)
  while queue.wall_ns do
    write_entry()
  end
  flush()
  return count
end

return interleave
