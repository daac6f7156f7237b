local cjson = require "cjson"
local perfclock = require "perfclock"
local recorder = require "spec.support.recorder"
local schedule = require "spec.support.schedule"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local timed = require "spec.support.timed"

-- For two seconds `main` reads on CPU 0. From 1 s to 1.1 s it waits while `writer` runs on CPU 1.
local function story(options)
  local lines = { "- 10 name main; - 11 name writer; 0 11@1 block WRITE" }
  for ms = 0, 2000 do
    if ms == 1000 then lines[#lines + 1] = "1000 10 block READ; 1000 11@1 in" end
    if ms == 1100 then lines[#lines + 1] = "1100 11@1 block WRITE; 1100 10 in" end
    lines[#lines + 1] = ms .. (ms >= 1000 and ms < 1100 and " 11@1 tick WRITE" or " 10 tick READ")
  end
  return schedule.build(table.concat(lines, "\n"), options)
end

describe("a recording whose threads sleep at both ends #portable", function()
  -- It runs from 14:03:07 to 14:03:10. `main` works from 1 s to 1.1 s, and `stuck` never does.
  local function lull(began_ms, reason)
    local script = "- 10 name main; - 11 name stuck; %d 10 in; %d 10 tick; %d 10 block READ"
    local file = schedule.build(script:format(began_ms + 1000, began_ms + 1050, began_ms + 1100))
    for ms, why in pairs { [began_ms] = reason or timed.START, [began_ms + 3000] = timed.STOP } do
      local wall = shop.open(file):moment("14:03:07").wall_ns + ms * 1e6
      timed.snapshot(file, { time = 5e9 + ms * 1e6, wall = wall, reason = why })
    end
    return shop.open(file)
  end
  local rec = lull(0)

  it("has windows in the wait that never ends", function()
    local rows = rec:where({ from = "14:03:09", to = "+100ms", tid = 10 }):threads()
    assert.same({ 0.1, "do_read" }, { rows[1].blocked, rows[1].waits[1].stack[1].sym })
    assert.error_matches(function()
      rec:where { from = "14:03:10.001" }
    end, "misses the recording")
  end)

  it("has moments before its first sample, and names the threads that it cannot place", function()
    local glance = rec:at "14:03:07.500"
    assert.same({ 0.101, 2 }, { glance.recorded_seconds, #glance.unseen })
    assert.matches("State unknown[^\n]*\n[^\n]*\n +10 +11 +stuck\n\n", tostring(rec:at "14:03:09"))
  end)

  it("counts the whole of it in threads, histograms and titles, but not in `span`", function()
    assert.equal(3, rec:where({ tid = 11 }):threads()[1].unknown)
    assert.equal(7, #rec:where({ event = "cpu-clock" }):histogram "500ms")
    assert.equal(0.05, rec.span.seconds)
    local path = shell.temp_path "waits.svg"
    assert(rec:export(path, { offcpu = true }))
    assert.matches("(3 s)", shell.read(path), 1, true)
  end)

  it("lists threads even if none of them ever runs", function()
    local file = schedule.build "- 11 name stuck"
    for ms, reason in pairs { [0] = timed.START, [2000] = timed.STOP } do
      timed.snapshot(file, { time = 5e9 + ms * 1e6, wall = timed.BOOT + ms * 1e6, reason = reason })
    end
    local rows = shop.open(file):threads()
    assert.same({ 1, "stuck", 2 }, { #rows, rows[1].comm, rows[1].unknown })
  end)

  it("takes a log that was written during the hang", function()
    local log = shell.write(shell.temp_path "app.log", "2027-01-02 14:03:09.000 watchdog\n")
    assert.equal("watchdog", rec:at("14:03:09.000", { log = log }).nearby[1].text:match "%a+$")
    assert.same({}, { unpack(rec.warnings) })
  end)

  it("does not lend a slice, or a file that lacks its start, time that they do not hold", function()
    local path = shell.temp_path "slice.data"
    assert(rec:where({ from = "14:03:08" }):export(path))
    for _, view in ipairs { timed.open(path), lull(0, timed.PERIODIC) } do
      assert.error_matches(function()
        view:at "14:03:07.500"
      end, "misses the recording")
    end
  end)

  it("leaves the gap between two out of a merge", function()
    local both = assert(perfclock.merge { rec, lull(10000) })
    assert.error_matches(function()
      both:at "14:03:13"
    end, "nothing was recorded at .* covers .*; .* covers ")
    assert.near(3, both:at("14:03:13", { window = 10 }).recorded_seconds, 1e-6)
  end)
end)

describe("at #portable", function()
  local rec = shop.open(story())

  it("looks at all that a stamp may mean, and 50 ms either side", function()
    local function ends(...)
      local glance = rec:at(...)
      return glance.from.when:sub(18, 23) .. " " .. glance.to.when:sub(18, 23)
    end
    assert.equal("07.950 09.050", ends "14:03:08")
    assert.equal("08.200 08.301", ends "14:03:08.250")
    assert.equal("08.240 08.260", ends("14:03:08.250", { window = "20ms" }))
    assert.equal("07.500 09.500", ends("14:03:08", { window = 2 }))
  end)

  it("puts it all on one screen", function()
    local log = "2027-01-02 14:03:01.000 long ago\n2027-01-02 14:03:07.900 request\n"
      .. "2027-01-02 14:03:08.050 timeout \27[1m\n  at line 2\n"
    local options = { window = "80ms", log = shell.write(shell.temp_path "app.log", log) }
    local screen = tostring(rec:at("14:03:08.050", options))
    assert.equal(
      [[
2027-01-02 14:03:08.010 to 14:03:08.090 UTC (80 ms) on example
  80 samples of cpu-clock

Unusual, against the rest of the recording
  more  thread writer  100%  usually 1%
  less  thread main      0%  usually 99%
  more  do_write       100%  usually 1%
  less  do_read          0%  usually 99%

CPUs
  cpu  busy              ran
    0    0%              none of these threads
    1  100%  ██████████  writer 100%

Busiest threads
  pid  tid  comm    running
   10   11  writer  80.0 ms

Busiest functions
     self    total  samples  sym       dso
  100.00%  100.00%       80  do_write  [kernel.kallsyms]

Blocked
  pid  tid  comm  since         until            for  in
   10   10  main  14:03:08.000  14:03:08.100  100 ms  do_read < do_syscall

Nearby (> is in the window)
     14:03:07.900  log  2027-01-02 14:03:07.900 request
  >  14:03:08.050  log  2027-01-02 14:03:08.050 timeout \x1b[1m ...
]],
      screen:match "^(.*)\nClock\n"
    )
    assert.matches("clock%-data%), good to", screen)
    assert.matches("other programs did: %-a", screen)
  end)

  it("finds nothing unusual in an ordinary moment", function()
    assert.same({}, { unpack(rec:where({ to = "14:03:08" }):at("14:03:07.500").unusual) })
  end)

  it("tells what samples alone can, and names the flags for the rest", function()
    local glance = shop.open():at("14:03:07.300", { window = "120ms" })
    assert.is_nil(glance.blocked)
    assert.same({ "a*b", 100 }, { glance.threads[1].comm, glance.threads[1].percent })
    assert.same({ "lost", 3 }, { glance.nearby[1].type, glance.nearby[1].count })
    assert.matches("since when: %-%-offcpu", tostring(glance))
  end)

  it("covers a merge", function()
    local other = shop.open(story():feature("hostname", "other"), { offset = "500ms" })
    local cpus = assert(perfclock.merge { rec, other }):at("14:03:08.050", { window = 0.08 }).cpus
    local found = {}
    for index, cpu in ipairs(cpus) do
      found[index] = ("%s %d %.0f"):format(cpu.host, cpu.cpu, cpu.busy)
    end
    assert.same({ "example 0 0", "example 1 100", "other 0 100", "other 1 0" }, found)
  end)

  it("gives JSON, from a pipe too, and takes a date and a time without quotes", function()
    local words = { "perfclock", "at", "--tz=UTC", "--json", "2027-01-02", "14:03:08.050", "-" }
    local output = shell.check(words, { stdin = (story({ layout = "pipe" }):bytes()) })
    local glance = cjson.decode(output)
    assert.equal("1798898588000000000", glance.blocked[1].since.wall_ns)
    assert.same({ "writer", "writer" }, { glance.threads[1].comm, glance.unusual[1].name })
    assert.truthy(output:find('"nearby":[]', 1, true))
  end)

  it("refuses a moment that was not recorded", function()
    assert.error_matches(function()
      rec:at "15:00:00"
    end, "the recording runs from")
    assert.error_matches(function()
      rec:at(1798898000)
    end, "nothing was recorded at")
    assert.error_matches(function()
      rec:at "teatime"
    end, "teatime")
    assert.error_matches(function()
      rec:at("14:03:08", { windw = 1 })
    end, "did you mean 'window'")
  end)
end)

describe("at, on a capture", function()
  it("shows a mark and the thread that slept through it, and does not wait for the end", function()
    local live = recorder.live { command = { "sleep", "60" }, offcpu = true, keep = "1m" }
    recorder.await_state(live.pid, "S")
    recorder.sleep(0.3)
    live:mark "deploy"
    local glance = live:at(live:recent():records { type = "mark" }().wall, { window = "400ms" })
    assert.same({ "mark", "deploy" }, { glance.nearby[1].type, glance.nearby[1].text })
    assert.same({ "sleep" }, { glance.blocked[1].comm, glance.blocked[1].ended })
  end)
end)

describe("at, among 10,000 threads #unsanitized", function()
  it("lists them all within 64 MiB, also as JSON", function()
    local lines = {}
    for tid = 11, 10010 do
      local turn = "%f T@1 in; %f T@1 tick; %f T@1 block WRITE"
      lines[tid - 10] = turn:gsub("T", tid):format(tid / 20, tid / 20 + 0.01, tid / 20 + 0.02)
      lines[tid + 9990] =
        turn:gsub("T", tid):format(tid / 20 + 501, tid / 20 + 501.01, tid / 20 + 501.02)
    end
    local script = [[
      local glance = require("perfclock").open(..., { quiet = true }):at "14:03:07"
      require("perfclock.cli.report").print(glance, { json = true })
      io.stderr:write(io.open("/proc/self/status"):read("*a"):match "VmHWM:%s*(%d+)")
    ]]
    local path = schedule.build(table.concat(lines, "\n")):write()
    local stdout, peak_kib =
      shell.check { "luajit", shell.write(shell.temp_path "at.lua", script), path }
    local glance = cjson.decode(stdout)
    assert.same({ 10000, 10000 }, { #glance.threads, #glance.blocked })
    assert.is_true(tonumber(peak_kib) < 64 * 1024, peak_kib)
  end)
end)
