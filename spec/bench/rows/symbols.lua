-- Where naming the frames is most of the work: DWARF stacks, inlining, a large binary, JIT code,
-- and crowds of processes, threads and mappings.
local need = require "spec.support.need"
local recipes = require "spec.bench.recipes"
local shell = require "spec.support.shell"

-- The samples of `perf script`'s text, each as its frames' addresses and names, in one string.
local function samples_in(path, frame_text)
  local next_line = io.lines(path)
  return function()
    local frames = nil
    for line in next_line do
      if line == "" and frames then break end
      frames = frames or line ~= "" and {} or nil
      local address, name = line:match "^\t%s*(%x+) (.*) %(.*%)$"
      if address then frame_text(frames, address, name) end
    end
    return frames and table.concat(frames, "\n")
  end
end

-- perf misnames PLT stubs and gives up on a few stacks, so 99% of the samples must be equal.
local function nearly_all_samples(frame_text)
  return function(our_path, peer_path)
    local ours, count, equal = samples_in(our_path, frame_text), 0, 0
    for theirs in samples_in(peer_path, frame_text) do
      count, equal = count + 1, equal + (ours() == theirs and 1 or 0)
    end
    assert(count > 0 and not ours(), "the numbers of samples differ")
    assert(equal >= 0.99 * count, ("only %d of %d samples are equal"):format(equal, count))
  end
end

local same_stacks = nearly_all_samples(function(frames, address, name)
  frames[#frames + 1] = address .. " " .. name
end)

-- With --inline perf renames a function after its debug information, so only the inlined ones,
-- which are followed by a frame at the same address, are compared by name.
local same_inlining = nearly_all_samples(function(frames, address, name)
  if frames.address == address then frames[#frames + 1] = frames.name end
  frames[#frames + 1], frames.address, frames.name = address, address, name
end)

local function against_perf(name, input, target, flag, agree)
  return {
    name = name,
    input = input,
    target = target,
    ours = recipes.command("perfclock", "script", flag),
    peer = recipes.command("perf", "script", flag, "-i"),
    peer_name = "perf script " .. flag,
    agree = agree,
  }
end

local function samply_profile(bench)
  return bench.folder .. "/dwarf.samply.json"
end

local function same_sample_count(our_path, _, bench)
  local ours, theirs = 0, 0
  for _ in samples_in(our_path, function() end) do
    ours = ours + 1
  end
  for _, thread in ipairs(require("cjson").decode(shell.read(samply_profile(bench))).threads) do
    theirs = theirs + thread.samples.length
  end
  assert(ours > 0 and ours == theirs, ("%d samples against %d"):format(ours, theirs))
end

local function record_node(path, bench)
  local node = { need.tool "node", "--jitless", "spec/support/workloads/hot.js", bench.seconds }
  recipes.record(path, "-e cpu-clock -c 100000 -g", node)
end

-- This project's own core, built with make -j, again and again for the time asked for.
local function record_build(path, bench)
  local loop = [[
    end=$(($(date +%s) + $1))
    while [ "$(date +%s)" -lt $end ]; do make -s -B -j4 BUILD="$0" CFLAGS=-O0 || exit; done]]
  local command =
    { "env", "MAKEFLAGS=", "sh", "-c", loop, shell.temp_dir(), math.ceil(bench.seconds) }
  recipes.record(path, "-e cpu-clock -c 100000 -g", command)
end

-- Given a source file, the JVM first runs its compiler, and so compiles thousands of methods.
local function record_jvm(path)
  local flags = "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
  local line = ("exec %s %s spec/support/workloads/Hot.java"):format(need.tool "java", flags)
  recipes.record(path, "-e cpu-clock -c 20000 -g", { "sh", "-c", line })
end

local function record_crowd(kind, count)
  return function(path, bench)
    recipes.record(path, "-e cpu-clock -c 50000 -g", { bench.input "crowd", kind, count })
  end
end

return {
  inputs = {
    ["node.data"] = record_node,
    ["build.data"] = record_build,
    ["jvm.data"] = record_jvm,
    crowd = function(path)
      recipes.compile("spec/bench/jobs/crowd.c", path)
    end,
    ["threads.data"] = record_crowd("threads", 10000),
    ["mappings.data"] = record_crowd("mappings", 50000),
  },
  rows = {
    against_perf("DWARF stacks", "dwarf.data", 8, "--no-inline", same_stacks),
    {
      name = "DWARF stacks, against samply",
      input = "dwarf.data",
      target = 2,
      ours = recipes.command("perfclock", "script", "--no-inline"),
      peer = function(path, bench)
        return { need.tool "samply", "import", "-s", "-o", samply_profile(bench), path }
      end,
      peer_name = "samply import",
      agree = same_sample_count,
    },
    against_perf("DWARF stacks, inlining", "dwarf.data", 20, "--inline", same_inlining),
    against_perf("a large binary: node", "node.data", 5, "--no-inline", same_stacks),
    against_perf("a parallel build", "build.data", 5, "--no-inline", same_stacks),
    against_perf("a JVM", "jvm.data", 2, "--no-inline", same_stacks),
    against_perf("10,000 threads", "threads.data", 2, "--no-inline", same_stacks),
    against_perf("50,000 mappings", "mappings.data", 2, "--no-inline", same_stacks),
  },
}
