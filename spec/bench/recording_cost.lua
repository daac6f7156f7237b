-- What recording costs: the recorder's own CPU time, and its losses, while two processes do nothing
-- but system calls. Run it from the top of the tree: luajit spec/bench/recording_cost.lua [RUNS]
local build = require "spec.support.build"
local need = require "spec.support.need"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local EVENT, CALLS, RUNS = "raw_syscalls:sys_enter", 2000000, tonumber(arg[1]) or 3
local LIVE_TARGET = 0.15

build.activate()

local function flood()
  return { "sh", "-c", '"$0" "$1" & "$0" "$1"; wait', workload.compile "syscalls", CALLS }
end

local function run(words)
  local output = shell.check(shell.join({ workload.compile "own_cpu" }, words, flood()))
  return tonumber(output:match "cpu (%S+)"), output
end

-- Each side returns its CPU seconds, and how many records it kept and lost.
local function to_file(...)
  local words = { ... }
  return function()
    local path = shell.temp_path "flood.data"
    local seconds = run(shell.join(words, { "-e", EVENT, "-o", path, "--" }))
    local rec = assert(require("perfclock").open(path, { quiet = true }))
    local kept, lost = rec:count(), rec.lost
    rec:close()
    os.remove(path)
    return seconds, kept, lost
  end
end

local function live()
  local seconds, output = run { "luajit", "spec/bench/jobs/live_count.lua" }
  local kept, lost = output:match "(%d+)\t(%d+)"
  return seconds, tonumber(kept), tonumber(lost)
end

local function measure(sides)
  for _ = 1, RUNS do
    for _, side in ipairs(sides) do
      local seconds, kept, lost = side.run()
      if side.is_peer then lost = math.max(2 * CALLS - kept, 0) end -- its own count runs high
      assert(math.abs(kept + lost - 2 * CALLS) < CALLS / 100, side.name .. " missed calls")
      table.insert(side, seconds / kept * 1e6)
      side.lost = (side.lost or 0) + lost
    end
  end
  for _, side in ipairs(sides) do
    table.sort(side)
    side.cost = side[math.ceil(RUNS / 2)]
  end
end

local function main()
  need.events(EVENT)
  local peer = { name = "perf record", run = to_file("perf", "record", "-N", "--no-bpf-event") }
  peer.is_peer = true
  local ours = { name = "perfclock record", run = to_file("perfclock", "record") }
  local loop = { name = "a live Lua loop", run = live }
  measure { peer, ours, loop }
  ours.target, ours.met =
    "half of perf's, losing no more", ours.cost <= peer.cost / 2 and ours.lost <= peer.lost
  loop.target, loop.met =
    LIVE_TARGET .. ", losing none", loop.cost <= LIVE_TARGET and loop.lost == 0
  local layout = "%-20s %18s %9s  %s"
  print(layout:format("system call flood", "CPU s a million", "lost", "target"))
  for _, side in ipairs { peer, ours, loop } do
    local verdict = side.target and side.target .. (side.met and ": met" or ": SHORT") or ""
    print(layout:format(side.name, ("%.3f"):format(side.cost), side.lost, verdict))
  end
end

local ran, failure = pcall(main)
shell.remove_scratch()
if type(failure) == "table" then print("system call flood: skipped: " .. failure.skipped) end
assert(ran or type(failure) == "table", failure)
