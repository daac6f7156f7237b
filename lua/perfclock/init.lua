-- perfclock puts Linux perf samples on the wall clock and hands them to Lua.
if not rawget(_G, "jit") then
  error("perfclock needs LuaJIT: run this script with luajit, not with " .. _VERSION, 0)
end

local open = require "perfclock.open"

local perfclock = { version = require("perfclock.core").version }

---Opens a perf.data file, a directory that `perf record --threads` wrote, a FIFO, or "-" for
---standard input.
---@param path string? by default "perf.data"
---@param options perfclock.OpenOptions?
---@return perfclock.View?
---@return string? message
function perfclock.open(path, options)
  return open(path or "perf.data", options or {})
end

---Puts several recordings on one wall-clock timeline.
---@param list (perfclock.View|string)[] views, or paths to open
---@param options perfclock.OpenOptions? for the paths; `tz` is also the merged view's
---@return perfclock.View?
---@return string? message
function perfclock.merge(list, options)
  return require "perfclock.merge"(list, options or {})
end

---Records to a file until done, and opens it.
---@param options perfclock.CaptureOptions
---@return perfclock.View?
---@return string? message
function perfclock.record(options)
  return require("perfclock.capture").record(options)
end

---Starts a capture whose samples can be read as they come.
---@param options perfclock.CaptureOptions
---@return perfclock.Live?
---@return string? message
function perfclock.live(options)
  return require("perfclock.capture").live(options)
end

---A converter between two clocks, from pairs of simultaneous readings.
---@param pairs table
---@param options table?
function perfclock.clock_map(pairs, options)
  return require "perfclock.time.clock_map"(pairs, options)
end

return perfclock
