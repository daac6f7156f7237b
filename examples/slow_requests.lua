-- What ran during each slow request: luajit slow_requests.lua FILE ACCESS_LOG [SECONDS]
--
-- The log is nginx's, with each request's end, its duration and its worker:
--   log_format timed '$msec $request_time $pid "$request" $status';
local perfclock = require "perfclock"
local rec = assert(perfclock.open(arg[1]))
local slow = tonumber(arg[3] or 0.1)

for line in io.lines(arg[2]) do
  local ended, took, pid, request = line:match '^([%d.]+) ([%d.]+) (%d+) "(.-)"'
  if ended and tonumber(took) >= slow then
    local to = assert(rec:moment(ended))
    local from = assert(rec:moment(to.wall_ns - math.floor(took * 1e9 + 0.5)))
    local during = rec:where { from = from, to = to, pid = tonumber(pid) }
    print(("%s  %s s  %s  (%d samples)"):format(from.when, took, request, during:count()))
    during:print "    {when:%H:%M:%S.%6N} {tid} {sym}"
  end
end
