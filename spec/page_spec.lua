-- The .html export, driven in a browser.
local browser = require "spec.support.browser"
local build = require "spec.support.build"
local builder = require "spec.support.builder"
local cjson = require "cjson"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local timed = require "spec.support.timed"

local HOSTILE = "</script><b>\255\27"
local MARK = "0x50434c4b00010002"
local RANGE = { "read", "count", "flags", "problem" }
-- How often, as the legend narrows, a swatch is on another line than the end of its label.
local SWATCHES_APART = [[Array.from({ length: 100 }, (_, step) => {
  document.getElementById("legend").style.maxWidth = `${600 - 5 * step}px`;
  return [...document.querySelectorAll(".swatch")].filter((swatch) => {
    const label = new Range();
    label.selectNode(swatch.nextSibling);
    return [...label.getClientRects()].at(-1).top > swatch.getBoundingClientRect().bottom;
  });
}).flat().length]]

local function page(view, options)
  local path = shell.temp_path "page.html"
  assert(view:export(path, options))
  return path
end

-- Two seconds of samples at odd nanoseconds, from 14:03:07Z on, with other events among them.
local function busy(host)
  math.randomseed(11)
  local file, time = shop.empty():feature("hostname", host or "example"), 5e9
  file:comm({ pid = 1, comm = HOSTILE }):comm { pid = 2, comm = "calm" }
  for index = 1, 2000 do
    local pid = index % 3 == 0 and 2 or 1
    local callchain = { builder.KERNEL, pid == 1 and shop.READ or shop.WRITE, shop.SYSCALL }
    file:sample { time = time, pid = pid, period = 1e6, callchain = callchain }
    if index % 7 == 0 then file:sample { event = file.faults, time = time, pid = pid } end
    time = time + math.random(2e6)
  end
  return file
end

local function count_of(shown)
  return tonumber((shown.count:gsub("%D", "")))
end

local function filter_of(shown)
  local filter = {}
  for key, value in shown.flags:gmatch "%-%-(%S+) (%S+)" do
    filter[key:gsub("-", "_")] = value
  end
  return filter
end

