-- Prints how many samples each thread has in a profile for the Firefox Profiler.
local profile = require("cjson").decode(assert(io.open(arg[1])):read "*a")
local counts, lines = {}, {}
for _, thread in ipairs(profile.threads) do
  local tid = tostring(thread.tid):match "^%d+"
  for _, weight in ipairs(thread.samples.weight) do
    counts[tid] = (counts[tid] or 0) + weight
  end
end
for tid, count in pairs(counts) do
  lines[#lines + 1] = tid .. " " .. count
end
table.sort(lines)
print(table.concat(lines, "\n"))
