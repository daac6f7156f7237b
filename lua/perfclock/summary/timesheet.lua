-- Adds up a view's thread states, in the core, and gives a row for each thread.
local Tally = require "perfclock.summary.tally"
local clock = require "perfclock.clock"
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local readable = require "perfclock.readable"
local states = require "perfclock.summary.states"
local zones = require "perfclock.time.zone"

local C = core.C

local int64 = ffi.typeof "int64_t" --[[@as any]]

---@alias perfclock.Stack { sym: string, dso: string, kernel: boolean }[] innermost first

---Times are in seconds, and add up to the window.
---@class perfclock.ThreadRow
---@field pid integer
---@field tid integer
---@field comm string? its last name
---@field host string?
---@field running number
---@field runnable number? woken and waiting for a CPU; nil unless wake-ups were recorded
---@field preempted number
---@field blocked number
---@field unknown number
---@field absent number before it began, after it ended, or hidden by a filter
---@field waits { seconds: number, count: number, stack: perfclock.Stack? }[] longest first

---What `at` wants besides.
---@class perfclock.ThreadDetail
---@field cpus table<integer, number> the seconds that it ran on each
---@field longest table? its longest wait in the window

---@class perfclock.Timesheet
---@field from table a moment, perhaps only on the event clock
---@field to table
---@field seconds number
---@field details table<perfclock.ThreadRow, perfclock.ThreadDetail>
---@field private view perfclock.View
---@field private handle any
---@field private stacks table<integer, perfclock.Stack>
local Timesheet = {}
Timesheet.__index = Timesheet

Timesheet.STATES = { "running", "runnable", "preempted", "blocked", "unknown" }

---@param view perfclock.View
---@return perfclock.Timesheet
function Timesheet.new(view)
  if states.recorded(view).stacks then require("perfclock.pass").expect_symbols(view) end
  local handle = Tally.check_memory(C.perfclock_threads_new(states.inputs(view)))
  ffi.gc(handle, C.perfclock_threads_free)
  return setmetatable({ view = view, handle = handle, stacks = {}, details = {} }, Timesheet)
end

---@param batch any from `states.run`
function Timesheet:add(batch)
  Tally.check_memory(C.perfclock_threads_add(self.handle, batch))
end

---@param name any a `const perfclock_name *`
---@return string?
local function text_of(name)
  return name ~= nil and ffi.string(name.text, name.length) or nil
end

---@private
---@param number integer
---@return perfclock.Stack?
function Timesheet:stack(number)
  if number == 0 or self.stacks[number] then return self.stacks[number] end
  local stack, frame = {}, ffi.new("perfclock_stack_frame", { caller = number }) --[[@as any]]
  while frame.caller ~= 0 do
    C.perfclock_threads_frame(self.handle, frame.caller, frame)
    stack[#stack + 1] =
      { sym = text_of(frame.symbol), dso = text_of(frame.object), kernel = frame.kernel }
  end
  self.stacks[number] = readable.table(stack)
  return stack
end

---@private
---@param origin integer
---@param time_ns any
---@return table
function Timesheet:moment(origin, time_ns)
  local timeline = self.view._timeline
  local wall_ns = clock.to_wall(timeline.recordings[origin], int64(time_ns))
  return readable.table {
    time = duration.seconds(int64(time_ns)),
    time_ns = int64(time_ns),
    when = wall_ns and zones.format(timeline.zone, wall_ns),
    wall = wall_ns and duration.seconds(wall_ns),
    wall_ns = wall_ns,
  }
end

---Sets the window: of a merge, the one that covers those of all its recordings.
---@private
function Timesheet:measure()
  local ends_ns = ffi.new "uint64_t[2]"
  self.seconds = 0
  for origin = 0, #self.view._inputs - 1 do
    C.perfclock_threads_window(self.handle, origin, ends_ns)
    local from, to = self:moment(origin, ends_ns[0]), self:moment(origin, ends_ns[1])
    if not self.from or from.wall_ns < self.from.wall_ns then self.from = from end
    if not self.to or to.wall_ns > self.to.wall_ns then self.to = to end
    self.seconds = math.max(self.seconds, duration.seconds(to.time_ns - from.time_ns))
  end
  if #self.view._inputs == 1 then return end
  self.seconds = math.max(self.seconds, duration.seconds(self.to.wall_ns - self.from.wall_ns))
end

---@private
---@param thread any a `perfclock_thread`
---@return perfclock.ThreadRow
function Timesheet:row(thread)
  local recording = self.view._timeline.recordings[thread.origin]
  local row = { pid = thread.pid, tid = thread.tid, comm = text_of(thread.comm), waits = {} }
  local present_ns = 0 ---@cast row table<string, any>
  for index, state in ipairs(Timesheet.STATES) do
    local state_ns = tonumber(thread.state_ns[index - 1])
    row[state], present_ns = state_ns / 1e9, present_ns + state_ns
  end
  local absent_ns = math.max(math.floor(self.seconds * 1e9 - present_ns + 0.5), 0)
  row.host, row.absent = recording:host(), absent_ns / 1e9
  local flags = C.perfclock_recording_scheduling(recording.handle)
  if bit.band(flags, C.PERFCLOCK_RECORDED_WAKES) == 0 then row.runnable = nil end
  return row
end

---@private
---@param thread any a `perfclock_thread`
---@return table?
function Timesheet:longest_wait(thread)
  local wait = thread.longest
  if wait.inside_ns == 0 then return nil end
  return {
    seconds = tonumber(wait.inside_ns) / 1e9,
    since = wait.began_ns ~= 0 and self:moment(thread.origin, wait.began_ns) or nil,
    ended = wait.ended_ns ~= 0 and self:moment(thread.origin, wait.ended_ns) or nil,
    stack = self:stack(wait.stack),
    uninterruptible = wait.uninterruptible or nil,
  }
end

---@param left perfclock.ThreadRow
---@param right perfclock.ThreadRow
---@return boolean
local function busier(left, right)
  for _, member in ipairs { "running", "preempted", "blocked" } do
    if left[member] ~= right[member] then return left[member] > right[member] end
  end
  if left.tid ~= right.tid then return left.tid < right.tid end
  return (left.host or "") < (right.host or "")
end

local function longer(left, right)
  return left.seconds > right.seconds
end

---Ends the counting.
---@param detailed boolean? fill `details` too
---@return perfclock.ThreadRow[] # the busiest first
function Timesheet:rows(detailed)
  local totals = ffi.new "perfclock_thread_totals" --[[@as any]]
  Tally.check_memory(C.perfclock_threads_finish(self.handle, totals))
  self:measure()
  local rows, by_number = {}, {}
  for number = 0, totals.thread_count - 1 do
    local thread = totals.threads[number]
    if thread.listed then
      local row = self:row(thread)
      rows[#rows + 1], by_number[number] = row, row
      self.details[row] = detailed and { cpus = {}, longest = self:longest_wait(thread) } or nil
    end
  end
  for index = 0, totals.stay_count - 1 do
    local stay = totals.stays[index]
    local row, seconds = by_number[stay.thread], tonumber(stay.total_ns) / 1e9
    if stay.blocked then
      local stack = self:stack(stay.place)
      table.insert(row.waits, { seconds = seconds, count = tonumber(stay.count), stack = stack })
    elseif detailed then
      self.details[row].cpus[stay.place] = seconds
    end
  end
  for _, row in ipairs(rows) do
    table.sort(readable.table(row.waits), longer)
  end
  table.sort(rows, busier)
  C.perfclock_threads_free(ffi.gc(self.handle, nil))
  self.handle = nil
  return rows
end

return Timesheet
