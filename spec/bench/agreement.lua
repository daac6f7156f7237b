-- Ways to check that two outputs, which may be far too large for memory, give the same answer.
local agreement = {}

local function filled_lines(path)
  local next_line = io.lines(path)
  return function()
    for line in next_line do
      if line ~= "" then return line end
    end
  end
end

--- Makes a row's `agree`: it pairs up the lines that are not blank, after `heading` lines of ours,
--- and raises unless there are some and `same(ours, theirs)` holds for each pair.
function agreement.by_line(same, heading)
  return function(our_path, peer_path)
    local our_lines, peer_lines, count = filled_lines(our_path), filled_lines(peer_path), 0
    for _ = 1, heading or 0 do
      our_lines()
    end
    while true do
      local ours, theirs = our_lines(), peer_lines()
      if not ours and not theirs then break end
      count = count + 1
      if not (ours and theirs and same(ours, theirs)) then
        error(("line %d differs\n  ours: %s\n  peer: %s"):format(count, ours, theirs), 0)
      end
    end
    if count == 0 then error("neither side printed anything", 0) end
  end
end

agreement.equal_lines = agreement.by_line(function(ours, theirs)
  return ours == theirs
end)

--- Whether a line of the time history has the times and the function of perf's line for the same
--- sample or frame. perf's times stop at the microsecond.
local function same_moment_and_function(ours, theirs)
  local time_of_day, time = theirs:match " (%d%d:%d%d:%d%d%.%d+) +(%d+%.%d+): "
  local sym = theirs:match "%s%x+ ([^ +]+)%S* %(.*%)$"
  if time and not (ours:find(time_of_day, 1, true) and ours:find(time, 1, true)) then
    return false
  end
  if not sym then return time ~= nil end
  local _, last = ours:find(" " .. sym:gsub("@.*", ""), 1, true)
  return last ~= nil and not ours:find("^[%w_]", last + 1)
end

--- `perfclock timehist` against `perf script -F +tod`.
agreement.time_history = agreement.by_line(same_moment_and_function, 1)

return agreement
