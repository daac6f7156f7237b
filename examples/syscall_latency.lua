-- How long each kind of system call took, and when the slowest began:
--
--   perfclock record -e 'syscalls:sys_enter_*' -e 'syscalls:sys_exit_*' -- COMMAND
--   luajit syscall_latency.lua perf.data
--
-- raw_syscalls:sys_enter and raw_syscalls:sys_exit work too, and give numbers for names.
local perfclock = require "perfclock"
local rec = assert(perfclock.open(arg[1] or "perf.data"))

local entered, calls, by_name = {}, {}, {}

local function tally(name, entry, ns)
  if not by_name[name] then
    by_name[name] = { name = name, count = 0, total_ns = 0, longest_ns = -1 }
    table.insert(calls, by_name[name])
  end
  local call = by_name[name]
  call.count, call.total_ns = call.count + 1, call.total_ns + ns
  if ns > call.longest_ns then
    call.longest_ns, call.slowest = ns, entry
  end
end

for s in rec:records { type = { "sample", "lost" } } do
  if s.type == "lost" then
    entered = {} -- an exit may be among them, and the next one would make a false pair
  else
    local side, name = s.event:match "syscalls:sys_(%a+)_?(.*)"
    name = name == "" and tostring(s.fields.id) or name
    local entry = entered[s.tid]
    if side == "enter" then
      entered[s.tid] = { name = name, sample = s }
    elseif side == "exit" then
      entered[s.tid] = nil
      if entry and entry.name == name then
        tally(name, entry.sample, s.elapsed_ns - entry.sample.elapsed_ns)
      end
    end
  end
end

table.sort(calls, function(a, b)
  return a.total_ns > b.total_ns
end)
print(("%-20s %8s %12s %12s  %s"):format("call", "count", "mean us", "longest us", "began"))
for _, call in ipairs(calls) do
  local mean_us, longest_us = call.total_ns / call.count / 1e3, call.longest_ns / 1e3
  local began = call.slowest:format "{when} in {comm} {tid}"
  print(("%-20s %8d %12.3f %12.3f  %s"):format(call.name, call.count, mean_us, longest_us, began))
end
