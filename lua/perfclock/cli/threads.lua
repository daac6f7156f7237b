local report = require "perfclock.cli.report"
local selection = require "perfclock.cli.selection"

local USUAL_ROWS = 40

---@type perfclock.Command
return {
  description = "Prints how long each thread ran, waited for a CPU and was blocked, and where. "
    .. "It needs a recording made with --offcpu.",
  examples = [[
  perfclock threads
  perfclock threads --from 14:03:07.250 --to +200ms --sort preempted
  perfclock threads --comm 'worker*' --stacks
]],

  flags = function(parser)
    selection.flags(parser)
    parser
      :option("--sort", "The state to sort by; by default running.")
      :choices({ "running", "runnable", "preempted", "blocked", "unknown" })
      :argname "STATE"
    parser:flag("--stacks", "Also print the three stacks that blocked each thread longest.")
    report.limit_flag(parser, USUAL_ROWS)
    report.json_flag(parser)
  end,

  run = function(arguments)
    local most = report.limit(arguments, USUAL_ROWS)
    local rows = selection
      .view(arguments)
      :threads { n = most, sort = arguments.sort, stacks = arguments.stacks }
    if #rows > 0 or arguments.json then report.print(rows, arguments) end
    if #rows == 0 and not arguments.quiet then
      require("perfclock.text").complain "no threads match the filter"
    end
  end,
}
