-- Several recordings on one wall-clock timeline.
local Recording = require "perfclock.recording"
local clock = require "perfclock.clock"
local extents = require "perfclock.extent"
local open = require "perfclock.open"
local spelling = require "perfclock.spelling"
local views = require "perfclock.view"
local window = require "perfclock.window"
local zones = require "perfclock.time.zone"

local C = require("perfclock.core").C

---@param list (perfclock.View|string)[]
---@param options perfclock.OpenOptions
---@param opened perfclock.View[] gains those that are opened here
---@return perfclock.Input[]?
---@return string? message
local function inputs_of(list, options, opened)
  local inputs, lender = {}, nil
  for _, item in ipairs(list) do
    if type(item) == "string" then
      local view, message = open(item, options)
      if not view then return nil, message end
      opened[#opened + 1], item = view, view
    elseif not views.is(item) then
      error(("merge takes views and paths, not a %s"):format(type(item)), 0)
    elseif options.offset ~= nil or options.anchor ~= nil then
      error("merge cannot change the times of an open view; give offset or anchor to open", 0)
    end
    for _, input in ipairs(item._inputs) do
      local handle = input.recording.handle
      if C.perfclock_recording_share_symbols(handle, lender or handle) then
        lender = lender or handle
      end
      local missing = clock.missing(input.recording)
      if missing then return nil, ("cannot merge %s: %s"):format(input.recording.path, missing) end
      inputs[#inputs + 1] = input
    end
  end
  return inputs
end

---@param list (perfclock.View|string)[]
---@param options perfclock.OpenOptions
---@return perfclock.View?
---@return string? message
return function(list, options)
  if type(list) ~= "table" or views.is(list) then
    error("merge takes a list of views or paths", 0)
  end
  if #list == 0 then return nil, "there are no recordings to merge" end
  spelling.check("option", options, Recording.OPTIONS)
  local zone, message = views.is(list[1]) and list[1]._timeline.zone or nil, nil
  if options.tz or not zone then
    zone, message = zones.new(options.tz)
  end
  if not zone then return nil, message end
  local opened = {}
  local inputs, refusal = inputs_of(list, options, opened)
  if not inputs then
    for _, view in ipairs(opened) do
      view:close()
    end
    return nil, refusal
  end
  local view = views.new(inputs, zone)
  view._window = window.around(inputs)
  view._timeline.start_wall_ns = extents.context(view).span "samples"
  return view
end
