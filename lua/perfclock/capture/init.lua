-- `perfclock.record` and `perfclock.live`.
local Recording = require "perfclock.recording"
local Session = require "perfclock.capture.session"
local plan = require "perfclock.capture.plan"
local views = require "perfclock.view"

local capture = {}

---Raises for options that make no sense, before anything has started.
---@param options perfclock.CaptureOptions
---@return perfclock.CapturePlan
---@return perfclock.OpenOptions
local function parse(options)
  plan.check(options, Recording.OPTIONS)
  local opening = {}
  for name in pairs(Recording.OPTIONS) do
    opening[name] = options[name]
  end
  if opening.anchor ~= nil then error("a capture has a clock reference, and takes no anchor", 0) end
  Recording.core_options(opening)
  return plan.parse(options), opening
end

---@param options perfclock.CaptureOptions
---@return perfclock.View?
---@return string? message
function capture.record(options)
  local parsed, opening = parse(options)
  if parsed.output == "-" then error("record cannot read back standard output; use live", 0) end
  local zone, message = Recording.look_up(opening)
  if not zone then return nil, message end
  parsed.output_is_read_back = true
  local started, session = pcall(Session.start_recording, parsed)
  if not started then return nil, tostring(session) end
  session:run()
  local finished, recording
  finished, message = session:finish()
  if not finished then return nil, message end
  recording, message = Recording.open(parsed.final_output or parsed.output, opening)
  if not recording then return nil, message end
  for _, warning in ipairs(session:warnings()) do
    recording:warn(warning)
  end
  local view = views.of(recording)
  view._extras = { status = session:status() }
  return view
end

---@param options perfclock.CaptureOptions
---@return perfclock.Live?
---@return string? message
function capture.live(options)
  local parsed, opening = parse(options)
  local zone, message = Recording.look_up(opening)
  if not zone then return nil, message end
  local started, session = pcall(Session.start, parsed)
  if not started then return nil, tostring(session) end
  return require "perfclock.capture.live"(session, zone, opening)
end

return capture
