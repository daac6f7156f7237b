-- `view:top`: the heaviest groups of samples, for each event.
local Tally = require "perfclock.summary.tally"
local core = require "perfclock.core"
local recorded = require "perfclock.recorded"
local spelling = require "perfclock.spelling"
local tabular = require "perfclock.summary.tabular"
local words = require "perfclock.summary.words"

local top = {}

---A row also has its keys, by their names.
---@class perfclock.TopRow
---@field event string
---@field samples number
---@field period number the sum of their periods
---@field percent number of the event's period
---@field total_percent number with the samples that have it further out on their stack

---@class perfclock.TopOptions
---@field n number? the most rows for each event
---@field sort "self"|"total"|nil

local SORTS = { self = true, total = true }

---@param given number|table|nil a count, or options that may hold one as `n`
---@param known table<string, any> the other options
---@return table
function top.options(given, known)
  local options = type(given) == "table" and given or { n = given }
  known.n = "number"
  spelling.check("option", options, known)
  if options.n and (options.n < 0 or options.n ~= options.n) then
    error("the number of rows cannot be negative", 0)
  end
  return options
end

---@param keys string[]
---@param rows table[]
---@param totals boolean whether to show them
---@return perfclock.Column[]
function top.columns(keys, rows, totals)
  local columns = {
    { title = totals and "self" or "share", key = "percent", show = tabular.percent, right = true },
    { title = "total", key = "total_percent", show = tabular.percent, right = true },
    { title = "samples", show = tabular.count, right = true },
  }
  if not totals then table.remove(columns, 2) end
  return words.add_key_columns(columns, keys, rows)
end

---@param view perfclock.View
---@param given perfclock.Keys? by default "sym"
---@param options number|perfclock.TopOptions|nil
---@return perfclock.TopRow[]
function top.of(view, given, options)
  if type(given) == "number" and options == nil then
    given, options = nil, given --[[@as any]]
  end
  local chosen = top.options(options, { sort = "string" })
  if chosen.sort and not SORTS[chosen.sort] then
    error(spelling.unknown("order", chosen.sort, SORTS), 0)
  end
  local keys, stack_flag = Tally.keys(view, given or "sym"), core.C.PERFCLOCK_HAS_STACK
  local totals = Tally.of_code(keys) and bit.band(recorded.flags(view._timeline), stack_flag) ~= 0
  if chosen.sort == "total" and Tally.of_code(keys) then
    recorded.check(view._timeline, stack_flag, "total")
  end
  local sections =
    Tally.new(view, keys, { totals = totals }):run():sections(chosen.n, chosen.sort == "total")
  return tabular.printing(Tally.rows(sections), function(all)
    return words.by_event(all, sections, function(section, rows)
      return ("%s\n%s%s"):format(
        words.heading(section),
        tabular.format(rows, top.columns(keys, rows, totals)),
        words.remainder(#rows, section.groups, "row")
      )
    end)
  end)
end

return top
