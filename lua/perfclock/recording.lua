-- One open recording, which any number of views share.
local core = require "perfclock.core"
local ffi = require "ffi"
local new_table = require "table.new"
local spelling = require "perfclock.spelling"
local text = require "perfclock.text"
local zones = require "perfclock.time.zone"

local C = core.C

---@class perfclock.OpenOptions
---@field tz string? an IANA name, "UTC" or an offset; by default the local zone
---@field anchor any? a clock reference for a file that has none
---@field offset perfclock.Duration? added to wall times
---@field symfs string? a folder to look for binaries and symbols in
---@field kallsyms string? a copy of the recorded kernel's /proc/kallsyms
---@field vmlinux string? the recorded kernel's image
---@field inline boolean? expand inlined functions into frames of their own
---@field demangle boolean? by default true
---@field quiet boolean? keep warnings off standard error

---@class perfclock.Recording
---@field handle any the `perfclock_recording *`
---@field path string as messages name it
---@field options perfclock.OpenOptions
---@field zone perfclock.Zone
---@field closed boolean
---@field names table<integer, string> by the id of a `perfclock_name`
---@field frames table for perfclock.frame
---@field plans table for perfclock.details
---@field passes table<perfclock.Pass, true> those that are open
---@field on_close fun()? for an owner that has more to release
---@field private warning_list string[]
---@field private core_warnings integer how many of those came from the core
---@field private said table<string, true>
local Recording = {}
Recording.__index = Recording

Recording.OPTIONS = {
  tz = "string",
  anchor = true,
  offset = true,
  symfs = "string",
  kallsyms = "string",
  vmlinux = "string",
  inline = "boolean",
  demangle = "boolean",
  quiet = "boolean",
}

---@param options perfclock.OpenOptions
---@return ffi.cdata* # a `perfclock_open_options`, which borrows the options' strings
function Recording.core_options(options)
  local offset = options.offset
  local converted = ffi.new("perfclock_open_options", {
    symfs = options.symfs,
    kallsyms = options.kallsyms,
    vmlinux = options.vmlinux,
    demangle = options.demangle ~= false,
    inline_frames = options.inline or false,
    offset_ns = offset and require("perfclock.time.duration").parse(offset, "option 'offset'"),
  })
  return converted
end

-- The collector sees neither a recording's memory nor its descriptors, and in a script with much
-- data of its own it seldom runs. So it is run whenever the recordings that exist have doubled.
local FEWEST_TO_COLLECT = 32
local existing, existing_count, collect_at =
  setmetatable({}, { __mode = "k" }), 0, FEWEST_TO_COLLECT

---@param recording perfclock.Recording
local function count_in(recording)
  existing[recording], existing_count = true, existing_count + 1
  if existing_count < collect_at then return end
  collectgarbage()
  existing_count = 0
  for _ in pairs(existing) do
    existing_count = existing_count + 1
  end
  collect_at = math.max(2 * existing_count, FEWEST_TO_COLLECT)
end

---Takes over a recording that the core made.
---@param handle any
---@param path string
---@param zone perfclock.Zone
---@param options perfclock.OpenOptions
---@return perfclock.Recording
function Recording.new(handle, path, zone, options)
  local recording = setmetatable({
    handle = ffi.gc(handle, C.perfclock_recording_free),
    path = path,
    options = options,
    zone = zone,
    closed = false,
    names = new_table(1024, 0), -- an array in spite of its gaps, and so quick to look in
    frames = {},
    plans = {},
    passes = setmetatable({}, { __mode = "k" }),
    warning_list = {},
    core_warnings = 0,
    said = {},
  }, Recording)
  count_in(recording)
  return recording
end

---@param path string?
---@param option string
---@return string? message
local function unreadable(path, option)
  if not path then return nil end
  local file, message = io.open(path)
  if not file then return ("option '%s': %s"):format(option, message) end
  file:close()
end

---The zone that the options name, provided that it and the files that they name exist.
---@param options perfclock.OpenOptions
---@return perfclock.Zone?
---@return string? message
function Recording.look_up(options)
  local zone, message = zones.new(options.tz)
  message = message
    or unreadable(options.symfs, "symfs")
    or unreadable(options.kallsyms, "kallsyms")
    or unreadable(options.vmlinux, "vmlinux")
  return not message and zone or nil, message
end

---@param path string
---@param options perfclock.OpenOptions
---@return perfclock.Recording?
---@return string? message
function Recording.open(path, options)
  if type(path) ~= "string" then error(("a path is a string, not a %s"):format(type(path)), 0) end
  spelling.check("option", options, Recording.OPTIONS)
  local zone, message = Recording.look_up(options)
  if not zone then return nil, message end
  local handle = C.perfclock_recording_open(path, Recording.core_options(options), core.error)
  if handle == nil then return nil, core.message() end
  return Recording.new(handle, path == "-" and "standard input" or path, zone, options)
end

---@param name any a `const perfclock_name *` of this recording's
---@return string
function Recording:name(name)
  local known = self.names[name.id]
  if known then return known end
  known = ffi.string(name.text, name.length)
  self.names[name.id] = known
  return known
end

---@return string?
function Recording:host()
  local name = C.perfclock_recording_host(self.handle)
  return name ~= nil and self:name(name) or nil
end

---@return boolean
function Recording:is_stream()
  return C.perfclock_recording_is_stream(self.handle)
end

---Scans a file, the first time.
---@return any handle
function Recording:surveyed()
  core.check(C.perfclock_recording_survey(self.handle, core.error))
  return self.handle
end

---@return any # a `perfclock_totals`
function Recording:totals()
  local totals = ffi.new "perfclock_totals"
  core.check(C.perfclock_recording_totals(self.handle, totals, core.error))
  return totals
end

---@return any[] # each a `const perfclock_event *`
function Recording:events()
  local handle, events = self:surveyed(), {}
  while true do
    local event = C.perfclock_recording_event(handle, #events)
    if event == nil then return events end
    events[#events + 1] = event
  end
end

---Says something about the recording on standard error, once.
---@param message string
function Recording:say(message)
  if self.said[message] or self.options.quiet then return end
  self.said[message] = true
  text.complain(self.path .. ": " .. message)
end

---Adds to the warnings, and says it.
---@param message string
function Recording:warn(message)
  for _, earlier in ipairs(self.warning_list) do
    if earlier == message then return end
  end
  table.insert(self.warning_list, message)
  self:say(message)
end

---Collects the core's new warnings, and says them.
---@return string[] # all so far
function Recording:warnings()
  while true do
    local message = C.perfclock_recording_warning(self.handle, self.core_warnings)
    if message == nil then return self.warning_list end
    self.core_warnings = self.core_warnings + 1
    self:warn(ffi.string(message))
  end
end

function Recording:close()
  if self.closed then return end
  self.closed = true
  for pass in pairs(self.passes) do
    pass:close()
  end
  if self.on_close then self.on_close() end
  C.perfclock_recording_close(self.handle)
  self:warnings()
end

return Recording
