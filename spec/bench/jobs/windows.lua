-- windows.lua windows|pass FILE: counts samples by symbol, in 10,000 short windows spread over the
-- recording or in one full pass. Either way it prints how many lie in those windows.
local perfclock = require "perfclock"

local WINDOWS, WIDTH_NS = 10000, 100000

local rec = assert(perfclock.open(arg[2], { quiet = true }))
local start_ns, spacing_ns = rec.span.from.wall_ns, math.ceil(rec.span.seconds * 1e9 / WINDOWS)
local width_ns = math.min(WIDTH_NS, spacing_ns)
local counts, inside = {}, 0

if arg[1] == "windows" then
  for index = 0, WINDOWS - 1 do
    local from = start_ns + index * spacing_ns
    for s in rec:samples { from = from, to = from + width_ns } do
      counts[s.sym], inside = (counts[s.sym] or 0) + 1, inside + 1
    end
  end
else
  for s in rec:samples() do
    counts[s.sym] = (counts[s.sym] or 0) + 1
    if s.elapsed_ns % spacing_ns < width_ns and s.elapsed_ns < WINDOWS * spacing_ns then
      inside = inside + 1
    end
  end
end
print(inside, next(counts) ~= nil)
