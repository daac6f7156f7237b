-- Folded stacks and the SVG flame graph.
local browser = require "spec.support.browser"
local builder = require "spec.support.builder"
local folded = require "spec.support.folded"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local scenes = require "spec.support.scenes"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local workload = require "spec.support.workload"

local function export(view, name, options)
  local path = shell.temp_path(name)
  assert(view:export(path, options))
  return path
end

local function stacks(view, options)
  return folded.ours(io.lines(export(view, "a.folded", options)))
end

local function open(path, options)
  options = options or {}
  options.quiet = true
  return assert(perfclock.open(path, options))
end

local function reported(path)
  local report = { "report", "-i", path, "--stdio", "--no-children", "--no-inline" }
  return (perf.run(shell.join(report, { "-g", "folded,0,caller,period", "--sort", "comm" })))
end

-- What the samples' own stacks add up to.
local function summed(view)
  local weights = {}
  for sample in view:samples() do
    local names = { sample.comm }
    for index = #sample.stack, 1, -1 do
      names[#names + 1] = sample.stack[index].sym
    end
    local stack = table.concat(names, ";")
    weights[stack] = (weights[stack] or 0) + sample.period
  end
  return weights
end

local HOSTILE = { "a;b 7", "<script>&\"'", "]]>\n\27[2J", "\255\239\191\191" }

local function hostile()
  local file = shop.empty()
  for pid, comm in ipairs(HOSTILE) do
    file:comm { pid = pid, comm = comm }
    file:sample { pid = pid, time = 5e9 + pid, ip = shop.READ, callchain = {} }
  end
  return shop.open(file)
end

-- One thread is blocked in do_read from 5.1 s to 5.4 s, and without a stack from 5.5 s to 5.6 s.
local function sleeper()
  local file = shop.empty()
  local sample = "identifier ip tid time cpu period callchain"
  local switches = file:event {
    name = "context-switches",
    config = 3,
    sample = sample,
    context_switch = true,
    clockid = 1,
  }
  local callchain = { builder.KERNEL, shop.READ, shop.SYSCALL }
  file:comm { pid = 10, comm = "nginx" }
  file:sample { pid = 10, time = 5e9, ip = shop.WRITE, callchain = {} }
  file:sample { event = switches, pid = 10, time = 5.1e9 - 1, callchain = callchain }
  for index, time in ipairs { 5.1e9, 5.4e9, 5.5e9, 5.6e9 } do
    file:switch { event = switches, pid = 10, time = time, out = index % 2 == 1 }
  end
  return shop.open(file:sample { pid = 10, time = 5.7e9, ip = shop.WRITE, callchain = {} })
end

describe("folded stacks", function()
  for _, scene in ipairs { "threads", "fork_and_exec", "plugins" } do
    it("equal perf report's for " .. scene, function()
      local path = scenes[scene] { "-g" }
      local expected = folded.perfs(reported(path):gmatch "[^\n]+")
      assert.is_not_nil(next(expected))
      assert.same(expected, folded.comparable(stacks(open(path))))
    end)
  end

  it("add up to perf's periods for a group's member", function()
    local flags = { "-k", "mono", "-g", "-e", "{cpu-clock,page-faults}:S" }
    local path = perf.record(flags, { workload.compile "threads" })
    local text = perf.run { "script", "-i", path, "-F", "period,event" }
    local expected, total = 0, 0
    for period in text:gmatch "(%d+) +page%-faults" do
      expected = expected + period
    end
    for _, weight in pairs(stacks(open(path), { event = "page-faults" })) do
      total = total + weight
    end
    assert.is_true(expected > 0)
    assert.equal(expected, total)
  end)

  it("have inlined functions on request", function()
    local view = open(scenes.threads { "-g" }, { inline = true })
    local weights = stacks(view)
    assert.same(summed(view), weights)
    assert.matches(";parse_request;spin", shell.read(export(view, "a.folded")))
  end)

  it("tell many random stacks apart, and come sorted #portable", function()
    math.randomseed(7)
    local file, addresses = shop.empty(), { shop.READ, shop.WRITE, shop.SYSCALL }
    file:comm({ pid = 1, comm = "one" }):comm { pid = 2, comm = "two" }
    for index = 1, 4000 do
      local callchain = { builder.KERNEL }
      for depth = 1, math.random(12) do
        callchain[depth + 1] = addresses[math.random(3)]
      end
      local period, pid = math.random(1000), math.random(2)
      file:sample { time = 5e9 + index, pid = pid, period = period, callchain = callchain }
    end
    local view = shop.open(file)
    assert.same(summed(view), stacks(view))
    shell.check({ "sort", "-c", export(view, "a.folded") }, { env = { LC_ALL = "C" } })
  end)

  it("join the recordings of a merge by name, or begin with what is asked #portable", function()
    local other = shop.open(shop.build():feature("hostname", "other"))
    local view = assert(perfclock.merge { shop.open(), other }):where { pid = 20 }
    assert.same({ ["a*b;do_read"] = 500000 }, stacks(view))
    assert.same({ do_read = 500000 }, stacks(view, { by = "none" }))
    assert.same(
      { ["example;tid 20;cpu 1;do_read"] = 250000, ["other;tid 20;cpu 1;do_read"] = 250000 },
      stacks(view, { by = { "host", "tid,cpu" } })
    )
  end)

  it("keep any name within its frame and its line #portable", function()
    assert.same({
      ["a:b 7;do_read"] = 1,
      ["<script>&\"';do_read"] = 1,
      ["]]>\\x0a\\x1b[2J;do_read"] = 1,
      ["\\xff\239\191\191;do_read"] = 1,
    }, stacks(hostile()))
  end)

  it("weigh the blocked time within the window, off the CPU #portable", function()
    local offcpu = { offcpu = true }
    local expected = { ["nginx;do_syscall;do_read"] = 3e8, ["nginx;[no stack]"] = 1e8 }
    assert.same(expected, stacks(sleeper(), offcpu))
    local window = sleeper():where { from = "14:03:07.150", to = "+200ms" }
    assert.same({ ["nginx;do_syscall;do_read"] = 2e8 }, stacks(window, offcpu))
  end)

  it("find a real sleep, off the CPU", function()
    need.that(need.events(), "switches have stacks only where the kernel may be sampled")
    local flags = { "-k", "mono", "-g", "--switch-events", "-e", "context-switches/period=1/" }
    local path, output = perf.record(flags, { workload.compile "napper" })
    local _, asleep, awake = output:match "(%d+) [^\n]*\n(%d+) [^\n]*\n(%d+)"
    local slept = 0
    for stack, weight in pairs(stacks(open(path), { offcpu = true })) do
      if stack:find "^napper;.*nanosleep" then slept = slept + weight end
    end
    assert.is_true(slept >= 299e6 and slept <= awake - asleep + 1e3)
  end)
end)

describe("the flame graph", function()
  local function boxes(path)
    shell.check { need.tool "xmllint", "--noout", path }
    local list, pattern = {}, '<title>([^<]*)</title><rect x="(.-)" y="(.-)" width="(.-)"'
    for title, x, y, width in shell.read(path):gmatch(pattern) do
      list[#list + 1] = { title, (x - 16) / 1168, tonumber(y), width / 1168 }
    end
    return list
  end

  it("is titled with its span, and has a box as wide as each share", function()
    local view = shop.open(nil, { tz = "+01:00" }):where { comm = "nginx", to = "15:03:07.450" }
    local path = export(view, "a.svg")
    local title = "<title>On-CPU flame graph, 2027-01-02T15:03:07.000000000+01:00 to "
      .. "2027-01-02T15:03:07.450000000+01:00 (450 ms)</title>"
    assert.matches(title, shell.read(path), 1, true)
    assert.matches("3 records were lost", shell.read(path))
    local kernel = " in [kernel.kallsyms]"
    assert.same({
      { "all (2 samples, 500 us, 100.00%)", 0, 138, 1 },
      { "nginx (2 samples, 500 us, 100.00%)", 0, 120, 1 },
      { "do_syscall (2 samples, 500 us, 100.00%)" .. kernel, 0, 102, 1 },
      { "do_read (1 sample, 250 us, 50.00%)" .. kernel, 0, 84, 0.5 },
      { "do_write (1 sample, 250 us, 50.00%)" .. kernel, 0.5, 84, 0.5 },
    }, boxes(path))
  end)

  it("shows blocked time, off the CPU", function()
    local path = export(sleeper(), "a.svg", { offcpu = true })
    assert.matches("<title>Off-CPU flame graph", shell.read(path), 1, true)
    assert.equal("do_read (1 wait, 300 ms, 75.00%) in [kernel.kallsyms]", boxes(path)[5][1])
  end)

  it("is well-formed with any name, and with no samples", function()
    assert.equal(1 + 2 * #HOSTILE, #boxes(export(hostile(), "a.svg", { title = "</text>\1" })))
    assert.same({}, boxes(export(shop.open():where { pid = 99 }, "a.svg")))
  end)

  it("zooms in a browser, and runs no name", function()
    local shown = [[Array.from(document.querySelectorAll("#frames g:not(.hidden) text"),
      (label) => label.textContent).join("|")]]
    local results = browser.run {
      { "open", export(hostile(), "a.svg") },
      { "click", "#frames g:nth-child(2) rect" },
      { "evaluate", shown },
      { "click", "#frames g:nth-child(1) rect" },
      { "evaluate", shown },
    }
    assert.equal("all|<script>&\"'|do_read", results[1])
    assert.equal(#HOSTILE, select(2, results[2]:gsub("do_read", "")))
  end)
end)
