-- A view's summaries. Each lives in a module of its own, which is loaded when it is first called.
local views = require "perfclock.view"

---@class perfclock.View
---@field top fun(self, keys?: perfclock.Keys, n?: number|perfclock.TopOptions): perfclock.TopRow[]
---@field histogram fun(self, step?: perfclock.Duration, keys?: perfclock.Keys): perfclock.Bucket[]
---@field diff fun(self, other: perfclock.View, keys?: perfclock.Keys, n?: number): table[]
---@field threads fun(self, n?: number|perfclock.ThreadsOptions): perfclock.ThreadRow[]
---@field at fun(self, time: perfclock.Time, options?: perfclock.AtOptions): perfclock.Glance

local summary = {}

for _, name in ipairs { "top", "histogram", "diff", "threads", "at" } do
  summary[name] = function(view, ...)
    if not views.is(view) then error(("call this with a colon, as in rec:%s()"):format(name), 2) end
    return require("perfclock.summary." .. name).of(view, ...)
  end
end

return summary
