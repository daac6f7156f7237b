-- An event: its perf_event_attr, its samples, and the trailer of its other records.
-- The layouts are those of <linux/perf_event.h>.
local Bytes = require "spec.support.builder.bytes"
local bit = require "bit"

local Event = {}
Event.__index = Event

local function words(text)
  local list = {}
  for word in text:gmatch "%S+" do
    list[#list + 1] = word
  end
  return list
end

local function positions(text)
  local by_name = {}
  for index, name in ipairs(words(text)) do
    by_name[name] = index - 1
  end
  return by_name
end

local sample_bits = positions [[ip tid time addr read callchain id cpu period stream_id raw
  branch_stack regs_user stack_user weight data_src identifier transaction regs_intr phys_addr aux
  cgroup data_page_size code_page_size weight_struct]]
local read_bits = positions "enabled running id group lost"
local branch_bits = positions [[user kernel hv any any_call any_return ind_call abort_tx in_tx no_tx
  cond call_stack ind_jump call no_flags no_cycles type_save hw_index priv_save counters]]
local flag_bits = positions [[disabled inherit pinned exclusive exclude_user exclude_kernel
  exclude_hv exclude_idle mmap comm freq inherit_stat enable_on_exec task watermark precise_ip -
  mmap_data sample_id_all exclude_host exclude_guest exclude_callchain_kernel
  exclude_callchain_user mmap2 comm_exec use_clockid context_switch write_backward namespaces
  ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap
  defer_callchain defer_output]]

-- What follows the flags.
local later_members = words [[wakeup_events:u32 bp_type:u32 config1:u64 config2:u64
  branch_sample_type:u64 sample_regs_user:u64 sample_stack_user:u32 clockid:u32
  sample_regs_intr:u64 aux_watermark:u32 sample_max_stack:u16 reserved:u16 aux_sample_size:u32
  aux_action:u32 sig_data:u64 config3:u64 config4:u64]]

-- The names in `text` as a set and as a mask.
local function choose(text, bits)
  local set, mask = {}, 0
  for _, name in ipairs(words(text or "")) do
    set[name], mask = true, mask + 2 ^ assert(bits[name], "no such bit: " .. name)
  end
  return set, mask
end

local function count_bits(mask)
  local count = 0
  for position = 0, 63 do
    count = count + tonumber(bit.band(bit.rshift(Bytes.integer(mask), position), 1))
  end
  return count
end

local function write_registers(out, registers, mask)
  out:u64(registers and (registers.abi or 2) + (registers.simd and 4 or 0))
  if not registers then return end
  for index = 1, count_bits(mask) do
    out:u64(registers[index])
  end
  if not registers.simd then return end
  local vectors, predicates = registers.simd.vectors or {}, registers.simd.predicates or {}
  out:pack("u16 u16 u16 u16", #vectors, #(vectors[1] or ""), #predicates, #(predicates[1] or ""))
  for _, group in ipairs { vectors, predicates } do
    for _, register in ipairs(group) do
      out:words(register)
    end
  end
end

local branch_flags = {
  mispredicted = { 0, 1 },
  predicted = { 1, 1 },
  in_transaction = { 2, 1 },
  abort = { 3, 1 },
  cycles = { 4, 16 },
  type = { 20, 4 },
  speculation = { 24, 2 },
  new_type = { 26, 4 },
  privilege = { 30, 3 },
}

-- Each writes one part of a sample. A part that is not here is one word, under its own name.
local parts = {}

function parts.id(out, values, event)
  out:u64(values.id or event.ids[1])
end
parts.identifier = parts.id

function parts.tid(out, values)
  out:u32(values.pid or values.tid or 1)
  out:u32(values.tid or values.pid or 1)
end

function parts.cpu(out, values)
  out:u32(values.cpu)
  out:u32(0)
end

function parts.period(out, values)
  out:u64(values.period or 1)
end

function parts.read(out, values, event)
  local read, format = values.read or {}, event.read_format
  out:u64(format.group and #read or read.value)
  if format.enabled then out:u64(read.enabled) end
  if format.running then out:u64(read.running) end
  for _, member in ipairs(format.group and read or { read }) do
    if format.group then out:u64(member.value) end
    if format.id then out:u64(member.id or event.ids[1]) end
    if format.lost then out:u64(member.lost) end
  end
end

function parts.callchain(out, values)
  out:counted(values.callchain)
end

function parts.raw(out, values)
  local raw = values.raw or ""
  local size = values.unpadded and #raw or #raw + (4 - #raw) % 8
  out:u32(size)
  out:raw(raw, size)
end

function parts.branch_stack(out, values, event)
  local branches = values.branches or {}
  out:u64(#branches)
  if event.branch_type.hw_index then out:u64(branches.hw_index) end
  for _, branch in ipairs(branches) do
    local flags = {}
    for name, place in pairs(branch_flags) do
      flags[#flags + 1] = { place[1], place[2], branch[name] }
    end
    out:pack("u64 u64 bit_fields", branch.from, branch.to, flags)
  end
  for _, branch in ipairs(event.branch_type.counters and branches or {}) do
    out:u64(branch.counters)
  end
end

function parts.regs_user(out, values, event)
  write_registers(out, values.regs_user, event.options.sample_regs_user)
end

function parts.regs_intr(out, values, event)
  write_registers(out, values.regs_intr, event.options.sample_regs_intr)
end

function parts.stack_user(out, values, event)
  local stack = values.stack_user
  local room = stack and math.max(event.options.sample_stack_user or 0, #stack + -#stack % 8) or 0
  out:u64(room)
  if room == 0 then return end
  out:raw(stack, room)
  out:u64(#stack)
end

function parts.weight_struct(out, values)
  local weight = type(values.weight) == "table" and values.weight or { values.weight }
  out:u64(Bytes.integer((weight[3] or 0) * 2 ^ 16 + (weight[2] or 0)) * 2 ^ 32 + (weight[1] or 0))
end

function parts.aux(out, values)
  out:u64(#(values.aux or ""))
  out:raw(values.aux)
end

local sample_order = words [[identifier ip tid time addr id stream_id cpu period read callchain raw
  branch_stack regs_user stack_user weight weight_struct data_src transaction extra_clock regs_intr
  phys_addr cgroup data_page_size code_page_size aux]]
local trailer_order = words "tid time id stream_id cpu extra_clock identifier"

-- One function that writes the sampled parts in turn. Straight-line code is what LuaJIT compiles
-- well, and a spec may write a million samples.
local function writer(order, sampled)
  local lines = { "local parts = ... return function(out, values, event)" }
  for _, name in ipairs(order) do
    local line = parts[name] and "parts.%s(out, values, event)" or "out:u64(values.%s)"
    if sampled[name] then lines[#lines + 1] = line:format(name) end
  end
  return assert(loadstring(table.concat(lines, "\n") .. " end"))(parts)
end

function Event.new(options)
  local event = setmetatable({ options = options, name = options.name, ids = options.ids }, Event)
  local sampled
  sampled, event.sample_type = choose(options.sample, sample_bits)
  event.read_format, event.read_mask = choose(options.read, read_bits)
  event.branch_type, event.branch_mask = choose(options.branches, branch_bits)
  if options.extra_clock then
    sampled.extra_clock, event.sample_type = true, event.sample_type + 2 ^ 18
  end
  event.write_sample = writer(sample_order, sampled)
  event.write_trailer = writer(options.sample_id_all and trailer_order or {}, sampled)
  event.write_counters = parts.read
  return event
end

--- The perf_event_attr, in `size` bytes.
function Event:attr(machine, size)
  local options, out = self.options, Bytes.new(machine)
  local implied = {
    freq = options.freq ~= nil,
    use_clockid = options.clockid ~= nil,
    branch_sample_type = self.branch_mask,
  }
  out:pack("u32 u32 u64", options.type, options.size or size, options.config)
  out:pack("u64 u64 u64", options.freq or options.period, self.sample_type, self.read_mask)
  local flags = { { 26, 5, options.extra_clock } }
  for name, position in pairs(flag_bits) do
    flags[#flags + 1] =
      { position, name == "precise_ip" and 2 or 1, implied[name] or options[name] }
  end
  out:bit_fields(flags)
  for _, member in ipairs(later_members) do
    local name, kind = member:match "(.*):(.*)"
    out[kind](out, options[name] or implied[name])
  end
  out:raw(options.attr_tail)
  return Bytes.new(machine):pack("c" .. size, out:string()):string()
end

return Event
