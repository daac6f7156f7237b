-- The loops that hand rows to a script.
local Pass = require "perfclock.pass"
local Sample = require "perfclock.sample"
local core = require "perfclock.core"
local ffi = require "ffi"

local C = core.C
local setmetatable = setmetatable

local loops = {}

---Rows that the collector owns, and all that they need to stay right.
---@class perfclock.Batch
---@field rows any `const perfclock_row *`
---@field count integer
---@field timeline perfclock.Timeline
---@field recordings table<integer, perfclock.Recording> by a row's `origin`

local bytes_type = ffi.typeof "uint8_t[?]"
local rows_type = ffi.typeof "const perfclock_row *"

---@param pass perfclock.Pass
---@return perfclock.Batch?
function loops.next_batch(pass)
  local batch = pass:next()
  if not batch then return nil end
  local memory = ffi.new(bytes_type, C.perfclock_batch_size(batch))
  local hold = C.perfclock_batch_copy(batch, memory)
  if hold == nil then error("out of memory", 0) end
  local timeline = pass.view._timeline
  return {
    rows = ffi.cast(rows_type, memory),
    count = batch.count,
    timeline = timeline,
    recordings = timeline.recordings,
    memory = memory,
    hold = ffi.gc(hold, C.perfclock_hold_free),
  }
end

local next_batch = loops.next_batch

-- LuaJIT compiles a loop for the path of an early turn, when most names and keys are still new, and
-- on any other path it must allocate each sample. So the loop is compiled afresh once it is warm.
local WARM_BATCHES = 64

local function recompile_caller()
  local caller = debug.getinfo(3, "fS")
  if caller and caller.what ~= "C" then jit.flush(caller.func) end
end

---@param pass perfclock.Pass
---@return fun(): perfclock.Sample?
local function iterator(pass)
  local batch, index, count, batches = nil, 0, 0, 0
  return function()
    if index == count then
      batch = next_batch(pass)
      if not batch then return nil end
      index, count, batches = 0, batch.count, batches + 1
      if batches == WARM_BATCHES then recompile_caller() end
    end
    index = index + 1
    return (setmetatable({ batch, index - 1 }, Sample))
  end
end

-- LuaJIT compiles a loop for one particular closure, which would slow that loop down on its second
-- pass, unless it has seen the function make several.
for _ = 1, 4 do
  iterator(Pass)
end

---@param view perfclock.View
---@param wanted perfclock.Wanted
---@return fun(): perfclock.Sample?
function loops.iterate(view, wanted)
  return iterator(Pass.open(view, wanted))
end

---@param batch perfclock.Batch
---@param visit fun(sample: perfclock.Sample): boolean?
---@return boolean stopped
local function visit_batch(batch, visit)
  for index = 0, batch.count - 1 do
    if visit(setmetatable({ batch, index }, Sample)) == false then return true end
  end
  return false
end

---@param view perfclock.View
---@param visit fun(sample: perfclock.Sample): boolean?
function loops.each(view, visit)
  local pass = Pass.open(view, "samples")
  repeat
    local batch = next_batch(pass)
  until not batch or visit_batch(batch, visit)
  pass:close()
end

---Records of some types only.
---@param view perfclock.View
---@param types table<string, true>
---@return fun(): perfclock.Sample?
function loops.iterate_types(view, types)
  local next_record = loops.iterate(view, "records")
  return function()
    local record
    repeat
      record = next_record()
    until not record or types[record.type]
    return record
  end
end

return loops
