local events = require "perfclock.capture.events"
local ffi = require "ffi"
local need = require "spec.support.need"
local shell = require "spec.support.shell"

ffi.cdef "int setenv(const char *, const char *, int); int unsetenv(const char *);"

-- stylua: ignore
local SYSFS = {
  ["cpu/type"] = "4",
  ["cpu/format/event"] = "config:0-7,32-35",
  ["cpu/format/umask"] = "config:8-15",
  ["cpu/format/edge"] = "config:18",
  ["cpu/format/cmask"] = "config:24-31",
  ["cpu/format/ldlat"] = "config1:0-15",
  ["cpu/format/wide"] = "config2:0-63",
  ["cpu/events/mem-loads"] = "event=0xcd,umask=0x1,ldlat=3",
  ["cpu/events/mem-loads.scale"] = "1",
  ["mesh_0/type"] = "17",
  ["mesh_0/cpumask"] = "0",
  ["mesh_0/format/event"] = "config:4-11",
  ["mesh_0/events/hops"] = "event=0x21",
}

-- stylua: ignore
local FIELDS = {
  "type", "config", "config1", "config2", "bp_type", "precise_ip", "pinned", "exclusive",
  "exclude_user", "exclude_kernel", "exclude_hv", "exclude_idle", "exclude_host", "exclude_guest",
}

local function hexadecimal(value)
  local number = type(value) == "boolean" and (value and 1 or 0) or value or 0
  return (require("bit").tohex(ffi.new("uint64_t", number)):gsub("^0+(.)", "%1"))
end

local function our_attr(text)
  local event, attr = events.parse(text)[1], {}
  for _, field in ipairs(FIELDS) do
    attr[field] = hexadecimal(event[field])
  end
  return attr
end

-- The first attr that perf tries, whether or not this machine can open it.
local function perf_attr(text, sysfs)
  need.tool "perf"
  local output = shell.temp_path "perf.data"
  local command = { "perf", "record", "-vv", "--no-bpf-event", "-N", "-o", output, "-e", text }
  local _, log = shell.run(shell.join(command, { "--", "/nonexistent" }), {
    env = { SYSFS_PATH = sysfs, PERF_CONFIG = "/dev/null" },
  })
  need.that(shell.check({ "perf", "version" }):find "^perf version 6%.1%f[%D]", "perf is not 6.1")
  local shown, attr = assert(log:match "perf_event_attr:(.-\n)%-%-%-", log), {}
  for _, field in ipairs(FIELDS) do
    local value = shown:match("%f[%w_]" .. field .. "[ }]+(%w+)\n") or "0"
    attr[field] = value:match "^0x(.*)" or ("%x"):format(tonumber(value))
  end
  return attr
end

describe("an event's spelling", function()
  local sysfs

  setup(function()
    sysfs = shell.temp_dir()
    for path, text in pairs(SYSFS) do
      path = sysfs .. "/bus/event_source/devices/" .. path
      shell.check { "mkdir", "-p", path:match "^(.*)/" }
      shell.write(path, text .. "\n")
    end
    shell.check { "ln", "-s", "/sys/devices", sysfs .. "/devices" }
    ffi.C.setenv("SYSFS_PATH", sysfs, 1)
  end)

  teardown(function()
    ffi.C.unsetenv "SYSFS_PATH"
  end)

  -- stylua: ignore
  for _, text in ipairs {
    "cycles", "instructions:u", "branch-misses:kpp", "ref-cycles:G", "idle-cycles-backend:HD",
    "cache-misses:uhIe", "L1-dcache-load-misses", "LLC-stores", "dTLB-prefetch-misses",
    "l1i-read-miss", "branch-loads", "node-store-misses", "r1a8", "rdeadbeefcafef00d:u",
    "faults", "cgroup-switches", "mem:0x1000", "mem:0xffffffff81000000:x", "mem:4096/8:w:u",
    "cpu/event=0x3c,umask=2,edge/u", "cpu/event=0x9c4/", "cpu/mem-loads/pp",
    "cpu/config=0x1234,config1=7/", "cpu/wide=0xfedcba9876543210/", "cpu/r1a8/", "mesh_0/hops/",
    "{cycles,instructions}:u",
  } do
    it(text .. " gives the attr that perf gives", function()
      assert.same(perf_attr(text, sysfs), our_attr(text))
    end)
  end

  -- perf 6.1 merges the bits of the two, and so samples at a latency of 31.
  it("lets a term replace that of a named event", function()
    assert.equal("1e", our_attr("cpu/mem-loads,ldlat=30/").config1)
  end)

  it("finds a unit's event by its name alone, with the unit's CPUs", function()
    local event = events.parse("hops")[1]
    assert.same({ 17, "210", { 0 } }, { event.type, hexadecimal(event.config), event.cpus })
  end)

  it("splits a list at the commas between events only", function()
    local text = "cpu/event=1,umask=2/, g{cs,mem:0x10/8:w,faults/period=9,name='a,b'/}:k,cycles:u"
    local found = {}
    for index, event in ipairs(events.parse(text)) do
      found[index] = { event.name, event.follower, event.exclude_user, event.group_name }
    end
    assert.same({
      { "cpu/event=1,umask=2/", false, false },
      { "cs", false, true, "g" },
      { "mem:0x10/8:w", true, true },
      { "a,b", true, true },
      { "cycles:u", false, false },
    }, found)
  end)

  for text, complaint in pairs {
    ["cylces:u"] = "did you mean 'cycles'?",
    ["mem-lods"] = "did you mean 'mem-loads'?",
    ["mesh0/hops/"] = "did you mean 'mesh_0'?",
    ["cpu/umsak=1/"] = "did you mean 'umask'?",
    ["cpu/umask=256/"] = "at most 8 bits",
    ["cpu/wide=0x10000000000000000/"] = "at most 64 bits",
    ["cpu/event=1"] = "'/' that closes the terms is missing",
    ["cycles/period=0/"] = "whole number from 1",
    ["cycles:z"] = "unknown modifier 'z'",
    ["cycles:pppp"] = "more than three",
    ["iTLB-stores"] = "unknown event",
    ["{cycles,cs"] = "'}' is missing",
    ["cycles,"] = "name is missing",
    ["cycles cs"] = "from 'cs' on",
    ["mem:here"] = "needs an address",
  } do
    it(text .. " is refused", function()
      local parsed, message = pcall(events.parse, text)
      assert.is_false(parsed)
      assert.matches(complaint, message, 1, true)
    end)
  end
end)
