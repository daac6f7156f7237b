-- Checks the options of a capture, and works out from them what to ask of the core.
local clocks = require "perfclock.capture.clocks"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local machine = require "perfclock.capture.machine"
local selection = require "perfclock.capture.selection"
local settings = require "perfclock.capture.settings"
local spelling = require "perfclock.spelling"

ffi.cdef "int getpagesize(void);"

local plan = {}

---@class perfclock.CaptureOptions
---@field command (string|number)[]? a program and its arguments
---@field pid (number|string|number[])? running processes
---@field tid (number|string|number[])? running threads
---@field cpus (number|string|number[])? such as "0-3,8"
---@field all boolean? every task on every CPU
---@field events (string|table)? in perf's spelling; an item can be `{ name, filter = "..." }`
---@field freq (number|string)? samples a second, or "max"
---@field period (number|string)? events between samples
---@field stacks (boolean|string)? "fp", "fp,DEPTH", "dwarf" or "dwarf,BYTES"
---@field addresses boolean?
---@field offcpu boolean?
---@field switches boolean? as `offcpu`, without its stacks
---@field inherit boolean? false leaves out new threads and processes
---@field clockid (string|number)?
---@field clocks (string|(string|number)[])?
---@field duration perfclock.Duration?
---@field output string?
---@field compress (boolean|number|string)? a zstd level
---@field ring (number|string)? pages for each CPU, or a size such as "16M"
---@field keep perfclock.Duration?
---@field keep_bytes (number|string)?
---@field queue_bytes (number|string)? how much may wait for a live script
---@field signals boolean? false leaves SIGINT and SIGTERM alone
---@field [string] any those of `perfclock.open`

plan.OPTIONS = {
  command = "table",
  pid = "number|string|table",
  tid = "number|string|table",
  cpus = "number|string|table",
  all = "boolean",
  events = "string|table",
  freq = "number|string",
  period = "number|string",
  stacks = "boolean|string",
  addresses = "boolean",
  offcpu = "boolean",
  switches = "boolean",
  inherit = "boolean",
  clockid = "string|number",
  clocks = "string|table",
  duration = "number|string|cdata",
  output = "string",
  compress = "boolean|number|string",
  ring = "number|string",
  keep = "number|string|cdata",
  keep_bytes = "number|string",
  queue_bytes = "number|string",
  signals = "boolean",
}

local DEFAULT_KEEP_BYTES, DEFAULT_QUEUE_BYTES, LARGEST_RING_BYTES = 2 ^ 28, 2 ^ 26, 2 ^ 32
local UNIT_BYTES = { [""] = 1, k = 2 ^ 10, m = 2 ^ 20, g = 2 ^ 30 }

---@param given number|string such as 4096, "64K" or "1.5GiB"
---@param option string
---@return number
local function parse_size(given, option)
  local count, unit = tostring(given):lower():match "^%s*([%d.e+]+)%s*([kmg]?)i?b?%s*$"
  local bytes = tonumber(count) and math.ceil(tonumber(count) * UNIT_BYTES[unit])
  if bytes and bytes >= 1 and bytes < 2 ^ 53 then return bytes end
  error(("option '%s' takes a size such as 64M, not '%s'"):format(option, given), 0)
end

---@param given number|string
---@return integer
local function ring_pages(given)
  local page = ffi.C.getpagesize()
  local wanted = tonumber(given) and given or math.ceil(parse_size(given, "ring") / page)
  wanted = settings.count(wanted, "option 'ring', in pages,", LARGEST_RING_BYTES / page)
  local pages = 1
  while pages < wanted do
    pages = pages * 2
  end
  return pages
end

---@param given any
---@param option string
---@return any # an `int64_t`
local function positive_duration(given, option)
  local ns = duration.parse(given, ("option '%s'"):format(option))
  return ns > 0 and ns or error(("option '%s' must be longer than zero"):format(option), 0)
end

