-- `.data`: a slice of a recording, as a perf.data that perf reads.
local Pass = require "perfclock.pass"
local core = require "perfclock.core"
local window = require "perfclock.window"

local C = core.C

local ZSTD_LEVEL = 1

---@param view perfclock.View
---@param slice any
---@return number samples
local function fill(view, slice)
  local input = view._inputs[1]
  local narrowed = #input.filters > 0 or input.window ~= window.ALL
  if narrowed and not input.recording:is_stream() then
    Pass.run(view, "state", function(batch)
      if not C.perfclock_slice_preview(slice, batch) then error("out of memory", 0) end
    end)
  end
  Pass.run(view, "state", function(batch)
    core.check(C.perfclock_slice_add(slice, batch, core.error))
  end, function()
    core.check(C.perfclock_slice_flush(slice, core.error))
  end)
  local count = C.perfclock_slice_finish(slice, core.error)
  core.check(count >= 0)
  return tonumber(count) --[[@as number]]
end

---@type perfclock.Writer
return {
  options = { { name = "compress", types = "boolean", help = "Compress it with zstd." } },
  write = function(view, target, options)
    local input = view._inputs[1]
    if #view._inputs > 1 then
      error("a .data holds one recording, not a merge; export each, or use .ndjson", 0)
    elseif input.open then
      error("a poll lacks the earlier mappings that a .data needs; use recent() or save()", 0)
    end
    local level = options.compress and ZSTD_LEVEL or 0
    local inputs = require("perfclock.summary.states").inputs(view)
    local slice = core.check(C.perfclock_slice_open(inputs, target.path, level, core.error))
    local filled, result = pcall(fill, view, slice)
    C.perfclock_slice_close(slice)
    return filled and result or error(result, 0)
  end,
}
