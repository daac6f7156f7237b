-- Wall times on request, for a recording whose own reference is missing or not wanted.
local clock = require "perfclock.clock"
local core = require "perfclock.core"
local details = require "perfclock.details"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"

local C = core.C

-- perf writes its file about a tenth of a second after the last record, and a second if it idles.
local MTIME_ERROR_NS = 2e9

---@param recording perfclock.Recording
---@param source string
---@param time_ns perfclock.int64
---@param wall_ns perfclock.int64
---@param error_ns number|perfclock.int64
local function assume(recording, source, time_ns, wall_ns, error_ns)
  local pair = ffi.new("perfclock_clock_pair", time_ns, wall_ns, error_ns)
  core.check(C.perfclock_recording_assume_clock(recording:surveyed(), source, pair, core.error))
end

---@param recording perfclock.Recording
---@param text string
---@return perfclock.Moment
local function read_wall_time(recording, text)
  local context = { zone = recording.zone, span = function() end }
  local found, message = require("perfclock.time.moment").parse(text, context)
  return found or error(message, 0)
end

---@param recording perfclock.Recording
---@return any totals
local function totals_of_file(recording)
  if recording:is_stream() then
    error("a pipe's start and end are not known beforehand; give EVENT_TIME=WALL_TIME", 0)
  end
  local totals = recording:totals()
  if totals.last_record_ns == 0 then error("its records have no times", 0) end
  if totals.first_sample_ns == 0 then totals.first_sample_ns = totals.last_record_ns end
  return totals
end

---@param recording perfclock.Recording
local function by_mtime(recording)
  local last_ns = totals_of_file(recording).last_record_ns
  local modified_ns = clock.modified(recording)
    or error("it has no real file time; give start=WALL_TIME or EVENT_TIME=WALL_TIME", 0)
  assume(recording, "mtime", last_ns, modified_ns, MTIME_ERROR_NS)
  recording:warn "times of day are estimated from the file's time, to about 2 s at best"
end

---hiperf notes the second at which it starts, or when it unwinds afterwards, at which it stops.
---@param recording perfclock.Recording
local function by_header(recording)
  local date = clock.header_date(recording) or error("its header has no real date", 0)
  local start, totals = read_wall_time(recording, date), totals_of_file(recording)
  local error_ns = totals.last_record_ns - totals.first_sample_ns + 2e9
  assume(recording, "header", totals.first_sample_ns, start.wall_ns + 5e8, error_ns)
  local warning = "it has no clock reference, so times of day are estimated from the date in its "
    .. "header, to about %d s"
  recording:warn(warning:format(math.ceil(tonumber(error_ns) / 1e9)))
end

---@param recording perfclock.Recording
---@param event_time string
---@param wall_time string
local function by_pair(recording, event_time, wall_time)
  local time_ns = event_time:lower() == "start" and totals_of_file(recording).first_sample_ns
    or duration.parse(event_time, "the event time")
  local wall = read_wall_time(recording, wall_time)
  assume(recording, "anchor", time_ns, wall.wall_ns, math.floor(wall.resolution * 1e9 + 0.5))
end

---@param recording perfclock.Recording
---@param other perfclock.Recording
local function check_same_boot(recording, other)
  local ours, theirs = details.info(recording), details.info(other)
  ours.boot = ffi.string(C.perfclock_recording_boot_id(recording.handle))
  theirs.boot = ffi.string(C.perfclock_recording_boot_id(other.handle))
  for _, key in ipairs { "host", "kernel", "boot" } do
    local one, another = ours[key] or "", theirs[key] or ""
    if one ~= another and one ~= "" and another ~= "" then
      error(("%s is of another %s: %s, not %s"):format(other.path, key, another, one), 0)
    end
  end
end

---@param recording perfclock.Recording
---@param other perfclock.Recording
local function by_recording(recording, other)
  local handle, other_handle = recording:surveyed(), other:surveyed()
  if C.perfclock_recording_clock(other_handle) == nil then
    error(other.path .. " has no clock reference either", 0)
  end
  check_same_boot(recording, other)
  local id = C.perfclock_recording_clock_id(handle)
  local other_id = C.perfclock_recording_clock_id(other_handle)
  if id == other_id then
    core.check(C.perfclock_recording_borrow_clock(handle, other_handle, core.error))
  elseif not C.perfclock_recording_measure_clock(handle, other_handle, core.error) then
    local name = require("perfclock.time.view_clock").name
    local problem = "it is on the %s clock and %s on the %s clock, which can be compared only "
      .. "during their boot, but %s"
    error(problem:format(name(id), other.path, name(other_id), core.message()), 0)
  end
end

---@param recording perfclock.Recording
---@param path string
local function by_path(recording, path)
  local other, message = require("perfclock.recording").open(path, { quiet = true })
  if not other then
    local forms =
      "mtime, header, start=WALL_TIME, EVENT_TIME=WALL_TIME or a recording of the same boot"
    error(("%s; an anchor is %s"):format(message, forms), 0)
  end
  local done, failure = pcall(by_recording, recording, other)
  other:close()
  if not done then error(failure, 0) end
end

---@param recording perfclock.Recording
---@param given any
local function apply(recording, given)
  if given == nil then
    if clock.header_date(recording) and clock.missing(recording) then by_header(recording) end
    return
  elseif given == "header" then
    local source = ffi.string(C.perfclock_recording_clock_source(recording:surveyed()))
    return source == "header" or by_header(recording)
  end
  C.perfclock_recording_expect_anchor(recording.handle)
  if require("perfclock.view").is(given) and #given._inputs == 1 then
    return by_recording(recording, given._inputs[1].recording)
  elseif type(given) ~= "string" then
    error("an anchor is text, or one recording", 0)
  elseif given == "mtime" then
    return by_mtime(recording)
  end
  -- `perf script` puts a colon after its times.
  local event_time, wall_time = given:match "^%s*([%w.]+):?%s*=(.+)"
  if event_time and (event_time:find "^%d" or event_time:lower() == "start") then
    return by_pair(recording, event_time, wall_time)
  end
  by_path(recording, given)
end

---Applies the `anchor` option, or else the date in a header that needed `tz`.
---@param recording perfclock.Recording not yet read
---@return string? message if it cannot be applied
return function(recording)
  local done, message = pcall(apply, recording, recording.options.anchor)
  return not done and ("cannot anchor %s: %s"):format(recording.path, message) or nil
end
