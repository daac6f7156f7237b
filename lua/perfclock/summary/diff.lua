-- `view:diff`: how the shares of a view differ from those of another.
local Tally = require "perfclock.summary.tally"
local tabular = require "perfclock.summary.tabular"
local text = require "perfclock.text"
local top = require "perfclock.summary.top"
local views = require "perfclock.view"
local words = require "perfclock.summary.words"

local diff = {}

---A row also has its keys, by their names.
---@class perfclock.DiffRow
---@field event string
---@field change number `percent` less `other_percent`
---@field percent number
---@field samples number
---@field period number
---@field other_percent number
---@field other_samples number
---@field other_period number

---@class perfclock.Comparison
---@field event string
---@field own perfclock.Section?
---@field other perfclock.Section?
---@field groups integer
---@field rows perfclock.DiffRow[] the greatest change first; none unless both sides have samples

---@param keys string[]
---@param row table
---@return string # the same for rows whose keys are
local function identity(keys, row)
  local parts = {}
  for index, key in ipairs(keys) do
    local value = row[key]
    parts[index] = type(value) == "number" and ("%.0f"):format(value)
      or type(value) == "string" and ("%q"):format(value)
      or tostring(value)
  end
  return table.concat(parts, ",")
end

---@param keys string[]
---@param own perfclock.Section
---@param other perfclock.Section
---@return perfclock.DiffRow[]
local function join(keys, own, other)
  local rows, by_identity, places = {}, {}, {}
  for _, side in ipairs { { own, "" }, { other, "other_" } } do
    for _, found in ipairs(side[1].rows) do
      local name = identity(keys, found)
      local row = by_identity[name]
      if not row then
        row = { event = own.event, samples = 0, period = 0, percent = 0 }
        row.other_samples, row.other_period, row.other_percent = 0, 0, 0
        for _, key in ipairs(keys) do
          row[key] = found[key]
        end
        rows[#rows + 1] = row
        by_identity[name], places[row] = row, #rows
      end
      for _, member in ipairs { "samples", "period", "percent" } do
        row[side[2] .. member] = found[member]
      end
      row.change = row.percent - row.other_percent
    end
  end
  table.sort(rows, function(left, right)
    local first, second = math.abs(left.change), math.abs(right.change)
    return first > second or (first == second and places[left] < places[right])
  end)
  return rows
end

---Pairs the sections of two tallies by their events.
---@param keys string[]
---@param own perfclock.Section[]
---@param other perfclock.Section[]
---@return perfclock.Comparison[]
function diff.compare(keys, own, other)
  local comparisons, by_event = {}, {}
  for _, side in ipairs { { own, "own" }, { other, "other" } } do
    for _, section in ipairs(side[1]) do
      if not by_event[section.event] then
        by_event[section.event] = { event = section.event }
        comparisons[#comparisons + 1] = by_event[section.event]
      end
      by_event[section.event][side[2]] = section
    end
  end
  for _, pair in ipairs(comparisons) do
    pair.rows = pair.own and pair.other and join(keys, pair.own, pair.other) or {}
    pair.groups = #pair.rows
  end
  return comparisons
end

---A stream can be read only once, so two views of the same one share a pass.
---@param view perfclock.View
---@param other perfclock.View
---@param keys string[]
---@return perfclock.Section[] own
---@return perfclock.Section[] other
local function tally_both(view, other, keys)
  local shared = view._timeline == other._timeline and view._inputs[1].recording:is_stream()
  local own = Tally.new(view, keys, { selects = shared })
  local theirs = Tally.new(other, keys, { selects = shared })
  if not shared then return own:run():sections(), theirs:run():sections() end
  require("perfclock.summary.states").run(view, function(batch)
    own:add(batch)
    theirs:add(batch)
  end, other)
  return own:sections(), theirs:sections()
end

---@param change number
---@return string
local function show_change(change)
  return (("%+.2f"):format(change):gsub("^.0%.00$", "0.00"))
end

---@param keys string[]
---@param pair perfclock.Comparison
---@param rows perfclock.DiffRow[]
---@return string
local function show(keys, pair, rows)
  local heading = ("%s: %s, against %s in the baseline"):format(
    text.printable(pair.event),
    words.count(pair.own and pair.own.samples or 0, "sample"),
    tabular.count(pair.other and pair.other.samples or 0)
  )
  if pair.groups == 0 then return heading .. ", so there are no shares to compare" end
  local columns = words.add_key_columns({
    { title = "change", show = show_change, right = true },
    { title = "share", key = "percent", show = tabular.percent, right = true },
    { title = "baseline", key = "other_percent", show = tabular.percent, right = true },
  }, keys, rows)
  local remainder = words.remainder(#rows, pair.groups, "row")
  return ("%s\n%s%s"):format(heading, tabular.format(rows, columns), remainder)
end

---@param view perfclock.View
---@param other perfclock.View the baseline
---@param given perfclock.Keys? by default "sym"
---@param options number|{ n: number? }|nil the most rows for each event
---@return perfclock.DiffRow[]
function diff.of(view, other, given, options)
  if not views.is(other) then
    error("diff takes the view to compare with, as in spike:diff(before, 'sym')", 0)
  end
  local most = top.options(options, {}).n or math.huge
  local keys = Tally.keys(view, given or "sym")
  Tally.keys(other, keys)
  local comparisons = diff.compare(keys, tally_both(view, other, keys))
  for _, pair in ipairs(comparisons) do
    for index = #pair.rows, math.floor(most) + 1, -1 do
      pair.rows[index] = nil
    end
  end
  return tabular.printing(Tally.rows(comparisons), function(all)
    return words.by_event(all, comparisons, function(pair, rows)
      return show(keys, pair, rows)
    end)
  end)
end

return diff
