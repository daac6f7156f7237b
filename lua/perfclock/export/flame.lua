-- What folded stacks, the flame graph and the page share: a weighted call tree, and words for it.
local Pass = require "perfclock.pass"
local core = require "perfclock.core"
local ffi = require "ffi"
local recorded = require "perfclock.recorded"
local spelling = require "perfclock.spelling"

local C = core.C

local flames = {}

---@type table<string, perfclock.WriterOption>
flames.OPTIONS = {
  offcpu = {
    name = "offcpu",
    types = "boolean",
    help = "Weigh stacks by the time that they were blocked.",
  },
  by = {
    name = "by",
    types = "string|table",
    argname = "KEYS",
    help = "What stacks begin with: any of host,comm,pid,tid,cpu, or none; by default comm.",
  },
  title = { name = "title", types = "string", argname = "TEXT", help = "A title of your own." },
}

-- What each key needs to have been recorded.
local KEYS = {
  host = 0,
  comm = 0,
  none = 0,
  pid = C.PERFCLOCK_HAS_TASK,
  tid = C.PERFCLOCK_HAS_TASK,
  cpu = C.PERFCLOCK_HAS_CPU,
}

---@param succeeded any false, or a null pointer, if memory ran out
---@return any
function flames.check(succeeded)
  if succeeded == nil or succeeded == false then error("out of memory", 0) end
  return succeeded
end

---The names of the view's hosts, each once.
---@param view perfclock.View
---@return string[]
function flames.hosts(view)
  local hosts, seen = {}, {}
  for _, input in ipairs(view._inputs) do
    local host = input.recording:host()
    if host and not seen[host] then hosts[#hosts + 1] = host end
    seen[host or ""] = true
  end
  return hosts
end

---An empty `perfclock_flame *`.
---@param view perfclock.View
---@param by string|string[]|nil
---@param drawn boolean for a picture, which keeps objects apart, and by default hosts
---@return any
function flames.new(view, by, drawn)
  by = by or drawn and #flames.hosts(view) > 1 and "host,comm" or "comm"
  local keys, given = {}, require("perfclock.filter").list(by, "by")
  for _, item in ipairs(given) do
    if type(item) ~= "string" then error(("'by' takes keys, not a %s"):format(type(item)), 0) end
  end
  for name in table.concat(given, ","):gmatch "[^,%s]+" do
    if not KEYS[name] then error(spelling.unknown("key", name, KEYS), 0) end
    if KEYS[name] ~= 0 then recorded.check(view._timeline, KEYS[name], name) end
    if name ~= "none" then keys[#keys + 1] = C["PERFCLOCK_KEY_" .. name:upper()] end
  end
  Pass.expect_symbols(view)
  local flame = C.perfclock_flame_new(ffi.new("perfclock_key[?]", #keys, keys), #keys, drawn)
  return ffi.gc(flames.check(flame), C.perfclock_flame_free)
end

---A finished `perfclock_flame *` of the view.
---@param view perfclock.View
---@param options { by: string|string[]|nil, offcpu: boolean? }
---@param drawn boolean
---@return any
function flames.of(view, options, drawn)
  local flame = flames.new(view, options.by, drawn)
  local function add(batch)
    flames.check(C.perfclock_flame_add(flame, batch))
  end
  if options.offcpu then
    local states = require "perfclock.summary.states"
    states.check(view, "an off-CPU graph")
    if not states.recorded(view).stacks then
      view._inputs[1].recording:say "its switches have no stacks; record with --offcpu"
    end
    flames.check(C.perfclock_flame_count_blocked(flame, states.inputs(view)))
    states.run(view, add)
  else
    Pass.run(view, "unordered", add)
  end
  flames.check(C.perfclock_flame_finish(flame))
  return flame
end

---Frees a flame, which the collector takes for small.
---@param flame any
---@return number count of its samples or waits
function flames.release(flame)
  local count = tonumber(C.perfclock_flame_count(flame)) --[[@as number]]
  C.perfclock_flame_free(ffi.gc(flame, nil))
  return count
end

---@param options { offcpu: boolean? }
---@return boolean
function flames.one_event(options)
  return not options.offcpu
end

---Whether the periods of an event are nanoseconds.
---@param view perfclock.View
---@param name string
---@return boolean
function flames.counts_time(view, name)
  for _, entry in ipairs(recorded.events(view._timeline)) do
    if entry.recording:name(entry.event.name) == name then
      return entry.event.counts_ns and bit.band(entry.event.has, C.PERFCLOCK_HAS_PERIOD) ~= 0
    end
  end
  return false
end

-- For each kind of frame: hue, saturation and lightness, and how far shades move the first and the
-- last. All take dark text.
local LABEL, UNKNOWN = { 220, 14, 80, 0, 0 }, { 30, 8, 76, 0, 5 }
local TINTS = {
  on = { LABEL, { 14, 92, 68, 30, 7 }, { 150, 42, 62, 26, 9 }, UNKNOWN },
  off = { LABEL, { 198, 80, 70, 26, 8 }, { 250, 62, 78, 26, 6 }, UNKNOWN },
}

---@param hue number
---@param saturation number
---@param lightness number
---@return string
local function hexadecimal(hue, saturation, lightness)
  local reach = saturation * math.min(lightness, 1 - lightness)
  local function channel(offset)
    local turn = (offset + hue / 30) % 12
    return 255 * (lightness - reach * math.max(-1, math.min(turn - 3, 9 - turn, 1)))
  end
  return ("#%02x%02x%02x"):format(channel(0), channel(8), channel(4))
end

---The colours of frames, by `kind + 1` and `shade + 1` of a `perfclock_tint`.
---@param offcpu boolean?
---@return string[][]
function flames.palette(offcpu)
  local palette, shades = {}, C.PERFCLOCK_SHADES
  for kind, tint in ipairs(TINTS[offcpu and "off" or "on"]) do
    palette[kind] = {}
    for shade = 0, shades - 1 do
      local hue = tint[1] + tint[4] * shade / (shades - 1)
      local lightness = tint[3] + tint[5] * (shade * 3 % shades) / (shades - 1)
      palette[kind][shade + 1] = hexadecimal(hue, tint[2] / 100, lightness / 100)
    end
  end
  return palette
end

---What a reader of a picture must know about its recording.
---@param view perfclock.View
---@return string[]
function flames.caveats(view)
  local caveats = {}
  if view.lost > 0 then
    caveats[1] = require("perfclock.summary.tabular").count(view.lost)
      .. " records were lost while recording"
  end
  if view.complete == false then caveats[#caveats + 1] = "the recording is cut off" end
  if (view.clock.error or 0) > 1e-3 then
    local doubt = require("perfclock.time.duration").describe(view.clock.error)
    caveats[#caveats + 1] = "times of day may be wrong by up to " .. doubt
  end
  return caveats
end

---The text of a file in perfclock/page.
---@param name string
---@return string
function flames.source(name)
  local module = assert(package.searchpath("perfclock.export.flame", package.path))
  local file = assert(io.open(module:gsub("export/flame%.lua$", "page/") .. name))
  local text = file:read "*a"
  file:close()
  return text
end

return flames
