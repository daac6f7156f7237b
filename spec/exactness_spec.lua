-- Small recordings in which one value must come out exactly.
local build = require "spec.support.build"
local builder = require "spec.support.builder"
local cjson = require "cjson"
local reading = require "spec.support.reading"
local shell = require "spec.support.shell"

local REFERENCE = { time = "9007199254740993000", wall = "1798898587250113042" }

describe("a small recording #portable", function()
  it("puts a sample 1 s before the clock reference exactly 1 s earlier", function()
    local file = builder.new()
    file:event { clockid = 1 }
    file:feature("clock_data", { time = 5e9, wall = REFERENCE.wall }):sample { time = 4e9 }
    local s = reading.open(file, { tz = "UTC" }):head()[1]
    assert.equal("2027-01-02T14:03:06.250113042Z", s.when)
    assert.equal("1798898586250113042LL", tostring(s.wall_ns))
  end)

  for _, order in ipairs { "little", "big" } do
    it(("reports 7 for a lost record with id 999 and count 7, %s-endian"):format(order), function()
      local file = builder.new { order = order }
      file:sample({ time = 1 }):lost { lost_id = 999, count = 7, time = 2 }
      local rec = reading.open(file)
      assert.equal(7, rec.lost)
      assert.equal(7, rec:records { type = "lost" }().count)
    end)
  end

  it("takes a DWARF-mode sample with no registers and an empty stack", function()
    local file = builder.new()
    file:event {
      sample = "ip tid time callchain regs_user stack_user weight",
      sample_regs_user = 0xff0fff,
      sample_stack_user = 8192,
      exclude_callchain_user = true,
    }
    local ip = "0xffffffff81000010"
    file:sample { time = 1, ip = ip, callchain = { builder.KERNEL, ip }, weight = 41 }
    file:sample {
      time = 2,
      ip = ip,
      callchain = { builder.KERNEL, ip },
      weight = 42,
      stack_user = "",
    }
    local samples = reading.open(file):head()
    assert.equal(2, #samples)
    for i, s in ipairs(samples) do
      assert.same({ 40 + i, 1, ip }, { s.weight, #s.stack, s.stack[1].ip })
    end
  end)
end)

describe("two kernel addresses one apart, at two times 1 ns apart,", function()
  local ADDRESSES = { "ffffffff81000000", "ffffffff81000001" }
  local WHEN = { "14:03:07.250113043", "14:03:07.250113044" }
  local TIMES = { "9007199254740993001", "9007199254740993002" }
  local path

  setup(function()
    local file = builder.new()
    file:event { clockid = 1, sample = "ip tid time addr cpu period" }
    file:feature("clock_data", REFERENCE)
    for i = 1, 2 do
      file:sample { time = TIMES[i], ip = "0x" .. ADDRESSES[i], addr = "0x" .. ADDRESSES[i] }
    end
    path = file:write()
  end)

  local function assert_has(text, ...)
    for _, pair in ipairs { ... } do
      assert.matches(pair[1], text, 1, true)
      assert.matches(pair[2], text, 1, true)
    end
  end

  local function each_as(show)
    local lines = {}
    for s in reading.open(path, { tz = "UTC" }):samples() do
      lines[#lines + 1] = show(s)
    end
    return table.concat(lines, "\n")
  end

  local function output_of(...)
    local stdout, stderr, status = build.perfclock({ ... }, { env = { TZ = "UTC" } })
    assert.equal(0, status, stderr)
    return stdout
  end

  it("stay distinct in a sample's fields", function()
    for field, pair in pairs { ip = ADDRESSES, addr = ADDRESSES, when = WHEN, time_ns = TIMES } do
      assert_has(
        each_as(function(s)
          return tostring(s[field])
        end),
        pair
      )
    end
    local first, second = unpack(reading.open(path):head())
    for _, field in ipairs { "ip64", "addr64", "wall_ns", "elapsed_ns" } do
      assert.equal(1, tonumber(second[field] - first[field]), field)
    end
  end)

  it("stay distinct in a sample's text and table", function()
    assert_has(
      each_as(function(s)
        return s:format "{when} {ip} {time_ns}"
      end),
      WHEN,
      ADDRESSES,
      TIMES
    )
    assert_has(
      each_as(function(s)
        return cjson.encode(s:totable())
      end),
      WHEN,
      ADDRESSES,
      TIMES
    )
    assert_has(each_as(tostring), WHEN)
  end)

  it("stay distinct in timehist", function()
    assert_has(output_of("timehist", path), WHEN, ADDRESSES, { "4.740993001", "4.740993002" })
  end)

  it("stay distinct in script", function()
    local text = output_of("script", "--ns", "-F", "tod,time,ip", path)
    assert_has(text, WHEN, ADDRESSES, { "4.740993001", "4.740993002" })
  end)

  it("stay distinct in top", function()
    assert_has(output_of("top", "--by", "ip", path), ADDRESSES)
  end)

  for _, format in ipairs { "csv", "ndjson" } do
    it("stay distinct in " .. format, function()
      assert_has(output_of("export", "--format", format, "-o", "-", path), WHEN, ADDRESSES)
    end)
  end

  it("stay distinct in an exported recording", function()
    local copy = shell.temp_path "copy.data"
    output_of("export", "-o", copy, path)
    assert_has(output_of("timehist", copy), WHEN, ADDRESSES)
  end)
end)
