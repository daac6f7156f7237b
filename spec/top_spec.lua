local builder = require "spec.support.builder"
local cjson = require "cjson"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local report = require "spec.support.report"
local scenes = require "spec.support.scenes"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local workload = require "spec.support.workload"

local function lines(rows, ...)
  local texts = {}
  for index, row in ipairs(rows) do
    local cells = {}
    for place, name in ipairs { ... } do
      cells[place] = tostring(row[name])
    end
    texts[index] = table.concat(cells, " ")
  end
  return texts
end

local function command(file, ...)
  local common = { "--tz", "UTC", "--kallsyms", shop.kallsyms(), file }
  return shell.run(shell.join({ "perfclock", ... }, common))
end

describe("top, against perf report", function()
  local function agree(path, keys)
    local text = perf.run(shell.join(report.flags(keys), { "--no-group", "-i", path }))
    local rec = assert(perfclock.open(path, { quiet = true }))
    assert.is_true(report.check(text, rec:top(keys), keys) >= 2)
    return rec
  end

  it("has its counts and shares, by any keys", function()
    for _, keys in ipairs { "sym", "comm", "comm,dso,sym" } do
      agree(scenes.threads(), keys)
    end
  end)

  it("has its total shares", function()
    local rows = agree(scenes.threads { "-g" }, "comm,sym"):top("sym", { sort = "total" })
    assert.is_true(rows[1].total_percent > 30 and rows[1].total_percent >= rows[2].total_percent)
  end)

  it("keeps events apart, and weighs samples by period", function()
    local flags = { "-e", "cpu-clock,page-faults", "-F", "4000" }
    local rec = agree(perf.record(flags, { workload.compile "threads" }), "sym")
    local faults = rec:where({ event = "page-faults" }):top "event"
    assert.is_true(#faults == 1 and faults[1].period > faults[1].samples)
  end)

  it("counts each member of a group by the changes of its counter", function()
    need.events()
    local flags = { "-e", "{cpu-clock,page-faults}:S", "-c", "100000", "--no-inherit" }
    local rec = agree(perf.record(flags, { workload.compile "threads" }), "comm")
    local member = rec:where({ event = "page-faults" }):top "comm"
    assert.same(lines({ rec:top("comm")[2] }, "event", "period"), lines(member, "event", "period"))
  end)
end)

describe("top #portable", function()
  it("gives self and total shares within each event", function()
    assert.same(
      {
        "cpu-clock do_read 2 500000 50 50",
        "cpu-clock do_write 2 500000 50 50",
        "cpu-clock do_syscall 0 0 0 75",
        "page-faults [unknown] 2 2 100 100",
      },
      lines(shop.open():top "sym", "event", "sym", "samples", "period", "percent", "total_percent")
    )
  end)

  it("counts a recursive function once", function()
    local file = shop.empty()
    file:sample { ip = shop.READ, callchain = { builder.KERNEL, shop.READ, shop.READ, shop.READ } }
    file:sample { ip = shop.WRITE, period = 3, callchain = { builder.KERNEL, shop.WRITE } }
    assert.same(
      { "do_write 75", "do_read 25" },
      lines(shop.open(file):top(), "sym", "total_percent")
    )
  end)

  it("takes several keys, a limit for each event, and leaves what is unknown nil", function()
    local rows = shop.open():top({ "comm", "addr" }, 1)
    assert.same({ "nginx nil 2", "nginx 0x7000 1" }, lines(rows, "comm", "addr", "samples"))
    assert.same({ "nil 30" }, lines(shop.open():where({ pid = 30 }):top "comm,tid", "comm", "tid"))
  end)

  it("groups by a tracepoint's fields", function()
    local file = builder.new()
    file:tracepoint {
      system = "shop",
      format = "name: sale\nID: 7\nformat:\n"
        .. "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
        .. "\tfield:int price;\toffset:4;\tsize:4;\tsigned:1;\n"
        .. "\tfield:char item[8];\toffset:8;\tsize:8;\tsigned:0;\n"
        .. '\tfield:u16 sizes[2];\toffset:16;\tsize:4;\tsigned:0;\n\nprint fmt: ""\n',
    }
    for _, sale in ipairs { { -5, "hat" }, { 9, "sock" }, { 9, "sock" }, { 9, "hat" } } do
      file:sample { raw = file:pack("u32 u32 c8 u16 u16", 7, sale[1], sale[2], 3, 4) }
    end
    local keys = { "fields.price", "fields.item", "fields.sizes" }
    local rows = shop.open(file):top(keys)
    assert.same(
      { "2 9 sock 3,4", "1 -5 hat 3,4", "1 9 hat 3,4" },
      lines(rows, "samples", unpack(keys))
    )
    assert.equal(-5, rows[2]["fields.price"])
  end)

  it("groups across a merge by the text of names", function()
    local other = shop.empty():feature("hostname", "other"):comm { pid = 5, comm = "first" }
    other:comm({ pid = 6, comm = "nginx" }):sample { time = 5e9, pid = 6, ip = shop.READ }
    local merged = assert(perfclock.merge { shop.open(), shop.open(other) })
    local clock = merged:where { event = "cpu-clock", comm = "nginx" }
    assert.same({ "nginx 3" }, lines(clock:top "comm", "comm", "samples"))
    assert.same({ "example 2", "other 1" }, lines(clock:top "host", "host", "samples"))
  end)

  it("stays right with 10,000 threads and 200,000 addresses", function()
    local file = shop.empty()
    for index = 0, 199999 do
      file:sample { time = 5e9 + index, pid = 1, tid = 1 + index % 10000, ip = 0x1000 + index }
    end
    local rows = shop.open(file):top "tid,sym"
    assert.same({ 10000, 20, 20 }, { #rows, rows[1].samples, rows[#rows].samples })
  end)

  it("names what is wrong with a key", function()
    local rec = shop.open()
    assert.error_matches(function()
      rec:top "symm"
    end, "did you mean 'sym'")
    assert.error_matches(function()
      rec:top { sym = true }
    end, "not a table with keys")
    assert.error_matches(function()
      rec:top "weight"
    end, "record with %-W")
    assert.error_matches(function()
      rec:top "fields.id"
    end, "needs a tracepoint")
    assert.error_matches(function()
      rec.top "sym"
    end, "with a colon")
    assert.error_matches(function()
      rec:top("sym", { sort = "totals" })
    end, "did you mean 'total'")
  end)

  it("prints a table for each event", function()
    assert.equal(
      [[
cpu-clock: 4 samples, 1 ms of CPU time
  self   total  samples  sym       dso
50.00%  50.00%        2  do_read   [kernel.kallsyms]
50.00%  50.00%        2  do_write  [kernel.kallsyms]
(and 1 more row)

page-faults: 2 samples
  self   total  samples  sym        dso
50.00%  50.00%        1  [unknown]  libcart.so
50.00%  50.00%        1  [unknown]  [unknown]
]],
      (command(shop.build():write(), "top", "-n", "2"))
    )
    local output, errors, status = command(shop.build():write(), "top", "--comm", "nobody")
    assert.same({ "", 0 }, { output, status })
    assert.matches("no samples match", errors)
    assert.equal("[]\n", (command(shop.build():write(), "top", "--json", "--comm", "nobody")))
  end)
end)

describe("diff #portable", function()
  it("orders by the change in share, and has rows that only one side has", function()
    local rec = shop.open():where { event = "cpu-clock" }
    local rows = rec:where({ from = "14:03:07.3" }):diff(rec:where { to = "14:03:07.3" }, "comm")
    assert.same(
      { "a*b 50 50 0", "nginx-worker-po -50 0 50", "nginx 0 50 50" },
      lines(rows, "comm", "change", "percent", "other_percent")
    )
  end)

  it("compares no unlike events", function()
    local rec = shop.open()
    local rows = rec:where({ event = "cpu-clock" }):diff(rec:where { event = "page-faults" })
    assert.equal(0, #rows)
    assert.matches("no shares to compare", tostring(rows))
  end)

  it("takes a window against the rest, also from a pipe, or two files", function()
    local words = { "perfclock", "diff", "--by", "comm", "-e", "cpu-clock", "--json", "--tz=UTC" }
    local window = { "--from", "2027-01-02 14:03:07.3", "--to", "+50ms" }
    local from_file = shell.check(shell.join(words, window, { shop.build():write() }))
    assert.same(
      { "a*b 100 0" },
      lines({ cjson.decode(from_file)[1] }, "comm", "change", "other_samples")
    )
    local pipe = { stdin = (shop.build({ layout = "pipe" }):bytes()) }
    assert.equal(from_file, (shell.check(shell.join(words, window, { "-" }), pipe)))

    local after = shop.empty():comm({ pid = 10, comm = "nginx" }):sample { pid = 10, time = 5e9 }
    local rows =
      cjson.decode((shell.check(shell.join(words, { shop.build():write(), after:write() }))))
    assert.same({ "nginx", 50 }, { rows[1].comm, rows[1].change })
    assert.equal(2, select(3, command(shop.build():write(), "diff")))
  end)
end)

describe("histogram #portable", function()
  -- A sample each half hour, for some hours from a Unix time.
  local function hours(unix, count, zone)
    local file = shop.empty():feature("clock_data", { time = 5e9, wall = unix .. "000000000" })
    for half = 0, 2 * count - 1 do
      file:sample { time = 5e9 + half * 1800e9 }
    end
    return shop.open(file, { tz = zone })
  end

  local function starts(rows)
    for _, row in ipairs(rows) do
      row.start, row.hours = row.when:sub(9, 16) .. row.when:sub(30), row.seconds / 3600
    end
    return lines(rows, "start", "hours", "samples")
  end

  it("has every bucket for each event, empty ones too", function()
    local rows = shop.open():histogram "200ms"
    assert.same({
      "cpu-clock 2027-01-02T14:03:07.000000000Z 2",
      "cpu-clock 2027-01-02T14:03:07.200000000Z 1",
      "cpu-clock 2027-01-02T14:03:07.400000000Z 1",
      "page-faults 2027-01-02T14:03:07.000000000Z 0",
      "page-faults 2027-01-02T14:03:07.200000000Z 1",
      "page-faults 2027-01-02T14:03:07.400000000Z 1",
    }, lines(rows, "event", "when", "samples"))
    assert.equal(1798898587, rows[1].wall)
  end)

  it("ends with the window, and splits by keys", function()
    local view = shop.open():where { event = "cpu-clock", from = "14:03:07.1", to = "14:03:07.4" }
    assert.same({ "11 1", "nil 0", "20 1" }, lines(view:histogram(0.1, "tid"), "tid", "samples"))
  end)

  it("follows a zone whose offset is not whole hours", function()
    assert.same(
      { "02T19:00+05:45 1 1", "02T20:00+05:45 1 2", "02T21:00+05:45 1 1" },
      starts(hours(1798898587, 2, "Asia/Kathmandu"):histogram "1h")
    )
  end)

  it("repeats an hour in autumn and skips one in spring", function()
    -- Berlin's clocks go back at 2026-10-25T01:00Z, and forward at 2027-03-28T01:00Z.
    local autumn, spring = 1792890000, 1806195600
    assert.same(
      { "25T02:00+02:00 1 2", "25T02:00+01:00 1 2", "25T03:00+01:00 1 2" },
      starts(hours(autumn - 3600, 3, "Europe/Berlin"):histogram "1h")
    )
    assert.same(
      { "25T00:00+02:00 25 50", "26T00:00+01:00 24 2" },
      starts(hours(autumn - 3 * 3600, 26, "Europe/Berlin"):histogram "24h")
    )
    assert.same(
      { "28T00:00+01:00 2 4", "28T03:00+02:00 1 2", "28T04:00+02:00 2 2" },
      starts(hours(spring - 2 * 3600, 4, "Europe/Berlin"):histogram "2h")
    )
    assert.same(
      { "28T00:00+01:00 23 20" },
      starts(hours(spring + 3600, 10, "Europe/Berlin"):histogram "24h")
    )
  end)

  it("goes by the event clock without a reference", function()
    local rows =
      shop.open(builder.new():sample({ time = 1.5e9 }):sample { time = 3e9 }):histogram(1)
    assert.same({ "nil 1 1", "nil 2 0", "nil 3 1" }, lines(rows, "when", "time", "samples"))
  end)

  it("refuses steps that make no sense", function()
    assert.error_matches(function()
      shop.open():histogram "1ns"
    end, "more than 1,000,000 buckets")
    assert.error_matches(function()
      shop.open():histogram(0)
    end, "above zero")
  end)

  it("takes an idle CPU for no load", function()
    local file = shop.empty()
    for tenth, pid in ipairs { 0, 0, 0, 7, 7, 7, 7, 7 } do
      file:sample { time = 4.9e9 + tenth * 1e8, pid = pid, period = 1e8 }
    end
    local rows = shop.open(file):histogram "400ms"
    assert.same({ "2 2", "4 1", "2 0" }, lines(rows, "samples", "idle_samples"))
    assert.matches("%(38%% idle%).* 2  0%.00\n.* 4  0%.75 ", tostring(rows))
  end)

  it("draws bars", function()
    assert.equal(
      [[
cpu-clock: 4 samples, 1 ms of CPU time, in steps of 200 ms
2027-01-02 UTC  samples  CPUs                        pid
14:03:07.000          2  0.00  ████████████████████  10 100%
14:03:07.200          1  0.00  ██████████            20 100%
14:03:07.400          1  0.00  ██████████            10 100%
Of these steps, the last covers only 100 ms.
]],
      (command(shop.build():write(), "histogram", "--step=200ms", "--by=pid", "--event=cpu-clock"))
    )
  end)
end)

describe("a hostile name #portable", function()
  local NAME = '\27[2J"\n\255\194\155;<'
  local file = shop.empty():feature("hostname", NAME):comm { pid = 7, comm = NAME }
  file:event { name = NAME, config = 9, context_switch = true, clockid = 1 }
  file:sample({ pid = 7, time = 5e9 }):switch { pid = 7, time = 5.01e9, out = true }
  local path = file:sample({ pid = 8, time = 5.5e9 }):write()

  for _, words in ipairs {
    { "top", "--by=comm,host" },
    { "histogram", "--by=comm" },
    { "diff", "--by=comm", "--to=14:03:07.2" },
    { "threads" },
    { "at", "14:03:07.000" },
  } do
    it("stays text in " .. words[1], function()
      local output = command(path, unpack(words))
      assert.truthy(output:find('\\x1b[2J"\\x0a\\xff\\xc2\\x9b;<', 1, true), output)
      assert.is_nil(output:find "[\27\255]" or output:find "\194\155")
      output = command(path, unpack(shell.join(words, { "--json" })))
      assert.is_nil(output:find "[\27\255]" or output:find "\194\155")
      assert.truthy(cjson.encode(cjson.decode(output)):find('[2J\\"\\n\\\\xff\194\155;<', 1, true))
    end)
  end
end)
