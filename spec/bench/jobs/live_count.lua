-- Counts by thread the system calls of a command, as they happen. Prints the total and losses.
local perfclock = require "perfclock"

local options = { command = { unpack(arg) }, events = "raw_syscalls:sys_enter", quiet = true }
local live, by_thread, total = assert(perfclock.live(options)), {}, 0
for s in live:samples() do
  by_thread[s.tid] = (by_thread[s.tid] or 0) + 1
end
for _, count in pairs(by_thread) do
  total = total + count
end
print(total, live.lost)
