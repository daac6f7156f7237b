-- A sample's `stack`: an array of frames, whose tables all stacks share.
local core = require "perfclock.core"
local ffi = require "ffi"
local frames = require "perfclock.frame"
local new_table = require "table.new"
local readable = require "perfclock.readable"

local C = core.C

local Stack = readable.lines "(an empty stack)"
local found = ffi.new "perfclock_numbered_stack" --[[@as any]]

-- LuaJIT cannot compile a loop inside `__index`, and compiles a branch for each depth apart. So a
-- stack is filled by straight code for its range of depths, whose spare lines repeat the last one.
local SPAN, DEEPEST = 16, 128
local fillers = setmetatable({}, {
  __index = function(known, range)
    local lines = { "local min = math.min return function(stack, tables, numbers, count) local at" }
    for index = 1, range * SPAN do
      lines[#lines + 1] = ("at = min(%d, count) stack[at] = tables[numbers[at - 1]]"):format(index)
    end
    known[range] = assert(load(table.concat(lines, "\n") .. " end", "=stack"))()
    return known[range]
  end,
})

---Also makes the tables of frames that are new.
---@param stack perfclock.Frame[]
---@param recording perfclock.Recording
local function fill_slowly(stack, recording)
  local tables, next_new = recording.frames.tables, found.first_new
  for index = 1, found.count do
    local number = found.numbers[index - 1]
    if number == next_new then
      tables[number], next_new = frames.new(found.frames[index - 1], recording), next_new + 1
    end
    stack[index] = tables[number]
  end
end

---@param row any
---@param recording perfclock.Recording
---@return perfclock.Frame[]?
return function(row, recording)
  local kept = recording.frames
  if not kept.numbers then
    kept.numbers = ffi.gc(C.perfclock_frame_numbers_new(), C.perfclock_frame_numbers_free)
    kept.tables = {}
  end
  if kept.numbers == nil or not C.perfclock_frame_numbers_of(kept.numbers, row, found) then
    return nil
  end
  local count = found.count
  local stack = new_table(count, 0)
  if found.first_new == 0 and count > 0 and count <= DEEPEST then
    fillers[math.ceil(count / SPAN)](stack, kept.tables, found.numbers, count)
  else
    fill_slowly(stack, recording)
  end
  return (setmetatable(stack, Stack))
end
