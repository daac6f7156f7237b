-- A live top: each second, the functions that a running process spent it in. Ctrl-C ends it.
--
--   luajit examples/live_top.lua PID
local perfclock = require "perfclock"

local pid = assert(tonumber(arg[1]), "usage: live_top.lua PID")
local live = assert(perfclock.live { pid = pid, freq = 999, keep = "1s" })

local due
repeat
  local news = live:poll "100ms"
  due = due or news and news.span.to.wall + 1
  if not news or news.span.to.wall >= due then
    local second = live:recent()
    print(second)
    print(second:top("sym", 10))
    second:close()
    due = nil
  end
until not news
