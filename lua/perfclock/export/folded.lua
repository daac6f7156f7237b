-- Folded stacks, as flame graph tools read them.
local C = require("perfclock.core").C
local flames = require "perfclock.export.flame"
local printing = require "perfclock.print"

---@type perfclock.Writer
return {
  options = { flames.OPTIONS.offcpu, flames.OPTIONS.by },
  one_event = flames.one_event,
  write = function(view, target, options)
    local flame = flames.of(view, options, false)
    printing.check(C.perfclock_flame_print_folded(flame, target.file))
    return flames.release(flame)
  end,
}
