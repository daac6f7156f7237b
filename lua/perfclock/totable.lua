-- A row as a plain table that lua-cjson encodes without loss. That library writes 14 digits, takes
-- no int64, writes an empty list as {}, and passes invalid UTF-8 on.
local core = require "perfclock.core"
local details = require "perfclock.details"
local ffi = require "ffi"
local frames = require "perfclock.frame"
local get = require "perfclock.getters"
local new_table = require "table.new"
local stack_of = require "perfclock.stack"
local text = require "perfclock.text"

local C = core.C
local band = require("bit").band

local LONGEST_NUMBER = 1e14
local room = ffi.new "char[32]"

---@param value perfclock.int64?
---@return string?
local function digits(value)
  return value and ffi.string(room, C.perfclock_integer_text(value, room))
end

---@param value number?
---@return number|string|nil
local function plain_number(value)
  return value and math.abs(value) >= LONGEST_NUMBER and ("%d"):format(value) or value
end

---@param value string?
---@return string?
local function plain_text(value)
  return value and text.valid(value)
end

---@param value any
---@return any
local function plain(value)
  local kind = type(value)
  if kind == "string" then return (text.valid(value)) end
  if kind == "cdata" then return (digits(value)) end
  if kind == "number" then return (plain_number(value)) end
  if kind ~= "table" then return value end
  if next(value) == nil then return nil end
  local length = #value
  local copy = new_table(length, length > 0 and 0 or 8)
  for key, member in pairs(value) do
    copy[type(key) == "string" and text.valid(key) or key] = plain(member)
  end
  return next(copy) ~= nil and copy or nil
end

---@param sample perfclock.Sample
---@return table
return function(sample)
  if type(sample) ~= "table" then error("call this with a colon, as in s:totable()", 2) end
  local batch = sample[1]
  local row = batch.rows[sample[2]]
  local recording = batch.recordings[row.origin]
  local timed = band(row.has, C.PERFCLOCK_HAS_WALL) ~= 0 or nil
  local is_sample = row.type == C.PERFCLOCK_ROW_SAMPLE or nil
  local stack = is_sample and stack_of(row, recording, frames.plain)
  local copy = {
    type = get.type(row),
    when = get.when(row, recording, batch),
    wall = timed and get.wall(row, recording),
    wall_ns = timed and digits(get.wall_ns(row, recording)),
    time = get.time(row),
    time_ns = digits(get.time_ns(row)),
    elapsed = get.elapsed(row),
    elapsed_ns = plain_number(get.elapsed_ns(row)),
    host = plain_text(get.host(row, recording)),
    pid = get.pid(row),
    tid = get.tid(row),
    cpu = get.cpu(row),
    comm = plain_text(get.comm(row, recording)),
    event = is_sample and plain_text(get.event(row, recording)),
    sym = is_sample and plain_text(get.sym(row, recording, batch, sample[2])),
    dso = is_sample and plain_text(get.dso(row, recording)),
    period = is_sample and plain_number(get.period(row)),
    weight = is_sample and plain_number(get.weight(row)),
    cpu_seconds = is_sample and get.cpu_seconds(row),
    ip = is_sample and get.ip(row),
    addr = is_sample and get.addr(row),
    stack = stack and stack[1] and stack,
    clocks = is_sample and plain(get.clocks(row)),
    fields = is_sample and row.event.tracepoint ~= nil and plain(get.fields(row, recording)) or nil,
  }
  if is_sample and row.event.is_plain then return copy end
  for name, value in pairs(details.all(row, recording)) do
    copy[name] = plain(value)
  end
  return copy
end
