-- The scripts in examples/ that read a recording.
local build = require "spec.support.build"
local builder = require "spec.support.builder"
local cjson = require "cjson"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local workload = require "spec.support.workload"

local function run(script, ...)
  local command = { "luajit", build.root .. "/examples/" .. script, ... }
  return (shell.check(command, { env = { TZ = "UTC" } }))
end

describe("the example", function()
  it("time_history.lua points out pauses", function()
    local lines = shell.lines(run("time_history.lua", shop.build():write()))
    assert.equal(6, #lines)
    assert.equal("14:03:07.100000 nginx-worker-po       11 [unknown]", lines[2])
    assert.equal("14:03:07.400000 nginx                 10 [unknown]  (after 200.0 ms)", lines[5])
  end)

  it("syscall_latency.lua pairs each thread's entries and exits, but not across a loss", function()
    local file = builder.new():feature("clock_data", { time = 5e9, wall = shop.WALL_AT_5_SECONDS })
    local enter = file:event { name = "syscalls:sys_enter_read", type = 2, config = 1, clockid = 1 }
    local exit = file:event { name = "syscalls:sys_exit_read", type = 2, config = 2, clockid = 1 }
    file:comm { pid = 2, comm = "shop" }
    for _, step in ipairs { { enter, 1, 0 }, { enter, 2, 1 }, { exit, 1, 2 }, { exit, 2, 9 } } do
      file:sample { event = step[1], pid = step[2], time = 5e9 + step[3] * 1e3 }
    end
    file:sample({ event = enter, time = 6e9 }):lost { time = 7e9, count = 2 }
    file:sample { event = exit, time = 8e9 }
    local row = shell.lines(run("syscall_latency.lua", file:write()))[2]:gsub(" +", " ")
    assert.equal("read 2 5.000 8.000 2027-01-02T14:03:07.000001000Z in shop 2", row)
  end)

  it("syscall_latency.lua counts a real program's calls", function()
    need.events "syscalls:sys_enter_getppid"
    local flags = { "-k", "mono", "-e", "syscalls:sys_*_getppid,syscalls:sys_*_gettid" }
    local output =
      run("syscall_latency.lua", (perf.record(flags, { workload.compile "syscalls", 200 })))
    assert.matches("\ngetppid +50 ", output)
    assert.matches("\ngettid +50 ", output)
  end)

  it("slow_requests.lua lists a worker's samples during each slow request", function()
    local log = shell.write(
      shell.temp_path "access.log",
      '1798898587.050 0.060 10 "GET /quick HTTP/1.1" 200\n'
        .. '1798898587.400 0.300 10 "GET /cart HTTP/1.1" 200\n'
    )
    assert.same({
      "2027-01-02T14:03:07.100000000Z  0.300 s  GET /cart HTTP/1.1  (2 samples)",
      "    14:03:07.100000 11 [unknown]",
      "    14:03:07.200000 10 [unknown]",
    }, shell.lines(run("slow_requests.lua", shop.build():write(), log)))
  end)

  it("json_report.lua writes what cjson reads back", function()
    local report = cjson.decode(run("json_report.lua", shop.build():write()))
    assert.same(
      { "2027-01-02T14:03:07.000000000Z", 0.5, 3, "clock-data" },
      { report.from, report.seconds, report.lost, report.clock.source }
    )
    local busiest = report.functions[1]
    assert.same({ "cpu-clock", 4 }, { busiest.event, busiest.samples })
    assert.equal(shop.WALL_AT_5_SECONDS, busiest.first.wall_ns)
  end)

  it("fleet.sql says on DuckDB what each host did at a moment", function()
    need.tool "duckdb"
    local folder = shell.temp_dir()
    -- Each host was booted at another time, and keeps another zone.
    for host, setting in pairs {
      web1 = { boot = 5e9, tz = "UTC", ips = { shop.READ, shop.READ, shop.WRITE, shop.READ } },
      web2 = {
        boot = 900e9,
        tz = "+09:00",
        ips = { shop.READ, shop.WRITE, shop.WRITE, shop.WRITE },
      },
      idle = { boot = 70e9, tz = "-05:00", ips = { shop.READ } },
    } do
      local file = shop.empty():feature("hostname", host):comm { pid = 10, comm = "nginx" }
      file:feature("clock_data", { time = setting.boot, wall = shop.WALL_AT_5_SECONDS })
      for index, ip in ipairs(setting.ips) do
        file:sample { pid = 10, time = setting.boot + index * 1e8, ip = ip }
      end
      assert(shop.open(file, { tz = setting.tz }):export(("%s/%s.ndjson"):format(folder, host)))
    end
    local script, rows = build.root .. "/examples/run-fleet", {}
    local output = shell.check { script, "duckdb", folder, "2027-01-02T15:03:07.2+01:00", 200 }
    for _, line in ipairs(shell.lines(output)) do
      local row = line:gsub("│", " "):gsub(" +", " "):match "^ (.-) $"
      if row and (row:find "^web" or row:find "^idle") then rows[#rows + 1] = row end
    end
    assert.same({
      "idle NULL NULL NULL 0 NULL",
      "web1 cpu-clock nginx do_read 1 50.0",
      "web1 cpu-clock nginx do_write 1 50.0",
      "web2 cpu-clock nginx do_write 2 100.0",
    }, rows)
  end)
end)
