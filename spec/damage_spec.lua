-- Recordings that are cut off, unfinished or corrupt, and files that are no recordings.
local build = require "spec.support.build"
local builder = require "spec.support.builder"
local need = require "spec.support.need"
local perfclock = require "perfclock"
local perf = require "spec.support.perf"
local reading = require "spec.support.reading"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local range = reading.range

local function add_samples(file, first, last)
  for time = first, last do
    file:sample { time = time }
    if time % 100 == 0 then file:round() end
  end
  return file
end

local function with_samples(count, options)
  return add_samples(builder.new(options), 1, count)
end

local function assert_one_warning(rec, pattern)
  local warnings = reading.warnings(rec)
  assert.equal(1, #warnings, table.concat(warnings, "\n"))
  assert.matches(pattern, warnings[1])
end

local function patched(bytes, offset, replacement)
  return { bytes = bytes:sub(1, offset) .. replacement .. bytes:sub(offset + #replacement + 1) }
end

describe("what is no recording #portable", function()
  local function file_of(bytes)
    return function()
      return shell.write(shell.temp_path "perf.data", bytes)
    end
  end
  local cases = {
    ["a missing file"] = { shell.temp_path, "[Nn]o such file" },
    ["a directory"] = { shell.temp_dir, "directory" },
    ["an empty file"] = { file_of "", "empty" },
    ["a text file"] = { file_of "perf 1 [000] 1.5: cycles: 400010 main (/opt/shop)\n", "text" },
    ["a gzipped file"] = { file_of "\31\139\8\0\0\0\0\0\0\3", "gzip" },
    ["other bytes"] = { file_of("\127ELF" .. ("\0"):rep(200)), "not a perf.data" },
    ["half a header"] = { file_of(builder.new():bytes():sub(1, 60)), "cut off" },
  }
  for name, case in pairs(cases) do
    it(name .. " gets one sentence with its path and the cause", function()
      local path = case[1]()
      local rec, message = perfclock.open(path)
      assert.is_nil(rec)
      assert.matches(path, message, 1, true)
      assert.matches(case[2], (message:gsub(path:gsub("%p", "%%%0"), "")))
      assert.not_matches("\n", message)
      local stdout, stderr, status = build.perfclock { "timehist", path }
      assert.same({ "", "perfclock: " .. message .. "\n", 1 }, { stdout, stderr, status })
    end)
  end
end)

describe("a recording that ends early #portable", function()
  for name, options in pairs { file = {}, pipe = { layout = "pipe" } } do
    it(("gives every whole sample of a %s, and says where it ends"):format(name), function()
      local file = with_samples(250, options)
      local whole = file:size()
      local bytes, start = add_samples(file, 251, 300):bytes()
      local times, rec = reading.all({ bytes = bytes:sub(1, start + whole + 20) }, "time_ns")
      assert.same(range(1, 250), times)
      assert.is_false(rec.complete)
      assert_one_warning(rec, "byte " .. start + whole + 20)
    end)
  end

  it("is known to be incomplete before it is read", function()
    local bytes, start = with_samples(300, { layout = "pipe" }):bytes()
    assert.is_false(reading.open({ bytes = bytes:sub(1, start + 99) }).complete)
  end)

  it("keeps its samples and its earlier features when only the end is missing", function()
    local times, rec = reading.all({ bytes = with_samples(300):bytes():sub(1, -10) }, "time_ns")
    assert.same(range(1, 300), times)
    assert.equal("example", rec.info.host)
    assert.is_false(rec.complete)
    assert_one_warning(rec, "byte %d+")
  end)

  for name, compress in pairs { plain = false, compressed = 81 } do
    it(("gives all that a killed recorder wrote, %s"):format(name), function()
      local file = with_samples(250, { unfinished = true, compress = compress or nil })
      local times, rec = reading.all(file, "time_ns")
      assert.same(range(1, 250), times)
      assert.is_false(rec.complete)
      assert_one_warning(rec, "byte " .. #file:bytes())
    end)
  end

  it("is no success when the recorder was killed before its first record", function()
    local times, rec = reading.all(builder.new { unfinished = true }, "time_ns")
    assert.same({}, times)
    assert.is_false(rec.complete)
  end)

  it("ends where a crash left zeros", function()
    local file = with_samples(250, { unfinished = true }):raw(("\0"):rep(8192))
    local times, rec = reading.all(file, "time_ns")
    assert.same(range(1, 250), times)
    assert.is_false(rec.complete)
  end)

  it("gives the parts of a directory whose recorder was killed", function()
    local file = builder.new { layout = "directory", unfinished = true }
    file:part(0):sample({ time = 1 }):sample({ time = 3 }):part(1):sample { time = 2 }
    local times, rec = reading.all(file, "time_ns")
    assert.same({ 1, 2, 3 }, times)
    assert.is_false(rec.complete)
  end)

  it("gives the rest of a directory when one part is cut off", function()
    local file = builder.new { layout = "directory" }
    file:part(0):sample({ time = 1 }):raw("\9\0\0\0\2\0\56\0abc"):part(1):sample { time = 2 }
    local times, rec = reading.all(file, "time_ns")
    assert.same({ 1, 2 }, times)
    assert.is_false(rec.complete)
    assert_one_warning(rec, "data%.0")
  end)

  it("is no success when a directory has lost a part", function()
    local file = builder.new { layout = "directory" }
    file:part(0):sample({ time = 1 }):part(2):sample { time = 2 }
    local times, rec = reading.all(file, "time_ns")
    assert.same({ 1, 2 }, times)
    assert.is_false(rec.complete)
    assert_one_warning(rec, "data%.1")
  end)

  it("is no success when only the header file of a directory was copied", function()
    local file = builder.new({ layout = "directory" }):part(0):sample { time = 1 }
    local _, rec = reading.all({ bytes = file:bytes() }, "time_ns")
    assert.is_false(rec.complete)
    assert_one_warning(rec, "whole directory")
  end)

  it("is not what perf inject makes of a directory", function()
    local times, rec = reading.all(with_samples(3):feature("dir_format", 1), "time_ns")
    assert.same({ { 1, 2, 3 }, true }, { times, rec.complete })
  end)

  it("leaves the command with status 0 and one warning", function()
    local path = with_samples(3, { unfinished = true }):write()
    local stdout, stderr, status = build.perfclock { "timehist", "--format={time_ns}", path }
    assert.same({ "1\n2\n3\n", 0 }, { stdout, status })
    assert.equal(1, select(2, stderr:gsub("byte %d+", "")))
  end)
end)

describe("a broken optional section #portable", function()
  local breakages = {
    ["a build-id entry of size zero"] = function(file)
      file:feature(2, ("\0"):rep(100))
    end,
    ["a host name that claims 3 GB"] = function(file)
      file:feature(3, file:pack("u32 c64", 3e9, "example"))
    end,
    ["a section that claims 3 GB"] = function(file)
      file:feature("hostname", "example", 3e9)
    end,
    ["event names that claim 4 billion events"] = function(file)
      file:feature(12, file:pack("u32 u32 c200", 4e9, 128, ""))
    end,
    ["a command line that claims 4 billion words"] = function(file)
      file:feature(11, file:pack("u32 sized", 4e9, "perf"))
    end,
    ["half a clock snapshot"] = function(file)
      file:event_update { kind = "0x50434c4b00010001", id = 0, payload = file:pack("u64", 5) }
    end,
    ["half a clock reference"] = function(file)
      file:feature(29, file:pack("u32 u32", 1, 1))
    end,
  }
  for name, breakage in pairs(breakages) do
    it(name .. " costs a warning and no samples", function()
      local file = with_samples(150)
      breakage(file)
      local times, rec = reading.all(file, "time_ns")
      assert.same(range(1, 150), times)
      assert.equal("x86_64", rec.info.arch)
      assert.is_true(rec.complete)
      assert_one_warning(rec, "skipped")
    end)
  end
end)

describe("a tracepoint format", function()
  local arrays = { ["a control character"] = "a[\7]", ["no end"] = "a[4", ["a quote"] = 'a["]' }
  for name, array in pairs(arrays) do
    it(("with %s in an array's brackets costs no samples"):format(name), function()
      local file = builder.new()
      local format = "name: tick\nID: 7\nformat:\n\tfield:char %s;\toffset:0;\tsize:4;\n\n"
      file:tracepoint { system = "shop", format = format:format(array) }
      local path = file:sample({ time = 1, raw = "abcd" }):write()
      local stdout, _, status = build.perfclock { "timehist", "--format={time_ns}", path }
      assert.same({ "1\n", 0 }, { stdout, status })
    end)
  end
end)

describe("corruption among the records #portable", function()
  local corruptions = {
    ["a record of size zero"] = { "u32 u16 u16", 9, 2, 0 },
    ["a record shorter than its header"] = { "u32 u16 u16", 9, 2, 4 },
    ["a sample shorter than its fields"] = { "u32 u16 u16 u64", 9, 2, 16, 100 },
    ["a record that reaches beyond the data"] = { "u32 u16 u16", 3, 0, 65000 },
    ["noise"] = { "raw", ("\219\7\133\250"):rep(10) },
    ["zeros"] = { "c64", "" },
    ["compressed data that is not zstd"] = { "u32 u16 u16 c16", 81, 0, 24, "not zstd at all" },
  }
  for name, corruption in pairs(corruptions) do
    it(name .. " is an error with its offset, after the samples before it", function()
      local file = with_samples(250)
      local offset = file:size()
      file:raw(file:pack(unpack(corruption)))
      local _, start = add_samples(file, 251, 300):bytes()
      local rec = reading.open(file)
      local times, message = reading.column(rec, "time_ns")
      assert.same(range(1, 250), times)
      assert.matches("built%.data.* byte " .. start + offset .. "%f[%D]", message)
      assert.is_false(rec.complete)
      assert.is_false((pcall(rec.count, rec)))
    end)
  end

  it("names the part of a directory that is damaged", function()
    local file = builder.new({ layout = "directory" }):part(0):sample { time = 1 }
    file:part(1):sample({ time = 2 }):raw(("\0\255"):rep(8))
    local times, message = reading.column(reading.open(file), "time_ns")
    assert.same({ 1, 2 }, times)
    assert.matches("data%.1 .*byte 56", message)
  end)

  it("refuses a call chain longer than its sample", function()
    local file = builder.new()
    file:event { sample = "time callchain", sample_id_all = false }
    file:sample({ time = 1 }):record(9, file:pack("u64 u64 u64", 2, "0x2000000000000001", 5))
    local times, message = reading.column(reading.open(file), "time_ns")
    assert.same({ 1 }, times)
    assert.matches("byte %d+", message)
  end)

  it("leaves the command with status 1, after the samples before it", function()
    local path = with_samples(3):raw(("\255"):rep(16)):write()
    local stdout, stderr, status = build.perfclock { "timehist", "--format={time_ns}", path }
    assert.same({ "1\n2\n3\n", 1 }, { stdout, status })
    assert.matches("damaged at byte %d+", stderr)
    assert.not_matches("traceback", stderr)
  end)

  it("takes text after a pipe's last record for a warning", function()
    local file = with_samples(3, { layout = "pipe" }):raw "[ perf record: Woken up 1 times ]\n"
    local times, rec = reading.all(file, "time_ns")
    assert.same({ 1, 2, 3 }, times)
    assert.is_true(rec.complete)
    assert_one_warning(rec, "text")
  end)

  for name, filler in pairs { text = "a line of output\n", zeros = ("\0"):rep(16) } do
    it(("does not take %s for the end when records follow"):format(name), function()
      local file = with_samples(3, { layout = "pipe" })
      local offset = #file:bytes()
      add_samples(file:raw(filler:rep(20000)), 4, 9)
      local times, message = reading.column(reading.open(file), "time_ns")
      assert.same({ 1, 2, 3 }, times)
      assert.matches("byte " .. offset .. ":", message)
    end)
  end

  it("refuses samples that no event describes", function()
    local file = builder.new { layout = "pipe" }
    local bytes, start = file:sample({ time = 1 }):bytes()
    local path = shell.write(shell.temp_path "data", bytes:sub(1, 16) .. bytes:sub(start + 1))
    local rec, message = perfclock.open(path)
    assert.matches("event", message or select(2, reading.column(rec, "time_ns")))
  end)
end)

describe("a last record that reaches beyond the data #portable", function()
  local COMMIT = "0x50434c4b00010004"

  local function ending_with(subtype, size)
    local file = with_samples(3)
    return reading.open(file:raw(file:pack("u32 u16 u16 u64 u64 u64", 78, 0, size, subtype, 0, 0)))
  end

  it("is how our recorder leaves a file when it is killed in a commit", function()
    for _, size in ipairs { 32 + 48, 60000 } do
      local rec = ending_with(COMMIT, size)
      assert.same({ { 1, 2, 3 } }, { reading.column(rec, "time_ns") })
      assert.equal(3, rec:count())
      assert.is_false(rec.complete)
      assert_one_warning(rec, "byte %d+")
    end
  end)

  it("is damage if the record is not one of ours", function()
    for _, size in ipairs { 32 + 48, 60000 } do
      local times, message = reading.column(ending_with(2, size), "time_ns")
      assert.same({ 1, 2, 3 }, times)
      assert.matches("damaged at byte %d+", message)
    end
  end)
end)

describe("a damaged header #portable", function()
  local fields = { size = 8, stride = 16, attrs = 24, ["size of the attrs"] = 32, data = 40 }
  for name, offset in pairs(fields) do
    it(("with a wild %s field is never an empty success"):format(name), function()
      local file = with_samples(5)
      for _, value in ipairs { 0, 1, 2 ^ 31, 2 ^ 62, -8 } do
        local source = patched(file:bytes(), offset, file:pack("u64", value))
        local ok, times, rec = pcall(reading.all, source, "time_ns")
        assert(not ok or #times == 5 or rec.complete == false, value)
      end
    end)
  end
end)

describe("a file that shrinks while it is read", function()
  it("gives a prefix of its samples and then an error", function()
    local path = with_samples(300000):write()
    local rec, count = reading.open(path), 0
    local ok, message = pcall(function()
      for s in rec:samples() do
        if count == 0 then shell.check { "truncate", "--size=8192", path } end
        count = count + 1
        if s.time_ns ~= count then error "not a prefix" end
      end
    end)
    assert.is_false(ok)
    assert.matches("shrank", message)
    assert.is_true(count > 0 and count < 300000)
  end)
end)

describe("a killed perf record", function()
  -- Counts the whole samples by walking the record headers.
  local function count_samples(bytes)
    local function number(offset, size)
      return size == 0 and 0 or bytes:byte(offset + 1) + 256 * number(offset + 1, size - 1)
    end
    local offset, count = number(40, 6), 0
    while offset + 8 <= #bytes and offset + number(offset + 6, 2) <= #bytes do
      count = count + (number(offset, 4) == 9 and 1 or 0)
      offset = offset + number(offset + 6, 2)
    end
    return count
  end

  it("leaves samples that are all read, with their names", function()
    need.events()
    local path = shell.temp_path "killed.data"
    -- The recorded shell kills its parent, which is the recorder. First it twice waits for a new
    -- name of its own to reach the file, by when perf has been through every CPU's ring.
    local script = [[
      "$0" 60
      for turn in 1 2; do
        name=written-$turn
        printf $name >/proc/$$/comm
        until grep -q $name "$1"; do sleep 0.01; done
      done
      kill -KILL $PPID
    ]]
    local record = { "perf", "record", "-q", "--no-bpf-event", "-N", "-e", "cpu-clock", "-F", 5000 }
    local command = { "sh", "-c", script, workload.compile "threads", path }
    shell.run(shell.join(record, { "--no-buffering", "-o", path }, command))
    local expected = count_samples(shell.read(path))
    assert.is_true(expected > 100)

    local names, rec = reading.all(path, "sym")
    assert.equal(expected, #names)
    assert.matches(
      "parse_request",
      table.concat(reading.column(rec:where { comm = "parser" }, "sym"))
    )
    assert.is_false(rec.complete)
    assert.matches("byte %d+", table.concat(rec.warnings))
  end)

  it("has the names of the kernel that ends where its mapping does", function()
    need.that(need.events(), "the kernel may not be sampled")
    local text_end = shell.read("/proc/kallsyms"):match "(%x+) T _etext\n"
    need.that(not text_end:find "000$", "this kernel's end is rounded, so it proves nothing")
    local whole = perf.record({ "-e", "cpu-clock:k", "-F", "20000" }, { "cat", "/proc/kallsyms" })
    local expected = {}
    for index, sample in ipairs(perf.samples(whole)) do
      expected[index] = sample.sym
    end
    local bytes, header = shell.read(whole), require("ffi").new "uint64_t[7]"
    require("ffi").copy(header, bytes, 56)
    local unfinished = bytes:sub(1, 48)
      .. ("\0"):rep(8)
      .. bytes:sub(57, tonumber(header[5] + header[6]))
    assert.same(
      expected,
      (reading.all(shell.write(shell.temp_path "killed.data", unfinished), "sym"))
    )
  end)
end)
