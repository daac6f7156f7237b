-- Runs a command under a flight recorder, and saves the last ten seconds whenever it stalls: when
-- none of its threads has run for a quarter of a second. The stacks at its last context switches
-- show what it was waiting for.
--
--   luajit examples/save_on_stall.lua COMMAND [ARGUMENT...]
local perfclock = require "perfclock"

local STALL_SECONDS = 0.25

assert(arg[1], "usage: save_on_stall.lua COMMAND [ARGUMENT...]")
local options =
  { command = { unpack(arg) }, freq = 999, stacks = true, offcpu = true, keep = "10s" }
local live = assert(perfclock.live(options))

local last, stalls = nil, 0
while true do
  local news = live:poll "50ms"
  if not news then break end
  for record in news:records { type = { "sample", "switch" } } do
    last = record
  end
  if last and news.span.to.wall - last.wall > STALL_SECONDS then
    stalls = stalls + 1
    local path = ("stall-%d.data"):format(stalls)
    live:mark("no progress since " .. last.when)
    assert(live:save(path))
    print(("no progress since %s; saved %s"):format(last.when, path))
    last = nil
  end
end
os.exit(live.status)
