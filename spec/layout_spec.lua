-- Every way in which a recording is laid out, and every way in which it arrives.
local build = require "spec.support.build"
local builder = require "spec.support.builder"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local reading = require "spec.support.reading"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local TEMPLATE = "{when} {comm} {pid}/{tid} {cpu} {event} {ip} {dso}"
local STORY = [[
2027-01-02T14:03:08.250113042Z shop 7/8 1 cycles 0x400010 /opt/shop
2027-01-02T14:03:09.250113042Z shop 7/8 0 page-faults 0x400020 /opt/shop
2027-01-02T14:03:10.250113042Z till 7/8 3 cycles 0x400030 /opt/shop
]]

local function story(options)
  local file = builder.new(options)
  file:event { name = "cycles", type = 0, clockid = 1 }
  local faults = file:event { name = "page-faults", config = 2, clockid = 1 }
  file:feature("clock_data", { time = 5e9, wall = "1798898587250113042" })
  file:comm { pid = 7, tid = 8, comm = "shop", time = 5e9 }
  file:mmap2 { pid = 7, tid = 8, start = 0x400000, size = 0x1000, path = "/opt/shop", time = 5e9 }
  file:sample({ pid = 7, tid = 8, cpu = 1, time = 6e9, ip = 0x400010 }):round()
  if options.layout == "directory" then file:part(0) end
  file:comm { pid = 7, tid = 8, comm = "till", time = 7.5e9 }
  file:sample { pid = 7, tid = 8, cpu = 3, time = 8e9, ip = 0x400030 }
  if options.layout == "directory" then file:part(1) end
  return file:sample { event = faults, pid = 7, tid = 8, time = 7e9, ip = 0x400020 }
end

local function text_of(rec, template)
  local path = shell.temp_path "text"
  rec:print(template, path)
  return shell.read(path)
end

-- A line for sh that prints the samples of `input`.
local function timehist(input, template)
  return shell.line { "perfclock", "timehist", "--tz=UTC", "--format", template or TEMPLATE, input }
end

