-- A row as a plain table that lua-cjson encodes without loss. That library writes 14 digits, takes
-- no int64, writes an empty list as {}, and passes invalid UTF-8 on.
local core = require "perfclock.core"
local details = require "perfclock.details"
local ffi = require "ffi"
local frames = require "perfclock.frame"
local text = require "perfclock.text"

local band = require("bit").band

local LONGEST_NUMBER = 1e14
local room = ffi.new "char[32]"

---@param value any
---@return any
local function plain(value)
  local kind = type(value)
  if kind == "string" then return (text.valid(value)) end
  if kind == "cdata" then return (ffi.string(room, core.C.perfclock_integer_text(value, room))) end
  if kind == "number" and math.abs(value) >= LONGEST_NUMBER then return ("%d"):format(value) end
  if kind ~= "table" then return value end
  local copy = {}
  for key, member in pairs(value) do
    copy[type(key) == "string" and text.valid(key) or key] = plain(member)
  end
  return next(copy) ~= nil and copy or nil
end

local plain_frames = setmetatable({}, { __mode = "k" })

---@param stack perfclock.Frame[]?
---@return table[]?
local function plain_stack(stack)
  if not stack or #stack == 0 then return nil end
  local copy = {}
  for index = 1, #stack do
    local frame = stack[index]
    plain_frames[frame] = plain_frames[frame] or frames.totable(frame)
    copy[index] = plain_frames[frame]
  end
  return copy
end

---@param sample perfclock.Sample
---@return table
return function(sample)
  if type(sample) ~= "table" then error("call this with a colon, as in s:totable()", 2) end
  local batch = sample[1]
  local row = batch.rows[sample[2]]
  local timed = band(row.has, core.C.PERFCLOCK_HAS_WALL) ~= 0 or nil
  local copy = {
    type = sample.type,
    when = sample.when,
    wall = timed and sample.wall,
    wall_ns = timed and plain(sample.wall_ns),
    time = sample.time,
    time_ns = plain(sample.time_ns),
    elapsed = sample.elapsed,
    elapsed_ns = plain(sample.elapsed_ns),
    host = plain(sample.host),
    pid = sample.pid,
    tid = sample.tid,
    cpu = sample.cpu,
    comm = plain(sample.comm),
  }
  if copy.type == "sample" then
    copy.event, copy.sym, copy.dso = plain(sample.event), plain(sample.sym), plain(sample.dso)
    copy.period, copy.weight = plain(sample.period), plain(sample.weight)
    copy.cpu_seconds, copy.ip, copy.addr = sample.cpu_seconds, sample.ip, sample.addr
    copy.stack, copy.clocks = plain_stack(sample.stack), plain(sample.clocks)
  end
  if copy.type == "sample" and row.event.is_plain then return copy end
  for name, value in pairs(details.all(row, batch.recordings[row.origin])) do
    copy[name] = plain(value)
  end
  return copy
end
