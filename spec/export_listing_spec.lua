local builder = require "spec.support.builder"
local compare = require "spec.support.compare"
local exported = require "spec.support.exported"
local misnames = require "spec.support.misnames"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local reading = require "spec.support.reading"
local scenes = require "spec.support.scenes"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local timed = require "spec.support.timed"

local ORDER = [[
name: order
ID: 7
format:
	field:unsigned short common_type;	offset:0;	size:2;	signed:0;

	field:int change;	offset:4;	size:4;	signed:1;
	field:u64 serial;	offset:8;	size:8;	signed:0;
	field:char item[8];	offset:16;	size:8;	signed:0;
	field:u16 sizes[2];	offset:24;	size:4;	signed:0;

print fmt: ""
]]

-- A clock sample, and then two orders.
local function orders()
  local file = builder.new()
  file:event()
  local event = file:tracepoint { system = "shop", format = ORDER }
  file:sample { time = 1 }
  for time, values in ipairs { { 2 ^ 53, "tea" }, { "9007199254740993", "=cmd,x" } } do
    local raw = file:pack("u32 u32 u64 c8 u16 u16", 7, -5, values[1], values[2], 3, 4)
    file:sample { event = event, time = 1 + time, raw = raw }
  end
  return reading.open(file)
end

local function csv_rows(view)
  local path = exported.path(view, "csv")
  return exported.query(("FROM read_csv('%s', all_varchar = true, header = true)"):format(path))
end

