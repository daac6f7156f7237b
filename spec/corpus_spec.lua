-- Public recordings from other tools, versions and machines. They are not ours to ship, so these
-- specs run only where a folder of them, with its MANIFEST.tsv, lies beside the checkout.
local build = require "spec.support.build"
local ffi = require "ffi"
local need = require "spec.support.need"
local reading = require "spec.support.reading"
local shell = require "spec.support.shell"

local folder = build.root .. "/../shared/corpus/"

-- The manifest's digest is of these lines, sorted.
local function sample_lines(rec)
  local lines = {}
  for s in rec:samples() do
    local time = tostring(ffi.cast("uint64_t", s.time_ns or 0)):sub(1, -4)
    lines[#lines + 1] = ("%d %d %s %s\n"):format(
      s.pid or 0,
      s.tid or 0,
      time,
      (s.ip or "0x0"):sub(3)
    )
  end
  table.sort(lines)
  return lines
end

local function digest(lines)
  return shell.check({ "sha256sum" }, { stdin = table.concat(lines) }):match "^%x+"
end

describe("the public corpus #portable", function()
  if not shell.exists(folder .. "MANIFEST.tsv") then
    it("is read", function()
      need.skip "there is no ../shared/corpus"
    end)
    return
  end

  local manifest = shell.read(folder .. "MANIFEST.tsv")
  for name, count, expected in manifest:gmatch "\n(%S+)\t(%d+)\t(%x+)" do
    it("gives the samples of " .. name, function()
      local rec = reading.open(folder .. name)
      local lines = sample_lines(rec)
      assert.equal(tonumber(count), #lines)
      assert.equal(expected, digest(lines))
      assert.equal(#lines, rec:count())
      assert.is_true(rec.complete)
      rec:close()
    end)
  end
end)
