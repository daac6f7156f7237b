-- Opens a recording as a view, with the clock reference that its options ask for.
local Recording = require "perfclock.recording"
local views = require "perfclock.view"

---@param path string
---@param options perfclock.OpenOptions
---@return perfclock.View?
---@return string? message
return function(path, options)
  if path == "" then return nil, "the recording's path is empty" end
  if type(path) == "string" and path:find "%z" then return nil, "a path cannot hold a zero byte" end
  local recording, message = Recording.open(path, options)
  if not recording then return nil, message end
  message = (options.anchor ~= nil or options.tz) and require "perfclock.time.anchor"(recording)
    or nil
  if not message then return views.of(recording), nil end
  recording:close()
  return nil, message
end
