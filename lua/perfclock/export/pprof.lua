-- `.pb.gz`: a profile for pprof.
local Pass = require "perfclock.pass"
local core = require "perfclock.core"
local ffi = require "ffi"
local printing = require "perfclock.print"

local C = core.C

---@param view perfclock.View
---@return boolean
local function reads_counters(view)
  for _, entry in ipairs(require("perfclock.recorded").events(view._timeline)) do
    if C.perfclock_event_reads_counters(entry.event) then return true end
  end
  return false
end

---@type perfclock.Writer
return {
  options = { { name = "lines", types = "boolean", help = "Add source files and lines." } },
  write = function(view, target, options)
    Pass.expect_symbols(view)
    -- A member of a group is counted by how far its counter moved, which takes every sample.
    local states = reads_counters(view) and require "perfclock.summary.states" or nil
    local profile = C.perfclock_pprof_new(states and states.inputs(view), options.lines or false)
    if profile == nil then error("out of memory", 0) end
    ffi.gc(profile, C.perfclock_pprof_free)
    local count = 0
    local function add(batch)
      count = count + C.perfclock_pprof_add(profile, batch)
    end
    if states then
      states.run(view, add)
    else
      Pass.run(view, "samples", add)
    end
    require("perfclock.clock").explain(view._inputs[1].recording)
    local span = view.span
    local start_ns = span.from and span.from.wall_ns or 0
    local duration_ns = math.floor(span.seconds * 1e9 + 0.5)
    printing.check(C.perfclock_pprof_write(profile, start_ns, duration_ns, target.file))
    C.perfclock_pprof_free(ffi.gc(profile, nil))
    return count
  end,
}
