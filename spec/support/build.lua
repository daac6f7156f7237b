-- The build under test: the folder that BUILD names, which may hold a sanitized core.
local ffi = require "ffi"
local shell = require "spec.support.shell"

ffi.cdef "int setenv(const char *name, const char *value, int overwrite);"

local function absolute(path)
  local pipe = assert(io.popen("realpath -m " .. shell.quote(path)))
  local resolved = pipe:read "*l"
  pipe:close()
  return resolved
end

local build = {}

--- The top of the source tree.
build.root = absolute "."
build.folder = absolute(os.getenv "BUILD" or "build")
build.command = build.folder .. "/bin/perfclock"

--- Makes this process and its children find the build's modules and commands first.
function build.activate()
  local path = ("@/?.lua;@/?/init.lua;"):gsub("@", build.folder .. "/share/lua/5.1")
  local cpath = build.folder .. "/lib/lua/5.1/?.so;"
  package.path, package.cpath = path .. package.path, cpath .. package.cpath
  ffi.C.setenv("LUA_PATH", path .. ";", 1)
  ffi.C.setenv("LUA_CPATH", cpath .. ";", 1)
  ffi.C.setenv("PATH", build.folder .. "/bin:" .. os.getenv "PATH", 1)
end

--- Runs the `perfclock` command. Options and results are those of `shell.run`.
function build.perfclock(arguments, options)
  return shell.run(shell.join({ build.command }, arguments), options)
end

--- Runs Lua source text as a script in a new process. Options and results as in `shell.run`.
function build.lua(source, arguments, options)
  local script = shell.write(shell.temp_path "script.lua", source)
  return shell.run(shell.join({ "luajit", script }, arguments), options)
end

return build
