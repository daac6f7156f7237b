-- Captures during which the wall clock is set, as far as the recording process can tell.
local build = require "spec.support.build"
local need = require "spec.support.need"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local stepped = {}

local PRELUDE = [[
  local ffi, recorder = require "ffi", require "spec.support.recorder"
  ffi.cdef "void step_clock(int seconds);"
  local step_clock = ffi.C.step_clock
]]

--- Runs a script that has `recorder` and `step_clock(seconds)`, and returns what it printed.
function stepped.run(script, arguments)
  need.events()
  local env = { LD_PRELOAD = workload.compile("stepper", { "-shared", "-fPIC" }) }
  local output, errors, status = build.lua(PRELUDE .. script, arguments, { env = env })
  assert(status == 0, errors)
  return output
end

local ACROSS_A_STEP = [[
  local path, seconds = ...
  local options = { command = { "sh", "-c", "while :; do :; done" }, output = path, quiet = true }
  local live = assert(require("perfclock").live(options))
  recorder.await(function() return live:poll(0):count() > 0 end)
  local stalled, before = recorder.stall_meter(), recorder.monotonic()
  step_clock(tonumber(seconds))
  local after = recorder.monotonic()
  recorder.await(function()
    stalled()
    local news, step = live:poll(0), live.clock.steps[1]
    return step and news:count { time_from = step.time } > 0
  end)
  print(("%.9f %.9f %.9f"):format(before, after, stalled()))
  assert(live:stop())
]]

--- Records a busy command before and after a step. Returns the file's path; the event clock just
--- before and just after the step; and the seconds for which the recorder was then stalled.
function stepped.record(seconds)
  local path = shell.temp_path "perf.data"
  local before, after, stalled =
    stepped.run(ACROSS_A_STEP, { path, seconds }):match "(%S+) (%S+) (%S+)"
  return path, tonumber(before), tonumber(after), tonumber(stalled)
end

return stepped