describe("NDJSON", function()
  it("keys a sample by its fields' names, and leaves out what was not recorded", function()
    local objects = exported.objects(shop.open())
    assert.equal(6, #objects)
    assert.same({
      type = "sample",
      when = "2027-01-02T14:03:07.100000000Z",
      wall = 1798898587.1,
      wall_ns = "1798898587100000000",
      time = 5.1,
      time_ns = "5100000000",
      elapsed = 0.1,
      elapsed_ns = 1e8,
      host = "example",
      pid = 10,
      tid = 11,
      cpu = 1,
      comm = "nginx-worker-po",
      event = "cpu-clock",
      ip = shop.WRITE,
      sym = "do_write",
      dso = "[kernel.kallsyms]",
      period = 250000,
      cpu_seconds = 0.00025,
      stack = { "do_write", "do_syscall" },
    }, objects[2])
    local fault = objects[6]
    assert.same({ "0x0", "[unknown]" }, { fault.addr, fault.sym })
    assert.same({}, { fault.comm, fault.stack, fault.cpu_seconds })
  end)

  it("has what perf script prints of a real recording", function()
    local path = scenes.threads { "-g" }
    local expected, actual = {}, {}
    for index, sample in ipairs(perf.samples(path)) do
      local when = sample.tod:gsub(" ", "T") .. "Z"
      expected[index] = { when, sample.tid, sample.comm, sample.period, #sample.stack }
      for depth, frame in ipairs(sample.stack) do
        expected[index][depth + 5] = frame.dso:find "/threads$" and misnames.merged(frame.sym)
          or false
      end
    end
    local rec = reading.open(path, { tz = "UTC" })
    for index, object in ipairs(exported.objects(rec, { frames = true })) do
      actual[index] = { object.when, object.tid, object.comm, object.period, #object.stack }
      for depth, frame in ipairs(object.stack) do
        actual[index][depth + 5] = frame.dso:find "/threads$" and misnames.merged(frame.sym)
          or false
      end
    end
    compare.lists(expected, actual)
  end)

  it("gives frames as objects, and their lines on request", function()
    local frame = exported.objects(shop.open(), { frames = true })[1].stack[2]
    local kernel = "[kernel.kallsyms]"
    assert.same(
      { ip = shop.SYSCALL, sym = "do_syscall", offset = 0x30, dso = kernel, kernel = true },
      frame
    )
    local parser = reading.open((scenes.threads { "-g" })):where { comm = "parser" }
    local seen = {}
    for _, object in ipairs(exported.objects(parser, { lines = true })) do
      for _, each in ipairs(object.stack) do
        seen[each.sym] = each
      end
    end
    local source = shell.lines(shell.read(seen.run_parser.file))
    assert.matches("parse_request();", source[seen.run_parser.line], 1, true)
  end)

  it("keeps 64-bit values exact in a parser that has only doubles", function()
    local objects = exported.objects(orders())
    assert.is_nil(objects[1].fields)
    assert.same({ change = -5, serial = 2 ^ 53, item = "tea", sizes = { 3, 4 } }, objects[2].fields)
    assert.equal("0x20000000000001", objects[3].fields.serial)
    local file = builder.new():sample { time = "9007199254740993", period = "18446744073709551615" }
    local object = exported.objects(reading.open(file))[1]
    assert.same({ "9007199254740993", "18446744073709551615" }, { object.time_ns, object.period })
  end)

  it("has a sample's counters and further clocks", function()
    local file = builder.new()
    file:event { sample = "identifier ip tid time read", clockid = 1 }
    timed.snapshot(file, { time = 1e9, wall = timed.BOOT, others = { tai = timed.BOOT + 37e9 } })
    local object = exported.objects(timed.open(file:sample { time = 2e9, read = { value = 9 } }))[1]
    assert.equal(9, object.counters[1].value)
    assert.same({ tai_ns = "1799067825000000000" }, object.clocks)
  end)

  it("tells the recordings of a merge apart", function()
    local other = shop.empty():feature("hostname", "other"):comm { pid = 10, comm = "redis" }
    other:sample { time = 5.05e9, pid = 10, ip = shop.WRITE, callchain = {} }
    local merged = assert(perfclock.merge { shop.open(), shop.open(other) })
    local seen = {}
    for index, object in ipairs(exported.objects(merged:where { pid = 10, tid = 10 })) do
      seen[index] = object.host .. " " .. object.comm
    end
    assert.same({ "example nginx", "other redis", "example nginx", "example nginx" }, seen)
  end)

  it("keeps any name text", function()
    assert.is_true(exported.is_harmless(shell.read(exported.path(exported.hostile(), "ndjson"))))
    local objects = exported.objects(exported.hostile())
    for index, name in ipairs(exported.HOSTILE) do
      assert.equal((name:gsub("[\255\192]", "\239\191\189")), objects[index].comm)
    end
  end)

  it("is read by DuckDB", function()
    local sql = "SELECT sym, count(*) AS n, max(wall_ns::BIGINT)::TEXT AS last, max(len(stack)) AS "
      .. "depth FROM read_ndjson('%s') WHERE event = 'cpu-clock' GROUP BY sym ORDER BY sym"
    assert.same({
      { sym = "do_read", n = 2, last = "1798898587300000000", depth = 2 },
      { sym = "do_write", n = 2, last = "1798898587400000000", depth = 2 },
    }, exported.query(sql:format(exported.path(shop.open(), "ndjson"))))
  end)

  it("reports a full disk", function()
    local written, message = shop.open():export("/dev/full", { format = "ndjson" })
    assert.is_nil(written)
    assert.matches("No space left", message)
  end)
end)

describe("CSV", function()
  it("has a heading, and a row for each sample", function()
    local lines = shell.lines(shell.read(exported.path(shop.open():where { cpu = 1 }, "csv")))
    assert.same({
      "when,wall,wall_ns,time,time_ns,elapsed,elapsed_ns,type,host,pid,tid,cpu,comm,event,ip,sym,"
        .. "dso,period,cpu_seconds,weight,addr,stack",
      "2027-01-02T14:03:07.100000000Z,1798898587.100000000,1798898587100000000,5.100000000,"
        .. "5100000000,0.100000000,100000000,sample,example,10,11,1,nginx-worker-po,cpu-clock,"
        .. "0xffffffff81000120,do_write,[kernel.kallsyms],250000,0.000250000,,,"
        .. '"do_write < do_syscall"',
    }, { lines[1], lines[2] })
    assert.matches(
      ",example,30,30,1,,page%-faults,0x10,%[unknown%],%[unknown%],1,,,0x0,$",
      lines[4]
    )
    assert.equal(4, #lines)
  end)

  it("has only the heading when nothing matches", function()
    assert.equal(1, #shell.lines(shell.read(exported.path(shop.open():where { pid = 9 }, "csv"))))
  end)

  it("has a column for each tracepoint field", function()
    local null, seen = require("cjson").null, {}
    for index, row in ipairs(csv_rows(orders())) do
      seen[index] =
        { row["fields.change"], row["fields.serial"], row["fields.item"], row["fields.sizes"] }
    end
    assert.same({
      { null, null, null, null },
      { "-5", "9007199254740992", "tea", "[3,4]" },
      { "-5", "9007199254740993", "'=cmd,x", "[3,4]" },
    }, seen)
  end)

  it("keeps any name text, and no cell is a formula", function()
    assert.is_true(exported.is_harmless(shell.read(exported.path(exported.hostile(), "csv"))))
    local names = {}
    for index, row in ipairs(csv_rows(exported.hostile())) do
      names[index] = row.comm
    end
    assert.same({
      'a"b,c;d',
      "two\\x0alines\\x0d",
      "\\x1b[2J\\x07",
      "</script>\\",
      "bad\\xff\\xc0byte",
      "'=1+1",
      "'+1",
      "'-1",
      "'@SUM(A1)",
      "' =1",
      "\\x09=1",
      "größe",
    }, names)
  end)

  it("defuses a stack that begins with such a function", function()
    local text = shell.read(shop.kallsyms()):gsub("do_read", '=a"b')
    local kallsyms = shell.write(shell.temp_path "kallsyms", text)
    local row = csv_rows(reading.open(shop.build(), { kallsyms = kallsyms }))[1]
    assert.same({ "'=a\"b", "'=a\"b < do_syscall" }, { row.sym, row.stack })
  end)
end)
