local report = require "perfclock.cli.report"
local selection = require "perfclock.cli.selection"

---@type perfclock.Command
return {
  description = "Draws the number of samples over time, in buckets that follow the clock.",
  examples = [[
  perfclock histogram
  perfclock histogram --step 100ms --from 14:03:05 --to +5s --by comm
  perfclock histogram --step 1m --calls malloc --json
]],

  flags = function(parser)
    selection.flags(parser)
    parser
      :option("--step", "The length of a bucket; by default a round one that gives up to 40.")
      :argname "LENGTH"
    report.keys_flag(parser, "What to split each bucket by.")
    report.json_flag(parser)
  end,

  run = function(arguments)
    local rows, samples = selection.view(arguments):histogram(arguments.step, arguments.by), 0
    for _, row in ipairs(rows) do
      samples = samples + row.samples
    end
    report.print_rows(rows, samples, arguments)
  end,
}
