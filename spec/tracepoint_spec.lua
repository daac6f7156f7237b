local build = require "spec.support.build"
local builder = require "spec.support.builder"
local compare = require "spec.support.compare"
local misnames = require "spec.support.misnames"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"

local FIELDS = [[
name: order
ID: 77
format:
	field:unsigned short common_type;	offset:0;	size:2;	signed:0;
	field:unsigned char common_flags;	offset:2;	size:1;	signed:0;
	field:unsigned char common_preempt_count;	offset:3;	size:1;	signed:0;
	field:int common_pid;	offset:4;	size:4;	signed:1;

	field:char who[8];	offset:8;	size:8;	signed:1;
	field:long delta;	offset:16;	size:8;	signed:1;
	field:u64 big;	offset:24;	size:8;	signed:0;
	field:void * where;	offset:32;	size:8;	signed:0;
	field:short small;	offset:40;	size:2;	signed:1;
	field:s8 end;	offset:42;	size:1;	signed:1;
	field:__u8 ip[4];	offset:44;	size:4;	signed:0;
	field:__data_loc char[] item;	offset:48;	size:4;	signed:1;
	field:__rel_loc char[] note;	offset:52;	size:4;	signed:1;
]]
local DYNAMIC_ARRAY = "\tfield:__data_loc u32[] prices;\toffset:56;\tsize:4;\tsigned:0;\n"

local function raw_of(file, id, values)
  values = values or {}
  return file:pack("u16 u8 u8 u32 c8", id, 0, 0, 9, values.who or "ann")
    .. file:pack("u64 u64 u64", -5, values.big or "9007199254740993", 0x1000)
    .. file:pack("u16 u8 u8 c4", -2, -1, 0, "\127\0\0\1")
    .. file:pack("u32 u32 u32", values.item or 4 * 65536 + 60, 4 * 65536 + 8, 8 * 65536 + 68)
    .. file:pack("c4 c4 u32 u32", "tea", "hot", 3, 4)
end

--- A file with one sample for each print format, each of a tracepoint of its own.
local function file_of(formats, options, values)
  local file, events = builder.new(options), {}
  for index, print_format in ipairs(formats) do
    local fields = (FIELDS .. (options and options.more or DYNAMIC_ARRAY)):gsub("77", 76 + index)
    local format = fields .. "\nprint fmt: " .. print_format .. "\n"
    events[index] = file:tracepoint { system = "shop", format = format }
  end
  for index, event in ipairs(events) do
    local raw = raw_of(file, 76 + index, values)
    file:sample { event = event, time = index * 1e9, raw = raw:sub(1, values and values.size) }
  end
  return file:write()
end

local function first_sample(path)
  return assert(perfclock.open(path, { quiet = true })):head(1)[1]
end

local function trace(path)
  local text, complaints, status = build.perfclock { "script", "-q", "-F", "trace", path }
  assert.equal(0, status, complaints)
  assert.equal("", complaints)
  return text
end

describe("a tracepoint's fields #portable", function()
  local expected = {
    who = "ann",
    delta = -5,
    big = "0x20000000000001",
    where = "0x1000",
    small = -2,
    ["end"] = -1,
    ip = { 127, 0, 0, 1 },
    item = "tea",
    note = "hot",
  }

  for _, order in ipairs { "little", "big" } do
    it("are exact in " .. order .. "-endian files, at first use and after", function()
      local sample = first_sample(file_of({ '""' }, { order = order, more = "" }))
      assert.same(expected, sample.fields)
      assert.same(expected, sample.fields)
      assert.equal(9, sample.common.common_pid)
    end)

    it("include dynamic arrays in " .. order .. "-endian files", function()
      assert.same({ 3, 4 }, first_sample(file_of({ '""' }, { order = order })).fields.prices)
    end)
  end

  it("are numbers up to 2^53", function()
    local sample = first_sample(file_of({ '""' }, { more = "" }, { big = "9007199254740992" }))
    assert.same({ 2 ^ 53, 2 ^ 53 }, { sample.fields.big, sample.fields.big })
  end)

  it("leave out those that lie beyond the sample", function()
    local sample = first_sample(file_of({ '""' }, { more = "" }, { size = 28 }))
    assert.same({ who = "ann", delta = -5 }, sample.fields)
    assert.same({ who = "ann", delta = -5 }, sample.fields)
    assert.is_nil(first_sample(file_of({ '""' }, nil, { item = 0xfff0fff0 })).fields.item)
  end)

  it("are listed with their event", function()
    local events = assert(perfclock.open(file_of { '""' }, { quiet = true })).events
    assert.equal(
      "who delta big where small end ip item note prices",
      table.concat(events[1].fields, " ")
    )
  end)

  it("are nil, with a warning, if the format is broken", function()
    local file = builder.new()
    file:tracepoint { system = "shop", format = "name: order\nID: 77\nformat:\n\tfield" }
    local view =
      assert(perfclock.open(file:sample({ time = 1e9, raw = "abcd" }):write(), { quiet = true }))
    assert.is_nil(view:head(1)[1].fields)
    assert.matches("format of tracepoint 77 is broken", tostring(view.warnings))
  end)
end)

