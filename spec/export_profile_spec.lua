local builder = require "spec.support.builder"
local cjson = require "cjson"
local exported = require "spec.support.exported"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local reading = require "spec.support.reading"
local recorder = require "spec.support.recorder"
local scenes = require "spec.support.scenes"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local timed = require "spec.support.timed"

local function add(counts, key, amount)
  counts[key] = (counts[key] or 0) + amount
end

-- The workload's own functions on a stack, innermost first.
local function own_functions(names)
  local own = {}
  for _, name in ipairs(names) do
    if name:find "^run_" or name:find "_request$" or name:find "_reply$" or name == "write_log" then
      own[#own + 1] = name
    end
  end
  return table.concat(own, " ")
end

-- By perf script: "comm: functions" -> samples.
local function perfs_counts(path)
  local counts = {}
  for _, sample in ipairs(perf.samples(path)) do
    local names = {}
    for depth, frame in ipairs(sample.stack) do
      names[depth] = frame.sym
    end
    add(counts, sample.comm .. ": " .. own_functions(names), 1)
  end
  assert.is_number(counts["parser: parse_request run_parser"])
  return counts
end

local function other_host()
  local file = shop.empty():feature("hostname", "other"):comm { pid = 10, comm = "redis" }
  return shop.open(file:sample { time = 5.05e9, pid = 10, ip = shop.WRITE, period = 7 })
end

describe("a profile for pprof", function()
  local function pprof(view, flags, options)
    local path = exported.path(view, "pb.gz", options)
    local command = shell.join({ need.tool "pprof" }, flags, { path })
    local output, complaints = shell.check(command, { env = { TZ = "UTC" } })
    assert.equal("", complaints)
    return output
  end

  -- Each has `value`, `names` and its labels.
  local function traces(view, index, options)
    local list = {}
    local text = pprof(view, { "-traces", "-unit=ns", "-sample_index=" .. index }, options)
    for block in text:gmatch "%-%+%-+\n(.-)%-%-%-%-%-" do
      local trace = { names = {} }
      for _, line in ipairs(shell.lines(block)) do
        local key, label = line:match "^ *(%a+):  (.*)"
        local value, name = line:match "^ *(%d*)%a*   (%S.*)"
        if key then
          trace[key] = label
        else
          trace.value, trace.names[#trace.names + 1] = trace.value or tonumber(value), name
        end
      end
      list[#list + 1] = trace
    end
    return list
  end

  it("has perf's stacks and threads for a real recording", function()
    local path, counts = scenes.threads { "-g" }, {}
    for _, trace in ipairs(traces(reading.open(path), "samples")) do
      add(counts, trace.comm .. ": " .. own_functions(trace.names), trace.value)
    end
    assert.same(perfs_counts(path), counts)
    assert.matches(
      "^File: threads\nBuild ID: %x+\nType: cpu\n",
      pprof(reading.open(path), { "-top" })
    )
  end)

  it("has its start time, and keeps unlike events apart", function()
    local raw = pprof(shop.open():where { from = "14:03:07.1" }, { "-raw" })
    assert.matches("Time: 2027-01-02 14:03:07.1 +0000 UTC\nDuration: 400", raw, 1, true)
    local types = "cpu-clock_samples/count cpu-clock/nanoseconds[dflt] "
      .. "page-faults_samples/count page-faults/count"
    assert.matches(types, raw, 1, true)
    assert.matches(" 1ms total", pprof(shop.open(), { "-top", "-unit=ms" }))
    local faults = pprof(shop.open(), { "-top", "-sample_index=page-faults" })
    assert.matches(" 2 total.* %[libcart.so%]", faults)
  end)

  it("counts each member of a group by how far its counter moved", function()
    local file = builder.new()
    local options =
      { name = "ticks", config = 3, sample = "identifier ip tid time read", read = "id group" }
    file:event(options)
    options.name, options.config = "faults", 2
    file:event(options)
    file:mmap2 { start = 0, size = 0x1000, path = "/opt/shop" }
    for time, faults in ipairs { 100, 130, 135 } do
      file:sample {
        time = time * 1e9,
        ip = 0x10,
        read = { { value = time, id = 100 }, { value = faults, id = 200 } },
      }
    end
    local view = reading.open(file):where { time_from = 2 }
    assert.matches("\n +2 +2 +2 +35: 1", pprof(view, { "-raw" }))
    assert.matches(
      "faults/count%[dflt%]\n +2 +35: 1",
      pprof(view, { "-raw" }, { event = "faults" })
    )
  end)

  it("labels a merge's samples with their hosts", function()
    local sums = {}
    local merged = assert(perfclock.merge { shop.open(), other_host() })
    for _, trace in ipairs(traces(merged:where { tid = 10, event = "cpu-clock" }, "cpu")) do
      add(
        sums,
        ("%s %s %s %s"):format(trace.host, trace.comm, trace.pid, trace.names[1]),
        trace.value
      )
    end
    assert.same({
      ["example nginx 10 do_read"] = 250000,
      ["example nginx 10 do_write"] = 250000,
      ["other redis 10 do_write"] = 7,
    }, sums)
  end)

  it("has inlined functions and source lines on request", function()
    local path = scenes.threads({ "-g" }, { "-O2" })
    local parser = reading.open(path, { inline = true }):where { comm = "parser" }
    local listed = pprof(parser, { "-list", "run_parser" }, { lines = true })
    assert.matches("%dms +%d+: +parse_request%(%);", listed)
    local expected, found = {}, {}
    for sample in parser:samples() do
      local names = {}
      for depth, frame in ipairs(sample.stack) do
        names[depth] = frame.sym == "[unknown]" and "?"
          or frame.sym .. (frame.inlined and " (inline)" or "")
      end
      add(expected, table.concat(names, "<"), 1)
    end
    for _, trace in ipairs(traces(parser, "samples")) do
      local names = table.concat(trace.names, "<"):gsub("%b[]", "?"):gsub("<unknown>", "?")
      add(found, names, trace.value)
    end
    assert.same(expected, found)
    assert.matches("(inline)", cjson.encode(found), 1, true)
  end)

  it("keeps any name text", function()
    local tags = pprof(exported.hostile(), { "-tags" })
    assert.is_true(exported.is_harmless(tags))
    assert.matches("\\x1b[2J\\x07", tags, 1, true)
  end)

  it("is valid when nothing matches", function()
    assert.matches("samples/count\nLocations", pprof(shop.open():where { pid = 9 }, { "-raw" }))
  end)
end)

describe("a profile for the Firefox Profiler", function()
  local TABLES = { "samples", "markers", "stackTable", "frameTable", "funcTable", "resourceTable" }

  -- Also checks what the profiler relies on.
  local function load(view)
    local profile, tids = cjson.decode(shell.read(exported.path(view, "json"))), {}
    for _, thread in ipairs(profile.threads) do
      assert.is_nil(tids[thread.tid])
      tids[thread.tid] = true
      for _, name in ipairs(TABLES) do
        for key, column in pairs(thread[name]) do
          if type(column) == "table" then assert.equal(thread[name].length, #column, key) end
        end
      end
      for index, prefix in ipairs(thread.stackTable.prefix) do
        assert(prefix == cjson.null or prefix < index - 1, "a prefix comes after its stack")
      end
      for index = 2, thread.samples.length do
        assert(thread.samples.time[index] >= thread.samples.time[index - 1], "time goes back")
      end
    end
    return profile
  end

  local function names_at(thread, index)
    local names, stack = {}, thread.samples.stack[index]
    while stack ~= cjson.null do
      local func = thread.frameTable.func[thread.stackTable.frame[stack + 1] + 1]
      names[#names + 1] = thread.stringArray[thread.funcTable.name[func + 1] + 1]
      stack = thread.stackTable.prefix[stack + 1]
    end
    return names
  end

  local function each(list, key)
    local values = {}
    for index, item in ipairs(list) do
      values[index] = item[key]
    end
    return values
  end

  it("has an entry for each of perf's samples", function()
    local path, counts = scenes.threads { "-g" }, {}
    for _, thread in ipairs(load(reading.open(path)).threads) do
      for index = 1, thread.samples.length do
        add(counts, thread.name .. ": " .. own_functions(names_at(thread, index)), 1)
      end
    end
    assert.same(perfs_counts(path), counts)
  end)

  it("starts at the true time, and has a track for each thread and event", function()
    local profile = load(shop.open())
    assert.equal(1798898587000, profile.meta.startTime)
    assert.same({
      "nginx (cpu-clock)",
      "nginx-worker-po (cpu-clock)",
      "nginx (page-faults)",
      "a*b (cpu-clock)",
      "[unknown] (page-faults)",
    }, each(profile.threads, "name"))
    assert.same({ true, false, false, true, true }, each(profile.threads, "isMainThread"))
    local main, worker, faults = unpack(profile.threads)
    assert.same({ 0, 400 }, main.samples.time)
    assert.same({ "do_write", "do_syscall" }, names_at(main, 2))
    assert.same({ "10", "nginx" }, { worker.pid, worker.processName })
    assert.is_nil(faults.samples.threadCPUDelta)
    local library = faults.resourceTable.lib[faults.funcTable.resource[1] + 1]
    assert.equal("/opt/shop/libcart.so", profile.libs[library + 1].path)
    assert.same({ 250 }, main.markers.startTime)
    assert.equal("3 records were lost", main.markers.data[1].text)
  end)

  it("shows a pause, and the idle task, as no CPU time", function()
    local clock = builder.new()
    for _, time in ipairs { 1e9, 1.001e9, 1.3e9, 1.301e9 } do
      clock:sample({ time = time, period = 999500 }):sample { time = time, pid = 0, period = 1e6 }
    end
    local profile = load(reading.open(clock))
    assert.equal("µs", profile.meta.sampleUnits.threadCPUDelta)
    assert.same({ 999, 1000, 999, 1000 }, profile.threads[1].samples.threadCPUDelta)
    assert.same({ 0, 0, 0, 0 }, profile.threads[2].samples.threadCPUDelta)

    local times = { 1e9, 1.002e9, 1.004e9, 1.3e9, 1.302e9, 1.303e9 }
    profile = load(timed.open(timed.samples(times, { name = "cycles", type = 0, period = 6e6 })))
    assert.equal(2, profile.meta.interval)
    assert.same({ 2000, 2000, 2000, 2000, 2000, 1000 }, profile.threads[1].samples.threadCPUDelta)
  end)

  it("keeps each sample's own time when the clock is set back", function()
    local file = timed.samples { 1e9, 2e9 }
    timed.snapshot(file, { time = 1e9, wall = timed.BOOT + 10e9 })
    timed.snapshot(file, { time = 3e9, wall = timed.BOOT, step = true })
    local profile = load(timed.open(file:sample { time = 4e9 }))
    assert.equal(1799067788000, profile.meta.startTime)
    assert.same({ 0, 9000, 10000 }, profile.threads[1].samples.time)
  end)

  it("tells a merge's processes apart", function()
    local merged = assert(perfclock.merge { shop.open(), other_host() })
    local threads = load(merged:where { tid = 10, event = "cpu-clock" }).threads
    assert.same({ "nginx on example", "redis on other" }, each(threads, "processName"))
    assert.not_equal(threads[1].pid, threads[2].pid)
  end)

  it("keeps any name text", function()
    assert.is_true(exported.is_harmless(shell.read(exported.path(exported.hostile(), "json"))))
    assert.equal(exported.HOSTILE[2], load(exported.hostile()).threads[2].name)
  end)

  it("is loaded and served by samply", function()
    local path = exported.path(reading.open((scenes.threads { "-g" })), "json")
    local log = shell.temp_path "samply.log"
    local line = shell.line { need.tool "samply", "load", "--no-open", "--port", "34000+", path }
    local curl = need.tool "curl"
    local samply =
      recorder.spawn { "sh", "-c", ("exec %s >%s 2>&1"):format(line, shell.quote(log)) }
    finally(function()
      samply.signal "KILL"
      samply.wait()
    end)
    local address = recorder.await(function()
      return shell.exists(log) and shell.read(log):match "from%-url/([^/%s]+profile%.json)"
    end)
    address = address:gsub("%%(%x%x)", function(digits)
      return string.char(tonumber(digits, 16))
    end)
    assert.matches("^http://127%.0%.0%.1:", address)
    assert.equal(shell.read(path), (shell.check { curl, "-sSf", "--noproxy", "*", address }))
  end)
end)
