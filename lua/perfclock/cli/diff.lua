local cli = require "perfclock.cli"
local report = require "perfclock.cli.report"
local selection = require "perfclock.cli.selection"

local USUAL_ROWS = 30
local TIMES = { "from", "to", "time_from", "time_to" }

---@param arguments table
---@return table timeless the same, without the window
---@return perfclock.Filter window
local function split_window(arguments)
  local timeless, window = {}, {}
  for name, value in pairs(arguments) do
    timeless[name] = value
  end
  for _, name in ipairs(TIMES) do
    window[name], timeless[name] = arguments[name], nil
  end
  return timeless, window
end

---@param arguments table
---@return perfclock.View view
---@return perfclock.View baseline
local function choose(arguments)
  local timeless, window = split_window(arguments)
  local base = { from = arguments.base_from, to = arguments.base_to }
  local paths, windowed = selection.paths(arguments), next(window) or next(base)
  if #arguments.file + #arguments.input == 0 and not windowed then
    paths = { "perf.data.old", "perf.data" }
  elseif #paths == 1 and not windowed then
    cli.usage_error "diff takes two recordings, or one and a window: give --from and --to"
  end
  local function open(first, last)
    return selection.narrow(selection.open(arguments, { unpack(paths, first, last) }), timeless)
  end
  if #paths == 2 and not arguments.merge then
    return open(2, 2):where(window), open(1, 1):where(base)
  elseif #paths > 2 and not arguments.merge then
    cli.usage_error "diff takes one or two recordings; to compare windows of several, give --merge"
  end
  local all = open(1, #paths)
  return all:where(next(window) and window or { except = base }),
    all:where(next(base) and base or { except = window })
end

---@type perfclock.Command
return {
  description = "Compares a window with a baseline, by default the rest of the recording; or the "
    .. "second of two recordings with the first. Prints the greatest changes in share.",
  examples = [[
  perfclock diff --from 14:03:07 --to +2s
  perfclock diff --from 14:03:07 --to +2s --base-from=-1m --base-to 14:03:07 --by comm
  perfclock diff before.data after.data
]],

  flags = function(parser)
    selection.flags(parser)
    parser:option("--base-from", "The start of the baseline."):argname "TIME"
    parser:option("--base-to", "Just after its end."):argname "TIME"
    parser:flag("--merge", "Merge the recordings, and compare windows of that.")
    report.keys_flag(parser, "What to group by; by default sym.")
    report.limit_flag(parser, USUAL_ROWS)
    report.json_flag(parser)
  end,

  run = function(arguments)
    local most = report.limit(arguments, USUAL_ROWS)
    local view, baseline = choose(arguments)
    local rows = view:diff(baseline, #arguments.by > 0 and arguments.by or "sym", most)
    report.print(rows, arguments)
    if #rows == 0 and not arguments.quiet then
      require("perfclock.text").complain "no event has samples on both sides"
    end
  end,
}
