-- Writes perf.data by hand, sharing no code with the core.
--
--   local file = builder.new { order = "big", layout = "pipe" }
--   file:event { name = "cycles", type = 0, sample = "ip tid time callchain", clockid = 1 }
--   file:feature("clock_data", { time = 5e9, wall = "1798898587250113042" })
--   file:comm { pid = 7, comm = "shop", time = 5e9 }
--   file:mmap2 { pid = 7, start = 0x400000, size = 0x1000, path = "/opt/shop", time = 5e9 }
--   file:sample { pid = 7, time = 6e9, ip = "0xffffffff81000000", callchain = { 0x400010 } }
--   file:round()
--   local rec = perfclock.open(file:write())
--
-- Times are nanoseconds. An integer is a number, an FFI integer, or text in decimal or after "0x".
-- What is left out is zero, but for `pid` and `tid` (each other, or 1) and `period` (1).
-- Methods return the builder unless they say otherwise, so they chain.
local Bytes = require "spec.support.builder.bytes"
local Event = require "spec.support.builder.event"
local features = require "spec.support.builder.features"
local layout = require "spec.support.builder.layout"
local records = require "spec.support.builder.records"
local shell = require "spec.support.shell"

local builder = {
  integer = Bytes.integer,
  -- Markers in a call chain. USER_DEFERRED is followed by the cookie of a `callchain_deferred`.
  HYPERVISOR = -32,
  KERNEL = -128,
  USER = -512,
  USER_DEFERRED = -640,
}

local File = {}
File.__index = File

local SAMPLE, FIRST_RECORDER_TYPE, LEGACY_REFERENCE, COMPRESSED2 = 9, 64, 69, 83
local KERNEL_START = Bytes.integer "0x8000000000000000"

local function with_defaults(values, defaults)
  local merged = {}
  for _, source in ipairs { defaults, values or {} } do
    for key, value in pairs(source) do
      merged[key] = value
    end
  end
  return merged
end

--- Options, with the default first:
---   order       "little", "big"
---   bits        64, 32: the width of the recorder's `long`
---   layout      "file", "pipe", "directory"
---   magic       "PERFILE2", "PERFFILE"
---   attr_size   128; 72 under PERFFILE; 96 if an event has an `extra_clock`
---   compress    nil, 81, 83: the type of the records that the kernel's are packed in
---   piece       how many bytes go into each of those (30000), whatever records that cuts through
---   unfinished  true for what a killed recorder leaves: a data size of zero, and no features
--- Except under PERFFILE, the features hostname, arch and event_desc are there to begin with.
function builder.new(options)
  options =
    with_defaults(options, { bits = 64, layout = "file", magic = "PERFILE2", piece = 30000 })
  local file = setmetatable({
    options = options,
    machine = { big = options.order == "big", long = options.bits / 8 },
    events = {},
    features = {},
    formats = {},
    parts = {},
  }, File)
  if options.magic == "PERFILE2" then
    file:feature("hostname", "example"):feature("arch", "x86_64"):feature("event_desc", file.events)
  end
  if options.compress then file:feature("compressed", {}) end
  if options.layout == "directory" then file:feature("dir_format", 1) end
  return file:part()
end

--- Values as bytes in the file's order: `file:pack("u16 u32 c16", 1, -2, "sh")`. The kinds are u8,
--- u16, u32, u64, long, double, cN (N bytes), raw, text, sized, words and counted: see bytes.lua.
function File:pack(kinds, ...)
  return Bytes.new(self.machine):pack(kinds, ...):string()
end

-- Events ------------------------------------------------------------------------------------------

