local report = require "perfclock.cli.report"
local selection = require "perfclock.cli.selection"

local USUAL_ROWS = 30

---@type perfclock.Command
return {
  description = "Prints the busiest functions, or groups the samples by any other keys.",
  examples = [[
  perfclock top
  perfclock top --from 14:03:07.250 --to +200ms --by comm,sym
  perfclock top --sort total -n 10
  perfclock top -e raw_syscalls:sys_enter --by comm,fields.id --json
]],

  flags = function(parser)
    selection.flags(parser)
    report.keys_flag(parser, "What to group by; by default sym,dso.")
    parser
      :option("--sort", "self, or total: with the functions that each one calls.")
      :choices { "self", "total" }
    report.limit_flag(parser, USUAL_ROWS)
    report.json_flag(parser)
  end,

  run = function(arguments)
    local options = { n = report.limit(arguments, USUAL_ROWS), sort = arguments.sort }
    local keys = #arguments.by > 0 and table.concat(arguments.by, ",") or "sym,dso"
    local rows = selection.view(arguments, keys:find "sym" ~= nil):top(keys, options)
    report.print_rows(rows, #rows, arguments)
  end,
}
