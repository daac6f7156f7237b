-- Gives each entry of a log its time.
--
-- A stamp alone may lack its date or year, have day and month either way round, or fall in the hour
-- that autumn repeats. But a log runs forwards, so one reading of its first stamp settles all the
-- others. Each such reading is tried, and the one that runs most smoothly and meets the recording
-- wins.
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local finder = require "perfclock.log.finder"
local mould = require "perfclock.log.mould"
local readings = require "perfclock.time.readings"
local zones = require "perfclock.time.zone"

local dating = {}

-- Lines from several threads are out of order by less than this many seconds.
local DISORDER = 60
local MOST_ATTEMPTS = 6

-- `second` is Unix time, rounded down; `start` and `length` place the text in the file.
local Entry =
  ffi.typeof "struct { double second, resolution, start; uint32_t fraction_ns, length; }"
local Entries = ffi.typeof("$[?]", Entry) --[[@as any]]
local ENTRY_SIZE = ffi.sizeof(Entry)

---One way to read a log.
---@class perfclock.LogTimes
---@field order string? that its dates were read in
---@field previous number the second of the latest entry, or about that of the first
---@field count integer
---@field entries any an array of `Entry` from 1 to `count`, in the file's order
---@field capacity integer of that array
---@field finest number the least of their resolutions
---@field low number the earliest of their seconds
---@field high number
---@field impossible integer how many stamps name a time that never was
---@field setbacks integer how often time runs backwards by more than DISORDER
---@field sample perfclock.Stamp the first stamp

---@class perfclock.LogJob
---@field file perfclock.LogFile
---@field style perfclock.LogStyle
---@field zone perfclock.Zone
---@field low number the recording's span, in whole Unix seconds on the log's clock
---@field high number
---@field order string? "dmy", "mdy" or "ymd", if the user said
---@field start number? the Unix time of the midnight before the first entry, if the user said

---The reading of a stamp that best follows the entry before.
---@param found perfclock.Stamp
---@param zone perfclock.Zone
---@param order string?
---@param previous number
---@return number?
local function following(found, zone, order, previous)
  local list = readings.list(found, zone, previous, previous, order)
  if #list < 2 then return list[1] end
  local period = readings.period(found)
  local earliest = previous - (period and period / 4 or math.huge)
  local behind
  for _, second in ipairs(list) do
    if second >= previous - DISORDER then
      -- Within a round, a line is late rather than most of a day or a year ahead.
      return behind and period and second - behind > period / 2 and behind or second
    end
    if second >= earliest then behind = second end
  end
  return behind
end

---@param times perfclock.LogTimes
---@param start integer
---@param second number
---@param fraction_ns any
---@param resolution any
local function add_entry(times, start, second, fraction_ns, resolution)
  local index = times.count + 1
  if index == times.capacity then
    local larger = Entries(2 * index)
    ffi.copy(larger, times.entries, index * ENTRY_SIZE)
    times.entries, times.capacity = larger, 2 * index
  end
  if index > 1 and second < times.previous - DISORDER then times.setbacks = times.setbacks + 1 end
  local entry = times.entries[index]
  entry.second, entry.fraction_ns, entry.resolution = second, fraction_ns, resolution
  entry.start, times.count, times.previous = start, index, second
  times.finest = math.min(times.finest, resolution)
  times.low, times.high = math.min(times.low, second), math.max(times.high, second)
end

---Adds the entry that a line begins, if it does, by finding its stamp.
---@param job perfclock.LogJob
---@param times perfclock.LogTimes
---@param line string
---@param start integer
---@return perfclock.Mould|false|nil # nil if it begins none
local function add_by_stamp(job, times, line, start)
  local found = finder.find(job.style, line)
  if not found then return nil end
  local order = found.layout == job.style.layout and times.order or job.order
  local second = found.wall_ns and tonumber(found.wall_ns / 1e9)
    or following(found, job.zone, order, times.previous)
  if not second then
    times.impossible = times.impossible + 1
    return nil
  end
  local fraction_ns = found.fraction_ns or tonumber(found.wall_ns % 1e9)
  add_entry(times, start, second, fraction_ns, found.resolution)
  times.sample = times.sample or found
  return mould.new(job.style, line, found, second) or false
end

