-- The view of a running capture, and the methods that it has beyond those of any view.
local Recording = require "perfclock.recording"
local core = require "perfclock.core"
local ffi = require "ffi"
local views = require "perfclock.view"

ffi.cdef "int close(int descriptor);"

local C = core.C

local RECENT_WEIGHT_KIB = 65536

---@class perfclock.Live: perfclock.View
---@field status integer? the command's exit status, once it has ended
---@field pid integer the command's, if there is one
local Live = {}

---@param view any
---@param method string
---@return { session: perfclock.Session, view: perfclock.View, poller: perfclock.Poller? }
---@return perfclock.Recording
local function state_of(view, method)
  if not views.is(view) then
    error(("call this with a colon, as in live:%s()"):format(method), 3)
  end
  return view._timeline.capture, view._inputs[1].recording
end

---What has come since the last poll, as a view that can be read again; nil after the end.
---@param timeout perfclock.Duration? how long to wait if nothing has; by default without limit
---@return perfclock.View?
function Live:poll(timeout)
  local state, recording = state_of(self, "poll")
  if recording.closed then return nil end
  state.poller = state.poller or require("perfclock.capture.poll").new(state.session, recording)
  return state.poller:next(self, timeout)
end

---A descriptor that is readable when `poll` may have something. It is valid until `stop`.
---@return integer
function Live:fd()
  local descriptor = C.perfclock_capture_descriptor(state_of(self, "fd").session.handle)
  if descriptor < 0 then error("the capture has been stopped", 2) end
  return descriptor
end

---Puts a note on the timeline.
---@param text string
---@return true?
---@return string? message
function Live:mark(text)
  local handle = state_of(self, "mark").session.handle
  if type(text) ~= "string" and type(text) ~= "number" then error("mark takes a text", 2) end
  text = tostring(text)
  if C.perfclock_capture_mark(handle, text, #text, core.error) then return true end
  return nil, core.message()
end

---Ends the capture, and its command.
---@return true?
---@return string? message if a fault had ended it
function Live:stop()
  local state, recording = state_of(self, "stop")
  local stopped, message = state.session:stop()
  recording:warnings()
  if stopped then return true end
  return nil, message
end

---@param view perfclock.View
---@param method string
---@return perfclock.Session
---@return perfclock.Recording
local function flight_recorder(view, method)
  local state, recording = state_of(view, method)
  if not state.session.plan.keep_bytes then
    error(('%s needs a capture with the option keep, such as keep = "30s"'):format(method), 3)
  elseif view ~= state.view then
    error(("%s covers the whole capture, so call it before where, not after"):format(method), 3)
  end
  recording:warnings()
  return state.session, recording
end

---Writes what `keep` holds, up to now, as a complete recording.
---@param path string
---@return true?
---@return string? message
function Live:save(path)
  local session = flight_recorder(self, "save")
  if type(path) ~= "string" or path:find "%z" then error("save takes a path", 2) end
  return session:save(path)
end

---What `keep` holds, up to now.
---@return perfclock.View
function Live:recent()
  local session, whole = flight_recorder(self, "recent")
  local descriptor = C.perfclock_capture_save_in_memory(session.handle, core.error)
  core.check(descriptor >= 0)
  local options = Recording.core_options(whole.options)
  local handle = C.perfclock_recording_open("/proc/self/fd/" .. descriptor, options, core.error)
  ffi.C.close(descriptor)
  local recording = Recording.new(core.check(handle), "the recent past", whole.zone, whole.options)
  -- The collector cannot see the memory of earlier copies and their symbols, so hurry it along.
  collectgarbage("step", RECENT_WEIGHT_KIB)
  return views.of(recording)
end

---@param session perfclock.Session
---@return table<string, any>
local function extras_of(session)
  local pid = session:progress().pid
  local extras = { pid = pid ~= 0 and pid or nil }
  for name, method in pairs(Live) do
    extras[name] = method
  end
  return setmetatable(extras, {
    __index = function(_, key)
      return key == "status" and session:status() or nil
    end,
  })
end

---@param session perfclock.Session
---@param zone perfclock.Zone
---@param options perfclock.OpenOptions
---@return perfclock.Live?
---@return string? message
return function(session, zone, options)
  local handle =
    C.perfclock_capture_read(session.handle, Recording.core_options(options), core.error)
  if handle == nil then
    local message = core.message()
    session:stop()
    return nil, message
  end
  local recording = Recording.new(handle, "the capture", zone, options)
  local view = views.of(recording) --[[@as perfclock.Live]]
  local state = { session = session, view = view }
  view._timeline.capture, view._extras = state, extras_of(session)

  function recording.on_close()
    session:stop()
    if state.poller then state.poller:close() end
  end
  function recording.warnings()
    for _, warning in ipairs(session:warnings()) do
      recording:warn(warning)
    end
    return Recording.warnings(recording)
  end
  recording:warnings()
  return view
end
