-- `.json`: a profile for the Firefox Profiler.
local Pass = require "perfclock.pass"
local core = require "perfclock.core"
local ffi = require "ffi"
local printing = require "perfclock.print"
local recorded = require "perfclock.recorded"

local C = core.C

---Such as "web1, from 2027-01-02T14:03:07.250000000+01:00".
---@param view perfclock.View
---@return string
local function title_of(view)
  local inputs, from = view._inputs, view.span.from
  local subject = #inputs > 1 and #inputs .. " recordings" or inputs[1].recording:host()
  return (subject or "perfclock") .. (from and from.when and ", from " .. from.when or "")
end

---@type perfclock.Writer
return {
  write = function(view, target)
    recorded.check(view._timeline, C.PERFCLOCK_HAS_TIME, ".json")
    Pass.expect_symbols(view)
    local profile, count = C.perfclock_firefox_new(), 0
    if profile == nil then error("out of memory", 0) end
    ffi.gc(profile, C.perfclock_firefox_free)
    Pass.run(view, "records", function(batch)
      count = count + C.perfclock_firefox_add(profile, batch)
    end)
    require("perfclock.clock").explain(view._inputs[1].recording)
    printing.check(C.perfclock_firefox_write(profile, title_of(view), target.file))
    C.perfclock_firefox_free(ffi.gc(profile, nil))
    return count
  end,
}
