local build = require "spec.support.build"
local builder = require "spec.support.builder"
local cjson = require "cjson"
local compare = require "spec.support.compare"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"

local CORPUS = build.root .. "/../shared/corpus/"

local function open(path)
  return assert(perfclock.open(path, { quiet = true }))
end

local function described(options)
  local file = builder.new(options)
  file:event { clockid = 1 }
  file:feature("osrelease", "6.1.0"):feature("nrcpus", 4):feature("clockid", 1)
  file:feature("cmdline", { "perf", "record", "a b" })
  file:feature("clock_data", { time = 5e9, wall = "1798898587250113042" })
  file:feature("numa_topology", file:pack("u32 u32 u64 u64 sized", 1, 0, 2048, 1024, "0-3"))
  return file:sample { time = 6e9 }
end

describe("view.info #portable", function()
  for _, options in ipairs { {}, { order = "big" }, { layout = "pipe" } } do
    it(
      "has the features of a " .. (options.order or options.layout or "plain") .. " recording",
      function()
        local info = open(described(options):write()).info
        assert.same(
          { "example", "6.1.0", "x86_64", 4 },
          { info.host, info.kernel, info.arch, info.cpus }
        )
        assert.same({ "perf", "record", "a b" }, info.command)
        assert.same(
          { { node = 0, memory_kib = 2048, free_kib = 1024, cpus = "0-3" } },
          info.numa_nodes
        )
        assert.equal("1798898587250113042LL", tostring(info.clock_data.wall_ns))
      end
    )
  end

  it("loses only a broken section, with a warning even if it is never read", function()
    local file = described()
    local view = open(file:feature("numa_topology", file:pack("u32 u32", 4e9, 1)):write())
    assert.matches("numa_topology section is broken", tostring(view.warnings))
    assert.is_nil(view.info.numa_nodes)
    assert.same({ "6.1.0", 1 }, { view.info.kernel, view:count() })
  end)

  it("counts unknown sections", function()
    local view = open(described():feature(100, "later"):feature(101, "still"):write())
    assert.matches("2 header sections of an unknown kind", tostring(view.warnings))
    assert.equal(101, view.info.features[#view.info.features])
  end)

  it("has what simpleperf and hiperf say", function()
    need.that(shell.exists(CORPUS), "there is no ../shared/corpus")
    local simpleperf = open(CORPUS .. "simpleperf-x86_64-tracepoint-dynamic-field.data").info
    assert.equal("1.build.eng.yabinc.20200818.105420", simpleperf.simpleperf.simpleperf_version)
    local hiperf = open(CORPUS .. "hiperf-aarch64-dwarf.data").info
    assert.equal("Sat Aug  5 17:05:58 2017", hiperf.record_time)
    assert.matches("record", hiperf.command[1])
  end)
end)

describe("perfclock info #portable", function()
  it("shows the header, the clock and the attrs", function()
    local text = build.perfclock { "info", "--tz", "+01:00", described():write() }
    for _, expected in ipairs {
      "host        example\n",
      "command     perf record 'a b'\n",
      "clockid     1 (monotonic)\n",
      "resolution  1 ns\n",
      "2027-01-02T15:03:07.250113042+01:00 = 1798898587.250113042 (Unix) = 5.000000000",
      "samples     1\nlost        0\ncomplete    yes\n",
      "use_clockid = 1",
      " clockid = 1",
    } do
      assert.matches(expected, text, 1, true)
    end
  end)

  it("says that there is no reference, and keeps a name from driving the terminal", function()
    local file = builder.new():feature("hostname", "a\27[2J"):sample { time = 1e9 }
    local text = build.perfclock { "info", file:write() }
    assert.matches("reference +none", text)
    assert.matches("a\\x1b[2J", text, 1, true)
  end)

  it("counts a pipe to its end, and writes exact JSON", function()
    local bytes = shell.read(described({ layout = "pipe" }):sample({ time = 7e9 }):write())
    local report = cjson.decode((build.perfclock({ "info", "--json", "-" }, { stdin = bytes })))
    assert.same({ 2, true, "clock-data" }, { report.samples, report.complete, report.clock.source })
    assert.equal("1798898589250113042", report.span.to.wall_ns)
  end)
end)

describe("script --header-only gives perf's text", function()
  local function same_as_perf(path, flags)
    flags = shell.join({ "--header-only" }, flags)
    local text = build.perfclock(shell.join({ "script", "--tz", "Asia/Tokyo", path }, flags))
    compare.texts(perf.script(path, flags, "Asia/Tokyo"), text)
  end

  it("for a recording made here", function()
    local path = perf.record({ "-k", "mono", "-z", "-e", "{cpu-clock,page-faults}" }, { "true" })
    same_as_perf(path, {})
    same_as_perf(path, { "-I" })
  end)

  for _, name in ipairs {
    "perf3.3-x86_64-numa-topology",
    "perf4.14-x86_64-intel-pt",
    "perf4.18-x86_64-vector-dwarf-zstd",
    "perf5.15-aarch64-branch-hw-index",
    "perf5.15-x86_64-hybrid-topology",
  } do
    it("for the corpus's " .. name, function()
      need.that(shell.exists(CORPUS), "there is no ../shared/corpus")
      same_as_perf(CORPUS .. name .. ".data", { "-I" })
    end)
  end
end)
