-- Adds up a view's thread states, in the core, and gives a row for each thread.
local Tally = require "perfclock.summary.tally"
local clock = require "perfclock.clock"
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local new_table = require "table.new"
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

---How long the threads of one name ran on a CPU.
---@alias perfclock.Stay { host: string?, cpu: integer, comm: string?, amount: number }

---@class perfclock.Timesheet
---@field from table a moment, perhaps only on the event clock
---@field to table
---@field seconds number
---@field stays perfclock.Stay[] in seconds
---@field longest_waits table[] of each thread that was blocked in the window
---@field private stay_by_name table<string, perfclock.Stay>
---@field private view perfclock.View
---@field private handle any
---@field private totals any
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
  local sheet =
    { view = view, handle = handle, stacks = {}, stays = {}, stay_by_name = {}, longest_waits = {} }
  return setmetatable(sheet, Timesheet)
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
  local recording, row = self.view._timeline.recordings[thread.origin], new_table(0, 16)
  row.host, row.pid, row.tid, row.comm =
    recording:host(), thread.pid, thread.tid, text_of(thread.comm)
  local present_ns = 0
  for index, state in ipairs(Timesheet.STATES) do
    local state_ns = tonumber(thread.state_ns[index - 1])
    row[state], present_ns = state_ns / 1e9, present_ns + state_ns
  end
  row.absent = math.max(math.floor(self.seconds * 1e9 - present_ns + 0.5), 0) / 1e9
  local flags = C.perfclock_recording_scheduling(recording.handle)
  if bit.band(flags, C.PERFCLOCK_RECORDED_WAKES) == 0 then row.runnable = nil end
  return row
end

---@private
---@param thread any a `perfclock_thread`
---@param row perfclock.ThreadRow its own
---@return table?
function Timesheet:longest_wait(thread, row)
  local wait = thread.longest
  if wait.inside_ns == 0 then return nil end
  local longest = {
    host = row.host,
    pid = row.pid,
    tid = row.tid,
    comm = row.comm,
    seconds = tonumber(wait.inside_ns) / 1e9,
    since = wait.began_ns ~= 0 and self:moment(thread.origin, wait.began_ns) or nil,
    ended = wait.ended_ns ~= 0 and self:moment(thread.origin, wait.ended_ns) or nil,
    stack = self:stack(wait.stack),
  }
  if wait.uninterruptible then longest.uninterruptible = true end -- a ninth slot doubles a table
  return longest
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

---@private
---@param stay any a `perfclock_stay`
---@param row perfclock.ThreadRow of its thread
function Timesheet:add_stay(stay, row)
  local seconds = tonumber(stay.total_ns) / 1e9
  if stay.blocked and row.waits then
    local stack = self:stack(stay.place)
    table.insert(row.waits, { seconds = seconds, count = tonumber(stay.count), stack = stack })
  elseif not stay.blocked and not row.waits then
    local name = stay.place .. " " .. (row.host or "") .. (row.comm and "\0" .. row.comm or "")
    local sum = self.stay_by_name[name]
    if not sum then
      sum = { host = row.host, cpu = stay.place, comm = row.comm, amount = 0 }
      self.stays[#self.stays + 1], self.stay_by_name[name] = sum, sum
    end
    sum.amount = sum.amount + seconds
  end
end

---Ends the counting.
---@return boolean # whether any thread is known to have run on a certain CPU
function Timesheet:finish()
  self.totals = ffi.new "perfclock_thread_totals"
  Tally.check_memory(C.perfclock_threads_finish(self.handle, self.totals))
  self:measure()
  for index = 0, self.totals.stay_count - 1 do
    if not self.totals.stays[index].blocked then return true end
  end
  return false
end

---Once, after `finish`.
---@param glancing boolean? fill `stays` and `longest_waits` in place of each row's `waits`
---@return perfclock.ThreadRow[] # the busiest first
function Timesheet:rows(glancing)
  local totals, rows, by_number = self.totals, {}, {}
  for number = 0, totals.thread_count - 1 do
    local thread = totals.threads[number]
    if thread.listed then
      local row = self:row(thread)
      rows[#rows + 1], by_number[number] = row, row
      if glancing then
        self.longest_waits[#self.longest_waits + 1] = self:longest_wait(thread, row)
      else
        row.waits = readable.table {}
      end
    end
  end
  for index = 0, totals.stay_count - 1 do
    self:add_stay(totals.stays[index], by_number[totals.stays[index].thread])
  end
  for _, row in ipairs(glancing and {} or rows) do
    table.sort(row.waits, longer)
  end
  table.sort(rows, busier)
  C.perfclock_threads_free(ffi.gc(self.handle, nil))
  self.handle = nil
  return rows
end

return Timesheet
