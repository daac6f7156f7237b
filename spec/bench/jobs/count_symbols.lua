local perfclock = require "perfclock"

local counts = {}
for s in assert(perfclock.open(arg[1])):samples() do
  local sym = s.sym
  counts[sym] = (counts[sym] or 0) + 1
end

local lines = {}
for sym, count in pairs(counts) do
  lines[#lines + 1] = sym .. " " .. count
end
table.sort(lines)
print(table.concat(lines, "\n"))