describe("a tracepoint's text", function()
  it("is perf's for each kind of conversion", function()
    local path = file_of {
      [["%s|%8s|%-8s|%.2s|%.*s", REC->who, REC->who, REC->who, REC->who, 1, __get_str(item)]],
      [["%ld %lu %d %hd", REC->delta, REC->delta, REC->small, REC->small]],
      [["%hhu %zu", REC->end, REC->big]],
      [["%05ld|%-6lx|%#llx|%#o|%X|%.4d|%%", REC->delta, REC->where, REC->big, 8, 255, REC->ip[3] ]],
      [["%p %p %pS %pI4 %pi4 %pM", REC->where, 0, REC->where, REC->ip, REC->ip, REC->ip]],
      [["%s %s", REC->delta & 2 ? "odd" : "even", __get_rel_str(note)]],
      [["%s", __print_flags(REC->small & 0x17, "|", { 2, "TWO" }, { 1 << 2, "FOUR" })]],
      [["%s", __print_symbolic(REC->ip[0], { 127, "HOME" })]],
      [["%s", __print_symbolic(REC->where, { 1, "ONE" })]],
      [["%s %s", __print_hex(REC->ip, 4), __print_array(__get_dynamic_array(prices), 2, 4)]],
      [["%u %u", (u8)(REC->small * 3 + 1), __get_dynamic_array_len(prices) / 4]],
      '"a\ttab %c", REC->end',
      [["%s", no_such_function(REC->who)]],
    }
    compare.texts(perf.script(path, { "-F", "trace" }), trace(path))
  end)

  it("is perf's for this kernel's events, with their stacks", function()
    need.that(need.events "sched:sched_switch", "tracepoints need more privilege")
    local events = "sched:*,raw_syscalls:*,kmem:kmalloc,timer:*,signal:*,exceptions:*"
    local path = perf.record({ "-g", "-e", events }, { "sh", "-c", "sleep 0.01; true" })
    local flags = { "--max-stack", "2" }
    local text = build.perfclock(shell.join({ "script", path }, flags))
    assert.matches("prev_comm=sleep .* ==> next_comm", text)
    compare.texts(misnames.corrected(perf.script(path, flags), text), text)
  end)

  it("shows control characters as text #portable", function()
    local path = file_of({ '"%s", REC->who' }, nil, { who = "a\27[2J" })
    assert.equal("a\\x1b[2J\n", trace(path))
  end)

  it("reads nothing beyond the sample, and divides by zero #portable", function()
    local format = '"%s|%d|%d|%s", __get_str(item), REC->ip[REC->where], 7 / REC->common_flags, '
      .. "__print_hex(REC->ip, 9999)"
    assert.equal("|0|0|7f 00 00 01\n", trace(file_of({ format }, nil, { item = 0xfff0fff0 })))
  end)

  it("falls back to the fields where the format crashes its parser #portable", function()
    local nested = '"%d", ' .. ("("):rep(300000) .. "1"
    local constant = '"%s", __print_symbolic(REC->small, { 1 / 0, "X" })'
    for _, line in ipairs(shell.lines(trace(file_of { nested, constant }))) do
      assert.matches("[FAILED TO PARSE] who=ann delta=-5 ", line, 1, true)
    end
  end)

  it("survives damage to print formats #portable", function()
    math.randomseed(11)
    local sound = [["%s %-4lx %pI4 %s", REC->delta > 1 ? "a" : "b", (u32)REC->ip[1] << 2, ]]
      .. [[REC->ip, __print_flags(REC->small, "|", { 1, "A" }, { (2 | 4), "B" })]]
    local formats = {}
    for index = 1, 60 do
      local at, mark = math.random(#sound), math.random(16)
      formats[index] = sound:sub(1, at - 1)
        .. ('(){}[],"?:%*/-0 '):sub(mark, mark)
        .. sound:sub(at + 1)
    end
    assert.equal(#formats, #shell.lines(trace(file_of(formats))))
  end)
end)
