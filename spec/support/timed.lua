-- Recordings whose wall times are known by construction.
local builder = require "spec.support.builder"
local ffi = require "ffi"
local perfclock = require "perfclock"

local timed = {}

timed.int64 = ffi.typeof "int64_t"
--- 2027-01-04T13:03:07Z.
timed.BOOT = timed.int64(1799067787) * 1e9

local SNAPSHOT = "0x50434c4b00010001"
local STEP = 2
timed.PERIODIC, timed.START, timed.STOP = 0, 1, 3

--- Adds one of our recorder's snapshots: `time`, `wall`, `error`, `step` or `reason`, and
--- `others`, a table of further clocks' readings.
function timed.snapshot(file, values)
  local error_ns, others = values.error or 20, {}
  for name, value in pairs(values.others or {}) do
    others[#others + 1] = file:pack("c32 u64 u64 u64", name, values.time, value, error_ns)
  end
  local head = file:pack("u64 u64 u64 u64 u64", SNAPSHOT, 0, values.time, values.wall, error_ns)
  local counts = file:pack("u32 u32", values.step and STEP or values.reason or 0, #others)
  return file:record(78, head .. counts .. table.concat(others))
end

--- A file with samples at these times, on MONOTONIC unless `event` says otherwise.
function timed.samples(times, event, options)
  local file = builder.new(options)
  file:event(event or { clockid = 1 })
  for _, time in ipairs(times) do
    file:sample { time = time }
  end
  return file
end

--- Opens a builder or a path, quietly and in UTC.
function timed.open(file, options)
  options = options or {}
  options.quiet, options.tz = true, options.tz or "UTC"
  return assert(perfclock.open(type(file) == "string" and file or file:write(), options))
end

--- The wall times of a view's samples, in nanoseconds after BOOT; false where there is none.
function timed.walls(view)
  local walls = {}
  for sample in view:samples() do
    walls[#walls + 1] = sample.wall_ns and tonumber(sample.wall_ns - timed.BOOT) or false
  end
  return walls
end

return timed
