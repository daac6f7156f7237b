-- Ways to check that two outputs, which may be far too large for memory, give the same answer.
local misnames = require "spec.support.misnames"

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
  for word in ours:gmatch "%S+" do
    if misnames.pair(sym, word) then return true end
  end
  local _, last = ours:find(" " .. sym:gsub("@.*", ""), 1, true)
  return last ~= nil and not ours:find("^[%w_]", last + 1)
end

--- `perfclock timehist` against `perf script -F +tod`.
agreement.time_history = agreement.by_line(same_moment_and_function, 1)

local function totals_by_name(path)
  local totals = {}
  for line in filled_lines(path) do
    local sym, count = line:match "^(.*) (%d+)$"
    sym = misnames.merged(sym)
    totals[sym] = (totals[sym] or 0) + count
  end
  return totals
end

--- For outputs whose lines are a function's name and a count, in any order.
function agreement.counts_by_name(our_path, peer_path)
  local ours, theirs = totals_by_name(our_path), totals_by_name(peer_path)
  if not next(theirs) then error("the peer printed nothing", 0) end
  for _, totals in ipairs { ours, theirs } do
    for sym in pairs(totals) do
      if ours[sym] ~= theirs[sym] then
        error(("%s has %s samples, but %s for the peer"):format(sym, ours[sym], theirs[sym]), 0)
      end
    end
  end
end

return agreement
