-- `view:histogram`: samples over time, in buckets that follow the zone's clocks.
local Tally = require "perfclock.summary.tally"
local clock = require "perfclock.clock"
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local extents = require "perfclock.extent"
local recorded = require "perfclock.recorded"
local tabular = require "perfclock.summary.tabular"
local window = require "perfclock.window"
local words = require "perfclock.summary.words"
local zones = require "perfclock.time.zone"

local C = core.C

local histogram = {}

---A bucket, or with keys, one group's part of it. Without a clock reference it has `time` and
---`time_ns` instead of the wall times.
---@class perfclock.Bucket
---@field event string
---@field when string? its start
---@field wall number?
---@field wall_ns perfclock.int64?
---@field time number?
---@field time_ns perfclock.int64?
---@field seconds number its length, which a change of the clocks may alter
---@field samples number
---@field idle_samples number those of them that a clock took of idle CPUs
---@field period number

local MOST_BUCKETS, USUAL_BUCKETS, BAR_WIDTH = 1000000, 40, 40
local LONGEST_STEP = 366 * 86400

-- stylua: ignore
local ROUND_STEPS = {
  1e-6, 2e-6, 5e-6, 1e-5, 2e-5, 5e-5, 1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1,
  0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400,
}

---@param view perfclock.View
---@return number seconds
local function usual_step(view)
  if view.complete == nil then return 1 end -- how long a stream will be is not known
  local seconds = extents.span(view, "shown").seconds
  for _, step in ipairs(ROUND_STEPS) do
    if seconds <= step * USUAL_BUCKETS then return step end
  end
  return 86400 * math.min(math.ceil(seconds / 86400 / USUAL_BUCKETS), 366)
end

---The first and last time to cover: the recording's, within the view's window.
---@param view perfclock.View
---@param by_wall boolean
---@return perfclock.int64? first_ns
---@return perfclock.int64? last_ns
local function extent(view, by_wall)
  local span, member = extents.span(view, "shown"), by_wall and "wall_ns" or "time_ns"
  if not span.from then return nil end
  local _, end_wall_ns = window.wall(view._window)
  local _, end_ns = window.event(view._window)
  local excluded = (end_wall_ns and span.to.wall_ns >= end_wall_ns)
    or (end_ns and span.to.time_ns and span.to.time_ns >= end_ns)
  local first_ns, last_ns = span.from[member], span.to[member] - (excluded and 1 or 0)
  if first_ns <= last_ns then return first_ns, last_ns end
end

---@param first_ns perfclock.int64?
---@param last_ns perfclock.int64?
---@param step_ns perfclock.int64
local function check_size(first_ns, last_ns, step_ns)
  local length_ns = first_ns and tonumber(last_ns) - tonumber(first_ns) or 0
  if length_ns / tonumber(step_ns) <= MOST_BUCKETS then return end
  local message = "a step of %s over %s makes more than %s buckets; take a longer step or a window"
  local step, length = duration.seconds(step_ns), length_ns / 1e9
  error(
    message:format(duration.describe(step), duration.describe(length), tabular.count(MOST_BUCKETS)),
    0
  )
end