---Reads the whole log, given the order of its dates and the time of its first entry.
---@param job perfclock.LogJob
---@param order string?
---@param beginning number
---@return perfclock.LogTimes
local function attempt(job, order, beginning)
  local times = { entries = Entries(64), capacity = 64, count = 0, finest = math.huge }
  times.order, times.previous = order, beginning
  times.low, times.high, times.impossible, times.setbacks = math.huge, -math.huge, 0, 0
  local latest ---@type perfclock.Mould|false|nil
  for line, start, finish in job.file:lines() do
    local second, fraction_ns, resolution
    if latest then
      second, fraction_ns, resolution = mould.read(latest, line)
    end
    if second then
      add_entry(times, start, second, fraction_ns, resolution)
    else
      local made = add_by_stamp(job, times, line, start)
      if made ~= nil then latest = made end
    end
    -- What comes before the first entry is a banner, and goes to the unused place 0.
    local entry = times.entries[times.count]
    entry.length = finish - entry.start
  end
  return times
end

---The first stamp that can be read with dates in this order.
---@param job perfclock.LogJob
---@param order string?
---@return perfclock.Stamp?
local function first_stamp(job, order)
  for line in job.file:lines() do
    local found = finder.find(job.style, line)
    if found and (found.wall_ns or readings.list(found, job.zone, job.low, job.high, order)[1]) then
      return found
    end
  end
  return nil
end

---Appends each way to read the log, with dates in one order, that could meet the recording.
---@param attempts perfclock.LogTimes[]
---@param job perfclock.LogJob
---@param order string?
local function attempt_order(attempts, job, order)
  local found = first_stamp(job, order)
  if not found then return end
  local low, high = job.start or job.low, job.start and job.start + 86399 or job.high
  local list = found.wall_ns and { low } or readings.list(found, job.zone, low, high, order)
  local nearest = readings.nearest(list, low, high) --[[@as number]]
  local times = attempt(job, order, nearest)
  attempts[#attempts + 1] = times
  if found.wall_ns or job.start then return end
  -- An hour's grace allows for a change of the clocks.
  local before, after = nearest - times.low + 3600, times.high - nearest + 3600
  for _, second in ipairs(readings.list(found, job.zone, low - after, high + before, order)) do
    local could_meet = second + after >= low and second - before <= high
    if second ~= nearest and could_meet and #attempts < MOST_ATTEMPTS then
      attempts[#attempts + 1] = attempt(job, order, second)
    end
  end
end

---@param job perfclock.LogJob
---@param times perfclock.LogTimes
---@return number # the seconds by which the log misses the recording; 0 if they overlap
function dating.distance(job, times)
  local slack = math.floor(times.sample.resolution - 0.5)
  return math.max(0, times.low - job.high, job.low - times.high - math.max(slack, 0))
end

---@param job perfclock.LogJob
---@param times perfclock.LogTimes
---@return number[] # lower is better, and earlier numbers count first
local function faults(job, times)
  return { times.impossible, dating.distance(job, times), times.setbacks }
end

---@param left number[]
---@param right number[]
---@return number # below zero if `left` is the better
local function compare(left, right)
  for index = 1, #left do
    if left[index] ~= right[index] then return left[index] - right[index] end
  end
  return 0
end

---@param job perfclock.LogJob
---@param one perfclock.LogTimes
---@param other perfclock.LogTimes
local function refuse_if_different(job, one, other)
  for index = 1, one.count do
    local entry = one.entries[index]
    local other_second = index <= other.count and other.entries[index].second
    if other_second ~= entry.second then
      local line = job.file:text(entry.start, entry.start + entry.length):match "[^\n]*"
      local advice = index == 1
          and readings.period(one.sample)
          and "give the date of its first entry with date (--log-date)"
        or #one.sample.layout.orders > 1 and "give date_order (--log-date-order) as dmy, mdy or ymd"
        or "give its offset from UTC with tz (--log-tz)"
      error(
        ("the log %s is ambiguous: '%s' can be at %s or %s; %s"):format(
          job.file.path,
          line:sub(1, 60),
          zones.format(job.zone, duration.from_seconds(entry.second)),
          zones.format(job.zone, duration.from_seconds(other_second or entry.second)),
          advice
        ),
        0
      )
    end
  end
end

---Raises if two ways to read the log are equally good.
---@param job perfclock.LogJob
---@return perfclock.LogTimes? # nil if no stamp names a real time
function dating.settle(job)
  local attempts = {}
  local orders = job.style.layout.orders or {}
  if job.order or #orders < 2 then orders = { job.order } end
  for index = 1, math.max(#orders, 1) do
    attempt_order(attempts, job, orders[index])
  end
  table.sort(attempts, function(left, right)
    return compare(faults(job, left), faults(job, right)) < 0
  end)
  local best = attempts[1]
  for index = 2, #attempts do
    if compare(faults(job, best), faults(job, attempts[index])) == 0 then
      refuse_if_different(job, best, attempts[index])
    end
  end
  return best
end

return dating
