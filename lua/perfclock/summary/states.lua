-- What a consumer of thread states needs: the view's inputs, and a pass that hides nothing.
local Pass = require "perfclock.pass"
local core = require "perfclock.core"
local ffi = require "ffi"
local views = require "perfclock.view"
local window = require "perfclock.window"

local C = core.C

local states = {}

---The view as an array of `perfclock_input`, which lasts as long as the view does.
---@param view perfclock.View
---@return any inputs
---@return integer count
function states.inputs(view)
  local kept = rawget(view, "_c_inputs")
  if not kept then
    kept = { array = ffi.new("perfclock_input[?]", #view._inputs) }
    for index, input in ipairs(view._inputs) do
      kept[index] = ffi.new("perfclock_filter *[?]", #input.filters, input.filters)
      kept.array[index - 1] =
        { input.recording:surveyed(), input.window, kept[index], #input.filters }
      if input.open then
        local totals, portion = input.recording:totals(), kept.array[index - 1]
        portion.from_ns, portion.to_ns = totals.first_sample_ns, totals.last_record_ns
      end
    end
    rawset(view, "_c_inputs", kept)
  end
  return kept.array, #view._inputs
end

---Whether any of the view's recordings has context switches, their stacks, and wake-ups.
---@param view perfclock.View
---@return { switches: boolean, stacks: boolean, wakes: boolean }
function states.recorded(view)
  local flags = 0
  for _, input in ipairs(view._inputs) do
    flags = bit.bor(flags, C.perfclock_recording_scheduling(input.recording:surveyed()))
  end
  return {
    switches = bit.band(flags, C.PERFCLOCK_RECORDED_SWITCHES) ~= 0,
    stacks = bit.band(flags, C.PERFCLOCK_RECORDED_SWITCH_STACKS) ~= 0,
    wakes = bit.band(flags, C.PERFCLOCK_RECORDED_WAKES) ~= 0,
  }
end

---Raises unless context switches were recorded.
---@param view perfclock.View
---@param what string that needs them
function states.check(view, what)
  if states.recorded(view).switches then return end
  local message = "%s needs context switches, which were not recorded; "
    .. "record with --offcpu, or with perf's --switch-events"
  error(message:format(what), 0)
end

---The view's recordings without its filters, from their start. A file is read to its end, since
---later records tell what was lost and what had been going on; a stream, to the window's end.
---@param view perfclock.View
---@param other perfclock.View whose window counts too
---@return perfclock.View
local function unhidden(view, other)
  local inputs = {}
  for index, input in ipairs(view._inputs) do
    local scan = ffi.new("perfclock_scan", window.ALL) --[[@as any]]
    for _, name in ipairs(input.recording:is_stream() and { "last_ns", "last_wall_ns" } or {}) do
      local own, others = input.window[name], other._inputs[index].window[name]
      scan[name] = own > others and own or others
    end
    inputs[index] = { recording = input.recording, open = input.open, window = scan, filters = {} }
  end
  local whole = views.new(inputs, view._timeline.zone)
  whole._timeline = view._timeline
  return whole
end

---Hands `consume` every batch that the view's thread states depend on.
---@param view perfclock.View
---@param consume fun(batch: any)
---@param other perfclock.View? of the same recordings, to be served by the same pass
function states.run(view, consume, other)
  Pass.run(unhidden(view, other or view), "state", consume)
end

return states
