local cli = require "perfclock.cli"
local selection = require "perfclock.cli.selection"
local symbols = require "perfclock.symbols"
local text = require "perfclock.text"

---@type perfclock.Command
return {
  description = "Copies the binaries, debug files, kernel symbols and JIT maps that a recording "
    .. "needs, so that --symfs gives the same names on another machine or after a redeploy.",
  examples = [[
  perfclock archive perf.data -o symbols
  perfclock timehist perf.data --symfs symbols
]],

  flags = function(parser)
    selection.flags(parser)
    parser:option("-o --output", "The folder to copy into."):count(1):argname "DIR"
  end,

  run = function(arguments)
    if arguments.output == "" then cli.usage_error "-o takes the path of a folder" end
    local files, message = symbols.archive(selection.view(arguments), arguments.output)
    if not files then error(message, 0) end
    if #files == 0 then error("found no file of symbols to copy; 'perfclock info' says why", 0) end
    for _, file in ipairs(files) do
      local kind = file.path:match "[^/]*$"
      print(text.printable(("%10d  %-8s  %s"):format(file.bytes, kind, file.dso)))
    end
    print(text.printable(("Read the recording with --symfs %s"):format(arguments.output)))
  end,
}
