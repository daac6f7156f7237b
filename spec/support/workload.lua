-- The programs in spec/support/workloads, each compiled once a run.
local build = require "spec.support.build"
local need = require "spec.support.need"
local shell = require "spec.support.shell"

local workload = {}

local compilers = { c = "cc", cc = "c++" }
local common_flags = { "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-D_GNU_SOURCE" }
local built = {}

--- Compiles workloads/NAME.c, or NAME.cc when `name` ends so, and returns the program's path,
--- whose base name is NAME. `flags` follow the usual ones, so they can override them.
function workload.compile(name, flags)
  local key = shell.line(shell.join({ name }, flags))
  if not built[key] then
    local stem, extension = name:match "^([^.]*)%.?(.*)$"
    extension = extension == "" and "c" or extension
    local compiler = need.tool(compilers[extension])
    local source = ("%s/spec/support/workloads/%s.%s"):format(build.root, stem, extension)
    local program = shell.temp_dir() .. "/" .. stem
    shell.check(shell.join({ compiler, source, "-o", program }, common_flags, flags))
    built[key] = program
  end
  return built[key]
end

return workload
