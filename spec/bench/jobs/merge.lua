-- merge.lua merged|apart FILE: reads the file as eight hosts' recordings, merged or in turn.
local perfclock = require "perfclock"

local views, samples, tids = {}, 0, 0
for index = 1, 8 do
  views[index] = assert(perfclock.open(arg[2], { offset = index * 7 .. "us", quiet = true }))
end
for _, view in ipairs(arg[1] == "merged" and { assert(perfclock.merge(views)) } or views) do
  view:each(function(s)
    samples, tids = samples + 1, tids + s.tid
  end)
end
print(("%.0f %.0f"):format(samples, tids))
