-- The recordings that each release made. The text beside each is what stock perf read from it.
local build = require "spec.support.build"
local compare = require "spec.support.compare"
local reading = require "spec.support.reading"
local shell = require "spec.support.shell"

local RELEASES, SYMFS = { "0.1.0" }, "spec/fixtures/symfs"

local KINDS = {
  plain = { complete = true, source = "snapshots" },
  compressed = { complete = true, source = "snapshots" },
  killed = { complete = false, source = "snapshots" },
  stamped = { complete = true, source = "anchor" },
}

local function samples_in(text)
  local samples = {}
  local pattern = "(%d+) %[(%d+)%] (%S+) (%S+) +(%d+)%.(%d+):[^\n]*\n%s+%x+ ([%w_]+)"
  for tid, cpu, day, time, seconds, fraction, sym in text:gmatch(pattern) do
    local when, time_ns = ("%sT%sZ"):format(day, time), tonumber(seconds .. fraction)
    samples[#samples + 1] = { tonumber(tid), tonumber(cpu), when, time_ns, sym }
  end
  return samples
end

for _, release in ipairs(RELEASES) do
  for kind, facts in pairs(KINDS) do
    describe(("the %s recording of %s #portable"):format(kind, release), function()
      local stem = ("spec/fixtures/%s/%s"):format(release, kind)
      local expected = shell.read(stem .. ".txt")

      it("prints as it did in perf", function()
        local flags = { "script", "--ns", "-F", "+tod", "--symfs", SYMFS, stem .. ".data" }
        local stdout, _, status = build.perfclock(flags, { env = { TZ = "UTC" } })
        assert.equal(0, status)
        compare.texts(expected, stdout)
      end)

      it("is read whole, with its clock", function()
        local rec, samples = reading.open(stem .. ".data", { symfs = SYMFS, tz = "UTC" }), {}
        for s in rec:samples() do
          samples[#samples + 1] = { s.tid, s.cpu, s.when, tonumber(s.time_ns), s.sym }
        end
        compare.lists(samples_in(expected), samples)
        assert.same(facts, { complete = rec.complete, source = rec.clock.source })
        assert.same({ "demo", 0 }, { rec.info.host, rec.lost })
      end)
    end)
  end
end
