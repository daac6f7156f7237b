local build = require "spec.support.build"
local ffi = require "ffi"
local shell = require "spec.support.shell"
local zones = require "perfclock.time.zone"

local function format(name, seconds, fraction_ns)
  local wall_ns = ffi.cast("int64_t", seconds) * 1e9 + (fraction_ns or 0)
  return zones.format(assert(zones.new(name)), wall_ns)
end

describe("a zone", function()
  it("agrees with date(1), also at the very second that the clocks change", function()
    math.randomseed(3)
    local seconds = { 1806195599, 1806195600, 1824944399, 1824944400 }
    for index = #seconds + 1, 200 do
      seconds[index] = math.random(1e8, 5e9)
    end
    local input = "@" .. table.concat(seconds, "\n@")
    for _, name in ipairs { "Europe/Berlin", "Asia/Kathmandu", "Pacific/Chatham", "Asia/Baku" } do
      local command = { "date", "-f", "-", "+%FT%T.000000007%:z" }
      local expected = shell.lines(shell.check(command, { stdin = input, env = { TZ = name } }))
      for index, second in ipairs(seconds) do
        assert.equal(expected[index], format(name, second, 7))
      end
    end
  end)

  it("is named as people type it", function()
    for name, expected in pairs {
      utc = "00:00:00.000000000Z",
      Z = "00:00:00.000000000Z",
      ["+05:45"] = "05:45:00.000000000+05:45",
      ["+0530"] = "05:30:00.000000000+05:30",
      ["UTC+2"] = "02:00:00.000000000+02:00",
      ["-8"] = "16:00:00.000000000-08:00",
      ["america/new york"] = "19:00:00.000000000-05:00",
    } do
      assert.equal(expected, format(name, 1799020800):sub(12))
    end
  end)

  it("is refused when misspelt", function()
    for _, name in ipairs { "Europe/Berln", "Europe", "zone.tab", "PST", "+25", "+05:75", "" } do
      local zone, message = zones.new(name)
      assert.is_nil(zone)
      assert.matches("unknown time zone '" .. name .. "'", message, 1, true)
    end
  end)

  it("leaves the script's own zone, and other zones, alone", function()
    local script = [[
      local zones = require "perfclock.time.zone"
      local here, tokyo = zones.new(), zones.new "Asia/Tokyo"
      for day = 1, 2 do
        local wall_ns = day * 86400e9
        print(zones.format(tokyo, wall_ns):sub(12, 13), zones.format(here, wall_ns):sub(12, 13),
          os.date("%H", day * 86400), os.getenv "TZ")
      end]]
    local output = build.lua(script, nil, { env = { TZ = "America/Lima" } })
    assert.equal(("09\t19\t19\tAmerica/Lima\n"):rep(2), output)
  end)
end)
