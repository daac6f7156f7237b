-- A file of more than 8 MiB is surveyed in portions, on as many processors as there are.
local builder = require "spec.support.builder"
local reading = require "spec.support.reading"
local timed = require "spec.support.timed"

local COUNT, PAYLOAD = 3000, ("\0"):rep(4000)
local ATTR, SAMPLE = 64, 9

-- Samples at 1 to COUNT ms, in a scrambled order. `between` may add records after each.
local function large_file(options, between, payload_of)
  local file = builder.new(options)
  file:event { clockid = 1, sample = "identifier tid time raw" }
  local payload = payload_of and payload_of(file) or PAYLOAD
  for index = 1, COUNT do
    file:sample { time = (index * 7 % COUNT + 1) * 1e6, raw = payload }
    if between then between(file, index) end
  end
  return file
end

local function assert_every_sample(rec)
  local times, message = reading.column(rec, "time_ns")
  for index, time in ipairs(times) do
    times[index] = time / 1e6
  end
  assert.same({ reading.range(1, COUNT) }, { times, message })
  assert.equal(COUNT, rec:count())
  assert.same({ 0.001, COUNT / 1000 }, { rec.span.from.time, rec.span.to.time })
end

describe("a large file #threads", function()
  for _, order in ipairs { "little", "big" } do
    it(("has the losses and the clock of all its portions, %s-endian"):format(order), function()
      local rec = timed.open(large_file({ order = order }, function(file, index)
        if index % 100 ~= 0 then return end
        local time = index * 1e6
        file:lost { count = 7, time = time }
        timed.snapshot(file, { time = time, wall = timed.BOOT + time + index })
        file:record(50, "", { time = time }):round()
      end))
      assert_every_sample(rec)
      assert.same({ 7 * COUNT / 100, true }, { rec.lost, rec.complete })
      assert.matches(COUNT / 100 .. " records were of an unknown type", table.concat(rec.warnings))
      local walls = timed.walls(rec)
      for index = 100, COUNT, 100 do
        assert.equal(index * 1e6 + index, walls[index])
      end
    end)
  end

  it("takes no payload for records, however like them it looks", function()
    assert_every_sample(reading.open(large_file({}, nil, function(file)
      local decoy = file:pack("u32 u16 u16 u64 u32 u32 u64 u64", SAMPLE, 2, 40, 100, 1, 1, 9e9, 4)
      return "\0\0\0\0" .. decoy:rep(100)
    end)))
  end)

  for _, place in ipairs { 1000, 2500 } do
    it(("gives the samples before damage that follows sample %d"):format(place), function()
      local offset
      local file = large_file({}, function(file, index)
        if index ~= place then return end
        offset = file:size()
        file:raw(("\255"):rep(16))
      end)
      local bytes, start = file:bytes()
      local times, message = reading.column(reading.open { bytes = bytes }, "time_ns")
      assert.equal(place, #times)
      assert.matches(("damaged at byte %d:"):format(start + offset), message)
    end)

    it(("knows an event that a saved pipe describes after sample %d"):format(place), function()
      local late = builder.new { layout = "pipe" }
      local event = late:event { config = 2, sample = "identifier time", ids = { 300 } }
      local description = late:bytes():sub(17, 16 + 8 + 128 + 8)
      assert.equal(ATTR, description:byte())
      local rec = reading.open(large_file({ layout = "pipe" }, function(file, index)
        if index == place then file:raw(description) end
        if index > place then file:sample { event = event, time = 9e9 } end
      end))
      assert.equal(COUNT - place, rec:where({ event = "page-faults" }):count())
      assert.same({}, reading.warnings(rec))
    end)
  end
end)
