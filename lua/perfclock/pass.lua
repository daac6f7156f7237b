-- One pass over a view's rows, a batch at a time.
local core = require "perfclock.core"
local ffi = require "ffi"
local window = require "perfclock.window"

local C = core.C

---@alias perfclock.Wanted
---| "samples"
---| "unordered" samples in whatever order lets symbols be read meanwhile
---| "rehearsal" samples, leaving the second core to the reading of symbols
---| "records"
---| "state" samples, and all other records unfiltered

---@class perfclock.Pass
---@field view perfclock.View
---@field rows number how many it has given
---@field package feed any the `perfclock_feed *`, until it is closed
---@field package ended boolean
local Pass = {}
Pass.__index = Pass

---Called with each pass after each batch, by whatever shows progress.
---@type fun(pass: perfclock.Pass, batch: any)|false
Pass.observer = false

local WANTED = {
  samples = C.PERFCLOCK_WANT_SAMPLES,
  unordered = C.PERFCLOCK_WANT_SAMPLES,
  rehearsal = C.PERFCLOCK_WANT_SAMPLES,
  records = C.PERFCLOCK_WANT_RECORDS,
  state = C.PERFCLOCK_WANT_STATE,
}

-- A quiet stream is asked again this often, which lets an interrupt through.
local PATIENCE_MS = 200
-- Merging more inputs than this would start more threads than help.
local MOST_THREADS = 8

local scan = ffi.new "perfclock_scan" --[[@as any]]

---@param input perfclock.Input
---@param wanted perfclock.Wanted
---@param ahead boolean
---@return any feed
local function open_input(input, wanted, ahead)
  ffi.copy(scan, input.window, ffi.sizeof(scan) --[[@as integer]])
  scan.wanted, scan.ahead = WANTED[wanted], ahead and wanted ~= "rehearsal"
  local feed = input.open and input.open(scan)
    or core.check(C.perfclock_feed_open(input.recording.handle, scan, core.error))
  for _, filter in ipairs(input.filters) do
    feed = core.check(C.perfclock_feed_filter(feed, filter, WANTED[wanted], core.error))
  end
  return ffi.gc(feed, C.perfclock_feed_close)
end

---@param view perfclock.View
---@param wanted perfclock.Wanted
---@return any feed
local function open_feed(view, wanted)
  local inputs = view._inputs
  if #inputs == 1 then
    local feed = open_input(inputs[1], wanted, true)
    if wanted ~= "unordered" then return feed end
    feed = C.perfclock_feed_kernel_last(ffi.gc(feed, nil), core.error)
    return ffi.gc(core.check(feed), C.perfclock_feed_close)
  end
  -- Only whole files can be merged on the second thread: all else needs the program's.
  local feeds, whole = {}, true
  for _, input in ipairs(inputs) do
    whole = whole
      and #input.filters == 0
      and rawequal(input.window, window.ALL)
      and not input.open
      and not input.recording:is_stream()
  end
  for index, input in ipairs(inputs) do
    feeds[index] = open_input(input, wanted, not whole and #inputs <= MOST_THREADS)
  end
  local list = ffi.new("perfclock_feed *[?]", #feeds)
  for index, feed in ipairs(feeds) do
    list[index - 1] = ffi.gc(feed, nil)
  end
  local merged =
    C.perfclock_feed_merge(list, #feeds, view._timeline.start_wall_ns or 0, whole, core.error)
  return ffi.gc(core.check(merged), C.perfclock_feed_close)
end

---@param view perfclock.View
---@param wanted perfclock.Wanted
---@return perfclock.Pass
function Pass.open(view, wanted)
  local self =
    setmetatable({ view = view, feed = open_feed(view, wanted), rows = 0, ended = false }, Pass)
  for _, input in ipairs(view._inputs) do
    input.recording.passes[self] = true
    input.recording:warnings()
  end
  return self
end

---Asks the feed once.
---@param self perfclock.Pass
---@param timeout_ms integer
---@return any batch false if it has no rows yet, and nil at the end
local function take(self, timeout_ms)
  if self.ended then return nil end
  if not self.feed then error("the recording was closed while it was being read", 0) end
  local batch = C.perfclock_feed_next(self.feed, timeout_ms, core.error)
  if batch == nil then
    local message = core.error.message[0] ~= 0 and core.message()
    self:close()
    self.ended = true
    return message and error(message, 0) or nil
  end
  self.rows = self.rows + batch.count
  if Pass.observer then Pass.observer(self, batch) end
  return batch.count > 0 and batch
end

---@param self perfclock.Pass
---@param on_quiet fun()?
---@return any batch
local function wait(self, on_quiet)
  if on_quiet then on_quiet() end
  local batch
  repeat
    batch = take(self, PATIENCE_MS)
  until batch ~= false
  return batch
end
jit.off(wait) -- compiled code does not notice Ctrl-C

---The next `perfclock_batch *`, which has rows and is valid until the next call; nil at the end.
---@param on_quiet fun()? called before waiting for a stream
---@return any
function Pass:next(on_quiet)
  local batch = take(self, 0)
  if batch ~= false then return batch end
  return wait(self, on_quiet)
end

function Pass:close()
  if not self.feed then return end
  C.perfclock_feed_close(ffi.gc(self.feed, nil))
  self.feed = nil
  if Pass.observer then Pass.observer(self, nil) end
  for _, input in ipairs(self.view._inputs) do
    input.recording.passes[self] = nil
    input.recording:warnings()
  end
end

---Hands each batch of a whole pass to `consume`.
---@param view perfclock.View
---@param wanted perfclock.Wanted
---@param consume fun(batch: any)
---@param on_quiet fun()?
---@return number rows
function Pass.run(view, wanted, consume, on_quiet)
  local self = Pass.open(view, wanted)
  local batch = self:next(on_quiet)
  while batch do
    consume(batch)
    batch = self:next(on_quiet)
  end
  return self.rows
end
jit.off(Pass.run)

---Says that a pass will look symbols up, so that the kernel's are read meanwhile.
---@param view perfclock.View
function Pass.expect_symbols(view)
  C.perfclock_recording_expect_symbols(view._inputs[1].recording.handle)
end

---Hands batches of a file to `consume` for as long as the kernel's symbols are being read, which a
---pass in time order would soon have to wait for. A failure is left for that pass to report.
---@param view perfclock.View
---@param consume fun(batch: any): boolean says whether to go on
function Pass.rehearse(view, consume)
  local recording = view._inputs[1].recording
  if #view._inputs > 1 or not rawequal(view._window, window.ALL) or recording:is_stream() then
    return
  end
  local self = Pass.open(view, "rehearsal")
  while C.perfclock_recording_awaits_symbols(recording.handle) do
    local batch = C.perfclock_feed_next(self.feed, 0, core.error)
    if batch == nil or not consume(batch) then break end
  end
  self:close()
end

return Pass
