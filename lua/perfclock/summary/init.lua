-- A view's summaries. Each lives in a module of its own, which is loaded when it is first called.
local views = require "perfclock.view"

local summary = {}

for _, name in ipairs { "top", "histogram", "diff", "threads", "at" } do
  summary[name] = function(view, ...)
    if not views.is(view) then error(("call this with a colon, as in rec:%s()"):format(name), 2) end
    return require("perfclock.summary." .. name).of(view, ...)
  end
end

return summary
