-- Places a GPU's jobs on a recording's timeline: luajit gpu_trace.lua FILE TRACE
--
-- The trace counts in the GPU's own ticks. It has lines of two kinds:
--   sync TICKS WALL_TIME       both clocks, read together; at least twice
--   job FIRST LAST NAME
local perfclock = require "perfclock"
local rec = assert(perfclock.open(arg[1]))

local readings, jobs = {}, {}
for line in io.lines(arg[2]) do
  local ticks, wall = line:match "^sync (%d+) (.+)"
  if ticks then table.insert(readings, { tonumber(ticks), assert(rec:moment(wall)) }) end
  local first, last, name = line:match "^job (%d+) (%d+) (.+)"
  if name then
    table.insert(jobs, { first = tonumber(first), last = tonumber(last), name = name })
  end
end

local gpu = perfclock.clock_map(readings)
for _, job in ipairs(jobs) do
  local from, to = gpu:convert(job.first), gpu:convert(job.last)
  local samples, ms = rec:count { from = from, to = to }, tonumber(to - from) / 1e6
  print(("%s  %s  %.3f ms  %d samples"):format(rec:moment(from).when, job.name, ms, samples))
end
