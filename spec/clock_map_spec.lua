local clock_map = require("perfclock").clock_map
local ffi = require "ffi"

local int64 = ffi.typeof "int64_t"
local BOOT = int64(1799067787) * 1e9

-- A wall clock that drifts by `ppm` and jumps by `jump_ns` at 10.5 s.
local function wall_clock(ppm, jump_ns)
  return function(time_ns)
    return BOOT + time_ns + math.floor(time_ns * ppm / 1e6) + (time_ns >= 10.5e9 and jump_ns or 0)
  end
end

local function snapshots(truth, noise_ns)
  local list = {}
  for second = 1, 20 do
    local noise = math.random(-noise_ns, noise_ns)
    list[second] = { int64(second * 1e9), truth(second * 1e9) + noise, int64(noise_ns) }
  end
  return list
end

local function miss(map, truth, time_ns)
  return math.abs(tonumber(map:convert(int64(time_ns)) - truth(time_ns))) / 1e9
end

describe("a clock map", function()
  before_each(function()
    math.randomseed(11)
  end)

  for _, ppm in ipairs { 0, 500, -500 } do
    for _, jump_ns in ipairs { 0, 0.2e9, -3e9, 60e9 } do
      it(
        ("stays within its bound at %d ppm with a jump of %g s"):format(ppm, jump_ns / 1e9),
        function()
          local truth = wall_clock(ppm, jump_ns)
          local map = clock_map(snapshots(truth, 40))
          assert.is_true(map.error_outside_steps < 1e-6)
          assert.equal(jump_ns == 0 and 0 or 1, #map.steps)
          if jump_ns ~= 0 then assert.near(jump_ns / 1e9, map.steps[1].size, 1e-6) end
          for _ = 1, 500 do
            local time_ns = math.random(1e9, 20e9)
            local in_doubt = time_ns >= 10.5e9 and time_ns < 11e9
            assert.is_true(
              miss(map, truth, time_ns) <= (in_doubt and map.error or map.error_outside_steps)
            )
          end
        end
      )
    end
  end

  it("allows in its bound for a step too small to tell from drift", function()
    local truth = wall_clock(100, 300e3)
    local map = clock_map(snapshots(truth, 0))
    assert.equal(0, #map.steps)
    assert.is_true(miss(map, truth, 10.5e9) > 100e-6 and miss(map, truth, 10.5e9) <= map.error)
  end)

  it("passes through its pairs and inverts, at any rate and in any order", function()
    for _ = 1, 100 do
      local rate, list, from, to = 10 ^ (math.random() * 6 - 3), {}, int64(math.random(1e15)), BOOT
      for index = 1, math.random(2, 8) do
        table.insert(list, math.random(index), { from, to })
        local run = math.random(1e8, 1e10)
        from, to = from + run, to + math.floor(run * rate * (1 + math.random() * 4e-4))
      end
      local map = clock_map(list)
      for _, pair in ipairs(list) do
        assert.is_true(map:convert(pair[1]) == pair[2])
        local time = pair[1] + math.random(-1e9, 1e9)
        local wall = map:convert(time)
        local back = map:invert(wall)
        assert.is_true(back <= time and map:convert(back) == wall and map:convert(back - 1) < wall)
      end
    end
  end)

  it("inverts a repeated time to its first pass, and a skipped one to the jump", function()
    local back = clock_map(snapshots(wall_clock(0, -3e9), 0))
    assert.is_true(back:invert(BOOT + 9e9) == int64(9e9))
    local forward = clock_map(snapshots(wall_clock(0, 60e9), 0))
    assert.is_true(forward:invert(BOOT + 40e9) == int64(11e9))
  end)

  it("takes seconds, and counters too large to be seconds", function()
    local map = clock_map { { from = 10, to = 1000 }, { from = 20, to = 1020 } }
    assert.same({ 1010, 15, 970 }, { map:convert(15), map:invert(1010), map:convert(-5) })
    assert.equal(1001.5, clock_map({ { 1, 1000 } }):convert(2.5))
    local ticks = clock_map { { 7e14, BOOT }, { 7e14 + 3e10, BOOT + 10e9 } }
    assert.is_true(ticks:convert(7e14 + 3e9) == BOOT + 1e9)
    assert.equal(7e14 + 6e9, ticks:invert(BOOT + 2e9))
  end)

  it("does not take noise in close pairs for steps", function()
    math.randomseed(12)
    local list = {}
    for index = 1, 200 do
      list[index] = { index / 100, 500 + index / 100 + (math.random() - 0.5) * 1e-4 }
    end
    local map = clock_map(list)
    assert.equal(0, #map.steps)
    assert.near(501.005, map:convert(1.005), map.error)
  end)

  it("prints readably", function()
    assert.matches(
      "^a clock map, good to %d.*; steps: 0$",
      tostring(clock_map { { 1, 5 }, { 2, 6 } })
    )
  end)

  it("refuses what is not pairs", function()
    local contradiction, misspelt = { { 1, 2 }, { 1, 3 } }, { { form = 1, to = 2 } }
    for _, bad in ipairs { {}, { 1, 2 }, { { 1 } }, contradiction, misspelt } do
      assert.has_error(function()
        clock_map(bad)
      end)
    end
  end)
end)

describe("the example of a foreign trace", function()
  it("finds the samples of each of its jobs", function()
    local build, shell = require "spec.support.build", require "spec.support.shell"
    local timed = require "spec.support.timed"
    local file = timed.samples { 1.0e9, 1.2e9, 1.3e9, 1.7e9 }
    file:feature("clock_data", { time = 0, wall = BOOT })
    local trace = "sync 5000000 1799067788\njob 7880000 11720000 draw\nsync 24200000 1799067789\n"
    local script = shell.read(build.root .. "/examples/gpu_trace.lua")
    local arguments = { file:write(), shell.write(shell.temp_path "trace", trace) }
    local output = build.lua(script, arguments, { env = { TZ = "UTC" } })
    assert.equal("2027-01-04T13:03:08.150000000Z  draw  200.000 ms  2 samples\n", output)
  end)
end)
