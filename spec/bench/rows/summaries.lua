-- Summaries: `top` against perf's report, and `at` against a report of the same window.
local cjson = require "cjson"
local perfclock = require "perfclock"
local recipes = require "spec.bench.recipes"
local report = require "spec.support.report"
local shell = require "spec.support.shell"

local KEYS = "dso,sym"

local function perf_report(path, flags)
  return recipes.command("perf", unpack(shell.join(report.flags(KEYS), flags, { "-i" })))(path)
end

local function top_row(name, input)
  return {
    name = name,
    input = input,
    target = 6,
    ours = recipes.command("perfclock", "top", "--json", "--by", KEYS),
    peer = function(path)
      return perf_report(path)
    end,
    peer_name = "perf report",
    agree = function(ours, theirs)
      report.check(shell.read(theirs), cjson.decode(shell.read(ours)), KEYS)
    end,
  }
end

-- The 100 ms in the middle of a recording, as moments.
local function middle(path)
  local rec = assert(perfclock.open(path, { quiet = true }))
  local centre_ns = (rec.span.from.wall_ns + rec.span.to.wall_ns) / 2
  return rec:moment(centre_ns), rec:moment(centre_ns - 50e6), rec:moment(centre_ns + 50e6 - 1)
end

return {
  rows = {
    top_row("top, flat", "flat.data"),
    top_row("top, stacks", "stacks.data"),
    {
      -- perf reports on the window alone; `at` also compares it with all the rest.
      name = "at, stacks",
      input = "stacks.data",
      target = 1,
      ours = function(path)
        return { "perfclock", "at", "--json", "--window=100ms", middle(path).when, path }
      end,
      peer = function(path)
        local _, first, last = middle(path)
        return perf_report(path, { "--time", ("%.9f,%.9f"):format(first.time, last.time) })
      end,
      peer_name = "perf report --time",
      agree = function(ours, theirs)
        report.check(shell.read(theirs), cjson.decode(shell.read(ours)).functions, KEYS)
      end,
    },
  },
}
