-- A log's entry as a loop gives it: with the time fields and the methods of a sample.
local core = require "perfclock.core"
local ffi = require "ffi"
local template = require "perfclock.template"
local text = require "perfclock.text"

local C = core.C

local entry = {}

---@class perfclock.LogEntry : perfclock.Moment
---@field type "log"
---@field line string with its continuation lines, joined by "\n"
---@field path string of the log
---@field elapsed number?
---@field elapsed_ns number?
---@field host string?
local Entry = {}

-- A record header and nothing else, for the row that stands in for an entry.
local EMPTY_RECORD = ffi.new "uint8_t[8]"
local OWN_FIELDS = { line = true, type = true, host = true }

---An entry's text, safe for a terminal. It keeps its tabs and its line breaks.
---@param line string
---@return string
function entry.printable(line)
  return line:find "[^ -~]" and (line:gsub("[^\t\n]+", text.printable)) or line
end

---@param self perfclock.LogEntry
---@param timeline perfclock.Timeline
---@return table # a batch of one row that has the entry's times
local function as_batch(self, timeline)
  local has = C.PERFCLOCK_HAS_WALL
    + (self.time_ns and C.PERFCLOCK_HAS_TIME or 0)
    + (self.elapsed_ns and C.PERFCLOCK_HAS_ELAPSED or 0)
  local rows = ffi.new("perfclock_row[1]", {
    {
      time_ns = self.time_ns,
      wall_ns = self.wall_ns,
      elapsed_ns = self.elapsed_ns,
      event = C.perfclock_recording_event(timeline.recordings[0].handle, 0),
      record = EMPTY_RECORD,
      has = has,
    },
  })
  return { rows = rows, timeline = timeline }
end

---@param value string
---@param style string such as ">8" or ".40"
---@return string
local function styled(value, style)
  local align, width, precision = style:match "([<>]?)(%d*)%.?(%d*)s?$"
  value = entry.printable(value:sub(1, tonumber(precision) or -1))
  local padding = (" "):rep((tonumber(width) or 0) - #value)
  return align == ">" and padding .. value or value .. padding
end

---The core writes the times, and "-" for what only a sample has; the entry's own texts go between.
---@param source string a template
---@return string
function Entry:format(source)
  local batch, pieces, position = as_batch(self, getmetatable(self).timeline), {}, 1
  for start, key, style, after in source:gsub("{{", "  "):gmatch "(){%s*(%a+)%s*:?([^{}]*)}()" do
    if OWN_FIELDS[key] then
      pieces[#pieces + 1] = template.format(source:sub(position, start - 1), batch, 0)
      pieces[#pieces + 1], position = styled(self[key] or "-", style), after
    end
  end
  return table.concat(pieces) .. template.format(source:sub(position), batch, 0)
end

---@return table # plain, for lua-cjson
function Entry:totable()
  local copy = {}
  for key, value in pairs(self) do
    copy[key] = type(value) == "cdata" and tostring(value):match "^-?%d+"
      or type(value) == "string" and text.valid(value)
      or value
  end
  return copy
end

---@param self perfclock.LogEntry
---@return string
local function describe(self)
  return self.when .. " log " .. entry.printable(self.line)
end

---The metatable that makes entries of moments.
---@param timeline perfclock.Timeline that their templates are compiled for
---@return table
function entry.metatable(timeline)
  return { __index = Entry, __tostring = describe, timeline = timeline }
end

return entry
