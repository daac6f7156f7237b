-- The pieces that inputs and rows are made of.
local agreement = require "spec.bench.agreement"
local need = require "spec.support.need"
local shell = require "spec.support.shell"

local recipes = {}

local UNHURRIED = { timeout = 3600 }
local RECORD = "perf record -q -N --no-bpf-event -k mono -m 2048 --sample-cpu "

--- Compiles C source into the program `path`.
function recipes.compile(source, path)
  local flags = { "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-D_GNU_SOURCE" }
  shell.check(shell.join({ need.tool "cc", source, "-o", path }, flags), UNHURRIED)
end

--- Records an argument list into `path`. `flags` is text; `-o -` in it gives a pipe's format.
function recipes.record(path, flags, command)
  if not need.events(flags:match "%-e (%S+)") then flags = flags .. " --user-callchains" end
  local output = (flags:find "%-o %-" and " >" or " -o ") .. shell.quote(path)
  shell.check(RECORD .. flags .. output .. " -- " .. shell.line(command), UNHURRIED)
end

--- An input: the service, sampled by the CPU clock with `flags`, for `seconds` or the usual time.
function recipes.service(flags, seconds)
  return function(path, bench)
    local command = { bench.input "service", seconds or bench.seconds }
    recipes.record(path, "-e cpu-clock " .. flags, command)
  end
end

--- A side of a row: these words, and then the input's path.
function recipes.command(...)
  local words = { ... }
  return function(path)
    need.tool(words[1])
    return shell.join(words, { path })
  end
end

--- A side of a row: a Lua script in jobs/.
function recipes.lua(script)
  return recipes.command("luajit", "spec/bench/jobs/" .. script)
end

--- A side of a row: a script in jobs/ for perf's Python.
function recipes.python(script)
  return function(path)
    local options = shell.check { need.tool "perf", "version", "--build-options" }
    need.that(options:find "libpython: %[ on", "this perf was built without Python")
    return { "perf", "script", "-s", "spec/bench/jobs/" .. script, "-i", path }
  end
end

--- A whole row: the time history of an input, against perf's.
function recipes.time_history(name, input, target)
  return {
    name = name,
    input = input,
    target = target,
    ours = recipes.command("perfclock", "timehist"),
    peer = recipes.command("perf", "script", "-F", "+tod", "--no-inline", "-i"),
    peer_name = "perf script",
    agree = agreement.time_history,
  }
end

return recipes
