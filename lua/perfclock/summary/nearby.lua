-- What else happened around a moment: marks, losses and the lines of logs.
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local extents = require "perfclock.extent"
local readable = require "perfclock.readable"
local values = require "perfclock.values"
local zones = require "perfclock.time.zone"

local C = core.C

---@class perfclock.Note
---@field type "mark"|"log"|"lost"
---@field when string
---@field wall number
---@field wall_ns perfclock.int64
---@field inside boolean the window
---@field text string? of a mark or a log's entry
---@field count number? of lost records

---@class perfclock.Nearby
---@field system_wide boolean whether the rows so far show more than some processes
---@field cpus table<integer, table<integer, true>> by origin, those that have any record
---@field private view perfclock.View
---@field private from_ns perfclock.int64
---@field private to_ns perfclock.int64
---@field private notes perfclock.Note[]
local Nearby = {}
Nearby.__index = Nearby

local REACH_NS, MOST_NOTES = 5e9, 8
local LOST, COMM, SWITCH_CPU_WIDE = 2, 3, 15

---@param view perfclock.View
---@param from_ns perfclock.int64 the window
---@param to_ns perfclock.int64
---@return perfclock.Nearby
function Nearby.new(view, from_ns, to_ns)
  local self = { view = view, from_ns = from_ns, to_ns = to_ns, notes = {}, cpus = {} }
  self.system_wide = false
  for origin = 0, #view._inputs - 1 do
    self.cpus[origin] = {}
  end
  return setmetatable(self, Nearby)
end

---@private
---@param wall_ns perfclock.int64
---@param note table
function Nearby:note(wall_ns, note)
  if wall_ns < self.from_ns - REACH_NS or wall_ns > self.to_ns + REACH_NS then return end
  note.wall_ns, note.inside = wall_ns, wall_ns >= self.from_ns and wall_ns < self.to_ns
  table.insert(self.notes, note)
end

---@param row any
---@param name string
---@return any
local function detail(row, name)
  if C.perfclock_row_detail(row, name, values.begin()) then return values.take() end
end

---@param batch any from `states.run`
function Nearby:add(batch)
  local rows, cpus = batch.rows, self.cpus
  for index = 0, batch.count - 1 do
    local row = rows[index]
    local kind = row.type
    if row.cpu >= 0 and row.time_ns ~= 0 then cpus[row.origin][row.cpu] = true end
    if kind == C.PERFCLOCK_ROW_SAMPLE then
      if row.tid == 0 then self.system_wide = true end
    elseif kind == SWITCH_CPU_WIDE or (kind == COMM and row.pid == 1) then
      self.system_wide = true
    elseif kind == C.PERFCLOCK_ROW_MARK then
      self:note(row.wall_ns, { type = "mark", text = detail(row, "text") })
    elseif kind == LOST then
      self:note(row.wall_ns, { type = "lost", count = detail(row, "count") })
    end
  end
end

---@param path string
---@param options perfclock.LogOptions
---@param moment_ns perfclock.int64
function Nearby:add_log(path, options, moment_ns)
  local log = require("perfclock.log").open(path, options, extents.context(self.view))
  for _, warning in ipairs(log.warnings) do
    self.view._inputs[1].recording:warn(warning)
  end
  local middle = log:seek(moment_ns)
  for place = math.max(middle - MOST_NOTES, 1), math.min(middle + MOST_NOTES, log.count) do
    self:note(log:wall_ns(place), { type = "log", text = (log:entry(place)), path = path })
  end
end

---The notes that are nearest to the moment, in time order. Losses in the window are summed into
---one, so that they cannot crowd out the rest.
---@param moment_ns perfclock.int64
---@return perfclock.Note[]
function Nearby:nearest(moment_ns)
  local notes, places, loss = {}, {}, nil
  for place, note in ipairs(self.notes) do
    places[note] = place
    if note.type ~= "lost" then
      notes[#notes + 1] = note
    elseif loss and note.inside then
      loss.count = loss.count + note.count
    elseif not loss and note.wall_ns >= self.from_ns then
      -- A loss is reported after it ends, so the first one past the window may reach into it.
      loss = note.wall_ns < self.to_ns + (self.to_ns - self.from_ns) and note or nil
    end
  end
  local function sort(measure)
    table.sort(notes, function(left, right)
      local first, second = measure(left), measure(right)
      return first < second or (first == second and places[left] < places[right])
    end)
  end
  sort(function(note)
    return math.abs(tonumber(note.wall_ns - moment_ns) --[[@as number]])
  end)
  notes = { unpack(notes, 1, math.min(#notes, MOST_NOTES)) }
  notes[#notes + 1] = loss
  sort(function(note)
    return note.wall_ns
  end)
  for _, note in ipairs(notes) do
    note.when = zones.format(self.view._timeline.zone, note.wall_ns)
    readable.table(note).wall = duration.seconds(note.wall_ns)
  end
  return notes
end

return Nearby
