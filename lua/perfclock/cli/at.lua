local report = require "perfclock.cli.report"
local selection = require "perfclock.cli.selection"

---@type perfclock.Command
return {
  description = "Says on one screen what the machine was doing at a moment: its CPUs, threads and "
    .. "functions, who was blocked, what was unusual, and how far the clock can be trusted.",
  examples = [[
  perfclock at 14:03:07.250
  perfclock at 14:03:07 --log app.log
  perfclock at '2027-01-02 14:03:07.250 UTC' web.data db.data --window 20ms
]],

  flags = function(parser)
    parser:argument("time", "The moment, as a log has it; also start+2s or end-1s.")
    selection.flags(parser)
    parser
      :option(
        "--window",
        "The length of time to look at, around the moment. By default it is all that the stamp "
          .. "may mean, such as a whole second, and 50 ms on either side."
      )
      :argname "LENGTH"
    selection.log_flags(parser, "Show this log's nearest lines.")
    report.json_flag(parser)
  end,

  run = function(arguments)
    local time = arguments.time
    -- A date and a time of day that were pasted without quotes arrive as two words.
    if (arguments.file[1] or ""):find "^%d%d?:%d%d[%d:.,+Z-]*$" then
      time = time .. " " .. table.remove(arguments.file, 1)
    end
    local glance = selection.view(arguments, true):at(time, {
      window = arguments.window,
      log = arguments.log,
      log_options = selection.log_options(arguments),
    })
    report.print(glance, arguments)
  end,
}
