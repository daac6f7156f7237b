-- Recording. What it costs in CPU time is measured by ../recording_cost.lua.
local need = require "spec.support.need"
local shell = require "spec.support.shell"

local function recording_true(words)
  return function(_, bench)
    need.events()
    return shell.join(words, { "-o", bench.folder .. "/" .. words[1] .. ".data", "true" })
  end
end

return {
  rows = {
    {
      name = "record true",
      target = 4,
      ours = recording_true { "perfclock", "record" },
      peer = recording_true { "perf", "record", "--no-bpf-event" },
      peer_name = "perf record",
      agree = function(_, _, bench)
        for _, name in ipairs { "perfclock", "perf" } do
          local script = {
            "perf",
            "script",
            "--show-task-events",
            "-i",
            ("%s/%s.data"):format(bench.folder, name),
          }
          assert(shell.check(script):find "exec: true", name .. " did not record the exec")
        end
      end,
    },
  },
}
