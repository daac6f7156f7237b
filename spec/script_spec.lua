-- `perfclock script` prints what `perf script` prints, byte for byte.
local build = require "spec.support.build"
local compare = require "spec.support.compare"
local misnames = require "spec.support.misnames"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local scenes = require "spec.support.scenes"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local ZONE = "America/St_Johns"

local function script(path, flags)
  local arguments = shell.join({ "script", path }, flags)
  local stdout, stderr, status = build.perfclock(arguments, { env = { TZ = ZONE } })
  assert.equal(0, status, stderr)
  return stdout
end

local function check_text(expected, actual)
  compare.texts(misnames.corrected(expected, actual), actual)
end

local function check(path, flags)
  check_text(perf.script(path, flags, ZONE), script(path, flags))
end

local function words(text)
  local list = {}
  for word in text:gmatch "%S+" do
    list[#list + 1] = word
  end
  return list
end

local FLAGS = {
  "",
  "--ns",
  "-F +tod",
  "-F +tod --ns",
  "-F +pid",
  "-F -period,-cpu",
  "-F +pid,-dso,-symoff",
  "-F comm",
  "-F tod",
  "-F pid,time",
  "-F tid,cpu,event",
  "-F ip",
  "-F ip,sym",
  "-F ip,dso",
  "-F sym,ip,period,comm",
  "-F comm,tid,tod,ip,sym,symoff",
  "-F comm,pid,tid,cpu,time,event,ip,sym,dso",
}

describe("script", function()
  for _, mode in ipairs { { "without stacks", {} }, { "with stacks", { "-g" } } } do
    local title, record_flags = unpack(mode)

    describe(title, function()
      for _, flags in ipairs(FLAGS) do
        it("matches perf script " .. flags, function()
          check(scenes.threads(record_flags), words(flags))
        end)
      end

      it("matches perf across a fork and an exec", function()
        check(scenes.fork_and_exec(record_flags), { "-F", "+pid" })
      end)

      it("matches perf as libraries come and go", function()
        check(scenes.plugins(record_flags), {})
      end)

      it("matches perf on a program that is not position-independent", function()
        check(scenes.threads(record_flags, { "-fno-pie", "-no-pie" }), {})
      end)

      it("matches perf on a program linked by lld", function()
        need.tool "ld.lld"
        check(scenes.threads(record_flags, { "-fuse-ld=lld" }), {})
      end)
    end)
  end

  it("matches perf on two events with different sample types", function()
    check(scenes.two_events(), {})
    check(scenes.two_events(), { "-F", "+tod" })
  end)

  it("matches perf on a recording with no clock reference and no cpu", function()
    check(perf.record({ "-e", "cpu-clock" }, { workload.compile "threads" }), {})
  end)

  it("selects the spans and shares that perf's --time does", function()
    local path, times = scenes.threads(), {}
    for time in perf.script(path, { "-F", "time", "--ns" }):gmatch "[%d.]+" do
      times[#times + 1] = time
    end
    local several = ("%s,%s %s,%s"):format(times[2], times[4], times[7], times[9])
    for _, spans in ipairs { several, times[5] .. ",", "10%/2", "25%", "0%-10%,90%-100%" } do
      check(path, { "--time", spans })
    end
    for _, spans in ipairs { "1.2.3,", "10%/11", "10%/0", "20%-10%", "5%x" } do
      assert.equal(2, select(3, build.perfclock { "script", path, "--time", spans }))
    end
  end)

  it("has perf's clock lines in its header, and then the samples", function()
    local function clock_lines(text)
      return { text:match "\n(# clockid: [^\n]*)", text:match "\n(# reference time: [^\n]*)" }
    end
    local path = scenes.threads()
    local expected = clock_lines(perf.script(path, { "--header-only" }, ZONE))
    assert.equal(2, #expected)

    local header = script(path, { "--header-only" })
    assert.same(expected, clock_lines(header))
    assert.is_nil(header:match "\n[^#]")
    check_text(header .. perf.script(path, {}), script(path, { "--header" }))
  end)

  it("ends quietly when its reader does", function()
    local line = shell.line { build.command, "script", (scenes.threads { "-g" }) } .. " | head -n 1"
    local stdout, stderr = shell.check(line)
    assert.equal(1, #shell.lines(stdout))
    assert.equal("", stderr)
  end)
end)
