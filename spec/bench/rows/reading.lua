-- Reading an ordinary file: the time history, and the two kinds of Lua loop.
local agreement = require "spec.bench.agreement"
local need = require "spec.support.need"
local recipes = require "spec.bench.recipes"
local service = require "spec.bench.service"
local shell = require "spec.support.shell"

local CRATES = "/usr/share/cargo/registry"

-- Cargo writes beside its manifest, so it works on a copy.
local function build_rust_peer(path)
  local crate = shell.run("ls -d " .. CRATES .. "/linux-perf-data-0.6*")
  need.that(crate ~= "", "librust-linux-perf-data-dev is not installed")
  local folder = shell.temp_path "sum-fields"
  shell.check { "cp", "-r", "spec/bench/jobs/sum-fields", folder }
  shell.check({
    need.tool "cargo",
    "build",
    "--release",
    "--offline",
    "--target-dir=target",
    '--config=source.crates-io.replace-with="debian"',
    ('--config=source.debian.directory="%s"'):format(CRATES),
  }, { cwd = folder, timeout = 600 })
  shell.check { "cp", folder .. "/target/release/sum-fields", path }
end

local function with_cache(row)
  for _, side in ipairs { "ours", "peer" } do
    local command = row[side]
    row[side] = function(path, bench)
      return shell.join({ "env", "HOME=" .. bench.input "home" }, command(path))
    end
  end
  return row
end

return {
  inputs = {
    service = function(path, bench)
      recipes.compile(shell.write(bench.folder .. "/service.c", service(bench.seed)), path)
    end,
    ["flat.data"] = recipes.service "-c 20000",
    ["stacks.data"] = recipes.service "-c 20000 -g",
    ["small.data"] = recipes.service("-c 250000 -g", 0.2),
    ["dwarf.data"] = recipes.service "-c 1000000 --call-graph dwarf",
    ["sum-fields"] = build_rust_peer,
    -- As `perf record` leaves it by default, with a copy of the kernel's symbols.
    home = function(path)
      need.that(need.events(), "the kernel may not be sampled")
      local record = "perf record -q --no-bpf-event -e cpu-clock:k -o %s ls -lR /usr/include"
      shell.check { "mkdir", "-p", path }
      shell.check(record:format(shell.temp_path "perf.data"), { env = { HOME = path } })
    end,
  },
  rows = {
    recipes.time_history("timehist, flat", "flat.data", 15),
    recipes.time_history("timehist, stacks", "stacks.data", 20),
    recipes.time_history("timehist, small", "small.data", 2),
    with_cache(recipes.time_history("timehist, flat, perf's cache", "flat.data", 15)),
    with_cache(recipes.time_history("timehist, small, perf's cache", "small.data", 2)),
    {
      name = "for loop, counting by symbol",
      input = "flat.data",
      target = 40,
      ours = recipes.lua "count_symbols.lua",
      peer = recipes.python "count_symbols.py",
      peer_name = "perf script, Python",
      agree = agreement.counts_by_name,
    },
    {
      name = "each loop, summing fields",
      input = "flat.data",
      target = 3,
      ours = recipes.lua "sum_fields.lua",
      peer = function(path, bench)
        return { bench.input "sum-fields", path }
      end,
      peer_name = "linux-perf-data, Rust",
    },
  },
}
