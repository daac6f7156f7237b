-- The demo, and the recording that it falls back on. shop.txt is what stock perf read from it.
local build = require "spec.support.build"
local compare = require "spec.support.compare"
local need = require "spec.support.need"
local shell = require "spec.support.shell"

local RECORDING, SYMFS = "spec/fixtures/shop.data", "spec/fixtures/symfs"
local EXPECTED = shell.read "spec/fixtures/shop.txt"
local UTC = { env = { TZ = "UTC" } }

local function check_lines(lines)
  local count = 0
  for tid, day, time, sym in EXPECTED:gmatch "(%d+) %[%d+%] (%S+) (%S+)[^\n]*\n%s+%x+ ([%w_]+)" do
    count = count + 1
    local start = ("%sT%sZ  shop %s  %s "):format(day, time, tid, sym)
    assert.equal(start, lines[count]:sub(1, #start))
    assert.matches("main", lines[count], #start, true)
  end
  assert.is_true(count > 0)
  assert.equal(count, #lines)
end

describe("the shop's recording #portable", function()
  it("reads as it did in perf", function()
    local script = { build.command, "script", "--ns", "-F", "+tod", "--symfs", SYMFS, RECORDING }
    compare.texts(EXPECTED, (shell.check(script, UTC)))
  end)

  it("gives demo.lua each sample's time of day, thread, function and stack", function()
    check_lines(shell.lines(shell.check({ "luajit", "examples/demo.lua", RECORDING, SYMFS }, UTC)))
  end)
end)

describe("the demo", function()
  it("records where it may", function()
    need.events()
    local stdout = shell.check { "examples/run-demo", shell.temp_dir() }
    assert.matches("\n%d+%-%d+%-%d+T[^\n]* shop %d+  scan_index [^\n]*main", stdout)
    assert.not_matches(RECORDING, stdout, 1, true)
  end)

  it("reads the kept recording where recording is denied", function()
    local folder = shell.temp_dir()
    shell.write(folder .. "/perfclock", "#!/bin/sh\necho 'No permission' >&2\nexit 255\n")
    shell.check { "chmod", "+x", folder .. "/perfclock" }
    local env = { TZ = "UTC", PATH = folder .. ":" .. os.getenv "PATH" }
    local stdout = shell.check({ "examples/run-demo", folder }, { env = env })
    check_lines(shell.lines(stdout:match "\n%$ luajit [^\n]*\n(.*)"))
  end)
end)
