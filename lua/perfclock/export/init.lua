-- `view:export`: picks the format and the event, and puts the finished file in its place.
local core = require "perfclock.core"
local ffi = require "ffi"
local overwriting = require "perfclock.overwriting"
local printing = require "perfclock.print"
local spelling = require "perfclock.spelling"

local C = core.C

local exports = {}

---An option of a writer's, which is also a flag of the command: `log_tz` is `--log-tz`.
---@class perfclock.WriterOption
---@field name string
---@field types string|true as for `spelling.check`; "boolean" makes a flag without a value
---@field help string
---@field argname string?
---@field many boolean? the flag may be repeated, and gives a list

---Where a writer writes: to either of these.
---@class perfclock.Target
---@field file file* open for writing, and closed afterwards
---@field path string of that file, which is empty; "-" for the standard output

---A module `perfclock.export.NAME`. One that adds samples up asks for `one_event`, which is then
---named in its options. `write` gives how many samples there were, and raises to fail.
---@class perfclock.Writer
---@field options perfclock.WriterOption[]?
---@field one_event boolean|(fun(options: table): boolean)|nil
---@field write fun(view: perfclock.View, target: perfclock.Target, options: table): number

---@class perfclock.Format
---@field name string of its writer
---@field extensions string[] which also name it; messages give the first
---@field binary boolean? it is not for a terminal
---@field owner_only boolean? it may hold a program's memory

---@type perfclock.Format[]
exports.FORMATS = {
  { name = "folded", extensions = { "folded", "collapsed" } },
  { name = "svg", extensions = { "svg" } },
  { name = "html", extensions = { "html", "htm" } },
  { name = "pprof", extensions = { "pb.gz", "pprof" }, binary = true },
  { name = "firefox", extensions = { "json" } },
  { name = "ndjson", extensions = { "ndjson", "jsonl" } },
  { name = "csv", extensions = { "csv" } },
  { name = "data", extensions = { "data" }, binary = true, owner_only = true },
}

local STANDARD_OUTPUT = { ["-"] = true, ["/dev/stdout"] = true, ["/dev/fd/1"] = true }

ffi.cdef 'int perfclock_export_isatty(int descriptor) asm("isatty");'

---The format that is named, or else the one that the path's extension stands for.
---@param path string
---@param name string?
---@return perfclock.Format?
---@return string? message
function exports.format(path, name)
  local wanted, usual = name and name:lower():gsub("^%.", ""), {}
  for index, format in ipairs(exports.FORMATS) do
    usual[index] = format.extensions[1]
    for _, extension in ipairs(format.extensions) do
      if wanted == format.name or wanted == extension then return format end
      if not wanted and path:lower():sub(-#extension - 1) == "." .. extension then return format end
    end
  end
  local list = table.concat(usual, ", ")
  if name then return nil, ("there is no format '%s'; there are %s"):format(name, list) end
  local advice = "cannot tell the format from '%s': end the name with one of %s, or give --format"
  if STANDARD_OUTPUT[path] then advice = "'%s' has no extension: give --format, one of %s" end
  return nil, advice:format(path, list)
end

---@param format perfclock.Format
---@return perfclock.Writer
function exports.writer(format)
  return require("perfclock.export." .. format.name)
end

---The view of the event that was asked for, or for a writer that takes one, of the first.
---@param view perfclock.View
---@param writer perfclock.Writer
---@param options table its `event` becomes the name of the one that was chosen
---@return perfclock.View
local function choose_event(view, writer, options)
  local one = writer.one_event
  if type(one) == "function" then one = one(options) end
  if not one and not options.event then return view end
  local events = require "perfclock.export.event"
  if not one then return events.narrow(view, options.event) end
  view, options.event = events.choose(view, options.event)
  return view
end

---@param path string
---@param format perfclock.Format
---@param write fun(target: perfclock.Target): number
---@return number samples
local function write_to(path, format, write)
  if STANDARD_OUTPUT[path] then
    if format.binary and ffi.C.perfclock_export_isatty(1) == 1 then
      error("the standard output is a terminal: send this format to a file or a pipe", 0)
    end
    printing.check(io.stdout:flush())
    local count = write { file = io.stdout, path = "-" }
    printing.check(io.stdout:flush())
    return count
  end
  local destination =
    core.check(C.perfclock_destination_open(path, format.owner_only or false, core.error))
  local file
  local written, result = pcall(function()
    local temporary = ffi.string(C.perfclock_destination_path(destination))
    file = io.open(temporary, "w")
    printing.check(file)
    ---@cast file file*
    local count = write { file = file, path = temporary }
    printing.check(file:close())
    core.check(C.perfclock_destination_publish(destination, core.error))
    return count
  end)
  if io.type(file) == "file" then io.close(file) end
  C.perfclock_destination_close(destination)
  if not written then error(result, 0) end
  return result
end

---Raises for an option that the writer does not know, or of the wrong type.
---@param given table
---@param writer perfclock.Writer
---@return table # a copy
local function checked(given, writer)
  local known = { format = "string", event = "string|table" } ---@type table<string, any>
  local options = {}
  for _, option in ipairs(writer.options or {}) do
    known[option.name] = option.types
  end
  spelling.check("option", given, known)
  for key, value in pairs(given) do
    options[key] = value
  end
  return options
end

---Raises to fail.
---@param view perfclock.View
---@param path string
---@param format perfclock.Format
---@param given table options
---@return number samples
function exports.write(view, path, format, given)
  local writer = exports.writer(format)
  local options = checked(given, writer)
  local logs = require("perfclock.filter").list(options.log or {}, "log")
  overwriting.check(view, STANDARD_OUTPUT[path] and "/dev/stdout" or path, logs)
  return write_to(path, format, function(target)
    return writer.write(choose_event(view, writer, options), target, options)
  end)
end

---Writes the view in the format that the extension, or `options.format`, names.
---@param view perfclock.View
---@param path string "-" is the standard output
---@param options table? `format`, `event`, and the format's own
---@return true?
---@return string? message
function exports.export(view, path, options)
  if not require("perfclock.view").is(view) then
    error("call this with a colon, as in rec:export()", 2)
  end
  if type(path) ~= "string" then error("export takes a path, such as 'profile.svg'", 2) end
  options = options or {}
  if type(options) ~= "table" then spelling.check("option", options, {}) end
  spelling.check("option", { format = options.format }, { format = "string" })
  local format, refusal = exports.format(path, options.format)
  if not format then return nil, refusal end
  checked(options, exports.writer(format))
  local written, failure = pcall(exports.write, view, path, format, options)
  if written then return true end
  if tostring(failure):find "interrupted!$" then error(failure, 0) end
  return nil, tostring(failure)
end

return exports
