local perfclock = require "perfclock"

local calls, failures = {}, {}
for s in assert(perfclock.open(arg[1])):samples() do
  local fields = s.fields
  local id = fields.id
  if s.event == "raw_syscalls:sys_enter" then
    calls[id] = (calls[id] or 0) + 1
  elseif tonumber(fields.ret) < 0 then
    failures[id] = (failures[id] or 0) + 1
  end
end

local lines = {}
for id, count in pairs(calls) do
  lines[#lines + 1] = ("%d %d %d"):format(id, count, failures[id] or 0)
end
table.sort(lines)
print(table.concat(lines, "\n"))
