-- Shows on the terminal how far slow work has come.
--
-- The note is drawn after the cursor, which stays where it was. The code that erases it then waits
-- in the buffers of standard output and error, so whatever is written next wipes the note first.
local Pass = require "perfclock.pass"
local ffi = require "ffi"
local text = require "perfclock.text"

ffi.cdef [[
int isatty(int descriptor);
int getpgrp(void);
int tcgetpgrp(int descriptor);
int setvbuf(void *file, char *buffer, int mode, size_t size);
int perfclock_read_clock(int clock, long *time) asm("clock_gettime");
]]

local progress = {}

local PATIENCE, INTERVAL = 1, 0.1
-- The first scan is one call, which cannot report. From a disk, one of this size takes a second.
local LONG_SCAN_BYTES = 128 * 2 ^ 20
local MONOTONIC, LINE_BUFFERED = 1, 1
local ERASE = "\27[K"
-- Saves the cursor, and turns wrapping off; then undoes both.
local DRAW = "\0277\27[?7l%s\27[K\27[?7h\0278"

local reading, error_buffer = ffi.new "long[2]", ffi.new "char[256]"
local shown, due = false, 0
-- The pass being reported, which inner loops do not displace, and when it first and last gave rows.
local followed, began, heard = nil, 0, 0

---@return number seconds
local function now()
  ffi.C.perfclock_read_clock(MONOTONIC, reading)
  return tonumber(reading[0]) + tonumber(reading[1]) / 1e9
end

---@param note string
local function draw(note)
  if ffi.C.tcgetpgrp(2) ~= ffi.C.getpgrp() then return end -- a job in the background
  local shares_terminal = ffi.C.isatty(1) == 1
  if shares_terminal then io.stdout:flush() end
  if not shown then ffi.C.setvbuf(io.stderr, error_buffer, LINE_BUFFERED, 256) end
  shown = true
  io.stderr:write(DRAW:format(text.printable(note)))
  io.stderr:flush()
  io.stderr:write(ERASE)
  if shares_terminal then io.stdout:write(ERASE) end
end

function progress.wipe()
  if not shown then return end
  shown = false
  if ffi.C.isatty(1) == 1 then io.stdout:flush() end
  io.stderr:flush()
  io.stderr:setvbuf "no"
end

---The times between which a view's rows lie, where they are known without reading anything.
---@param view perfclock.View
---@return { key: string?, first: any, last: any }
local function bounds_of(view)
  local key = #view._inputs > 1 and "wall_ns" or "time_ns"
  for _, input in ipairs(view._inputs) do
    if input.recording:is_stream() then return {} end
    local info = require("perfclock.details").info(input.recording)
    if info.compression then -- its span would have to be unpacked
      if key == "wall_ns" or not info.last_sample_ns then return {} end
      return { key = key, first = info.first_sample_ns, last = info.last_sample_ns }
    end
  end
  local span = view.span
  if not (span.from and span.to and span.from[key]) then return {} end
  return { key = key, first = span.from[key], last = span.to[key] }
end

local known_bounds = setmetatable({}, { __mode = "k" })

---@param pass perfclock.Pass
---@param batch any
---@return string
local function describe(pass, batch)
  local inputs = pass.view._inputs
  local subject = #inputs == 1 and inputs[1].recording.path:match "[^/]*/*$"
    or #inputs .. " recordings"
  local count = require("perfclock.summary.tabular").count(pass.rows) .. " records"
  local bounds = known_bounds[pass] or bounds_of(pass.view)
  known_bounds[pass] = bounds
  if not bounds.key or bounds.last <= bounds.first or batch.count == 0 then
    return ("reading %s: %s"):format(subject, count)
  end
  local done = ffi.cast("int64_t", batch.rows[batch.count - 1][bounds.key] - bounds.first)
  local percent = 100 * tonumber(done) / tonumber(bounds.last - bounds.first)
  return ("reading %s: %d%%, %s"):format(subject, math.max(0, math.min(percent, 100)), count)
end

---@param pass perfclock.Pass
---@param batch any nil when the pass has closed
local function observe(pass, batch)
  if not batch then
    if pass ~= followed then return end
    followed = nil
    -- Among many short passes the note stays, or it would only flicker.
    return heard - began > INTERVAL and progress.wipe()
  end
  local time = now()
  if followed and pass ~= followed and time < heard + PATIENCE then return end
  followed, began, heard = pass, pass == followed and began or time, time
  if time < due then return end
  due = time + INTERVAL
  draw(describe(pass, batch))
end

---Begins a piece of work, whose passes are reported once it has taken a second.
function progress.begin()
  -- A pipe may lead to a program that writes to this terminal at any time.
  local piped = ffi.C.isatty(1) == 0 and not io.stdout:seek()
  if piped or ffi.C.isatty(2) == 0 or os.getenv "TERM" == "dumb" then return end
  followed, due = nil, now() + PATIENCE
  Pass.observer = observe
end

---Says that a view's files are being scanned, if they are large. It scans nothing itself.
---@param view perfclock.View
function progress.expect_scan(view)
  if not Pass.observer then return end
  local bytes = 0
  for _, input in ipairs(view._inputs) do
    local file = require("perfclock.details").file(input.recording)
    bytes = bytes + (tonumber(file.data_size) or 0)
  end
  if bytes >= LONG_SCAN_BYTES then draw(("scanning %.0f MiB of records"):format(bytes / 2 ^ 20)) end
end

return progress
