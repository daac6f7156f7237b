-- Many recordings, threads, mappings and bytes. Each runs in a process of its own, for its peak.
local builder = require "spec.support.builder"
local shell = require "spec.support.shell"

local PRELUDE = [[
  local perfclock = require "perfclock"
  local function peak_mib()
    local file = io.open "/proc/self/status"
    return tonumber(file:read("*a"):match "VmHWM:%s*(%d+)") / 1024, file:close()
  end
]]

-- The numbers that a script prints, when it may have few descriptors.
local function numbers_from(script, ...)
  local path, numbers = shell.write(shell.temp_path "script.lua", PRELUDE .. script), {}
  for word in shell.check({ "prlimit", "--nofile=256", "luajit", path, ... }):gmatch "%S+" do
    numbers[#numbers + 1] = tonumber(word)
  end
  return unpack(numbers)
end

-- Counts the samples whose `field` ends with their period.
local function count_named(file, field)
  local script = [[
    local path, field = ...
    local right = 0
    for s in perfclock.open(path, { quiet = true }):samples() do
      if tonumber(s[field]:match "%d+$") == s.period then right = right + 1 end
    end
    print(right, (peak_mib()))
  ]]
  return numbers_from(script, file:write(), field)
end

describe("a script #unsanitized", function()
  for _, ending in ipairs { "with", "without" } do
    it(
      ("reads 1,000 recordings in turn, %s closing them, and does not grow"):format(ending),
      function()
        local script = [[
        local named, early, own_data = 0, nil, ("x"):rep(2 ^ 24) -- which makes collections rare
        for turn = 1, 1000 do
          local options = { symfs = "spec/fixtures/symfs" }
          local rec = assert(perfclock.open("spec/fixtures/0.1.0/plain.data", options))
          for s in rec:samples() do
            if s.sym ~= "[unknown]" then named = named + 1 end
          end
          if ... == "with" then rec:close() end
          if turn == 300 then early = peak_mib() end
        end
        print(named, peak_mib() - early, #own_data)
      ]]
        local _, each = shell.read("spec/fixtures/0.1.0/plain.txt"):gsub("cpu%-clock", "")
        local named, growth_mib = numbers_from(script, ending)
        assert.equal(1000 * each, named)
        assert.is_true(growth_mib < 8, growth_mib)
      end
    )
  end

  it("names each of 10,000 threads", function()
    local file = builder.new()
    for tid = 1, 10000 do
      file:comm { pid = 1, tid = tid, comm = "worker" .. tid, time = tid }
    end
    for tid = 1, 10000 do
      file:sample { pid = 1, tid = tid, period = tid, time = 1e6 + tid }
    end
    local right, peak_mib = count_named(file, "comm")
    assert.equal(10000, right)
    assert.is_true(peak_mib < 64, peak_mib)
  end)

  it("finds each of 50,000 mappings, with samples between them", function()
    local file = builder.new()
    for number = 1, 50000 do
      local earlier, time = math.ceil(number / 2), number * 1e4
      file:mmap {
        start = number * 8192,
        size = 4096,
        path = "/none/" .. number % 97 + 1,
        time = time,
      }
      file:sample { ip = earlier * 8192, period = earlier % 97 + 1, time = time + 1 }
      if number % 1000 == 0 then file:round() end
    end
    local right, peak_mib = count_named(file, "dso")
    assert.equal(50000, right)
    assert.is_true(peak_mib < 64, peak_mib)
  end)
end)
