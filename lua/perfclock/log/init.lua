-- A log as entries in wall-clock order, for placing among a recording's samples.
local dating = require "perfclock.log.dating"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local finder = require "perfclock.log.finder"
local log_file = require "perfclock.log.file"
local moment = require "perfclock.time.moment"
local readings = require "perfclock.time.readings"
local spelling = require "perfclock.spelling"
local zones = require "perfclock.time.zone"

local log = {}

---@type fun(value: any): perfclock.int64
local int64 = ffi.typeof "int64_t" --[[@as any]]

---@class perfclock.LogOptions
---@field tz string? the zone of stamps that name none; by default the view's
---@field offset perfclock.Duration? added to the log's times
---@field date string? of the first entry, such as "2027-01-02", for stamps that lack one
---@field date_order "dmy"|"mdy"|"ymd"|nil for dates such as 01/02/27
---@field host string? for the entries' `host`

local OPTIONS =
  { tz = "string", offset = true, date = "string", date_order = "string", host = "string" }
local ORDERS = { dmy = true, mdy = true, ymd = true }

---@class perfclock.Log
---@field warnings string[]
---@field count integer of entries
---@field package file perfclock.LogFile
---@field package times perfclock.LogTimes
---@field package offset_ns perfclock.int64
---@field package order any the indexes of the entries by time
local Log = {}
Log.__index = Log

-- Lines from several threads are each only a few places out of order.
local MOVES_PER_ENTRY = 16

---@param times perfclock.LogTimes
---@return any # an array of their indexes from 1 on; equal times keep the file's order
local function order_by_time(times)
  local entries, order = times.entries, ffi.new("int32_t[?]", times.count + 1)
  local function before(left_index, right_index)
    local left, right = entries[left_index], entries[right_index]
    if left.second ~= right.second then return left.second < right.second end
    if left.fraction_ns ~= right.fraction_ns then return left.fraction_ns < right.fraction_ns end
    return left_index < right_index
  end
  local moves_left = MOVES_PER_ENTRY * times.count
  for index = 1, times.count do
    local place = index
    while place > 1 and moves_left > 0 and before(index, order[place - 1]) do
      order[place], place, moves_left = order[place - 1], place - 1, moves_left - 1
    end
    order[place] = index
  end
  if moves_left > 0 then return order end
  local sorted = {}
  for index = 1, times.count do
    sorted[index] = order[index]
  end
  table.sort(sorted, before)
  return sorted
end

---The time of the entry at a place in time order, counting from 1; nil past the last.
---@param place integer
---@return perfclock.int64?
function Log:wall_ns(place)
  if place < 1 or place > self.count then return nil end
  local entry = self.times.entries[self.order[place]]
  return int64(entry.second) * 1e9 + entry.fraction_ns + self.offset_ns
end

---@param place integer
---@return string text with its continuation lines
---@return number resolution
function Log:entry(place)
  local entry = self.times.entries[self.order[place]]
  return self.file:text(entry.start, entry.start + entry.length), entry.resolution
end

---The place of the first entry that is not before a time.
---@param wall_ns perfclock.int64
---@return integer
function Log:seek(wall_ns)
  local low, high = 1, self.count + 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    if self:wall_ns(middle) < wall_ns then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end

---@param self perfclock.Log
---@param job perfclock.LogJob
---@param context perfclock.TimeContext
---@return string
local function explain_miss(self, job, context)
  local first_ns, last_ns = context.span()
  local from_ns, to_ns, sample = self:wall_ns(1), self:wall_ns(self.count), self.times.sample
  local name = not (sample.wall_ns or sample.offset or job.style.zones > 0)
    and readings.likely_zone(
      job.zone,
      from_ns,
      to_ns + sample.resolution * 1e9,
      first_ns,
      last_ns,
      sample.layout.weak
    )
  local message = "no entry of the log %s is within the recording: the log runs from %s to %s, "
    .. "and %s%s"
  return message:format(
    job.file.path,
    zones.format(context.zone, from_ns),
    zones.format(context.zone, to_ns),
    moment.describe_span(context),
    name and ("; if the log's zone is %s, say so with tz (--log-tz=%s)"):format(name, name) or ""
  )
end

---Raises if the log is of another time than the recording, and warns of lesser doubts.
---@param self perfclock.Log
---@param job perfclock.LogJob
---@param context perfclock.TimeContext
local function judge(self, job, context)
  local finest = self.times.finest
  local first_ns, last_ns, growing = context.span()
  if
    first_ns
    and not growing
    and self:seek(first_ns - finest * 1e9 + 1) == self:seek(last_ns + 1)
  then
    -- A quiet log that goes on around the recording is still the right log.
    if dating.distance(job, self.times) > 0 then error(explain_miss(self, job, context), 0) end
    table.insert(self.warnings, explain_miss(self, job, context))
  end
  if finest >= 1 then
    local unit = finest == 1 and "second" or "minute"
    local warning = "the log %s has stamps in whole %ss, so an entry is placed at the start of "
      .. "its %s and may have been written after the samples that follow it"
    table.insert(self.warnings, warning:format(job.file.path, unit, unit))
  end
  if self.times.impossible > 0 then
    local warning = "the log %s has stamps of times that do not exist (%d); those lines were kept "
      .. "with the entry before"
    table.insert(self.warnings, warning:format(job.file.path, self.times.impossible))
  end
end

---@param date string?
---@param zone perfclock.Zone
---@return number?
local function start_of(date, zone)
  if not date then return nil end
  local start, message = moment.parse(date, { zone = zone, span = function() end })
  if not start then error("option 'date': " .. message, 0) end
  return math.floor(start.wall)
end

---Reads a log. Raises if it has no stamps, or is of another time than the recording.
---@param path string
---@param options perfclock.LogOptions
---@param context perfclock.TimeContext of a recording that has wall times
---@return perfclock.Log
function log.open(path, options, context)
  spelling.check("option", options, OPTIONS)
  if options.date_order and not ORDERS[options.date_order] then
    error(spelling.unknown("date order", options.date_order, ORDERS), 0)
  end
  ---@type perfclock.Zone?, string?
  local zone, message = context.zone, nil
  if options.tz then
    zone, message = zones.new(options.tz)
  end
  if not zone then error(message, 0) end
  local offset_ns = duration.parse(options.offset or 0, "option 'offset'")
  local file = log_file.open(path)
  local style = finder.learn(file:lines())
  local first_ns, last_ns = readings.vicinity(context)
  local job = {
    file = file,
    style = style,
    zone = zone,
    low = tonumber((first_ns - offset_ns) / 1e9),
    high = tonumber((last_ns - offset_ns) / 1e9),
    order = options.date_order,
    start = start_of(options.date, zone),
  }
  local times = style and dating.settle(job)
  if not times then
    local example = "2027-01-02 14:03:07.250"
    error(("the log %s has no time stamps, such as %s, in any line"):format(path, example), 0)
  end
  local self =
    { file = file, times = times, offset_ns = offset_ns, count = times.count, warnings = {} }
  self.order = order_by_time(times)
  judge(setmetatable(self, Log), job, context)
  return self
end

return log
