-- Writes a line for each sample: the user's template, or the time history.
local Pass = require "perfclock.pass"
local core = require "perfclock.core"
local ffi = require "ffi"
local recorded = require "perfclock.recorded"
local template = require "perfclock.template"
local views = require "perfclock.view"

local C = core.C

local printing = {}

ffi.cdef 'const char *perfclock_describe_errno(int number) asm("strerror");'

---@class perfclock.PrintOptions
---@field template string? instead of the time history
---@field hide_unresolved boolean? leave out frames that have no symbol
---@field stacks boolean? false leaves them out of the time history

---@param view perfclock.View
---@return table[] # for each a title, a template key and a width
local function history_columns(view)
  local timeline, event_width, host_width, latest_ns = view._timeline, #"event", #"host", 0
  for _, entry in ipairs(recorded.events(timeline)) do
    event_width = math.max(event_width, math.min(entry.event.name.length, 40))
    host_width = math.max(host_width, math.min(#(entry.recording:host() or ""), 24))
    local attr_clock = C.perfclock_recording_clock_id(entry.recording.handle)
    if attr_clock == 0 or attr_clock == 11 then latest_ns = 1e18 end
  end
  local timed = not require("perfclock.clock").missing(timeline.recordings[0])
  local when_width = #require("perfclock.time.zone").format(timeline.zone, os.time() * 1e9)
  local columns = {
    { "time of day", "when", timed and when_width or #"time of day" },
    { "event time", "time", latest_ns > 0 and 20 or 17, right = true },
    { "cpu", "cpu", 3, right = true },
    { "event", "event", event_width },
    { "comm", "comm", 15 },
    { "    pid/tid", "pid:>7}/{tid", 7, title_width = 15 },
    { "address", "ip", 18, right = true },
    { "symbol", "sym", 30 },
  }
  if #view._inputs > 1 then table.insert(columns, 2, { "host", "host", host_width }) end
  return columns
end

---@param view perfclock.View
---@param options perfclock.PrintOptions
---@return perfclock.Line
---@return string heading
local function history(view, options)
  local titles, fields = {}, {}
  for index, column in ipairs(history_columns(view)) do
    local title, key, width = unpack(column)
    local padding = (" "):rep((column.title_width or width) - #title)
    titles[index] = column.right and padding .. title or title .. padding
    fields[index] = ("{%s:%s%d}"):format(key, column.right and ">" or "<", width)
  end
  local line = template.compile(table.concat(fields, " ") .. " {dso}\n", view._timeline, {})
  if options.stacks ~= false then
    local source = "\t{frame.ip:>18} {frame.sym} ({frame.dso})\n"
    local below =
      template.compile(source, view._timeline, { hide_unresolved = options.hide_unresolved })
    C.perfclock_line_set_stack(line.handle, ffi.gc(below.handle, nil))
  end
  return line, table.concat(titles, " ") .. " object\n"
end

---The line to write for each sample, and the heading above them all.
---@param view perfclock.View
---@param options perfclock.PrintOptions
---@return perfclock.Line
---@return string heading
function printing.line(view, options)
  local source = options.template
  local line, heading
  if source == nil or type(source) == "string" and (source:find "sym" or source:find "stack") then
    Pass.expect_symbols(view)
  end
  if source == nil then
    line, heading = history(view, options)
  else
    local line_options = { ending = "\n", hide_unresolved = options.hide_unresolved }
    line = template.compile(source, view._timeline, line_options)
  end
  template.explain_times(line)
  return line, heading or ""
end

---Raises if a write failed, with errno's text.
---@param succeeded any
function printing.check(succeeded)
  if succeeded then return end
  error("cannot write the output: " .. ffi.string(ffi.C.perfclock_describe_errno(ffi.errno())), 0)
end

---@param view perfclock.View
---@param file file*
---@param options perfclock.PrintOptions
---@return number samples
function printing.write(view, file, options)
  local line, heading = printing.line(view, options)
  local function flush()
    printing.check(file:flush())
  end
  Pass.rehearse(view, function(batch)
    return C.perfclock_line_rehearse(line.handle, batch.rows, batch.count)
  end)
  printing.check(file:write(heading))
  local count = Pass.run(view, "samples", function(batch)
    printing.check(C.perfclock_line_print(line.handle, batch.rows, batch.count, file))
  end, flush)
  flush()
  return count
end

---@param view perfclock.View
---@param source string|file*|nil a template; by default the time history
---@param target string|file*|nil a path or an open file; by default the standard output
---@return true
function printing.print(view, source, target)
  if not views.is(view) then error("call this with a colon, as in rec:print()", 2) end
  if
    io.type(source --[[@as any]])
  then
    source, target = nil, source
  end
  local options = { template = source }
  if type(target) ~= "string" then
    target = target or io.output()
    if io.type(target) ~= "file" then error("print writes to a path or an open file", 2) end
    printing.write(view, target, options)
    return true
  end
  require("perfclock.overwriting").check(view, target)
  printing.line(view, options) -- a bad template must not cost the file's contents
  local file, message = io.open(target, "w")
  if not file then error("cannot write " .. message, 0) end
  local written, failure = pcall(printing.write, view, file, options)
  local closed = file:close()
  if not written then error(failure, 0) end
  printing.check(closed)
  return true
end

return printing
