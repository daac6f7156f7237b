local perfclock = require "perfclock"

local samples, tids, cpus, elapsed_ns = 0, 0, 0, 0
assert(perfclock.open(arg[1])):each(function(s)
  samples, tids, cpus = samples + 1, tids + s.tid, cpus + s.cpu
  elapsed_ns = s.elapsed_ns
end)
print(("%.0f %.0f %.0f %.0f"):format(samples, tids, cpus, elapsed_ns))
