-- Every sample with its time of day, thread, function and stack: luajit demo.lua [FILE] [SYMFS]
local perfclock = require "perfclock"
local rec = assert(perfclock.open(arg[1] or "perf.data", { symfs = arg[2] }))
for s in rec:samples() do
  print(s:format "{when}  {comm} {tid}  {sym:<16} {stack}")
end
