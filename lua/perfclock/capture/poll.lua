-- Reads a capture a portion at a time, each a view of its own.
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local window = require "perfclock.window"

local C = core.C

-- A wait is cut into slices: the stream's horizon moves without waking it.
local SLICE_MS = 200

---@class perfclock.Poller
---@field private session perfclock.Session
---@field private recording perfclock.Recording
---@field private feed any the `perfclock_feed *` of every record, until the end
---@field private reached_ns any the event time up to which it has been read
---@field private timeline perfclock.Timeline? of the views that it gives
---@field private failure string? to raise after the records that came before it
local Poller = {}
Poller.__index = Poller

---Raises if the capture has been read in another way.
---@param session perfclock.Session
---@param recording perfclock.Recording
---@return perfclock.Poller
function Poller.new(session, recording)
  local scan = ffi.new("perfclock_scan", window.ALL) --[[@as any]]
  scan.wanted = C.PERFCLOCK_WANT_RECORDS
  local feed = core.check(C.perfclock_feed_open(recording.handle, scan, core.error))
  local self = { session = session, recording = recording }
  self.feed = ffi.gc(feed, C.perfclock_feed_close)
  return setmetatable(self, Poller)
end

function Poller:close()
  if self.feed then C.perfclock_feed_close(ffi.gc(self.feed, nil)) end
  self.feed = nil
end

---@param portion any
---@param timeout_ns any nil for no limit
---@return any # a `perfclock_portion_facts`
function Poller:fill(portion, timeout_ns)
  local facts = ffi.new "perfclock_portion_facts" --[[@as any]]
  local start_ns, wait_ms = self.session:progress().elapsed_ns, 0
  repeat
    if not C.perfclock_portion_extend(portion, self.feed, wait_ms, facts, core.error) then
      self.failure = core.message()
    end
    local left_ns = timeout_ns and timeout_ns - (self.session:progress().elapsed_ns - start_ns)
    wait_ms = math.min(left_ns and math.ceil(tonumber(left_ns) / 1e6) or SLICE_MS, SLICE_MS)
  until facts.has_news or facts.full or facts.ended or wait_ms <= 0
  return facts
end
jit.off(Poller.fill) -- compiled code does not notice Ctrl-C

local function no_action() end

local function is_no_stream()
  return false
end

---The recording as a portion's view sees it: finished, and spanning just the portion.
---@param facts any
---@return perfclock.Recording
function Poller:stand_in(facts)
  local from_ns = self.reached_ns or facts.first_ns
  if facts.first_ns ~= 0 and facts.first_ns < from_ns then from_ns = facts.first_ns end
  if from_ns == 0 then from_ns = self.recording:totals().last_record_ns end
  local to_ns = facts.last_ns > from_ns and facts.last_ns or from_ns
  self.reached_ns = to_ns
  local totals = ffi.new("perfclock_totals", {
    samples = facts.samples,
    lost = facts.lost,
    first_sample_ns = from_ns,
    last_sample_ns = to_ns,
    began_ns = from_ns,
    last_record_ns = to_ns,
    ended = true,
    complete = true,
  })
  local own = { close = no_action, is_stream = is_no_stream }
  function own.totals()
    return totals
  end
  return setmetatable(own, { __index = self.recording, __newindex = self.recording })
end

---The capture's timeline, but for one thing: a portion is finished while the clock still gains
---readings, so a description of that must not be remembered.
---@param shared perfclock.Timeline
---@return perfclock.Timeline
local function unfinished(shared)
  return setmetatable({}, {
    __index = shared,
    __newindex = function(_, key, value)
      if key ~= "clock" then shared[key] = value end
    end,
  })
end

---What has come since the last call, narrowed as `view` is; nil after the end.
---@param view perfclock.View
---@param timeout perfclock.Duration?
---@return perfclock.View?
function Poller:next(view, timeout)
  local forever = timeout == nil or timeout == math.huge
  local timeout_ns = not forever and duration.parse(timeout, "poll's timeout") or nil
  if not self.feed then return self.failure and error(self.failure, 0) end
  local portion = ffi.gc(C.perfclock_portion_new(), C.perfclock_portion_free)
  if portion == nil then error("out of memory", 0) end
  local facts = self:fill(portion, timeout_ns)
  self.recording:warnings()
  if facts.ended then self:close() end
  if facts.ended and not facts.has_news then return self:next(view, 0) end
  if facts.full then C.perfclock_capture_remind(self.session.handle) end
  -- The collector cannot see the portion's memory, so tell it to work as if it had.
  collectgarbage("step", tonumber(facts.memory / 1024))

  local whole = view._inputs[1]
  local input = { recording = self:stand_in(facts), window = whole.window, filters = whole.filters }
  function input.open(scan)
    return core.check(C.perfclock_portion_read(portion, scan, core.error))
  end
  self.timeline = self.timeline or unfinished(view._timeline)
  local polled = { _inputs = { input }, _timeline = self.timeline, _window = view._window }
  return setmetatable(polled, getmetatable(view))
end

return Poller