---Replaces a section's rows with rows in time order that cover every bucket.
---@param section perfclock.Section
---@param grid { zone: perfclock.Zone?, step_ns: any, first_ns: any, last_ns: any }
local function spread(section, grid)
  local by_bucket, rows, start_ns = {}, {}, grid.first_ns
  for _, row in ipairs(section.rows) do
    local name = tostring(row.bucket)
    by_bucket[name] = by_bucket[name] or {}
    table.insert(by_bucket[name], row)
  end
  start_ns = start_ns and C.perfclock_bucket_start(grid.zone, grid.step_ns, start_ns)
  while start_ns and start_ns <= grid.last_ns do
    local end_ns = C.perfclock_bucket_end(grid.zone, grid.step_ns, start_ns)
    local found = by_bucket[tostring(start_ns)]
      or { { event = section.event, samples = 0, idle_samples = 0, period = 0 } }
    for _, row in ipairs(found) do
      row.bucket, row.percent, row.total_percent = nil, nil, nil
      row.seconds = duration.seconds(end_ns - start_ns)
      if grid.zone then
        row.when, row.wall_ns = zones.format(grid.zone, start_ns), start_ns
        row.wall = duration.seconds(start_ns)
      else
        row.time, row.time_ns = duration.seconds(start_ns), start_ns
      end
      rows[#rows + 1] = row
    end
    start_ns = end_ns > start_ns and end_ns or nil
  end
  section.rows = rows
end

---A line of the table for each bucket.
---@param rows perfclock.Bucket[]
---@param keys string[]
---@return table[] lines
---@return number most samples in one, without those of idle CPUs
local function gather(rows, keys)
  local lines, most = {}, 0
  for _, row in ipairs(rows) do
    local line, start_ns = lines[#lines], row.wall_ns or row.time_ns
    if not line or line.start_ns ~= start_ns then
      line =
        { start_ns = start_ns, start = row.when or row.time, samples = 0, period = 0, parts = {} }
      lines[#lines + 1] = line
    end
    line.samples, line.period = line.samples + row.samples, line.period + row.period
    line.busy = (line.busy or 0) + row.samples - row.idle_samples
    line.seconds, most = row.seconds, math.max(most, line.busy)
    if #keys > 0 and row.samples > 0 then table.insert(line.parts, row) end
  end
  return lines, most
end

---@param line table
---@param keys string[]
---@return string
local function show_parts(line, keys)
  local shares = {}
  for index, row in ipairs(line.parts) do
    local names = {}
    for place, key in ipairs(keys) do
      local value = row[key]
      names[place] = value == nil and "-"
        or key == "dso" and words.base_name(value)
        or tostring(value)
    end
    shares[index] =
      { name = table.concat(names, " "), percent = 100 * row.period / math.max(line.period, 1) }
  end
  return words.shares(shares)
end

---The first column: as much of each time as tells the buckets apart. Its title has the rest.
---@param lines table[]
---@param step_ns perfclock.int64
---@return perfclock.Column
local function time_column(lines, step_ns)
  local decimals = step_ns % 1e9 == 0 and 0
    or step_ns % 1e6 == 0 and 3
    or step_ns % 1e3 == 0 and 6
    or 9
  local first = lines[1].start
  if type(first) == "number" then
    local layout = "%." .. decimals .. "f"
    return {
      title = "event time",
      key = "start",
      right = true,
      show = function(time)
        return layout:format(time)
      end,
    }
  end
  local days, offsets = false, false
  for _, line in ipairs(lines) do
    days = days or line.start:sub(1, 10) ~= first:sub(1, 10)
    offsets = offsets or words.offset(line.start) ~= words.offset(first)
  end
  return {
    title = days and offsets and "time"
      or (days and "" or first:sub(1, 10) .. " ") .. (offsets and "" or words.offset(first)),
    key = "start",
    show = function(when)
      return (days and when:sub(1, 10) .. " " or "")
        .. words.time_of_day(when, decimals)
        .. (offsets and " " .. words.offset(when) or "")
    end,
  }
end

---A bucket that was recorded only in part would pass for a quiet one.
---@param lines table[]
---@param grid table
---@return string
local function note_on_ends(lines, grid)
  local first, last, notes = lines[1], lines[#lines], {}
  local ends = {
    { "first", first, first.seconds - duration.seconds(grid.first_ns - first.start_ns) },
    { "last", last, duration.seconds(grid.last_ns + 1 - last.start_ns) },
  }
  for _, each in ipairs(#lines > 1 and ends or {}) do
    local name, line, seconds = each[1], each[2], each[3]
    local note = ("the %s covers only %s"):format(name, duration.describe(seconds))
    notes[#notes + 1] = seconds < 0.9 * line.seconds and note or nil
  end
  return notes[1] and ("\nOf these steps, %s."):format(table.concat(notes, ", and ")) or ""
end

---@param section perfclock.Section
---@param rows perfclock.Bucket[]
---@param keys string[]
---@param grid table
---@return string
local function show(section, rows, keys, grid)
  local step_ns = grid.step_ns
  local heading = ("%s, in steps of %s"):format(
    words.heading(section),
    duration.describe(duration.seconds(step_ns))
  )
  local lines, most = gather(rows, keys)
  if #lines == 0 then return heading end
  for _, line in ipairs(lines) do
    line.bar = words.bar(line.busy / math.max(most, 1), #keys > 0 and BAR_WIDTH / 2 or BAR_WIDTH)
    line.shares = show_parts(line, keys)
    line.cpus = ("%.2f"):format(
      line.period / 1e9 / line.seconds * line.busy / math.max(line.samples, 1)
    )
  end
  local columns = {
    time_column(lines, step_ns),
    { title = "samples", show = tabular.count, right = true },
    { title = "CPUs", key = "cpus", right = true },
    { title = "", key = "bar" },
    { title = table.concat(keys, " "), key = "shares" },
  }
  if not section.counts_ns then table.remove(columns, 3) end
  return heading .. "\n" .. tabular.format(lines, columns) .. note_on_ends(lines, grid)
end

---@param view perfclock.View
---@param step perfclock.Duration? by default a round one that gives up to 40 buckets
---@param given perfclock.Keys? splits each bucket
---@return perfclock.Bucket[]
function histogram.of(view, step, given)
  recorded.check(view._timeline, C.PERFCLOCK_HAS_TIME, "histogram")
  local step_ns = duration.parse(step or usual_step(view), "the histogram's step")
  if step_ns <= 0 or step_ns > LONGEST_STEP * 1e9 then
    error("the histogram's step must be above zero, and at most a year", 0)
  end
  local keys, first = Tally.keys(view, given or {}), view._inputs[1].recording
  local by_wall = not clock.missing(first)
  clock.explain(first)
  local grid = { zone = by_wall and view._timeline.zone or nil, step_ns = step_ns }
  local function measure()
    grid.first_ns, grid.last_ns = extent(view, by_wall)
    check_size(grid.first_ns, grid.last_ns, step_ns)
  end
  measure()
  local sections = Tally.new(view, keys, { step_ns = step_ns, zone = grid.zone }):run():sections()
  measure() -- a stream's span is known only now
  for _, row in ipairs(Tally.rows(sections)) do -- a step of the clock puts samples outside it
    local start_ns = row.bucket
    if start_ns and not (grid.first_ns and grid.first_ns <= start_ns) then
      grid.first_ns = start_ns
    end
    if start_ns and not (grid.last_ns and grid.last_ns >= start_ns) then grid.last_ns = start_ns end
  end
  check_size(grid.first_ns, grid.last_ns, step_ns)
  if #sections == 0 and grid.first_ns then
    sections[1] = { samples = 0, period = 0, groups = 0, rows = {} } --[[@as any]]
  end
  for _, section in ipairs(sections) do
    spread(section, grid)
  end
  return tabular.printing(Tally.rows(sections), function(all)
    return words.by_event(all, sections, function(section, rows)
      return section.event and show(section, rows, keys, grid) or "(no samples)"
    end)
  end)
end

return histogram
