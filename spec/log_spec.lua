local ffi = require "ffi"
local log = require "perfclock.log"
local shell = require "spec.support.shell"
local zones = require "perfclock.time.zone"

-- 2027-01-04 14:03:07 in Berlin, and the moment in October at which its clocks go back.
local NOON, AUTUMN = 1799067787, 1824944400

local function ns(seconds)
  return ffi.cast("int64_t", seconds) * 1e9
end

-- Gives a log's entries as "MILLISECONDS text", counted from `first`, and its warnings.
local function read(text, options, first, last)
  first = first or NOON
  local context = {
    zone = assert(zones.new "Europe/Berlin"),
    span = function()
      return ns(first), ns(last or first + 5)
    end,
  }
  local opened = log.open(shell.write(shell.temp_path "app.log", text), options or {}, context)
  local entries, times = {}, {}
  while opened:wall_ns(#times + 1) do
    times[#times + 1] = tonumber(opened:wall_ns(#times + 1) - ns(first)) / 1e6
    entries[#times] = opened:entry(#times)
  end
  return times, entries, opened.warnings
end

local function refusal(...)
  local done, message = pcall(read, ...)
  assert.is_false(done)
  return message
end

describe("a log's stamps", function()
  -- # is the second, 7 or 8. Each line also quotes a time that is not its own.
  local formats = {
    python = "2027-01-04 14:03:0#,250 INFO retry at 2020-05-05 10:00:00",
    ["python, level first"] = "INFO:app:2027-01-04 14:03:0#,250 retry at 2020-05-05 10:00:00",
    logback = "14:03:0#.250 [main] INFO  Cache - expires 2020-05-05 10:00:00",
    ["logback, level first"] = "[INFO ] 14:03:0#.250 [main] started",
    syslog = "Jan  4 14:03:0#.250000 web1 cron[7]: next run 2020-05-05 10:00:00",
    ["RFC 5424"] = "<34>1 2027-01-04T13:03:0#.250Z web1 app - - next run 2020-05-05 10:00:00",
    haproxy = "2001:db8::12:34:56 - ann [04/Jan/2027:13:03:0#.250 +0000] GET /1799000000",
    glog = "I0104 14:03:0#.250000    4321 main.go:10] since 2020-05-05 10:00:00",
    go = "2027/01/04 14:03:0#.250000 listening",
    postgresql = "2027-01-04 13:03:0#.250 UTC [77] LOG:  select '2020-05-05 10:00:00'",
    redis = "812:M 04 Jan 2027 14:03:0#.250 * saved",
    squid = "179906778#.250     12 10.0.0.1 TCP_MISS/200",
    audit = "type=SYSCALL msg=audit(179906778#.250:24287): arch=c000003e",
    logfmt = 'level=info msg="due 2020-05-05 10:00:00" ts=2027-01-04T13:03:0#.250Z',
    coloured = "\27[2m2027-01-04T13:03:0#.250Z\27[0m \27[32mINFO\27[0m up",
    csv = '17,"2027-01-04 14:03:0#.250",200',
    json = '{"msg":"due 2020-05-05 10:00:00","req":{"time":"2020-05-05T10:00:00Z"},'
      .. '"time":"2027-01-04T13:03:0#.250Z"}',
    zap = '{"level":"info","time":0.25,"ts":179906778#.25,"id":1700000000}',
    pino = '{"level":30,"time":179906778#250}',
    journald = '{ "MESSAGE" : "x", "__REALTIME_TIMESTAMP" : "179906778#250000" }',
    mongodb = '{"t":{"$date":"2027-01-04T14:03:0#.250+01:00"},"attr":{"ts":1700000000}}',
    log4j = '{"instant":{"epochSecond":179906778#,"nanoOfSecond":250000000},"level":"INFO"}',
    ["JSON with a key of its own"] = '{"logged_at":"2027-01-04T13:03:0#.250Z"}',
  }
  for name, format in pairs(formats) do
    it("are found in " .. name, function()
      local lines = { (format:gsub("#", "7")), (format:gsub("#", "8")) }
      local times, entries, warnings = read(table.concat(lines, "\n"))
      assert.same({ { 250, 1250 }, lines, {} }, { times, entries, warnings })
    end)
  end

  for name, format in pairs(formats) do
    it("are each read for themselves in a long log of " .. name, function()
      math.randomseed(#format)
      local lines, expected = {}, {}
      for index = 1, 200 do
        local second, thousandths = math.random(7, 9), math.random(1, 999)
        local line, written =
          format:gsub("#([.,]?)250?", second .. "%1" .. ("%03d"):format(thousandths))
        lines[index], expected[index] = line:gsub("#", second), (second - 7) * 1000
        expected[index] = expected[index] + (written > 0 and thousandths or 250)
      end
      table.sort(expected)
      assert.same(expected, (read(table.concat(lines, "\n"))))
    end)
  end

  -- Each line after the first differs from it in a way that is easy to miss.
  local near_misses = {
    ["a quotation of the minute before"] = {
      { 0, "10.0.0.1 - - [04/Jan/2027:13:03:07 +0000] GET /" },
      { 60000, "10.0.0.22 - - [04/Jan/2027:13:04:07 +0000] since [04/Jan/2027:13:03:09 +0000] " },
    },
    ["another offset"] = {
      { 0, "2027-01-04 14:03:07+01: a" },
      { 1800000, "2027-01-04 14:03:07+00:30 b" },
      { 3600000, "2027-01-04 14:03:07+00: c" },
    },
    ["an offset that goes on"] = {
      { -1800000, "2027-01-04 14:03:07+01:30 a" },
      { 0, "2027-01-04 14:03:07+01: b" },
      { -1800000, "2027-01-04 14:03:07+01:30 c" },
    },
    ["a zone that one line lacks"] = {
      { 0, "2027-01-04 14:03:07 1" },
      { 3601000, "2027-01-04 14:03:08 UTC 2" },
      { 3602000, "2027-01-04 14:03:09 UTC 3" },
    },
    ["the other half of the day"] = {
      { -43200000, "1/4/2027 2:03:07 AM a" },
      { 1000, "1/4/2027 2:03:08 PM b" },
    },
    ["more decimals, or fewer"] = {
      { 250, "2027-01-04T13:03:07.25Z a" },
      { 300, "2027-01-04T13:03:07.3Z b" },
      { 1000, "2027-01-04T13:03:08Z c" },
      { 1500.5, "2027-01-04T13:03:08.5005000009Z d" },
    },
    ["decimals where a column was"] = {
      { 0, "2027-01-04 14:03:07,INFO,a" },
      { 1250, "2027-01-04 14:03:08,250,b" },
      { 2000, "2027-01-04 14:03:09,42,c" },
    },
    ["the same key in an inner object"] = {
      { 0, '{"msg":"a","time":"2027-01-04T13:03:07Z"}' },
      { 2000, '{"job":{"time":"2027-01-04T13:03:08Z"},"time":"2027-01-04T13:03:09Z"}' },
    },
    ["the same time under another key"] = {
      { 0, '{"began":"2027-01-04T13:03:07Z","time":"2027-01-04T13:03:07Z"}' },
      { 2000, '{"began":"2027-01-04T13:03:07Z","time":"2027-01-04T13:03:09Z"}' },
    },
    ["a likelier key that only some lines have"] = {
      { -200000, '{"ts":1799067587,"msg":"a"}' },
      { 0, '{"ts":1799067787,"msg":"b"}' },
      { 200000, '{"ts":1799067987,"msg":"due","time":"2027-01-04T01:00:00Z"}' },
    },
    ["a date in the message, where stamps have none"] = {
      { 0, "INFO 14:03:07.000 a" },
      { 100, "INFO 14:03:07.100 b" },
      { 200, "INFO 14:03:07.200 c" },
      { 300, "INFO 14:03:07.300 d" },
      { 400, "INFO 14:03:07.400 e" },
      { 620, "WARN 14:03:07.620 token expires 2027-01-04T02:00:00Z" },
    },
    ["a Unix time's hundreds"] = {
      { 0, "1799067787000 a" },
      { 12000, "1799067799000 a" },
      { 13000, "1799067800000 b" },
      { 14000, "1799067801 c" },
    },
  }
  for name, entries in pairs(near_misses) do
    it("are not taken for their neighbour's, given " .. name, function()
      local lines, expected = {}, {}
      for index, entry in ipairs(entries) do
        expected[index], lines[index] = unpack(entry)
      end
      table.sort(expected)
      assert.same(expected, (read(table.concat(lines, "\n"), { date_order = "mdy" })))
    end)
  end

  it("may come from several programs", function()
    local text = "2027-01-04 14:03:07.1 a\n2027-01-04 14:03:07.2 b\nI0104 14:03:07.300000 c\n"
      .. '{"ts":1799067787.4}\n[WARN] 2027/01/04 14:03:07.5 e\n'
    assert.same({ 100, 200, 300, 400, 500 }, (read(text)))
  end)

  it("do not take a message's first word for a zone", function()
    local text = ("@1 up\n@2 -10 degrees\n@3 EST ready\n@4 a\n@5 b"):gsub(
      "@",
      "2027/01/04 14:03:07."
    )
    assert.same({ 100, 200, 300, 400, 500 }, (read(text)))
  end)

  it("do not take it for PM or for a year either", function()
    local lines = "Jan  4 09:03:07.1 up\nJan  4 09:03:07.2 PM: suspend entry\n"
      .. "Jan  4 09:03:07.3 2048 bytes read\nJan  4 09:03:07.4 down\n"
    assert.same({ 100, 200, 300, 400 }, (read(lines, {}, NOON - 5 * 3600)))
  end)

  it("take a zone and an offset of their own", function()
    assert.same({ 250 }, (read("2027-01-04 18:48:07.250 a", { tz = "Asia/Kathmandu" })))
    assert.same({ 250 }, (read("2027-01-04 14:05:07.250 a", { offset = "-2m" })))
  end)

  it("earn one warning when they are whole seconds", function()
    local times, _, warnings = read "Jan  4 14:03:07 a\nJan  4 14:03:08 b\n"
    assert.same({ 0, 1000 }, times)
    assert.equal(1, #warnings)
    assert.matches("whole seconds", warnings[1])
  end)
end)

describe("a log", function()
  local entries = {
    "2027-01-04 14:03:07,100 INFO caf\233",
    "2027-01-04 14:03:07,200 ERROR failed\nTraceback:\n  at 2027-01-04 14:03:09,000 in job\n"
      .. "Timeout: gave up at 2027-01-04 14:03:09,500\n1799067789 rows",
    "2027-01-04 14:03:07,200 INFO same moment",
    "2027-01-04 14:03:08,000 INFO done",
  }
  local clean = table.concat(entries, "\n") .. "\n"

  for name, text in pairs {
    ["as it is"] = clean,
    ["with CRLF"] = clean:gsub("\n", "\r\n"),
    ["with CR"] = clean:gsub("\n", "\r"),
    ["with a BOM"] = "\239\187\191" .. clean,
    ["with blank lines"] = "\n" .. clean:gsub("\n", "\n \n\n"),
    ["without its last newline"] = clean:sub(1, -2),
    ["with a banner"] = "=== shop 1.2 ===\nLog file created at: 2027/01/04 14:03:06\n" .. clean,
    ["out of order"] = table.concat({ entries[4], entries[2], entries[1], entries[3] }, "\n"),
  } do
    it("gives the same entries " .. name, function()
      assert.same({ { 100, 200, 200, 1000 }, entries, {} }, { read(text) })
    end)
  end

  it("is sorted when it is written backwards", function()
    local lines, expected = {}, {}
    for index = 1, 500 do
      lines[index], expected[index] = ("2027-01-04 14:03:07.%03d a"):format(501 - index), index
    end
    assert.same(expected, (read(table.concat(lines, "\n"))))
  end)

  it("is read whole across blocks, with a very long line", function()
    local lines = {}
    for index = 1, 3000 do
      lines[index] = ("2027-01-04 14:03:07.%06d %s"):format(
        index,
        ("x"):rep(index == 9 and 3e5 or 30)
      )
    end
    assert.same(lines, (select(2, read(table.concat(lines, "\n")))))
  end)

  it("runs on across midnight, the new year and the repeated hour", function()
    local new_year = 1798758000
    assert.same({ -1000, 1000 }, (read("23:59:59.0 a\n00:00:01.0 b", nil, new_year)))
    assert.same({ -1000, 1000 }, (read("Dec 31 23:59:59 a\nJan  1 00:00:01 b", nil, new_year)))
    local night = ("@ 02:30:00.0 a\n@ 02:59:59.0 b\n@ 02:00:01.0 c\n@ 02:30:00.0 d"):gsub(
      "@",
      "2027-10-31"
    )
    assert.same({ -1800e3, -1000, 1000, 1800e3 }, (read(night, nil, AUTUMN)))
    assert.same({ -3600e3, -1801e3, -1799e3, 0 }, (read(night, nil, AUTUMN + 1800)))
  end)

  it("finds its day when it starts long before the recording", function()
    assert.same({ -13 * 3600e3, -6 * 3600e3, 0 }, (read "01:03:07.0 a\n08:03:07.0 b\n14:03:07.0 c"))
  end)

  it("has one order of day and month throughout", function()
    assert.same({ -86400e3, 0 }, (read "03/01/2027 14:03:07.0 a\n04/01/2027 14:03:07.0 b"))
    assert.same({ -86400e3, 0 }, (read "01/03/2027 14:03:07.0 a\n01/04/2027 14:03:07.0 b"))
  end)

  it("is refused as ambiguous until an option settles it", function()
    local days = "14:03:07.0 a\n23:00:00.0 b\n08:00:00.0 c\n14:03:08.0 d"
    assert.matches("ambiguous.*%-%-log%-date", refusal(days))
    assert.equal(1000, read(days, { date = "2027-01-03" })[4])
    local either, april = "01/04/2027 14:03:07.0 a", NOON + 90 * 86400
    assert.matches("ambiguous.*date_order", refusal(either, nil, NOON, april))
    assert.same({ 0 }, (read(either, { date_order = "mdy" }, NOON, april)))
  end)

  it("is refused when it has no stamps, or is of another time", function()
    assert.matches("app.log has no time stamps", refusal "starting\n[  12.345678] eth0 up\n")
    assert.matches("no time stamps", refusal "")
    assert.matches("JSON array", refusal '[\n  {\n    "ts": 1799067787\n  }\n]')
    assert.matches("compressed", refusal "\31\139\8")
    local message = refusal "2027-01-04 13:03:08.000 a"
    assert.matches("no entry.*13:03:08.*recording runs from 2027%-01%-04T14:03:07", message)
    assert.matches("--log-tz=UTC", message, 1, true)
  end)

  it("earns a warning when it is silent during the recording", function()
    local _, _, warnings = read "2027-01-04 14:00:00.0 a\n2027-01-04 14:10:00.0 b"
    assert.matches("no entry", warnings[1])
  end)
end)