--- Adds an event and returns it. Records belong to the first unless they say `event = `; a file
--- that has none by its first record gets the default one. Options:
---   name         "cpu-clock", with `type` 1 and `config` 0
---   sample       "identifier ip tid time cpu period": PERF_SAMPLE_ names, in lower case
---   read         any of "enabled running id group lost"
---   branches     PERF_SAMPLE_BRANCH_ names, such as "any hw_index counters"
---   ids          { 100 } for the first event, { 200 } for the second, and so on
---   period, freq, clockid
---   extra_clock  the id of the second clock that was proposed in 2014
---   size         what the attr says its size is; `attr_tail` is the bytes from 144 on
--- and every other member and flag of perf_event_attr by name; `sample_id_all` is true.
function File:event(options)
  local event = Event.new(with_defaults(options, {
    name = "cpu-clock",
    type = 1,
    config = 0,
    period = 1,
    sample = "identifier ip tid time cpu period",
    sample_id_all = true,
    ids = { 100 * (#self.events + 1) },
  }))
  self.events[#self.events + 1] = event
  if event.options.extra_clock then self.options.attr_size = self.options.attr_size or 96 end
  return event
end

--- Adds a tracepoint and returns it. `format` is the text of its file in tracefs, and `system` the
--- folder that this is in. Other options are those of `event`. Its samples take `raw`.
function File:tracepoint(options)
  self.formats[#self.formats + 1] = options
  self:feature("tracing_data", self.formats)
  return self:event(with_defaults(options, {
    name = options.system .. ":" .. (options.format:match "name: (%S+)" or ""),
    type = 2,
    config = tonumber(options.format:match "ID: (%d+)"),
    sample = "identifier ip tid time cpu period raw",
  }))
end

function File:attr_size()
  return self.options.attr_size or self.options.magic == "PERFFILE" and 72 or 128
end

-- Features ----------------------------------------------------------------------------------------

--- Sets a feature, or with `false` removes it. By name, the value is:
---   hostname, osrelease, version, arch, cpudesc, cpuid    text
---   nrcpus, total_mem, clockid (the resolution)           a number
---   cmdline       a list of text
---   clock_data    { wall, time, clockid = 1, version = 1 }
---   sample_time   { first, last }
---   build_id      a list of { path, build_id (in hexadecimal), kernel }
---   group_desc    a list of { name, leader, members }
---   pmu_mappings  a list of { type, name }
--- For any other name, and by number, it is the payload's bytes. `claimed_size` is a lie for the
--- file's table to tell.
function File:feature(which, value, claimed_size)
  local number = tonumber(which) or assert(features.numbers[which], "no such feature")
  self.features[number] = value and { value, features.writers[which], claimed_size } or nil
  return self
end

--- The bytes of a feature that was set.
function File:payload(which)
  local value, write = unpack(self.features[features.numbers[which] or which], 1, 2)
  if not write then return value end
  local out = Bytes.new(self.machine)
  write(out, value, self)
  return out:string()
end

local function encoded_features(file)
  local list = {}
  for number, feature in pairs(file.features) do
    list[#list + 1] = { number, file:payload(number), claimed_size = feature[3] }
  end
  table.sort(list, function(a, b)
    return a[1] < b[1]
  end)
  return list
end

-- Records -----------------------------------------------------------------------------------------

--- In a directory, sends the records that follow to `data.N`, or without a number to `data`.
function File:part(number)
  local name = number and "data." .. number or "data"
  self.parts[name] = self.parts[name] or { out = Bytes.new(self.machine) }
  self.current = self.parts[name]
  return self
end

local function pack_pending(file, part)
  local pending, options, out = part.pending, file.options, part.out
  if not pending then return end
  part.compress = part.compress or require "spec.support.builder.zstd"()
  for offset = 0, pending.size - 1, options.piece do
    local packed =
      part.compress(pending.data + offset, math.min(options.piece, pending.size - offset))
    local padding = -#packed % 8
    if options.compress == COMPRESSED2 then
      out:pack("u32 u16 u16 u64 raw", COMPRESSED2, 0, 16 + #packed + padding, #packed, packed)
      out:zeros(padding)
    else
      out:pack("u32 u16 u16 raw", options.compress, 0, 8 + #packed, packed)
    end
  end
  part.pending = nil
end

-- Where a record of this type goes: only the kernel's are compressed.
local function destination(file, type)
  local part = file.current
  if type < FIRST_RECORDER_TYPE and file.options.compress then
    part.pending = part.pending or Bytes.new(file.machine)
    return part.pending
  end
  pack_pending(file, part)
  return part.out
end

local function finish_record(out, start, type, misc)
  assert(out.size - start < 2 ^ 16, "too long for one record")
  out:set(start, 4, type)
  out:set(start + 4, 2, misc)
  out:set(start + 6, 2, out.size - start)
end

local function event_of(file, values)
  return values.event or file.events[1] or file:event()
end

--- Adds a sample. Its values go by the names in the event's `sample`, and:
---   pid, tid, id
---   read        { value, enabled, running, id, lost }; for a group, a list of { value, id, lost }
---               that also has `enabled` and `running`
---   callchain   a list of addresses and markers
---   raw, aux    bytes; `raw` is padded as the kernel does it, unless `unpadded` is true
---   branches    list of { from, to, mispredicted, predicted, in_transaction, abort, cycles, type,
---               speculation, new_type, privilege, counters } that may have `hw_index`
---   regs_user, regs_intr   a list of values that may have `abi` (2) and `simd = { vectors,
---               predicates }`, each a list of lists of words; nil for no registers
---   stack_user  bytes; nil for no stack
---   weight      for weight_struct, a list of its three parts
---   extra_clock, misc (the kernel's mode if `ip` has its top bit set, else the user's)
---   tail        bytes to follow the last part
function File:sample(values)
  local event, out = event_of(self, values), destination(self, SAMPLE)
  local start = out:zeros(8)
  event.write_sample(out, values, event)
  if values.tail then out:raw(values.tail) end
  local mode = Bytes.integer(values.ip) >= KERNEL_START and 1 or 2
  finish_record(out, start, SAMPLE, values.misc or mode)
  return self
end

local function write_body(out, body, values, event)
  if type(body) == "function" then return body(out, values, event) end
  for name, kind in body:gmatch "(%S+):(%S+)" do
    out:pack(kind, values[name])
  end
end

-- Appends to `out` a record of a kind in records.lua, given by name or as such a table.
function File:encode(out, kind, values)
  kind = records[kind] or kind
  values = with_defaults(values, kind.defaults and kind.defaults(values or {}) or {})
  local event, start, misc = event_of(self, values), out:zeros(8), values.misc or 0
  write_body(out, kind.body, values, event)
  out:raw(values.tail)
  if kind.type < FIRST_RECORDER_TYPE then event.write_trailer(out, values, event) end
  for name, flag in pairs(kind.flags or {}) do
    if values[name] then misc = misc + flag end
  end
  finish_record(out, start, kind.type, misc)
  out:raw(values[kind.after])
  return self
end

-- A method for each kind in records.lua, which names their values: `file:comm { ... }`, `:mmap2`,
-- `:fork`, `:exit`, `:lost`, `:switch`, `:round` and the rest. The kernel's also take the values of
-- their trailer (pid, tid, time, cpu, id, event), and all take `misc` and `tail`.
for name, kind in pairs(records) do
  File[name] = function(file, values)
    return file:encode(destination(file, kind.type), kind, values)
  end
end

--- Adds a record of any type around `body`. One of the kernel's gets its trailer from `values`.
function File:record(type, body, values)
  local kind = { type = type, body = "body:raw" }
  return self:encode(destination(self, type), kind, with_defaults(values, { body = body }))
end

--- Adds bytes among the records, as they are. With `packed`, inside the compressed stream.
function File:raw(bytes, packed)
  destination(self, packed and SAMPLE or FIRST_RECORDER_TYPE):raw(bytes)
  return self
end

--- How many bytes of records there are so far. Add the offset that `bytes` returns for a position.
function File:size()
  pack_pending(self, self.current)
  return self.current.out.size
end

-- Clock references that never reached mainline ----------------------------------------------------
-- These three belong under PERFFILE, and take { wall, time }. The fourth is an `extra_clock`.

local function timeval(file, wall)
  wall = Bytes.integer(wall)
  return file:pack("long long", wall / 1e9, wall % 1e9 / 1e3)
end

--- December 2010: feature 3, to the microsecond.
function File:legacy_header(values)
  return self:feature(3, self:pack("u64 raw", values.time, timeval(self, values.wall)))
end

--- February 2011: record 69, to the microsecond.
function File:legacy_record(values)
  return self:record(
    LEGACY_REFERENCE,
    self:pack("raw u64", timeval(self, values.wall), values.time)
  )
end

--- February 2011: a sample of software event 9, which is added like the first event but with raw
--- data. `raw` overrides the reading.
function File:legacy_sample(values)
  local sample = event_of(self, {}).options.sample:gsub(" raw", "") .. " raw"
  self.legacy_event = self.legacy_event
    or self:event { name = "realtime", config = 9, sample = sample }
  local reading =
    { event = self.legacy_event, raw = self:pack("u64", values.wall), unpadded = true }
  return self:sample(with_defaults(values, reading))
end

-- The result --------------------------------------------------------------------------------------

local function records_of(file, name)
  pack_pending(file, file.parts[name])
  return file.parts[name].out:string()
end

--- Returns the bytes of the file, the pipe or the directory's `data`; and the offset in them of the
--- first record that was added.
function File:bytes()
  event_of(self, {})
  return layout[self.options.layout](self, records_of(self, "data"), encoded_features(self))
end

--- Writes the recording, by default to a new scratch path, and returns the path.
function File:write(path)
  path = path or shell.temp_path "built.data"
  if self.options.layout ~= "directory" then return shell.write(path, (self:bytes())) end
  shell.check { "mkdir", "-p", path }
  for name in pairs(self.parts) do
    shell.write(path .. "/" .. name, name == "data" and self:bytes() or records_of(self, name))
  end
  return path
end

return builder
