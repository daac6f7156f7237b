-- A report for a program to read: luajit json_report.lua FILE
local cjson = require "cjson"
local perfclock = require "perfclock"
local rec = assert(perfclock.open(arg[1] or "perf.data"))

-- For each event and function: how many samples it has, and the first of them in full.
local groups = {}
for s in rec:samples() do
  local key = s.event .. "\0" .. s.sym
  groups[key] = groups[key] or { samples = 0, first = s:totable() }
  groups[key].samples = groups[key].samples + 1
end

local functions = {}
for _, group in pairs(groups) do
  group.event, group.sym = group.first.event, group.first.sym
  table.insert(functions, group)
end
table.sort(functions, function(a, b)
  if a.samples ~= b.samples then return a.samples > b.samples end
  return a.first.elapsed < b.first.elapsed
end)

local span = rec.span
print(cjson.encode {
  from = span.from and span.from.when,
  seconds = span.seconds,
  clock = { source = rec.clock.source, error = rec.clock.error },
  lost = rec.lost,
  functions = functions[1] and functions,
})
