-- A sample's stack as an array of frames, whose tables all stacks share.
local core = require "perfclock.core"
local ffi = require "ffi"
local new_table = require "table.new"

local C = core.C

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

---@alias perfclock.FrameMaker fun(found: any, recording: perfclock.Recording): table

---Also makes the tables of frames that are new.
---@param stack table[]
---@param tables table[] by their numbers
---@param recording perfclock.Recording
---@param make perfclock.FrameMaker
local function fill_slowly(stack, tables, recording, make)
  for index = 0, found.new_count - 1 do
    tables[found.first_new + index] = make(found.new_frames[index], recording)
  end
  for index = 1, found.count do
    stack[index] = tables[found.numbers[index - 1]]
  end
end

---@param row any
---@param recording perfclock.Recording
---@param make perfclock.FrameMaker is given each `const perfclock_frame *` once
---@return table[]?
return function(row, recording, make)
  local kept = recording.frames[make]
  -- An interrupt may have left numbers without their tables.
  if not kept or kept.filling then
    local numbers = ffi.gc(C.perfclock_frame_numbers_new(), C.perfclock_frame_numbers_free)
    kept = { numbers = numbers, tables = {}, filling = false }
    recording.frames[make] = kept
  end
  if kept.numbers == nil or bit.band(row.has, C.PERFCLOCK_HAS_STACK) == 0 then return nil end
  kept.filling = true
  if not C.perfclock_frame_numbers_of(kept.numbers, row, found) then return nil end
  local count = found.count
  local stack = new_table(count, 0)
  if found.new_count == 0 and count > 0 and count <= DEEPEST then
    fillers[math.ceil(count / SPAN)](stack, kept.tables, found.numbers, count)
  else
    fill_slowly(stack, kept.tables, recording, make)
  end
  kept.filling = false
  return stack
end
