-- Other kinds of recording: compressed, through a pipe, and a flood of tracepoints.
local agreement = require "spec.bench.agreement"
local recipes = require "spec.bench.recipes"
local shell = require "spec.support.shell"

local function piped_into(line)
  return function(path)
    return "cat " .. shell.quote(path) .. " | " .. line
  end
end

local function reading_fields(name, python)
  return {
    name = name,
    input = "flood.data",
    target = 30,
    ours = recipes.lua "count_syscalls.lua",
    peer = recipes.python(python),
    peer_name = "perf script, Python",
  }
end

return {
  inputs = {
    ["zstd.data"] = recipes.service "-c 20000 -g -z",
    ["pipe.data"] = recipes.service "-c 20000 -g -o -",
    syscalls = function(path)
      recipes.compile("spec/support/workloads/syscalls.c", path)
    end,
    -- Two records a call, so 100,000 records for each second asked for.
    ["flood.data"] = function(path, bench)
      local command = { bench.input "syscalls", math.ceil(bench.seconds * 50000) }
      recipes.record(path, "-e raw_syscalls:sys_enter,raw_syscalls:sys_exit", command)
    end,
  },
  rows = {
    recipes.time_history("timehist, zstd", "zstd.data", 12),
    {
      name = "timehist, pipe",
      input = "pipe.data",
      target = 2,
      ours = piped_into "perfclock timehist -",
      peer = piped_into "perf script -F +tod --no-inline -i -",
      peer_name = "perf script",
      agree = agreement.time_history,
    },
    {
      name = "script, tracepoint flood",
      input = "flood.data",
      target = 10,
      ours = recipes.command("perfclock", "script"),
      peer = recipes.command("perf", "script", "-i"),
      peer_name = "perf script",
    },
    reading_fields("fields, tracepoint flood", "count_syscalls.py"),
    reading_fields("fields, against pared handlers", "count_syscalls_pared.py"),
  },
}
