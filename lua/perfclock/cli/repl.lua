local cli = require "perfclock.cli"
local ffi = require "ffi"
local selection = require "perfclock.cli.selection"

ffi.cdef 'int perfclock_access(const char *path, int mode) asm("access");'

---@param arguments table
---@return perfclock.View? # nil if no file was named, and there is no perf.data
local function open(arguments)
  local paths = selection.paths(arguments)
  for _, path in ipairs(paths) do
    if path == "-" then cli.usage_error "repl reads Lua from standard input, so name a file" end
  end
  local named = #arguments.file + #arguments.input > 0
  return (named or ffi.C.perfclock_access(paths[1], 0) == 0) and selection.view(arguments) or nil
end

---@type perfclock.Command
return {
  description = "Gives a Lua prompt with the recording open as rec. Expressions print, Tab "
    .. "completes, and help() says more. Lua that is piped in runs as a script.",
  examples = [[
  perfclock repl
  perfclock repl web.data db.data --tz UTC
  echo 'rec:top "comm"' | perfclock repl
]],

  flags = selection.flags,

  run = function(arguments)
    local repl, view = require "perfclock.repl", open(arguments)
    repl.prepare(view, cli.progress)
    if ffi.C.isatty(0) == 0 then return repl.run_script(assert(io.read "*a")) end
    print(view or "There is no perf.data here, so rec is nil; try rec = perfclock.open(path).")
    print "help() says what to try, and Ctrl-D leaves."
    repl.converse()
  end,
}
