local build = require "spec.support.build"
local cjson = require "cjson"
local ffi = require "ffi"
local perfclock = require "perfclock"
local recorder = require "spec.support.recorder"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"

local function many(count)
  local file = shop.empty():comm { pid = 10, comm = "nginx" }
  for index = 1, count do
    local callchain = { -128, shop.READ, shop.SYSCALL }
    file:sample {
      time = 5e9 + index,
      pid = 10,
      ip = shop.READ,
      period = index,
      callchain = callchain,
    }
  end
  return file
end

describe("a sample #portable", function()
  it("has its times, exactly", function()
    local sample = shop.open(nil, { tz = "Asia/Kathmandu" }):head(2)[2]
    assert.equal("2027-01-02T19:48:07.100000000+05:45", sample.when)
    assert.equal(1798898587.1, sample.wall)
    assert.equal("1798898587100000000LL", tostring(sample.wall_ns))
    assert.equal("5100000000LL", tostring(sample.time_ns))
    assert.same({ 5.1, 0.1, 1e8 }, { sample.time, sample.elapsed, sample.elapsed_ns })
  end)

  it("has its thread, event and code", function()
    local s = shop.open():head(2)[2]
    assert.same({ "sample", "cpu-clock", "example" }, { s.type, s.event, s.host })
    assert.same({ 10, 11, 1, "nginx-worker-po" }, { s.pid, s.tid, s.cpu, s.comm })
    assert.same({ 250000, 0.00025 }, { s.period, s.cpu_seconds })
    assert.same(
      { shop.WRITE, "do_write", 0x20, "[kernel.kallsyms]" },
      { s.ip, s.sym, s.offset, s.dso }
    )
    assert.is_true(ffi.istype("uint64_t", s.ip64))
    assert.equal(2, #s.stack)
    local caller = s.stack[2]
    assert.same(
      { shop.SYSCALL, "do_syscall", 0x30, true },
      { caller.ip, caller.sym, caller.offset, caller.kernel }
    )
  end)

  it("is nil where nothing was recorded, and [unknown] where nothing names an address", function()
    local samples = shop.open():head()
    local fault, stranger = samples[3], samples[6]
    assert.same({ "0x7000", 1 }, { fault.addr, fault.period })
    assert.same({ "[unknown]", "/opt/shop/libcart.so" }, { fault.sym, fault.dso })
    assert.same({ "[unknown]", "[unknown]" }, { stranger.sym, stranger.dso })
    assert.same({}, { fault.stack, fault.cpu_seconds, fault.weight, fault.fields, fault.offset })
    assert.same({}, { samples[1].addr, stranger.comm })
  end)

  it("names the nearest field to a misspelt one", function()
    local sample = shop.open():head(1)[1]
    assert.error_matches(function()
      return sample.symbol
    end, "unknown field 'symbol'; did you mean 'sym'?", 1, true)
    assert.error_matches(function()
      return sample.stack[1].ofset
    end, "did you mean 'offset'?", 1, true)
  end)

  it("stays right after its loop, a close and a collection #threads", function()
    local rec, kept = shop.open(many(20000)), {}
    for sample in rec:samples() do
      if sample.period % 1000 == 0 then kept[#kept + 1] = sample end
    end
    rec:close()
    rec:close()
    rec = nil -- luacheck: ignore
    collectgarbage()
    collectgarbage()
    assert.equal(20000, shop.open(many(20000)):count())
    assert.equal(20, #kept)
    for index, sample in ipairs(kept) do
      assert.equal(
        ("%d nginx do_read < do_syscall"):format(index * 1000),
        sample:format "{period} {comm} {stack}"
      )
      assert.equal(("2027-01-02T14:03:07.%09dZ"):format(index * 1000), sample.when)
      assert.equal("do_syscall", sample.stack[2].sym)
    end
  end)

  it("becomes a table that cjson encodes without loss", function()
    local file = shop.empty():comm { pid = 10, comm = "caf\233" }
    file:sample { time = 5e9 + 1, pid = 10, ip = shop.READ, period = 2 ^ 50 + 1, callchain = {} }
    local plain = cjson.decode(cjson.encode(shop.open(file):head(1)[1]:totable()))
    assert.same({ "1798898587000000001", "1125899906842625" }, { plain.wall_ns, plain.period })
    assert.same({ "caf\\xe9", "do_read" }, { plain.comm, plain.sym })
    assert.is_nil(plain.stack)
    assert.equal("do_syscall", shop.open():head(1)[1]:totable().stack[2].sym)
  end)
end)

describe("a view #portable", function()
  it("can be read again, and by two loops at once #threads", function()
    local rec = shop.open(many(20000))
    local other, count = rec:samples(), 0
    for sample in rec:samples() do
      count = count + 1
      if sample.period ~= count or other().period ~= count then
        error("out of step at " .. count)
      end
    end
    assert.is_nil(other())
    assert.is_nil(other())
    assert.same({ 20000, 20000 }, { count, rec:count() })
  end)

  it("stops `each` at false, and at nothing else", function()
    local seen = 0
    shop.open():each({ pid = 10 }, function()
      seen = seen + 1
      if seen == 3 then return false end
    end)
    assert.equal(3, seen)
  end)

  it("describes its recording", function()
    local rec = shop.open()
    assert.same({ "2027-01-02T14:03:07.000000000Z", "2027-01-02T14:03:07.500000000Z", 0.5 }, {
      rec.span.from.when,
      rec.span.to.when,
      rec.span.seconds,
    })
    assert.same(
      { "cpu-clock", "cpu-clock:u", "ns" },
      { rec.events[1].name, rec.events[1].label, rec.events[1].unit }
    )
    assert.same(
      { 1, "monotonic", "clock-data" },
      { rec.clock.id, rec.clock.name, rec.clock.source }
    )
    assert.same({ "example", 3, true }, { rec.info.host, rec.lost, rec.complete })
    assert.matches("3 records were lost", rec.warnings[1])
  end)

  it("keeps modifiers in the names of events that would collide", function()
    local file = require("spec.support.builder").new()
    for _, name in ipairs { "cycles:u", "cycles:k", "instructions:ppp", "cpu/event=0x3c/u" } do
      file:event { name = name, type = 4 }
    end
    local names = {}
    for index, event in ipairs(shop.open(file).events) do
      names[index] = event.name
    end
    assert.same({ "cycles:u", "cycles:k", "instructions", "cpu/event=0x3c/" }, names)
  end)

  it("prints readably, as do its values", function()
    local rec = shop.open()
    assert.matches("14:03:07.000000000Z to .*cpu%-clock, page%-faults.*monotonic", tostring(rec))
    local line =
      "2027-01-02T14:03:07.000000000Z [000] nginx 10/10 cpu-clock do_read ([kernel.kallsyms])"
    assert.equal(line, tostring(rec:head(1)))
    assert.equal(6, #shell.lines(tostring(rec:head())))
    assert.equal(
      shop.SYSCALL .. " do_syscall+0x30 ([kernel.kallsyms])",
      tostring(rec:head(1)[1].stack[2])
    )
    assert.matches('host = "example"', tostring(rec.info))
    assert.matches("lost { count = 3", tostring(rec:records { type = "lost" }()))
  end)

  it("refuses misuse with the cause", function()
    local rec = shop.open()
    assert.error_matches(function()
      return rec.sample
    end, "did you mean 'samples'?", 1, true)
    assert.error_matches(rec.count, "with a colon")
    assert.error_matches(rec.print, "with a colon")
    assert.error_matches(function()
      perfclock.open("perf.data", { timezone = "UTC" })
    end, "unknown option 'timezone'")
    assert.matches(
      "Europe/Pariss",
      select(2, perfclock.open("perf.data", { tz = "Europe/Pariss" }))
    )
    local loop = rec:samples()
    rec:close()
    assert.error_matches(loop, "closed")
    assert.error_matches(function()
      rec:count()
    end, "is closed")
  end)
end)

describe("a process", function()
  it("is left no thread or descriptor by a close in mid-loop #threads", function()
    local file = many(40000)
    shop.open(file):count()
    collectgarbage()
    collectgarbage()
    local threads, descriptors = recorder.count_threads(), recorder.count_descriptors()
    local rec = shop.open(file)
    local loop = rec:samples()
    for _ = 1, 10000 do
      loop()
    end
    assert.equal(threads + 1, recorder.count_threads())
    rec:close()
    assert.equal(descriptors, recorder.count_descriptors())
    assert.equal(threads, recorder.count_threads())
  end)

  it("can end in mid-loop", function()
    local script = [[
      for s in assert(require("perfclock").open(arg[1])):samples() do
        if s.period == 10000 then break end
      end
      print "done"]]
    assert.same({ "done\n", "", 0 }, { build.lua(script, { many(40000):write() }) })
  end)

  it("is told once why there are no wall times, when it asks for them", function()
    local path = shop.build():feature("clock_data", false):write()
    local script = [[
      for s in assert(require("perfclock").open(arg[1])):samples { pid = 20 } do
        print(s.when, s.wall, s.time, s:format "{when} {time}")
      end]]
    local out, err = build.lua(script, { path })
    assert.equal("nil\tnil\t5.3\t- 5.300000000\n", out)
    assert.equal(1, select(2, err:gsub("no clock reference[^\n]*%-k", "")))
  end)

  it("gets one clear sentence from PUC Lua", function()
    local lua = require("spec.support.need").tool "lua5.1"
    local _, err, status = shell.run { lua, "-e", 'require "perfclock"' }
    assert.equal(1, status)
    assert.matches("perfclock needs LuaJIT", err)
  end)
end)

describe("the documented loops #unsanitized", function()
  -- Prints the reason for each trace that was given up, and whether a loop was compiled. Two
  -- reasons say nothing of the code: a hot function, tried alone, returned into a compiled loop;
  -- and a finalizer ran while a trace was being recorded, which is then tried again.
  local WATCH = [[
    local reasons, info = require("jit.vmdef").traceerr, require("jit.util").traceinfo
    local rec = assert(require("perfclock").open(arg[1], { kallsyms = arg[2], quiet = true }))
    local harmless = { ["leaving loop in root trace"] = true }
    harmless["error thrown or hook called during recording"] = true
    local counts, total, loops = {}, 0, 0
    local function run() %s end
    local warm = rec:head(1)[1]
    warm:format(warm.sym .. warm.when .. #warm.stack .. "{tid}")
    jit.attach(function(what, trace, _, _, code)
      if what == "stop" and info(trace).linktype == "loop" then loops = loops + 1 end
      local reason = what == "abort" and reasons[code]
      if reason and not harmless[reason] then print(reason) end
    end, "trace")
    run()
    print(loops > 0)
  ]]
  local path
  for name, body in pairs {
    ["for, by symbol"] = "for s in rec:samples() do counts[s.sym] = (counts[s.sym] or 0) + 1 end",
    ["each, summing"] = "rec:each(function(s) total = total + s.tid + s.period + s.wall end)",
    ["for, with text"] = "for s in rec:samples() do total = total + #s.when + #s.comm + #s.ip end",
    ["for, with every field"] = [[for s in rec:samples() do
      total = total + #s.when + s.wall + s.time + s.elapsed + s.pid + s.tid + s.cpu + s.period
        + s.cpu_seconds + s.offset + #s.type + #s.event + #s.comm + #s.sym + #s.dso + #s.host
        + #s.ip + tonumber(s.wall_ns - s.time_ns)
    end]],
    ["for, with stacks"] = "for s in rec:samples() do total = total + #s.stack[2].sym + s.tid end",
    ["for, formatting"] = "for s in rec:samples() do total = total + #s:format '{when} {sym}' end",
  } do
    it("compile: " .. name, function()
      path = path or many(30000):write()
      assert.same({ "true\n", "", 0 }, { build.lua(WATCH:format(body), { path, shop.kallsyms() }) })
    end)
  end
end)
