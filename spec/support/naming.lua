-- What the specs about symbols share: recordings to spoil, and ways to see what got a name.
local builder = require "spec.support.builder"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

-- No spec asks a server that the user's shell names.
require("ffi").C.setenv("DEBUGINFOD_URLS", "", 1)

local naming = {}

naming.OPTIMISED = { "-O2", "-fomit-frame-pointer" }

--- A copy of a compiled workload in a folder of its own, to strip, replace or delete.
function naming.private_copy(name, flags)
  local copy = shell.temp_dir() .. "/" .. name:match "^[^.]*"
  shell.check { "cp", workload.compile(name, flags), copy }
  return copy
end

--- Records user code only.
function naming.record(command, flags)
  return (perf.record(shell.join({ "-k", "mono", "-e", "cpu-clock:u" }, flags), command))
end

function naming.build_id(path)
  return shell.check({ need.tool "readelf", "-n", path }):match "Build ID: (%x+)"
end

--- The address of each symbol, as nm gives it.
function naming.addresses(path, nm)
  local addresses = {}
  for address, name in shell.check({ need.tool(nm or "nm"), path }):gmatch "(%x+) %a (%S+)" do
    addresses[name] = tonumber(address, 16)
  end
  return addresses
end

--- Opens a recording, with its warnings kept off standard error.
function naming.open(path, options)
  local quiet = { quiet = true }
  for key, value in pairs(options or {}) do
    quiet[key] = value
  end
  return assert(perfclock.open(path, quiet))
end

--- A busy machine makes perf lose records, which is no concern of these specs.
function naming.without_losses(warnings)
  local kept = {}
  for _, warning in ipairs(warnings) do
    if not warning:find " lost while recording" then kept[#kept + 1] = warning end
  end
  return kept
end

--- How many samples in `dso`, or anywhere, have each symbol; and the recording's warnings.
function naming.counts(path, dso, options)
  local recording = naming.open(path, options)
  local counts = {}
  for sample in recording:samples { dso = dso } do
    counts[sample.sym] = (counts[sample.sym] or 0) + 1
  end
  local warnings = naming.without_losses(recording.warnings)
  recording:close()
  return counts, warnings
end

--- The symbol of each sample, in order; and the recording's warnings.
function naming.symbols(path, options)
  local recording = naming.open(path, options)
  local symbols = {}
  for sample in recording:samples() do
    symbols[#symbols + 1] = sample.sym
  end
  local warnings = naming.without_losses(recording.warnings)
  recording:close()
  return symbols, warnings
end

--- One field of each frame of a stack.
function naming.each_frame(stack, field)
  local values = {}
  for i, frame in ipairs(stack) do
    values[i] = frame[field]
  end
  return values
end

--- A builder for a recording that claims to be of this machine, and has a clock reference.
function naming.local_file(event)
  local file = builder.new()
  file:feature("hostname", shell.check({ "uname", "-n" }):match "%S+")
  file:feature("clock_data", { time = 1e9, wall = ("%d000000000"):format(os.time() + 1) })
  file:event(event or { clockid = 1 })
  return file
end

return naming
