-- Folded stacks and pictures. Stock perf draws nothing, so all are timed against its folded stacks,
-- which are the first step of a flame graph made with other tools.
local folded = require "spec.support.folded"
local recipes = require "spec.bench.recipes"
local shell = require "spec.support.shell"

local REPORT =
  "report --stdio --no-children --no-inline -g folded,0,caller,count --sort comm -w 8,15 -i"
local PERIOD = 20000

local function perfs_samples(path)
  local total = 0
  for _, count in pairs(folded.perfs(io.lines(path))) do
    total = total + count
  end
  return total
end

local function same_stacks(our_path, peer_path)
  local ours, theirs =
    folded.comparable(folded.ours(io.lines(our_path))), folded.perfs(io.lines(peer_path))
  assert(next(theirs), "perf printed no stacks")
  for stack, count in pairs(theirs) do
    if ours[stack] ~= count * PERIOD then error("the weights differ for " .. stack, 0) end
    ours[stack] = nil
  end
  if next(ours) then error("perf lacks " .. next(ours), 0) end
end

--- Agreement on the number of samples, which `count` finds in our output.
local function same_total(count)
  return function(our_path, peer_path)
    local ours, theirs = count(shell.read(our_path)), perfs_samples(peer_path)
    if ours ~= theirs then error(("%s samples, but perf has %d"):format(ours, theirs), 0) end
  end
end

local function samples_in_graph(text)
  return tonumber((text:match("<title>all %(([%d,]+) samples"):gsub(",", "")))
end

local function samples_in_page(text)
  return (select(2, text:match('"samples":%[(.-)%]'):gsub(",", "")) + 1) / 4
end

local function row(format, target, agree)
  return {
    name = "export, " .. format,
    input = "stacks.data",
    target = target,
    memory = false,
    ours = recipes.command("perfclock", "export", "-o", "-", "--format", format),
    peer = function(path)
      return ("perf %s %s"):format(REPORT, shell.quote(path))
    end,
    peer_name = "perf report -g folded",
    agree = agree,
  }
end

return {
  rows = {
    row("folded", 10, same_stacks),
    row("svg", 8, same_total(samples_in_graph)),
    row("html", 8, same_total(samples_in_page)),
  },
}
