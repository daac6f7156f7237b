-- A time history of one's own, which points out each thread's pauses: luajit time_history.lua FILE
local perfclock = require "perfclock"
local rec = assert(perfclock.open(arg[1] or "perf.data"))

local PAUSE_NS = 20e6

local previous = {}
for s in rec:samples() do
  local gap_ns = s.elapsed_ns - (previous[s.tid] or s.elapsed_ns)
  previous[s.tid] = s.elapsed_ns
  local note = gap_ns >= PAUSE_NS and ("  (after %.1f ms)"):format(gap_ns / 1e6) or ""
  print(s:format "{when:%H:%M:%S.%6N} {comm:<16} {tid:>7} {sym}" .. note)
end
