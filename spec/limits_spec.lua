-- The limits that doc/reading.md states: input within one is read, and past it is refused.
local builder = require "spec.support.builder"
local perfclock = require "perfclock"
local reading = require "spec.support.reading"
local shell = require "spec.support.shell"

-- The message with which opening or reading fails.
local function refusal(path)
  local rec, message = perfclock.open(path, { quiet = true })
  return assert(message or select(2, reading.column(rec, "time_ns")), "it was not refused")
end

describe("the limit #portable", function()
  describe("of 32768 events", function()
    local function with_events(count)
      local file = builder.new { layout = "pipe" }
      local attr = file:event():attr(file.machine, 128)
      for id = 1002, 1000 + count do
        file:record(64, file:pack("raw u64", attr, id))
      end
      return file:sample({ time = 1, id = 1000 + count }):write()
    end

    it("lets that many be read", function()
      local times, rec = reading.all(with_events(32768), "time_ns")
      assert.same({ 1 }, times)
      assert.same({}, reading.warnings(rec))
    end)

    it("refuses one more", function()
      assert.matches("limit of 32768 events", refusal(with_events(32769)))
    end)
  end)

  it("on a stack's depth is only that of a record's size", function()
    local file, chain = builder.new(), { builder.USER }
    file:event { sample = "callchain" }
    for depth = 1, 8188 do
      chain[depth + 1] = 0x400000 + depth
    end
    local stack = reading.open(file:sample { callchain = chain }):head()[1].stack
    assert.same({ 8188, "0x401ffc" }, { #stack, stack[#stack].ip })
  end)

  describe("of 16384 unpacked bytes for each compressed one", function()
    it("lets the largest stack dumps of a program that stands still be read", function()
      local file = builder.new { compress = 81, piece = 2 ^ 22 }
      file:event { sample = "time stack_user", sample_stack_user = 65496 }
      for time = 1, 1000 do
        file:sample { time = time * 1e6, stack_user = "" }
        if time % 50 == 0 then file:round() end
      end
      assert.is_true(1000 * 65496 / file:size() > 2000)
      assert.equal(1000, reading.open(file):count())
    end)

    it("refuses more", function()
      -- A zstd frame of blocks that each repeat one byte 128 KiB times. Inside is a record whose
      -- payload is said to be 200 MiB.
      local file = builder.new()
      local start = file:pack("u32 u16 u16 u32 u32", 66, 0, 16, 200 * 2 ^ 20, 0)
      local frame = "\40\181\47\253\0\88" .. "\128\0\0" .. start .. ("\2\0\16x"):rep(1600)
      assert.matches("limit of 16384 bytes", refusal(file:record(81, frame):write()))
    end)
  end)

  it("of 128 MiB refuses a larger zstd window", function()
    local file = builder.new():record(81, "\40\181\47\253\0\144\1\0\0")
    assert.matches("limit of 128 MiB", refusal(file:write()))
  end)

  it("of 256 MiB refuses a longer record", function()
    local file = builder.new { layout = "pipe" }
    file:record(66, file:pack("u32 u32", 2 ^ 28, 0)):sample { time = 1 }
    assert.matches("limit of 256 MiB", refusal(file:write()))
  end)

  it("of 8192 files refuses a directory with more", function()
    local file = builder.new({ layout = "directory" }):part(8192):sample { time = 1 }
    assert.matches("limit of 8192", refusal(file:write()))
  end)
end)

describe("a count in a file", function()
  -- Each word in turn is made a billion, in too little address space for that many of anything.
  it("is never trusted with an allocation, wherever it is #unsanitized", function()
    local file = builder.new()
    file:event { sample = "ip tid time read callchain raw branch_stack", read = "group" }
    file:feature("cmdline", { "perf" }):feature("build_id", { { path = "/a", build_id = "ab" } })
    local bytes = file:id_index({ { id = 100 } }):sample({ time = 1 }):bytes()
    local folder = shell.temp_dir()
    for offset = 0, #bytes - 4, 4 do
      local patched = bytes:sub(1, offset) .. "\240\255\255\63" .. bytes:sub(offset + 5)
      shell.write(folder .. "/" .. offset, patched)
    end
    local script = [[
      local perfclock, read = require "perfclock", 0
      for offset = 0, %d, 4 do
        local ok, message = pcall(function()
          local rec = assert(perfclock.open(offset .. "", { quiet = true }))
          for record in rec:records() do record:totable() end
          return rec.info, rec.events, rec:close()
        end)
        assert(ok or not message:find "memory", message)
        read = read + (ok and 1 or 0)
      end
      print(read)
    ]]
    local limited = { "prlimit", "--as=" .. 2 ^ 29, "luajit", "-e", script:format(#bytes - 4) }
    assert.is_true(tonumber((shell.check(limited, { cwd = folder }))) > #bytes / 8)
  end)
end)
