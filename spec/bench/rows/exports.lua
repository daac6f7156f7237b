-- The exports that other tools read. Stock perf writes neither pprof nor CSV and cuts no slices, so
-- those rows are timed against the nearest thing that it does.
local agreement = require "spec.bench.agreement"
local need = require "spec.support.need"
local recipes = require "spec.bench.recipes"
local shell = require "spec.support.shell"

local UNHURRIED = { timeout = 3600 }

local function export(format)
  return recipes.command("perfclock", "export", "-o", "-", "--format", format)
end

-- Agreement on what a line for sh, with `%s` for the output's path, prints of either side.
local function digests(our_line, peer_line)
  return function(our_path, peer_path)
    local function digest(line, path)
      local result = shell.temp_path "digest"
      shell.check(("{ %s; } >%s"):format(line:format(shell.quote(path)), result), UNHURRIED)
      return result
    end
    agreement.equal_lines(digest(our_line, our_path), digest(peer_line or our_line, peer_path))
  end
end

-- perf's JSON has a member a line. Of each sample: its time, its thread and its innermost function.
local function same_samples(our_path, peer_path)
  local next_line, count = io.lines(peer_path), 0
  local function member(key)
    for line in next_line do
      local value = line:match('^%s*"' .. key .. '": "?([^",]*)')
      if value then return value end
    end
  end
  for line in io.lines(our_path) do
    count = count + 1
    local time, tid, sym = line:match '"time_ns":"(%d+)".-"tid":(%d+).-"sym":"([^"]*)"'
    local same = time == member "timestamp" and tid == member "tid"
    if not same or sym:find "^tier" and sym ~= member "symbol" then
      error(("sample %d differs: %s"):format(count, line), 0)
    end
  end
  if count == 0 or member "timestamp" then error("the numbers of samples differ", 0) end
end

local function same_row(ours, theirs)
  local tid, time_of_day, time, ip = theirs:match "^ *(%d+) +%S+ (%S+) +([%d.]+): +(%x+)"
  local cells = { "T" .. time_of_day, "," .. time .. ",", "," .. tid .. ",", ",0x" .. ip .. "," }
  for _, cell in ipairs(cells) do
    if not ours:find(cell, 1, true) then return false end
  end
  return true
end

local FOLDED = "report --stdio --no-children --no-inline -g folded,0,caller,count --sort comm -i"

return {
  rows = {
    {
      name = "export, Firefox JSON",
      input = "stacks.data",
      target = 4,
      memory = false,
      ours = export "json",
      peer = recipes.command("samply", "import", "-s", "-o", "/dev/stdout"),
      peer_name = "samply import",
      agree = digests "luajit spec/bench/jobs/firefox_threads.lua %s",
    },
    {
      name = "export, NDJSON",
      input = "stacks.data",
      target = 10,
      ours = export "ndjson",
      peer = recipes.command("perf", "data", "convert", "-f", "--to-json", "/dev/stdout", "-i"),
      peer_name = "perf data convert",
      agree = same_samples,
    },
    {
      name = "export, CSV",
      input = "flat.data",
      target = 5,
      ours = export "csv",
      peer = recipes.command("perf", "script", "--ns", "-F", "tid,tod,time,ip,sym,dso", "-i"),
      peer_name = "perf script",
      agree = agreement.by_line(same_row, 1),
    },
    {
      name = "export, pprof",
      input = "stacks.data",
      target = 3,
      memory = false,
      ours = function(path)
        need.tool "pprof"
        return export "pprof"(path)
      end,
      peer = recipes.command("perf", unpack(shell.lines((FOLDED:gsub(" ", "\n"))))),
      peer_name = "perf report, folded",
      -- The samples in each of the service's functions.
      agree = digests(
        "pprof -top -sample_index=samples -nodefraction=0 %s"
          .. " | awk '$1 > 0 && $6 ~ /_[0-9]+$/ { print $6, $1 }' | sort",
        "awk -F '[ ;]' '/^[0-9]/ && $NF ~ /_[0-9]+$/ { sum[$NF] += $1 }"
          .. " END { for (name in sum) print name, sum[name] }' %s | sort"
      ),
    },
    {
      name = "export, perf.data",
      input = "stacks.data",
      target = 1,
      ours = export "data",
      peer = recipes.command("perf", "inject", "-o", "-", "-i"),
      peer_name = "perf inject",
      agree = digests "perf script -G --ns -F comm,tid,time,ip -i - <%s | sort",
    },
  },
}