---@param given any a number, a list, or a text such as "1,4-6"
---@param option string
---@return integer[]
local function parse_ids(given, option)
  if given == nil then return {} end
  local text = settings.joined(given)
  local ids, seen = {}, {}
  for _, id in ipairs(machine.parse_ranges(text) or {}) do
    if not seen[id] and id < 2 ^ 31 then ids[#ids + 1] = id end
    seen[id] = true
  end
  if #ids > 0 then return ids end
  error(("option '%s' takes numbers, such as 1 or 1,4-6, not '%s'"):format(option, text), 0)
end

---@param chosen integer[]?
---@return integer[] online
---@return integer[] sampled
local function choose_cpus(chosen)
  local online, text = machine.online_cpus()
  if not chosen then return online, online end
  local exists = {}
  for _, cpu in ipairs(online) do
    exists[cpu] = true
  end
  for _, cpu in ipairs(chosen) do
    if not exists[cpu] then error(("CPU %d is not online; these are: %s"):format(cpu, text), 0) end
  end
  return online, chosen
end

---@param given (string|number)[]
---@return string[]
local function parse_command(given)
  local words = {}
  for index = 1, math.max(table.maxn(given), 1) do
    local word = given[index]
    if (type(word) ~= "string" and type(word) ~= "number") or tostring(word):find "%z" then
      error('option \'command\' takes a program and its arguments, as in { "make", "-j4" }', 0)
    end
    words[index] = tostring(word)
  end
  return words
end

---Raises for an option that does not exist, or has a value of the wrong type.
---@param options perfclock.CaptureOptions
---@param more table<string, any> further options to allow
function plan.check(options, more)
  local known = {}
  for _, list in ipairs { plan.OPTIONS, more } do
    for name, types in pairs(list) do
      known[name] = types
    end
  end
  spelling.check("option", options, known)
end

---@param options perfclock.CaptureOptions
local function check_combination(options)
  if not (options.command or options.pid or options.tid or options.cpus or options.all) then
    error("say what to record: a command, a pid (-p), a tid (-t), cpus (-C) or all (-a)", 0)
  elseif options.all and (options.pid or options.tid) then
    error("record either all (-a), or a pid (-p) or tid (-t), not both", 0)
  elseif options.freq and options.period then
    error("sample either at a freq (-F) or with a period (-c), not both", 0)
  elseif options.output and options.output:find "%z" then
    error("option 'output' holds a NUL, which no path can", 0)
  end
end

---The fields of a `perfclock_capture_request`, as Lua values.
---@class perfclock.CapturePlan
---@field warnings string[]
---@field [string] any

---All that does not depend on this kernel. Raises if a value makes no sense.
---@param options perfclock.CaptureOptions
---@return perfclock.CapturePlan
function plan.parse(options)
  check_combination(options)
  local keeps = options.keep or options.keep_bytes
  local keep_bytes = keeps and parse_size(options.keep_bytes or DEFAULT_KEEP_BYTES, "keep_bytes")
  local queue_bytes = options.queue_bytes or math.min(DEFAULT_QUEUE_BYTES, keep_bytes or math.huge)
  local command = options.command and parse_command(options.command)
  local command_line = { "perfclock", "record", command and "--" }
  for index, word in ipairs(command or {}) do
    command_line[index + 3] = word
  end
  local level = options.compress == true and 1 or options.compress
  return {
    warnings = {},
    command_line = command_line,
    command = command,
    pids = parse_ids(options.pid, "pid"),
    tids = parse_ids(options.tid, "tid"),
    every_task = options.all or (options.cpus ~= nil and not options.pid and not options.tid),
    cpus = options.cpus and parse_ids(options.cpus, "cpus"),
    sampling = selection.parse(options),
    addresses = options.addresses,
    switches = options.offcpu or options.switches,
    clock = clocks.for_events(options.clockid or "monotonic"),
    clocks = clocks.further(options.clocks or {}),
    duration_ns = options.duration and positive_duration(options.duration, "duration"),
    stops_on_signal = options.signals ~= false,
    ring_pages = options.ring and ring_pages(options.ring),
    output = options.output,
    compression = level and tonumber(level) ~= 0 and settings.count(level, "option 'compress'", 22)
      or 0,
    keep_ns = options.keep and positive_duration(options.keep, "keep"),
    keep_bytes = keep_bytes,
    queue_bytes = parse_size(queue_bytes, "queue_bytes"),
  }
end

---Adds the CPUs and the events. Raises if this machine lacks one.
---@param parsed perfclock.CapturePlan
function plan.fit_to_machine(parsed)
  parsed.online_cpus, parsed.cpus = choose_cpus(parsed.cpus)
  local said = {}
  parsed.events = selection.choose(parsed.sampling, function(warning)
    if not said[warning] then table.insert(parsed.warnings, warning) end
    said[warning] = true
  end)
  for _, event in ipairs(parsed.events) do
    parsed.tracefs = parsed.tracefs or event.tracefs
  end
end

return plan
