-- Seeded random recordings: what is written is what is read, and a cut leaves a prefix.
local builder = require "spec.support.builder"
local compare = require "spec.support.compare"
local perfclock = require "perfclock"
local reading = require "spec.support.reading"
local shell = require "spec.support.shell"

local random = math.random

local function pick(...)
  return (select(random(select("#", ...)), ...))
end

local function some_of(names)
  return (names:gsub("%S+", function()
    return random(2) == 1 and ""
  end))
end

local function address()
  local high = pick("", "7f12", "ffffffff", "ffff8000")
  return ("0x%s%x"):format(high, random(0x10000000, 0x7fffffff))
end

local function list_of(most, make)
  local list = {}
  for i = 1, random(0, most) do
    list[i] = make()
  end
  return list
end

local function noise(most)
  return ("\165"):rep(random(0, most))
end

local function random_event(file, number)
  local parts =
    some_of [[ip tid addr id stream_id cpu period read callchain raw branch_stack regs_user
    stack_user data_src transaction regs_intr phys_addr cgroup data_page_size code_page_size aux]]
  local sample = "identifier time " .. parts .. pick("", " weight", " weight_struct")
  local event = file:event {
    name = "event" .. number,
    type = 4,
    config = number,
    ids = { number * 10, number * 10 + 1 },
    sample = sample,
    read = some_of "enabled running id group lost",
    branches = "any " .. some_of "hw_index counters",
    sample_regs_user = random(0xffff),
    sample_regs_intr = random(0xffff),
    sample_stack_user = 64,
  }
  return event, " " .. sample:gsub("%s+", " "):gsub("weight_struct", "weight") .. " "
end

local function random_registers()
  return pick(nil, { 1, 2, 3 }, { abi = 1 }, { simd = { vectors = { { 1, 2 }, { 3, 4 } } } })
end

local function random_values(event, time)
  return {
    event = event,
    id = pick(unpack(event.ids)),
    time = time,
    pid = random(2 ^ 22),
    tid = random(2 ^ 22),
    cpu = random(0, 4095),
    ip = address(),
    addr = address(),
    period = random(2 ^ 40),
    weight = random(2 ^ 31),
    callchain = shell.join({ builder.KERNEL, address() }, list_of(5, address)),
    read = list_of(3, function()
      return { value = random(1000) }
    end),
    branches = list_of(3, function()
      return { from = address(), to = address() }
    end),
    raw = noise(20),
    aux = noise(1):rep(8),
    regs_user = random_registers(),
    regs_intr = random_registers(),
    stack_user = pick(nil, noise(64)),
  }
end

local FIELDS =
  { pid = "tid", tid = "tid", cpu = "cpu", ip = "ip", addr = "addr", weight = "weight" }

local function expectation(values, sampled)
  local expected = { event = values.event.name, time = values.time }
  for field, part in pairs(FIELDS) do
    expected[field] = sampled:find(" " .. part .. " ") and values[field]
  end
  expected.period = sampled:find " period " and values.period or 1
  if sampled:find " callchain " then
    expected.chain = { unpack(values.callchain, 2) }
    expected.unwound = sampled:find " stack_user " ~= nil
  end
  return expected
end

local function observation(sample, expected)
  local seen = { event = sample.event, time = tonumber(sample.time_ns), period = sample.period }
  for field in pairs(FIELDS) do
    seen[field] = sample[field]
  end
  if not expected.chain then return seen end
  -- Frames that are unwound from a copy of the stack follow those of the call chain.
  seen.chain, seen.unwound = {}, expected.unwound
  for i = 1, expected.unwound and #expected.chain or #sample.stack do
    seen.chain[i] = sample.stack[i].ip
  end
  return seen
end

-- As a recorder does it: each pass takes what every CPU's ring has so far, one ring after another.
local function write_passes(file, rings, layout)
  local markers, upto, taken = layout ~= "directory" and random(3) > 1, 0, {}
  repeat
    upto = upto + random(40)
    local left = false
    for cpu, ring in ipairs(rings) do
      if layout == "directory" then file:part(cpu - 1) end
      local reach = upto + cpu
      while ring[(taken[cpu] or 0) + 1] and ring[(taken[cpu] or 0) + 1].time <= reach do
        taken[cpu] = (taken[cpu] or 0) + 1
        file:sample(ring[taken[cpu]])
        if random(10) == 1 then file:throttle(ring[taken[cpu]]) end
      end
      left = left or (taken[cpu] or 0) < #ring
    end
    upto = upto + #rings
    if markers then file:round() end
  until not left
end

describe("a random recording #portable", function()
  for seed = 1, 60 do
    it("is read as it was written, seed " .. seed, function()
      math.randomseed(seed)
      local options = {
        order = pick("little", "big"),
        bits = pick(32, 64),
        layout = pick("file", "file", "pipe", "directory"),
        attr_size = pick(104, 112, 128, 136, 144, 200),
        compress = pick(nil, nil, 81, 83),
        piece = pick(7, 100, 30000),
      }
      local file, events, rings, expected = builder.new(options), {}, {}, {}
      for number = 1, random(4) do
        events[number] = { random_event(file, number) }
      end
      for cpu = 1, random(6) do
        rings[cpu] = {}
      end
      for time = 1, random(150) do
        local event, sampled = unpack(events[random(#events)])
        local values = random_values(event, time)
        table.insert(rings[random(#rings)], values)
        expected[time] = expectation(values, sampled)
      end
      write_passes(file, rings, options.layout)

      local rec, seen = reading.open(file), {}
      for sample in rec:samples() do
        seen[#seen + 1] = observation(sample, expected[#seen + 1] or {})
      end
      compare.lists(expected, seen)
      assert.is_true(rec.complete)
      rec:close()
    end)
  end
end)

describe("a cut at any byte #portable", function()
  local layouts = {
    file = {},
    ["big-endian file"] = { order = "big" },
    pipe = { layout = "pipe" },
    ["compressed file"] = { compress = 81, piece = 90 },
    ["compressed big-endian pipe"] = { layout = "pipe", order = "big", compress = 83, piece = 90 },
  }

  -- Returns the bytes, where the records start, and for each sample the size by which it is whole.
  local function recording(options)
    local file, ends = builder.new(options), {}
    file:event { sample = "ip tid time callchain" }
    file:comm { comm = "shop" }
    for time = 1, 6 do
      file:sample { time = time, callchain = list_of(3, address) }
      ends[time] = file:size()
      if time % 2 == 0 then file:round() end
    end
    local bytes, start = file:bytes()
    return bytes, start, ends
  end

  for name, options in pairs(layouts) do
    it(("of a %s leaves a prefix with every whole sample"):format(name), function()
      math.randomseed(7)
      local bytes, start, ends = recording(options)
      local path, whole = shell.temp_path "cut.data", 0
      for size = 0, #bytes - 1 do
        local at = "cut at " .. size
        while ends[whole + 1] and start + ends[whole + 1] <= size do
          whole = whole + 1
        end
        local rec = perfclock.open(shell.write(path, bytes:sub(1, size)), { quiet = true })
        assert(rec or size < start, at)
        if rec then
          local times, message = reading.column(rec, "time_ns")
          assert(not message, message)
          assert(table.concat(times, " ") == table.concat(reading.range(1, #times), " "), at)
          assert(#times == whole or options.compress and #times == whole + 1, at)
          -- Nothing shows that a pipe was cut between two records.
          assert(rec.complete == false or options.layout == "pipe", at)
          assert(#reading.warnings(rec) == (rec.complete and 0 or 1), at)
          rec:close()
        end
      end
    end)
  end
end)
