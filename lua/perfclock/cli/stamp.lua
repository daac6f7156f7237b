local cli = require "perfclock.cli"
local clock = require "perfclock.clock"
local core = require "perfclock.core"
local ffi = require "ffi"
local selection = require "perfclock.cli.selection"
local text = require "perfclock.text"

local C = core.C

local OWN_SOURCES = { snapshots = true, ["clock-data"] = true, realtime = true, legacy = true }

---One pair for the whole recording, and how far it is from any sample's wall time.
---@param view perfclock.View
---@param recording perfclock.Recording
---@return ffi.cdata* pair
---@return number departure seconds by which it differs from the view's own conversion
local function single_pair(view, recording)
  local totals = recording:totals()
  local first_ns = totals.first_sample_ns ~= 0 and totals.first_sample_ns or totals.last_record_ns
  local wall_ns = clock.to_wall(recording, first_ns)
  local times, departure_ns = { totals.last_sample_ns }, 0
  for _, step in ipairs(clock.steps(recording)) do
    times[#times + 1] = step.by_ns < totals.last_sample_ns and step.by_ns or nil
  end
  for _, time_ns in ipairs(times) do
    local distance_ns = ffi.cast("int64_t", time_ns - first_ns)
    local difference = distance_ns > 0 and clock.to_wall(recording, time_ns) - wall_ns - distance_ns
    departure_ns = math.max(departure_ns, math.abs(tonumber(difference or 0) or 0))
  end
  local error_ns = math.ceil(view.clock.error * 1e9) + departure_ns
  return ffi.new("perfclock_clock_pair", first_ns, wall_ns, error_ns), departure_ns / 1e9
end

---@type perfclock.Command
return {
  description = "Writes a copy of a recording with its clock reference written in, so that its "
    .. "times of day hold on any machine and stock perf can print them. "
    .. "An estimate stays marked as one.",
  examples = [[
  perfclock stamp perf.data -o stamped.data
  perfclock stamp old.data --anchor 'start=2027-01-02 14:03:07.250' -o stamped.data
  perf script -i stamped.data -F +tod
]],

  flags = function(parser)
    selection.file_flags(parser)
    parser:option("-o --output", "Where to write the copy."):count(1):argname "OUT"
  end,

  run = function(arguments)
    if #selection.paths(arguments) > 1 then cli.usage_error "stamp takes one recording" end
    local view = selection.open(arguments)
    local recording = view._inputs[1].recording
    require("perfclock.overwriting").check_with_old(view, arguments.output)
    local missing = clock.missing(recording)
    if missing then error(("%s: %s"):format(recording.path, missing), 0) end
    recording:warnings()
    -- A file that perf did not finish has no table of features to add to, so it is written anew.
    if view.complete == false and not require("perfclock.details").file(recording).pipe then
      local written, message =
        require("perfclock.export").export(view, arguments.output, { format = "data" })
      if not written then error(message, 0) end
      return
    end
    local source, pair, departure = view.clock.source, single_pair(view, recording)
    -- A corrected reference must win over the readings that stay in the copy.
    if arguments.offset and OWN_SOURCES[source] then source = "anchor" end
    core.check(
      C.perfclock_recording_stamp(recording.handle, arguments.output, source, pair, core.error)
    )
    if departure > 1e-3 and not arguments.quiet then
      local drift = require("perfclock.time.duration").describe(departure)
      text.complain(("one reference cannot follow this clock: it is up to %s out"):format(drift))
    end
  end,
}
