-- Finds tracepoints in tracefs, which it mounts if it may.
local core = require "perfclock.core"
local machine = require "perfclock.capture.machine"
local spelling = require "perfclock.spelling"

local tracefs = {}

local USUAL_PLACE = "/sys/kernel/tracing"

---@return string[]
local function mount_points()
  local places = {}
  for place in (machine.read "/proc/self/mounts" or ""):gmatch "%S+ (%S+) tracefs " do
    places[#places + 1] = place
  end
  return places
end

---Where tracefs is mounted; or nil, and what to do about it.
---@return string?, string?
function tracefs.locate()
  local places = mount_points()
  if #places == 0 and core.C.perfclock_tracefs_mount(USUAL_PLACE) == 0 then return USUAL_PLACE end
  if #places == 0 then
    return nil, "tracefs is not mounted; run `sudo mount -t tracefs nodev " .. USUAL_PLACE .. "`"
  end
  for _, place in ipairs(places) do
    if machine.read(place .. "/events/header_page") then return place end
  end
  local advice = "%s may not be read; record as root, or run `sudo mount -o remount,gid=$(id -g),"
    .. "mode=750 %s`"
  return nil, advice:format(places[1], places[1])
end

---@class perfclock.Tracepoint
---@field name string such as "sched:sched_switch"
---@field folder string such as "sched/sched_switch"

---@param place string
---@param system string may hold shell wildcards, as may `event`
---@param event string
---@return perfclock.Tracepoint[]
function tracefs.find(place, system, event)
  local found = {}
  for index, path in ipairs(machine.find(("%s/events/%s/%s/id"):format(place, system, event))) do
    local folder = path:match "([^/]+/[^/]+)/id$"
    found[index] = { name = folder:gsub("/", ":"), folder = folder }
  end
  return found
end

---The tracepoints that a name with wildcards stands for, each with its `id`. Raises if none.
---@param system string
---@param event string
---@return table[] tracepoints
---@return string place
function tracefs.resolve(system, event)
  local name = system .. ":" .. event
  local place, advice = tracefs.locate()
  if not place then error(("cannot look up the tracepoint '%s': %s"):format(name, advice), 0) end
  local found = tracefs.find(place, system, event)
  if #found == 0 then
    local known, siblings = {}, tracefs.find(place, system, "*")
    for _, tracepoint in ipairs(#siblings > 0 and siblings or tracefs.find(place, "*", "*")) do
      known[tracepoint.name] = true
    end
    error(spelling.unknown("event", name, known), 0)
  end
  for _, tracepoint in
    ipairs(found --[[@as table[] ]])
  do
    local path = ("%s/events/%s/id"):format(place, tracepoint.folder)
    tracepoint.id = tonumber((machine.read(path))) or error(path .. " may not be read", 0)
  end
  return found, place
end

return tracefs
