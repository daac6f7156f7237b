-- Reads recordings through the public interface, for specs about what comes out and in what order.
local perfclock = require "perfclock"
local shell = require "spec.support.shell"

local reading = {}

--- Opens a path, a builder or `{ bytes = ... }`, quietly, and raises if that fails.
function reading.open(source, options)
  if type(source) == "table" then
    source = source.write and source:write() or shell.write(shell.temp_path "data", source.bytes)
  end
  options = options or {}
  options.quiet = true
  return assert(perfclock.open(source, options))
end

--- One field of each sample, as far as the view can be read; and the error that stopped it, if any.
--- FFI integers become numbers.
function reading.column(view, field)
  local values = {}
  local ok, message = pcall(function()
    for sample in view:samples() do
      local value = sample[field]
      values[#values + 1] = type(value) == "cdata" and tonumber(value) or value or false
    end
  end)
  return values, not ok and tostring(message) or nil
end

--- Like `column`, but opens the source, and raises on any error. Also returns the recording.
function reading.all(source, field, options)
  local rec = reading.open(source, options)
  local values, message = reading.column(rec, field)
  assert(not message, message)
  return values, rec
end

--- The warnings of a view, but for the one that says that it has no clock reference.
function reading.warnings(view)
  local others = {}
  for _, warning in ipairs(view.warnings) do
    if not warning:find "clock reference" then others[#others + 1] = warning end
  end
  return others
end

--- The numbers from `first` to `last`.
function reading.range(first, last)
  local list = {}
  for number = first, last do
    list[#list + 1] = number
  end
  return list
end

return reading
