-- What a spec needs of the machine. Called within `it`, each leaves the spec pending, with the
-- reason, where the need is not met.
local shell = require "spec.support.shell"

local need = {}

--- Ends the current spec as pending. The spec helper puts busted's own function here.
function need.skip(reason)
  error({ skipped = reason }, 0)
end

function need.that(condition, reason)
  if not condition then need.skip(reason) end
  return condition
end

local paths = {}

--- Returns the program's path.
function need.tool(program)
  if paths[program] == nil then paths[program] = shell.which(program) or false end
  return need.that(paths[program], program .. " is not installed")
end

local trials = {}

--- Leave to open a perf event, `cpu-clock` unless another is named, as stock perf finds it.
--- Returns whether the event may also see the kernel.
function need.events(event)
  event = event or "cpu-clock"
  need.tool "perf"
  trials[event] = trials[event] or { shell.run { "perf", "stat", "-e", event, "true" } }
  local _, report, status = unpack(trials[event])
  local reason = report:gsub("%s+", " "):sub(1, 160)
  need.that(status == 0, ("perf cannot open %s: %s"):format(event, reason))
  return not report:find ":u%s"
end

return need
