-- How each of a row's common fields is read, by its name.
local clock = require "perfclock.clock"
local core = require "perfclock.core"
local ffi = require "ffi"
local zones = require "perfclock.time.zone"

local C = core.C
-- Compiled code takes a local function for a constant, and must look any other up.
local band, tonumber = require("bit").band, tonumber
local address, name_of = require("perfclock.values").address, require("perfclock.recording").name
local symbol_id = C.perfclock_row_symbol_id

local SAMPLE = C.PERFCLOCK_ROW_SAMPLE
local HAS_TIME, HAS_ELAPSED = C.PERFCLOCK_HAS_TIME, C.PERFCLOCK_HAS_ELAPSED
local HAS_WALL, HAS_TASK, HAS_CPU = C.PERFCLOCK_HAS_WALL, C.PERFCLOCK_HAS_TASK, C.PERFCLOCK_HAS_CPU
local HAS_IP, HAS_PERIOD, HAS_ADDR =
  C.PERFCLOCK_HAS_IP, C.PERFCLOCK_HAS_PERIOD, C.PERFCLOCK_HAS_ADDR
local HAS_WEIGHT = C.PERFCLOCK_HAS_WEIGHT

local int64 = ffi.typeof "int64_t" --[[@as any]]
local seconds = require("perfclock.time.duration").seconds

-- Calls are returned in parentheses, here and in what these call: LuaJIT gives up on a loop that
-- makes more than fifteen tail calls.

---Each takes as many as it needs of a row, its recording, its batch and its index there.
---@type table<string, function>
local get = {}

local type_names = setmetatable({}, {
  __index = function(known, number)
    known[number] = ffi.string(C.perfclock_row_type_name(number))
    return known[number]
  end,
})

function get.type(row)
  return type_names[row.type]
end

-- Times -------------------------------------------------------------------------------------------

---@param row any
---@param recording perfclock.Recording
---@return boolean
local function has_wall(row, recording)
  if band(row.has, HAS_WALL) ~= 0 then return true end
  clock.explain(recording)
  return false
end

function get.when(row, recording, batch)
  if has_wall(row, recording) then return (zones.format(batch.timeline.zone, row.wall_ns)) end
end

function get.wall(row, recording)
  if has_wall(row, recording) then return (seconds(row.wall_ns)) end
end

function get.wall_ns(row, recording)
  if has_wall(row, recording) then return row.wall_ns end
end

function get.time(row)
  if band(row.has, HAS_TIME) ~= 0 then return (seconds(int64(row.time_ns))) end
end

function get.time_ns(row)
  if band(row.has, HAS_TIME) ~= 0 then return (int64(row.time_ns)) end
end

function get.elapsed(row)
  if band(row.has, HAS_ELAPSED) ~= 0 then return tonumber(row.elapsed_ns) / 1e9 end
end

function get.elapsed_ns(row)
  if band(row.has, HAS_ELAPSED) ~= 0 then return (tonumber(row.elapsed_ns)) end
end

-- Who and what ------------------------------------------------------------------------------------

function get.pid(row)
  if band(row.has, HAS_TASK) ~= 0 then return row.pid end
end

function get.tid(row)
  if band(row.has, HAS_TASK) ~= 0 then return row.tid end
end

function get.cpu(row)
  if band(row.has, HAS_CPU) ~= 0 then return row.cpu end
end

function get.comm(row, recording)
  if row.comm ~= nil then return (name_of(recording, row.comm)) end
end

function get.host(_, recording)
  return (recording:host())
end

function get.event(row, recording)
  if row.type == SAMPLE then return (name_of(recording, row.event.name)) end
end

function get.period(row)
  if band(row.has, HAS_PERIOD) ~= 0 then return (tonumber(row.period)) end
end

function get.cpu_seconds(row)
  if band(row.has, HAS_PERIOD) ~= 0 and row.event.counts_ns then
    return tonumber(row.period) / 1e9
  end
end

function get.weight(row)
  if band(row.has, HAS_WEIGHT) ~= 0 then return (tonumber(C.perfclock_row_weight(row))) end
end

-- Where -------------------------------------------------------------------------------------------

function get.ip(row)
  if band(row.has, HAS_IP) ~= 0 then return (address(row.ip)) end
end

function get.ip64(row)
  if band(row.has, HAS_IP) ~= 0 then return row.ip end
end

function get.addr(row)
  if band(row.has, HAS_ADDR) ~= 0 then return (address(C.perfclock_row_addr(row))) end
end

function get.addr64(row)
  if band(row.has, HAS_ADDR) ~= 0 then return (C.perfclock_row_addr(row)) end
end

function get.sym(row, recording, batch, index)
  if band(row.has, HAS_IP) == 0 then return nil end
  return recording.names[symbol_id(row, batch.count - index)]
    or name_of(recording, C.perfclock_row_frame(row).symbol)
end

function get.dso(row, recording)
  if band(row.has, HAS_IP) ~= 0 then
    return (name_of(recording, C.perfclock_row_frame(row).object))
  end
end

function get.offset(row)
  local frame = band(row.has, HAS_IP) ~= 0 and C.perfclock_row_frame(row)
  if frame and frame.resolved then return (tonumber(frame.offset)) end
end

function get.kernel(row)
  if band(row.has, HAS_IP) ~= 0 then return C.perfclock_row_frame(row).kernel end
end

local Stack = require("perfclock.readable").lines "(an empty stack)"
local new_frame, stack_of = require("perfclock.frame").new, require "perfclock.stack"

function get.stack(row, recording)
  local stack = stack_of(row, recording, new_frame)
  return stack and setmetatable(stack, Stack)
end

get.fields = require "perfclock.fields"

get.clocks = clock.other_clocks

return get
