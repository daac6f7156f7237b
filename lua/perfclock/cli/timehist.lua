local printing = require "perfclock.print"
local selection = require "perfclock.cli.selection"

---@type perfclock.Command
return {
  description = "Prints each sample with its time of day, thread and function, then its stack.",
  examples = [[
  perfclock timehist
  perfclock timehist --from 14:03:07.250 --to +200ms --comm nginx
  perfclock timehist --format '{when:%H:%M:%S.%6N} {comm:<16} {sym}'
  perf record -k mono -g -o - ./server | perfclock timehist -
]],

  flags = function(parser)
    selection.flags(parser)
    parser
      :option("--format", "A template for each line, instead of the columns.")
      :argname "TEMPLATE"
    parser:flag("-U --hide-unresolved", "Leave out samples and frames that have no symbol.")
    parser:flag("-G --no-stacks", "Leave out the stacks.")
    selection.log_flags(parser, "Put this log's lines among the samples.")
  end,

  run = function(arguments)
    arguments.resolved = arguments.resolved or arguments.hide_unresolved
    local view = selection.view(arguments, not arguments.format)
    local options = {
      -- A shell does not make tabs and newlines easy to type.
      template = arguments.format
        and arguments.format:gsub("\\([tn\\])", { t = "\t", n = "\n", ["\\"] = "\\" }),
      hide_unresolved = arguments.hide_unresolved,
      stacks = not arguments.no_stacks,
    }
    local count = #arguments.log > 0
        and require("perfclock.log.interleave").write(
          view,
          io.stdout,
          options,
          arguments.log,
          selection.log_options(arguments)
        )
      or printing.write(view, io.stdout, options)
    selection.report_empty(count, arguments)
  end,
}