describe("a built recording #portable", function()
  local layouts = {
    ["a file"] = {},
    ["a pipe that was saved"] = { layout = "pipe" },
    ["a directory"] = { layout = "directory" },
    ["a 32-bit recorder's file"] = { bits = 32 },
    ["zstd records of type 81"] = { compress = 81 },
    ["zstd records of type 83"] = { compress = 83 },
    ["zstd records that cut through those inside"] = { compress = 81, piece = 13 },
    ["a compressed pipe"] = { layout = "pipe", compress = 83, piece = 21 },
    ["a compressed directory"] = { layout = "directory", compress = 81, piece = 40 },
  }
  for _, size in ipairs { 96, 104, 112, 120, 136, 144, 176, 512 } do
    layouts[("attrs of %d bytes"):format(size)] = { attr_size = size }
    layouts[("a pipe with attrs of %d bytes"):format(size)] = { attr_size = size, layout = "pipe" }
  end

  for _, order in ipairs { "little", "big" } do
    describe(order .. "-endian", function()
      for name, options in pairs(layouts) do
        it("reads the same as " .. name, function()
          options.order = order
          local rec = reading.open(story(options), { tz = "UTC" })
          assert.equal(STORY, text_of(rec, TEMPLATE))
          assert.equal(STORY, text_of(rec, TEMPLATE))
          assert.equal("example", rec.info.host)
          assert.is_true(rec.complete)
          assert.same({}, rec.warnings)
        end)
      end

      for _, size in ipairs { 64, 72, 80 } do
        it(("opens under PERFFILE with attrs of %d bytes"):format(size), function()
          local file = builder.new { order = order, magic = "PERFFILE", attr_size = size }
          file:event { name = "cycles", type = 0, sample = "ip tid time", size = 0 }
          file:comm({ pid = 7, comm = "old" }):sample { pid = 7, time = 9, ip = 0x1234 }
          local text = text_of(reading.open(file), "{event} {comm} {time_ns} {ip}")
          assert.equal("cycles old 9 0x1234\n", text)
        end)
      end

      it("keeps each of an attr's bit fields in its place", function()
        for precise_ip = 0, 3 do
          local file = builder.new { order = order }
          file:event { exclude_kernel = true, precise_ip = precise_ip, freq = 997, clockid = 4 }
          local attr = reading.open(file).events[1].attr
          assert.equal(precise_ip, attr.precise_ip or 0)
          assert.equal(4, attr.clockid)
          local flags = { exclude_kernel = true, exclude_user = false, mmap_data = false }
          for flag, set in pairs(flags) do
            assert.equal(set, attr[flag] == true or attr[flag] == 1, flag)
          end
        end
      end)

      it("finds the features of either width of recorder, whichever there are", function()
        for _, bits in ipairs { 32, 64 } do
          local file = builder.new { order = order, bits = bits }
          file:feature("arch", false):feature("event_desc", false)
          file:feature(32, "a"):feature(33, "b"):feature(34, "c"):feature(200, "d")
          assert.equal("example", reading.open(file).info.host)
        end
      end)

      it("steps over both lengths of TIME_CONV", function()
        local file = builder.new { order = order }
        file:time_conv({ shift = 31, mult = 5, zero = 9, short = true }):sample { time = 1 }
        file:time_conv({ shift = 31, mult = 5, zero = 9, mask = -1 }):sample { time = 2 }
        local times, rec = reading.all(file, "time_ns")
        assert.same({ 1, 2 }, times)
        assert.same({}, reading.warnings(rec))
      end)

      it("steps over a hardware trace, and says so", function()
        local file = builder.new { order = order }
        local decoy = file:pack("u32 u16 u16 c48", 9, 2, 56, ""):rep(5000)
        file:sample({ time = 1 }):auxtrace({ trace = decoy }):sample { time = 2 }
        local times, rec = reading.all(file, "time_ns")
        assert.same({ 1, 2 }, times)
        assert.matches("not decoded", reading.warnings(rec)[1])
      end)

      it("steps over records of unknown types and of odd sizes", function()
        local file = builder.new { order = order }
        file:sample({ time = 1, tail = "odd" }):record(40, "new", { time = 2 }):record(99, "newer")
        assert.same({ 1, 3 }, (reading.all(file:sample { time = 3 }, "time_ns")))
      end)
    end)
  end

  it("reads a directory through the path of its header file too", function()
    local rec = reading.open(story({ layout = "directory" }):write() .. "/data", { tz = "UTC" })
    assert.equal(STORY, text_of(rec, TEMPLATE))
  end)

  it("joins the tracepoint formats that simpleperf splits", function()
    local format = "name: tick\nID: 7\nformat:\n\tfield:short common_type;\toffset:0;\tsize:2;\n\n"
      .. '\tfield:int n;\toffset:4;\tsize:4;\tsigned:1;\n\nprint fmt: ""\n'
    local file = builder.new()
    file:tracepoint { system = "shop", format = format }
    local formats = file:payload "tracing_data"
    local whole = file:pack("u32 u16 u16 u32 raw", 32777, 0, 12 + #formats, #formats, formats)
    file:feature("tracing_data", false)
    file:record(32772, whole:sub(1, 100)):record(32772, whole:sub(101)):record(32773, "")
    file:sample { time = 1, raw = file:pack("u32 u32", 7, -5) }
    assert.equal(-5, reading.open(file):head()[1].fields.n)
  end)

  it("is sound with no samples", function()
    for _, layout in ipairs { "file", "pipe", "directory" } do
      local file = builder.new({ layout = layout }):part(layout == "directory" and 0 or nil)
      local times, rec = reading.all(file, "time_ns")
      assert.same({}, times)
      assert.is_true(rec.complete)
      assert.same({}, reading.warnings(rec))
    end
  end)
end)

describe("standard input", function()
  for _, layout in ipairs { "file", "pipe" } do
    it(("may be a saved %s"):format(layout), function()
      assert.equal(STORY, shell.check(timehist "-", { stdin = story({ layout = layout }):bytes() }))
    end)

    it(("may be a pipe that carries a %s"):format(layout), function()
      local path = story({ layout = layout }):write()
      assert.equal(STORY, (shell.check(("cat %s | %s"):format(shell.quote(path), timehist "-"))))
    end)
  end

  -- The writer waits until the reader has taken each piece, so that no two arrive together.
  local drip = [[
    local ffi = require "ffi"
    ffi.cdef "int ioctl(int, unsigned long, ...); int sched_yield(void);"
    local FIONREAD, unread, size = 0x541B, ffi.new "int[1]", 1
    for piece in function() return io.read(size) end do
      io.stdout:write(piece)
      io.stdout:flush()
      repeat ffi.C.sched_yield() until ffi.C.ioctl(1, FIONREAD, unread) ~= 0 or unread[0] == 0
      size = size % 7 + 1
    end
  ]]
  for name, compress in pairs { plain = false, compressed = 83 } do
    it(("may come in pieces of 1 to 7 bytes, %s"):format(name), function()
      local bytes = story({ layout = "pipe", compress = compress or nil, piece = 50 }):bytes()
      local line = shell.line { "timeout", "20", "luajit", "-e", drip } .. " | " .. timehist "-"
      assert.equal(STORY, (shell.check(line, { stdin = bytes })))
    end)
  end

  it("is delivered as it arrives", function()
    local file = builder.new { layout = "pipe" }
    file:sample({ time = 1 }):round():sample({ time = 2 }):round():round()
    local early = #file:bytes()
    local path, seen = file:sample({ time = 3 }):write(), shell.temp_path "seen"
    -- The rest is sent only once the first sample has come out at the far end.
    local line = ("{ head -c %d %s; cat %s >/dev/null; tail -c +%d %s; } | %s | %s"):format(
      early,
      path,
      seen,
      early + 1,
      path,
      timehist("-", "{time_ns}"),
      ("{ read first; echo $first; : >%s; cat; }"):format(seen)
    )
    shell.check { "mkfifo", seen }
    local stdout, _, status = shell.run(line, { timeout = 20 })
    shell.run("exec 3<>" .. seen) -- lets the sender go, if nothing came out
    assert.same({ "1\n2\n3\n", 0 }, { stdout, status })
  end)

  it("can be read once, and says so the second time", function()
    local script = [[
      local rec = assert(require("perfclock").open "-")
      print(rec.complete, rec:count(), rec.complete, pcall(rec.count, rec))
    ]]
    local file = story { layout = "pipe" }
    for time = 1, 9997 do
      file:sample { time = 8e9 + time }
    end
    local path = file:write()
    local stdout = shell.check(("cat %s | luajit -e %s"):format(path, shell.quote(script)))
    assert.matches("^nil\t10000\ttrue\tfalse\t.*once", stdout)
  end)
end)

describe("a FIFO", function()
  it("is read like a pipe", function()
    local fifo, path = shell.temp_path "fifo", story({ layout = "pipe" }):write()
    shell.check { "mkfifo", fifo }
    local line = ("timeout 20 cp %s %s & %s"):format(path, fifo, timehist(fifo))
    assert.equal(STORY, (shell.check(line)))
  end)
end)

describe("what stock perf writes", function()
  local function from_perf(path)
    local lines = {}
    for line in perf.script(path, { "--ns", "-F", "comm,tid,time" }):gmatch "[^\n]+" do
      lines[#lines + 1] = ("%s %s %s"):format(line:match "^ *(.-) +(%d+) +([%d.]+):")
    end
    assert(#lines > 20, "too few samples")
    table.sort(lines)
    return lines
  end

  local function assert_agrees(path, text)
    local lines, latest = shell.lines(text), 0
    for _, line in ipairs(lines) do
      local time = tonumber(line:match "%S+$")
      assert(time >= latest, "out of order: " .. line)
      latest = time
    end
    table.sort(lines)
    assert.same(from_perf(path), lines)
  end

  local template = "{comm} {tid} {time}"
  for _, flags in ipairs { "-z", "-z --call-graph=dwarf", "--threads", "--threads -z" } do
    it("agrees with perf script after perf record " .. flags, function()
      local arguments = shell.lines((("-e cpu-clock -F 2000 " .. flags):gsub(" ", "\n")))
      local path = perf.record(arguments, { workload.compile "threads", "20" })
      local rec = reading.open(path)
      assert_agrees(path, text_of(rec, template))
      assert.is_true(rec.complete)
    end)
  end

  for _, flags in ipairs { "", "-z" } do
    it(("agrees with perf script on the pipe from perf record %s -o -"):format(flags), function()
      need.events()
      local saved = shell.temp_path "pipe.data"
      local record =
        "perf record -q --no-bpf-event -N -e cpu-clock -F 2000 %s -o - %s 20 | tee %s | %s"
      local line = record:format(flags, workload.compile "threads", saved, timehist("-", template))
      assert_agrees(saved, (shell.check(line)))
    end)
  end

  it("reads the same from standard input as by its path", function()
    local path = build.root .. "/spec/fixtures/shop.data"
    local by_path = build.perfclock { "timehist", path }
    assert.is_true(#shell.lines(by_path) > 20)
    assert.equal(by_path, (build.perfclock({ "timehist", "-" }, { stdin = shell.read(path) })))
  end)
end)
