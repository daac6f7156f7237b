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

local refusals = {}

--- Leave to open a perf event, `cpu-clock` unless another is named, as stock perf finds it.
function need.events(event)
  event = event or "cpu-clock"
  need.tool "perf"
  if refusals[event] == nil then
    local _, stderr, status = shell.run { "perf", "stat", "-e", event, "true" }
    refusals[event] = status ~= 0 and stderr:gsub("%s+", " "):sub(1, 160)
  end
  need.that(not refusals[event], ("perf cannot open %s: %s"):format(event, refusals[event]))
end

return need
