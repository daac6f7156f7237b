-- Real recordings of our workloads, made by stock perf once a run. Each function takes further
-- flags for `perf record`, and returns the file's path and what the workload printed.
local perf = require "spec.support.perf"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local scenes = {}

local SAMPLED = { "-k", "mono", "--sample-cpu", "-e", "cpu-clock" }

--- Three threads: "threads" in write_log, "parser" in parse_request, "zip worker" in
--- compress_reply. `build_flags` go to the compiler.
function scenes.threads(flags, build_flags)
  return perf.record(shell.join(SAMPLED, flags), { workload.compile("threads", build_flags) })
end

--- "family" in parent_work, and its child in child_work until it becomes `threads`.
function scenes.fork_and_exec(flags)
  local command = { workload.compile "family", workload.compile "threads", 15 }
  return perf.record(shell.join(SAMPLED, flags), command)
end

--- Two libraries loaded in turn: first_plugin, second_plugin, then first_plugin again.
function scenes.plugins(flags)
  local function plugin(name)
    return workload.compile("plugin", { "-shared", "-fPIC", "-DWORK=" .. name })
  end
  local first, second = plugin "first_plugin", plugin "second_plugin"
  local command = { workload.compile "plugin_host", first, second, first }
  return perf.record(shell.join(SAMPLED, flags), command)
end

--- `threads` under two events with different sample types: only the clock's samples have stacks.
function scenes.two_events(flags)
  local events = "cpu-clock/call-graph=fp,name=ticks/,page-faults/period=1,name=faults/"
  local record = { "-k", "mono", "--sample-cpu", "-e", events }
  return perf.record(shell.join(record, flags), { workload.compile "threads" })
end

return scenes
