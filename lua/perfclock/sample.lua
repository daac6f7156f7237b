-- What a loop gives: a sample, or another record. It is a handle, { batch, index }, whose fields
-- are decoded when they are read, and it stays right for as long as a script keeps it.
local details = require "perfclock.details"
local get = require "perfclock.getters"
local template = require "perfclock.template"
local totable = require "perfclock.totable"

---A field that was not recorded is nil.
---@class perfclock.Sample
---@field type string "sample", or in `records` another, such as "mmap" or "switch"
---@field when string? RFC 3339 with nine decimals, in the view's zone
---@field wall number? Unix time
---@field time number? seconds on the event clock
---@field elapsed number? seconds since the recording's first sample
---@field wall_ns perfclock.int64?
---@field time_ns perfclock.int64?
---@field elapsed_ns number? exact for 104 days
---@field pid integer?
---@field tid integer?
---@field cpu integer?
---@field period number?
---@field weight number?
---@field cpu_seconds number? the period of a clock event
---@field event string?
---@field comm string?
---@field host string?
---@field sym string? "[unknown]" if no symbol covers the address
---@field offset number? into the symbol
---@field dso string?
---@field kernel boolean?
---@field ip string? such as "0x401000"
---@field addr string?
---@field ip64 ffi.cdata*?
---@field addr64 ffi.cdata*?
---@field stack perfclock.Frame[]? innermost first
---@field fields table<string, any>? a tracepoint's
---@field format fun(self: perfclock.Sample, template: string): string
---@field totable fun(self: perfclock.Sample): table
---@field [string] any

local SAMPLE = require("perfclock.core").C.PERFCLOCK_ROW_SAMPLE

---@param self perfclock.Sample
---@param source string
---@return string
local function format(self, source)
  return (template.format(source, self[1], self[2]))
end

function get.format()
  return format
end

function get.totable()
  return totable
end

local Sample = { __tostring = template.summarize }

-- A name that a sample has no value for may be one of another record's own fields.
function Sample.__index(self, key)
  local batch = self[1]
  local row = batch.rows[self[2]]
  local recording, getter = batch.recordings[row.origin], get[key]
  if getter then
    local value = getter(row, recording, batch, self[2])
    if value ~= nil or row.type == SAMPLE then return value end
  end
  return (details.get(row, recording, key, get))
end

return Sample