-- Each range must be a proper part of the view, and hold what the view's own filter finds.
local function assert_counts(view, ranges)
  assert.is_true(#ranges > 0)
  for _, shown in ipairs(ranges) do
    assert.is_nil(shown.problem)
    assert.equal(view:count(filter_of(shown)), count_of(shown), shown.flags)
    assert.is_true(count_of(shown) > 0 and count_of(shown) < view:count())
  end
end

describe("the page", function()
  it(
    "holds its names as JSON that cannot end its script, and names no address #portable",
    function()
      local text = shell.read(page(shop.open(busy()), { title = "<!--<script>" }))
      assert.matches('"\\u003c/script>\\u003cb>\\ufffd\\u001b"', text, 1, true)
      assert.equal(3, select(2, text:gsub("<script", "")))
      assert.equal(3, select(2, text:gsub("</script", "")))
      assert.not_matches("https?:", text)
      assert.not_matches(" src=", text)
    end
  )

  it("refuses a span that it cannot count exactly #portable", function()
    local file = shop.empty():sample({ time = 5e9 }):sample { time = 101 * 86400e9 }
    local _, message = shop.open(file):export(shell.temp_path "page.html")
    assert.matches("at most 100 days", message)
  end)

  it("shows flags that select just what it counts, and keeps a name text", function()
    local file = busy()
    local view = shop.open(file, { tz = "Asia/Kathmandu" })
    local results = browser.run {
      { "open", page(view) },
      RANGE,
      { "drag", "#lanes", { 0.31, 0.5 }, { 0.77, 0.5 } },
      RANGE,
      { "drag", "#heat", { 0.9, 0.2 }, { 0.5, 0.7 } },
      RANGE,
      { "click", "#zoom-in" },
      { "drag", "#axis", { 0.4, 0.5 }, { 0.45, 0.5 } },
      RANGE,
      { "click", "#lanes", { 0.02, 0.25 } },
      RANGE,
      { "hover", "#flame", { 0.5, 0.19 } },
      { "read", "tip", "extent", "functions" },
      { "evaluate", "document.querySelectorAll('b').length" },
    }
    assert.equal(0, table.remove(results))
    local texts, name = table.remove(results), "</script><b>\239\191\189\\x1b"
    assert.equal(2000, count_of(results[1]))
    assert.matches("^%-%-from 2027%-01%-02T19:48:07%.000000000%+05:45 ", results[1].flags)
    assert_counts(view, results)
    assert.matches("--tid 1$", results[5].flags)
    assert.matches(name, texts.extent, 1, true)
    assert.matches(name .. "\n100% of the range", texts.tip, 1, true)
    assert.matches(results[5].count, texts.tip, 1, true)
    assert.equal("100%do_read", texts.functions)
    local command = shell.line { build.command, "timehist", file:write(), "--format", "{tid}" }
    assert.equal(
      count_of(results[2]),
      #shell.lines(shell.check(command .. " " .. results[2].flags))
    )
  end)

  it("goes to a time as people paste it, and searches", function()
    local view = shop.open(busy(), { tz = "Europe/Paris" })
    local around =
      "--from 2027-01-02T15:03:07.200000000+01:00 --to 2027-01-02T15:03:07.301000000+01:00"
    local cases = {
      { "15:03:07.250", around },
      { "3:03:07.250 PM", around },
      { "2027-01-02 15:03:07,250 ERROR gave up after 00:30:00", around },
      { '{"at":"2027-01-02T14:03:07.250Z"}', around },
      { "[02/Jan/2027:09:03:07.250 -0500] GET /", around },
      { "1798898587.250", around },
      { "1798898587250", around },
      { "15:03:07.200 +101ms", around },
      { "15:03:07.2 to 15:03:07.301", around },
      { "15:03:07.2-15:03:07.301", around },
      { "2027-01-02T14:03:07.2Z to 2027-01-02T14:03:07.301Z", around },
      { around, around },
      { around .. " --tid 1", around },
      { "15:03:07.250113042 +1ms", "07.250113042+01:00 --to 2027-01-02T15:03:07.251113042" },
      { "14:03:07.250", "outside this page" },
      { "15:03:08 to 15:03:07", "ends before it begins" },
      { "soon", "no time in that" },
    }
    local steps = { { "open", page(view), { theme = "dark" } } }
    for _, case in ipairs(cases) do
      steps = shell.join(steps, { { "click", "#zoom-out" }, { "enter", "#time", case[1] }, RANGE })
    end
    local results =
      browser.run(shell.join(steps, { { "enter", "#search", "WRITE" }, { "read", "matched" } }))
    for index, case in ipairs(cases) do
      assert.matches(case[2], results[index].problem or results[index].flags, 1, true)
    end
    assert_counts(view, { results[1] })
    assert.equal("33.3% matches", results[#results].matched)
  end)

  it("reads a stamp as the same moment as Lua does, or refuses it", function()
    local view = shop.open(busy(), { tz = "Europe/Paris" })
    local stamps = require "spec.support.stamps"
    local texts = shell.join(stamps.within, stamps.outside, stamps.unreadable, stamps.lua_only)
    local enter_each = ([[%s.map((text) => {
      const [time, problem, flags] = ["time", "problem", "flags"]
        .map((id) => document.getElementById(id));
      document.getElementById("zoom-out").click();
      time.value = text;
      time.form.requestSubmit();
      return problem.hidden ? flags.textContent : problem.textContent;
    })]]):format(cjson.encode(texts))
    local results = browser.run { { "open", page(view) }, { "evaluate", enter_each } }
    local shown = {}
    for index, text in ipairs(texts) do
      shown[text] = results[1][index]
    end
    local function moment_of(text)
      local done, moment = pcall(view.moment, view, text)
      return done and moment or nil
    end
    for _, text in ipairs(stamps.within) do
      local moment = assert(moment_of(text), text)
      local from_ns = moment.wall_ns - 50e6
      local to_ns = moment.wall_ns + math.floor(moment.resolution * 1e9 + 0.5) + 50e6
      from_ns = from_ns < view.span.from.wall_ns and view.span.from.wall_ns or from_ns
      local flags = ("--from %s --to %s"):format(view:moment(from_ns), view:moment(to_ns))
      assert.equal(flags, shown[text]:sub(1, #flags), text)
    end
    for _, text in ipairs(stamps.outside) do
      assert.is_true(math.abs(assert(moment_of(text), text).wall - view.span.from.wall) > 60, text)
      assert.matches("outside this page", shown[text], 1, true, text)
    end
    for _, text in ipairs(stamps.unreadable) do
      assert.is_nil(moment_of(text), text)
    end
    for _, text in ipairs(stamps.lua_only) do
      assert(moment_of(text), text)
    end
    for _, text in ipairs(shell.join(stamps.unreadable, stamps.lua_only)) do
      assert.is_truthy(shown[text]:find " no [tzs]", text .. ": " .. shown[text])
    end
  end)

  it("counts exactly in a merge, a window, across a step back, and without a clock", function()
    local merged = assert(perfclock.merge { shop.open(busy "east"), shop.open(busy "west") })
    local whole = shop.open(busy())
    local window = whole:where { from = "14:03:07.500", to = "+700ms" }
    local stepped, unreferenced = timed.samples {}, timed.samples {}
    for index = 0, 999 do
      local time, jump = 1e9 + index * 1000003, index < 600 and 0 or 3e8
      if index % 100 == 0 then
        timed.snapshot(
          stepped,
          { time = time, wall = timed.BOOT + time - jump, step = index == 600 }
        )
      end
      stepped:sample { time = time }
      unreferenced:sample { time = time }
    end
    stepped, unreferenced = timed.open(stepped), timed.open(unreferenced)
    local drag = { "drag", "#lanes", { 0.5, 0.2 }, { 0.8, 0.2 } }
    local results = browser.run {
      { "open", page(merged) },
      drag,
      RANGE,
      { "click", "#lanes", { 0.02, 0.1 } },
      RANGE,
      { "open", page(window) },
      { "enter", "#time", "14:03:07" },
      RANGE,
      { "open", page(stepped) },
      drag,
      RANGE,
      { "read", "notes" },
      { "open", page(unreferenced) },
      drag,
      RANGE,
      { "open", page(whole:where { pid = 9 }) },
      { "drag", "#heat", { 0.5, 0.2 }, { 0.8, 0.2 } },
      RANGE,
    }
    assert_counts(merged, { results[1], results[2] })
    assert.matches("--host east", results[2].flags, 1, true)
    assert_counts(whole, { results[3] })
    assert_counts(stepped, { results[4] })
    assert.matches("The wall clock jumped back by 300 ms", results[5].notes)
    assert_counts(unreferenced, { results[6] })
    assert.matches("^%-%-time%-from 1%.", results[6].flags)
    assert.equal("0 samples", results[7].count)
  end)

  it("follows its zone when the clocks go back", function()
    local file = timed.samples {}
    file:feature("clock_data", { time = 1e9, wall = "1824940800000000000" }) -- 2027-10-31T00:00Z
    for minute = 0, 119 do
      file:sample { time = 1e9 + minute * 60e9 }
    end
    local view = timed.open(file, { tz = "Europe/Paris" })
    local results = browser.run {
      { "open", page(view) },
      { "drag", "#lanes", { 0.4, 0.5 }, { 0.8, 0.5 } },
      RANGE,
      { "enter", "#time", "02:30:00+01:00" },
      RANGE,
      { "enter", "#time", "02:30:00" },
      RANGE,
    }
    assert.matches("%+02:00 %-%-to %S+%+01:00$", results[1].flags)
    assert_counts(view, { results[1], results[2] })
    assert.matches("--from 2027-10-31T02:29:59.950000000+01:00", results[2].flags, 1, true)
    assert.matches("could be %S+%+02:00 or %S+%+01:00", results[3].problem)
  end)

  it("shows marks, log lines and where a thread was blocked", function()
    local file, fields = shop.empty(), "identifier ip tid time cpu period callchain"
    local switches = file:event {
      name = "switches",
      config = 3,
      sample = fields,
      context_switch = true,
      clockid = 1,
    }
    file:comm({ pid = 10, comm = "nginx" }):sample { pid = 10, time = 5e9, ip = shop.WRITE }
    local callchain = { builder.KERNEL, shop.READ }
    file:sample { event = switches, pid = 10, time = 5.1e9 - 1, callchain = callchain }
    file:switch { event = switches, pid = 10, time = 5.1e9, out = true }
    file:record(
      78,
      file:pack("u64 u64 u64 u32 u32 u32 c12", MARK, 0, 5.2e9, 10, 10, 9, "<i>deploy")
    )
    file:switch({ event = switches, pid = 10, time = 5.9e9 }):sample { pid = 10, time = 6e9 }
    local log =
      shell.write(shell.temp_path "log", "2027-01-02 14:03:07.600 <img src=x> timed out\n")
    local results = browser.run {
      { "open", page(shop.open(file), { log = log }) },
      { "hover", "#lanes", { 0.6, 0.5 } },
      { "read", "notes", "tip" },
      { "click", "#notes li:last-child button" },
      { "click", "#off-cpu" },
      { "hover", "#flame", { 0.5, 0.31 } },
      { "read", "notes", "tip", "flags" },
      { "evaluate", SWATCHES_APART },
    }
    assert.equal(0, results[3])
    assert.equal("14:03:07.200<i>deploy14:03:07.600<img src=x> timed out", results[1].notes)
    assert.matches("blocked for 800 ms", results[1].tip)
    assert.matches("07.550000000Z --to 2027-01-02T14:03:07.650000000Z", results[2].flags, 1, true)
    assert.equal("14:03:07.600<img src=x> timed out", results[2].notes)
    assert.matches("^do_read\n.*100 ms · 1 wait$", results[2].tip)
  end)
end)
