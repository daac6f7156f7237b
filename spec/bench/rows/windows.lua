-- Selecting by time, and merging.
local agreement = require "spec.bench.agreement"
local perfclock = require "perfclock"
local recipes = require "spec.bench.recipes"

-- The event times, as text, that lie 50% and 51% into a recording.
local function middle(path)
  local span = assert(perfclock.open(path, { quiet = true })).span
  local function at(share)
    return ("%.9f"):format(span.from.time + share * span.seconds)
  end
  return at(0.5), at(0.51)
end

local function job(script, mode)
  return recipes.command("luajit", "spec/bench/jobs/" .. script, mode)
end

return {
  rows = {
    {
      name = "timehist, a window of 1%",
      input = "stacks.data",
      target = 3,
      ours = function(path)
        local from, to = middle(path)
        return { "perfclock", "timehist", "--time-from", from, "--time-to", to, path }
      end,
      peer = function(path)
        local window = table.concat({ middle(path) }, ",")
        return { "perf", "script", "-F", "+tod", "--no-inline", "--time", window, "-i", path }
      end,
      peer_name = "perf script --time",
      agree = agreement.time_history,
    },
    {
      name = "10,000 short windows",
      input = "flat.data",
      target = 1 / 3,
      ours = job("windows.lua", "windows"),
      peer = job("windows.lua", "pass"),
      peer_name = "our one full pass",
    },
    {
      name = "merging eight files",
      input = "flat.data",
      target = 1 / 1.5,
      ours = job("merge.lua", "merged"),
      peer = job("merge.lua", "apart"),
      peer_name = "ours, one at a time",
    },
  },
}
