-- Writes a line for each sample, for the writers of NDJSON and CSV.
local Pass = require "perfclock.pass"
local core = require "perfclock.core"
local ffi = require "ffi"
local printing = require "perfclock.print"
local recorded = require "perfclock.recorded"

local C = core.C

---@param view perfclock.View
---@param file file*
---@param options { csv: boolean?, frames: boolean?, lines: boolean? }
---@return number samples
return function(view, file, options)
  Pass.expect_symbols(view)
  local listing =
    C.perfclock_listing_new(view._timeline.zone, ffi.new("perfclock_listing_options", options))
  if listing == nil then error("out of memory", 0) end
  ffi.gc(listing, C.perfclock_listing_free)
  for _, entry in ipairs(recorded.events(view._timeline)) do
    require("perfclock.clock").explain(entry.recording)
    C.perfclock_listing_expect(listing, entry.event)
  end
  if options.csv then printing.check(C.perfclock_listing_print_heading(listing, file)) end
  local count = Pass.run(view, "samples", function(batch)
    printing.check(C.perfclock_listing_print(listing, batch, file))
  end, function()
    printing.check(file:flush())
  end)
  C.perfclock_listing_free(ffi.gc(listing, nil))
  return count
end
