local builder = require "spec.support.builder"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local workload = require "spec.support.workload"

-- A host whose process 10 has the host's name, and a sample at each of some milliseconds after
-- 14:03:07. `uptime` is what its event clock shows then.
local function host(name, uptime, milliseconds)
  local file = shop.empty():feature("hostname", name):comm { pid = 10, comm = name }
  file:feature("clock_data", { time = uptime, wall = shop.WALL_AT_5_SECONDS })
  for _, ms in ipairs(milliseconds) do
    file:sample { time = uptime + ms * 1e6, pid = 10, callchain = {} }
  end
  return file
end

describe("a merge #portable", function()
  local alpha, beta = host("alpha", 5e9, { 10, 30, 50 }), host("beta", 9e12, { 5, 30, 40 })

  it("orders by wall time, and keeps equal pids apart", function()
    local merged = assert(perfclock.merge({ alpha:write(), shop.open(beta) }, { tz = "UTC" }))
    assert.same({
      "07.005 beta beta 0.000",
      "07.010 alpha alpha 0.005",
      "07.030 alpha alpha 0.025",
      "07.030 beta beta 0.025",
      "07.040 beta beta 0.035",
      "07.050 alpha alpha 0.045",
    }, shop.texts(merged:samples(), "{when:%S.%3N} {host} {comm} {elapsed:.3}"))
    assert.same({ "beta", "alpha" }, { merged:head()[1].comm, merged:head()[2].host })
    assert.equal(0.045, merged.span.seconds)
    assert.same({ "x86_64" }, { merged.info.arch, merged.info.host })
    assert.equal(2, merged:count { host = "beta", from = "14:03:07.010" })
  end)

  it("keeps each view's filter and offset, and takes merges", function()
    local late = shop.open(beta, { offset = "100ms" }):where { time_from = 9000.03 }
    local merged = assert(perfclock.merge { assert(perfclock.merge { late }), shop.open(alpha) })
    assert.same({ "010", "030", "050", "130", "140" }, shop.texts(merged:samples(), "{when:%3N}"))
  end)

  it("spans only the windows of its views", function()
    local early = shop.open(alpha):where { from = "start+5ms", to = "+10ms" }
    local late = shop.open(beta):where { from = "start+20ms", to = "+10ms" }
    assert.equal(0.01, assert(perfclock.merge { early }).span.seconds)
    assert.equal(0.02, assert(perfclock.merge { early, late }).span.seconds)
    assert.equal(0.045, assert(perfclock.merge { early, late, alpha:write() }).span.seconds)
  end)

  it("refuses an offset that it could not apply", function()
    assert.error_matches(function()
      perfclock.merge({ shop.open(alpha) }, { offset = "1s" })
    end, "give offset or anchor to open")
  end)

  it("hides a log by its host", function()
    local merged = assert(perfclock.merge { alpha:write(), beta:write() })
    local log = shell.write(shell.temp_path "app.log", "2027-01-02T14:03:07.020Z slow\n")
    local function types(wanted)
      return shop.texts(merged:where({ host = wanted }):with_log(log, { host = "alpha" }), "{type}")
    end
    assert.same({ "sample", "log", "sample", "sample" }, types "a*")
    assert.same({ "sample", "sample", "sample" }, types "beta")
  end)

  it("refuses by name a file with no wall time, or none at all", function()
    local path = host("gamma", 5e9, { 1 }):feature("clock_data", false):write()
    local merged, message = perfclock.merge { alpha:write(), path }
    assert.is_nil(merged)
    assert.matches("cannot merge " .. path, message, 1, true)
    assert.matches(
      "no-such.data",
      select(2, perfclock.merge { alpha:write(), "no-such.data" }),
      1,
      true
    )
  end)

  it("interleaves long files without losing a sample #threads", function()
    local files = {}
    for index = 1, 3 do
      local times = {}
      for step = 1, 9000 do
        times[step] = 3 * step + index
      end
      files[index] = host("host" .. index, index * 1e12, times):write()
    end
    local count = 0
    for sample in assert(perfclock.merge(files)):samples() do
      if sample.elapsed_ns ~= count * 1e6 or sample.comm ~= "host" .. count % 3 + 1 then
        error("out of order at " .. count)
      end
      count = count + 1
    end
    assert.equal(27000, count)
  end)
end)

it("the command merges 500 files within the usual limit on descriptors", function()
  local folder = shell.temp_dir()
  for index = 1, 500 do
    host("h" .. index, 5e9, { 1000 - index }):write(("%s/%03d.data"):format(folder, index))
  end
  local lines = shell.lines(
    (shell.check("ulimit -n 1024; perfclock timehist --format={host} *.data", { cwd = folder }))
  )
  assert.same({ 500, "h500", "h1" }, { #lines, lines[1], lines[500] })
end)

it(
  "recordings on the monotonic and the realtime clock merge in the workload's own order",
  function()
    need.events "page-faults"
    local flags, inner = { "-e", "page-faults", "-c", "1", "-d", "-k" }, shell.temp_path "real.data"
    local second_recorder =
      shell.join({ "perf", "record", "-q", "-N", "--no-bpf-event", "-o", inner }, flags)
    local outer, printed = perf.record(
      shell.join(flags, { "mono" }),
      shell.join(second_recorder, { "realtime", "--", workload.compile "faults", 2000 })
    )
    local brackets = {}
    for page, before, after in printed:gmatch "(0x%x+) (%d+) (%d+)" do
      brackets[page] = { before = builder.integer(before), after = builder.integer(after) }
    end
    local merged = assert(perfclock.merge({ outer, inner }, { quiet = true }))
    local count, latest_start = 0, 0
    for sample in merged:samples { comm = "faults" } do
      local bracket = brackets[sample.addr]
      if bracket then
        -- No fault comes after one that began when it was over.
        assert.is_true(bracket.after + merged.clock.error * 1e9 >= latest_start)
        count, latest_start =
          count + 1, bracket.before > latest_start and bracket.before or latest_start
      end
    end
    assert.equal(4000, count)
  end
)
