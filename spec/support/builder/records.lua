-- The records other than samples. Sources: <linux/perf_event.h>, and perf.data-file-format.txt in
-- the Linux tree.
local Bytes = require "spec.support.builder.bytes"

local USER, KERNEL = 2, 1

-- Each kind has its `type`; its `body`, as "field:kind" pairs or as a function; and perhaps
-- `flags`, the fields that set bits of `misc`, and `defaults`.
local records = {}

local function either_id(values)
  local pid = values.pid or values.tid or 1
  return { pid = pid, tid = values.tid or pid }
end

local function mapping(values)
  local defaults = either_id(values)
  defaults.prot, defaults.flags = values.data and 3 or 5, 2
  defaults.misc = values.pid == -1 and KERNEL or USER
  return defaults
end

-- A new thread's parent is its process; a new process's is process 1.
local function family(values)
  local defaults = either_id(values)
  defaults.ppid = values.ppid or defaults.pid ~= defaults.tid and defaults.pid or 1
  defaults.ptid = defaults.ppid
  return defaults
end

records.mmap = {
  type = 1,
  body = "pid:u32 tid:u32 start:u64 size:u64 offset:u64 path:text",
  flags = { data = 0x2000 },
  defaults = mapping,
}
records.lost = { type = 2, body = "lost_id:u64 count:u64" }
records.comm = {
  type = 3,
  body = "pid:u32 tid:u32 comm:text",
  flags = { exec = 0x2000 },
  defaults = either_id,
}
records.exit = { type = 4, body = "pid:u32 ppid:u32 tid:u32 ptid:u32 time:u64", defaults = family }
records.throttle = { type = 5, body = "time:u64 id:u64 stream_id:u64" }
records.unthrottle = { type = 6, body = records.throttle.body }
records.fork = { type = 7, body = records.exit.body, flags = { exec = 0x2000 }, defaults = family }
records.read = {
  type = 8,
  body = function(out, values, event)
    out:pack("u32 u32", values.pid, values.tid)
    event.write_counters(out, values, event)
  end,
  defaults = either_id,
}
records.mmap2 = {
  type = 10,
  body = function(out, v)
    out:pack("u32 u32 u64 u64 u64", v.pid, v.tid, v.start, v.size, v.offset)
    if v.build_id then
      out:pack("u8 c3 c20", #v.build_id / 2, "", Bytes.from_hex(v.build_id))
    else
      out:pack("u32 u32 u64 u64", v.major, v.minor, v.inode, v.generation)
    end
    out:pack("u32 u32 text", v.prot, v.flags, v.path)
  end,
  flags = { data = 0x2000, build_id = 0x4000 },
  defaults = mapping,
}
records.aux = { type = 11, body = "offset:u64 size:u64 flags:u64" }
records.itrace_start = { type = 12, body = "pid:u32 tid:u32", defaults = either_id }
records.lost_samples = { type = 13, body = "count:u64" }
records.switch = { type = 14, body = "", flags = { out = 0x2000, preempted = 0x4000 } }
records.switch_cpu_wide =
  { type = 15, body = "other_pid:u32 other_tid:u32", flags = records.switch.flags }
records.namespaces = {
  type = 16,
  body = function(out, values)
    out:pack("u32 u32 u64", values.pid, values.tid, #values.namespaces)
    for _, namespace in ipairs(values.namespaces) do
      out:pack("u64 u64", namespace.device, namespace.inode)
    end
  end,
  defaults = either_id,
}
records.ksymbol = { type = 17, body = "address:u64 size:u32 kind:u16 flags:u16 name:text" }
records.bpf_event = { type = 18, body = "kind:u16 flags:u16 program:u32 tag:c8" }
records.cgroup = { type = 19, body = "cgroup:u64 path:text" }
records.text_poke = {
  type = 20,
  body = function(out, v)
    out:pack("u64 u16 u16 raw", v.address, #v.old, #v.new, v.old .. v.new)
    out:zeros(-(4 + #v.old + #v.new) % 8)
  end,
}
records.aux_output_hw_id = { type = 21, body = "hw_id:u64" }
records.callchain_deferred = { type = 22, body = "cookie:u64 callchain:counted" }

records.event_type = { type = 65, body = "config:u64 name:text" }
records.build_id = {
  type = 67,
  body = function(out, v)
    local id = Bytes.from_hex(v.build_id)
    out:pack("u32 c20 u8 c3", v.pid or -1, id, #id, "")
    out:raw(v.path, #v.path + 64 - #v.path % 64)
  end,
  flags = { build_id = 0x8000 },
  defaults = function(values)
    return { misc = values.kernel and KERNEL or USER }
  end,
}
records.round = { type = 68, body = "" }
records.id_index = {
  type = 69,
  body = function(out, entries)
    out:u64(#entries)
    for _, entry in ipairs(entries) do
      out:words { entry.id, entry.index or 0, entry.cpu or -1, entry.tid or -1 }
    end
  end,
}
records.auxtrace_info = { type = 70, body = "kind:u32 reserved:u32 private:words" }
records.auxtrace = {
  type = 71,
  body = function(out, v)
    out:pack("u64 u64 u64", #v.trace, v.offset, v.reference)
    out:pack("u32 u32 u32 u32", v.index, v.tid, v.cpu, 0)
  end,
  after = "trace",
}
records.auxtrace_error = {
  type = 72,
  body = "kind:u32 code:u32 cpu:u32 pid:u32 tid:u32 format:u32 ip:u64 time:u64 message:c64",
}
records.thread_map = {
  type = 73,
  body = function(out, threads)
    out:u64(#threads)
    for _, thread in ipairs(threads) do
      out:pack("u64 c16", thread.pid, thread.comm)
    end
  end,
}
records.cpu_map = {
  type = 74,
  body = function(out, cpus)
    out:pack("u16 u16" .. (" u16"):rep(#cpus), 0, #cpus, unpack(cpus))
    out:zeros(-(4 + 2 * #cpus) % 8)
  end,
}
records.stat_config = {
  type = 75,
  body = function(out, terms)
    out:u64(#terms)
    for _, term in ipairs(terms) do
      out:pack("u64 u64", term.tag, term.value)
    end
  end,
}
records.stat = { type = 76, body = "id:u64 cpu:u32 thread:u32 value:u64 enabled:u64 running:u64" }
records.stat_round = { type = 77, body = "kind:u64 time:u64" }
records.event_update = {
  type = 78,
  body = function(out, v, event)
    out:pack("u64 u64", v.kind or v.unit and 0 or v.scale and 1 or 2, v.id or event.ids[1])
    out:pack(
      v.payload and "raw" or v.scale and "double" or "text",
      v.payload or v.scale or v.unit or v.name
    )
  end,
}
records.time_conv = {
  type = 79,
  body = function(out, v)
    out:pack("u64 u64 u64", v.shift, v.mult, v.zero)
    if v.short then return end
    out:pack("u64 u64 u8 u8 c6", v.cycles, v.mask, v.cap_user_time_zero, v.cap_user_time_short)
  end,
}
records.finished_init = { type = 82, body = "" }

return records
