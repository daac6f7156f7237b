local build = require "spec.support.build"
local builder = require "spec.support.builder"
local naming = require "spec.support.naming"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local shell = require "spec.support.shell"

local UNKNOWN = "[unknown]"
local WORKLOADS = build.root .. "/spec/support/workloads/"

-- A recording of process 7, with samples given as { time, address }, and a symfs for its files.
local function generating(samples, options)
  options = options or {}
  local symfs, file = shell.temp_dir(), builder.new { order = options.order }
  shell.check { "mkdir", symfs .. "/tmp" }
  file:event { clockid = not options.default_clock and 1 or nil }
  file:mmap2 { pid = 7, start = 0x10000, size = 0x100000, path = "//anon", time = 1 }
  file:mmap2 { pid = 7, start = 0x1000, size = 0x1000, path = "/tmp/jit-7.dump", time = 1 }
  for _, sample in ipairs(samples) do
    file:sample { pid = 7, time = sample[1], ip = sample[2] }
  end
  return file, symfs
end

describe("a perf map", function()
  local function names(map, addresses)
    local samples = {}
    for i, address in ipairs(addresses) do
      samples[i] = { 1 + i, address }
    end
    local file, symfs = generating(samples)
    shell.write(symfs .. "/tmp/perf-7.map", map)
    return (naming.symbols(file:write(), { symfs = symfs }))
  end

  it("lets the later of two overlapping entries win", function()
    local map = "10000 100 old\n10080 20000 new and large\n10090 8 newest\n"
    local expected = { "old", "new and large", "newest", "new and large", UNKNOWN }
    assert.same(expected, names(map, { 0x1007f, 0x10080, 0x10090, 0x3007f, 0x30080 }))
  end)

  it("may have 0x, CRLF, stray lines and no last newline", function()
    local map = "0x0000000000010000 0x10 long Hot.sum(int)\r\nnonsense\n\n10 \n10010 10 last"
    assert.same({ "long Hot.sum(int)", "last" }, names(map, { 0x10000, 0x10010 }))
  end)

  it("names random layouts as a plain search does", function()
    math.randomseed(6)
    local entries, lines, addresses, expected = {}, {}, {}, {}
    for i = 1, 300 do
      entries[i] = { 0x10000 + math.random(0, 0xf0000), math.random(2 ^ math.random(14)) }
      lines[i] = ("%x %x f%d\n"):format(entries[i][1], entries[i][2], i)
    end
    for i = 1, 1000 do
      local near = entries[math.random(#entries)]
      addresses[i], expected[i] = near[1] + math.random(0, near[2]), UNKNOWN
      for number, entry in ipairs(entries) do
        local offset = addresses[i] - entry[1]
        if offset >= 0 and offset < entry[2] then expected[i] = "f" .. number end
      end
    end
    assert.same(expected, names(table.concat(lines), addresses))
  end)

  -- Runs `check` and then removes the map that the process left.
  local function with_map_of(path, check)
    local map = ("/tmp/perf-%d.map"):format(perf.samples(path)[1].pid)
    finally(function()
      os.remove(map)
    end)
    check(naming.counts(path, map))
  end

  it("names node's functions", function()
    local node = { "env", "-C", shell.temp_dir(), need.tool "node", "--perf-basic-prof" }
    with_map_of(naming.record(shell.join(node, { WORKLOADS .. "hot.js" })), function(counts)
      local in_checksum = 0
      for name, count in pairs(counts) do
        if name:find "checksum .*hot%.js" then in_checksum = in_checksum + count end
      end
      assert.is_true(in_checksum > 20)
    end)
  end)

  it("names the JVM's methods", function()
    local classes = shell.temp_dir()
    shell.check { need.tool "javac", "-d", classes, WORKLOADS .. "Hot.java" }
    local java = { need.tool "java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit" }
    local flags = { "-XX:CompileCommand=dontinline,Hot::checksum", "-cp", classes, "Hot" }
    with_map_of(naming.record(shell.join(java, flags)), function(counts)
      assert.is_true(counts["long Hot.checksum(int)"] > 20)
    end)
  end)
end)

describe("a jitdump", function()
  -- `first` is at 0x10000 from time 100 and moves to 0x20000 at 300; `second` replaces it at 400.
  local function names(samples, options, spoil)
    local file, symfs = generating(samples, options)
    local function load(time, index, name)
      local kinds = "u32 u32 u64 u64 u64 u64 u64 u64 raw c16"
      return file:pack(kinds, 0, 73 + #name, time, 7, 0x10000, 0x10000, 16, index, name .. "\0", "")
    end
    local dump = file:pack("u32 u32 u32 u32 u32 u32 u64 u64", 0x4a695444, 1, 40, 62, 0, 7, 1, 0)
      .. load(100, 1, "first")
      .. file:pack("u32 u32 u64 u64", 4, 24, 200, 0)
      .. file:pack("u32 u32 u64 u64 u64 u64 u64 u64 u64", 1, 64, 300, 7, 0, 0x10000, 0x20000, 16, 1)
      .. load(400, 2, "second")
    shell.write(symfs .. "/tmp/jit-7.dump", spoil and spoil(dump) or dump)
    return naming.symbols(file:write(), { symfs = symfs })
  end

  local SAMPLES = { { 99, 0x10004 }, { 100, 0x10004 }, { 399, 0x20004 }, { 400, 0x10004 } }

  for _, order in ipairs { "little", "big" } do
    it(("names a reused address by time, %s-endian"):format(order), function()
      assert.same({ UNKNOWN, "first", "first", "second" }, (names(SAMPLES, { order = order })))
    end)
  end

  it("leaves a reused address unnamed if the recording has another clock", function()
    local symbols, warnings = names(SAMPLES, { default_clock = true })
    assert.same({ UNKNOWN, UNKNOWN, "first", UNKNOWN }, symbols)
    assert.matches("record with -k mono", table.concat(warnings), 1, true)
  end)

  it("is read as far as it goes", function()
    local symbols = names({ SAMPLES[2], SAMPLES[3] }, nil, function(dump)
      return dump:sub(1, -20)
    end)
    assert.same({ "first", "first" }, symbols)
  end)

  it("gives node's functions the names that perf inject does", function()
    local folder = shell.temp_dir()
    local node = { "env", "-C", folder, need.tool "node", "--perf-prof", "--expose-gc" }
    local path = naming.record(shell.join(node, { WORKLOADS .. "hot.js" }))
    local injected = shell.temp_path "injected.data"
    perf.run { "inject", "--jit", "-i", path, "-o", injected }
    local ours, generated = naming.symbols(path), 0
    for i, sample in ipairs(perf.samples(injected)) do
      if sample.dso:find "/jitted%-" then
        assert.equal(sample.sym, ours[i])
        generated = generated + 1
      end
    end
    assert.is_true(generated > 100)

    local archive = shell.temp_path "archive"
    build.perfclock { "archive", path, "-o", archive }
    shell.check { "rm", "-r", folder }
    assert.not_same(ours, (naming.symbols(path)))
    assert.same(ours, (naming.symbols(path, { symfs = archive })))
  end)
end)
