-- The payloads of features. Source: perf.data-file-format.txt in the Linux tree.
local features = { numbers = {}, writers = {} }

local names = [[tracing_data build_id hostname osrelease version arch nrcpus cpudesc cpuid total_mem
  cmdline event_desc cpu_topology numa_topology branch_stack pmu_mappings group_desc auxtrace stat
  cache sample_time mem_topology clockid dir_format bpf_prog_info bpf_btf compressed cpu_pmu_caps
  clock_data hybrid_topology pmu_caps cpu_domain_info e_machine cln_size]]
local count = 0
for name in names:gmatch "%S+" do
  count = count + 1
  features.numbers[name] = count
end

local writers = features.writers

for name in ("hostname osrelease version arch cpudesc cpuid"):gmatch "%S+" do
  writers[name] = function(out, text)
    out:sized(text)
  end
end

for name in ("total_mem clockid dir_format"):gmatch "%S+" do
  writers[name] = function(out, number)
    out:u64(number)
  end
end

function writers.nrcpus(out, cpus)
  out:pack("u32 u32", cpus, cpus)
end

function writers.cmdline(out, arguments)
  out:pack("u32" .. (" sized"):rep(#arguments), #arguments, unpack(arguments))
end

function writers.sample_time(out, span)
  out:pack("u64 u64", span.first, span.last)
end

function writers.clock_data(out, v)
  out:pack("u32 u32 u64 u64", v.version or 1, v.clockid or 1, v.wall, v.time)
end

function writers.compressed(out, v)
  out:pack("u32 u32 u32 u32 u32", 0, 1, v.level or 1, v.ratio or 1, v.ring_size or 528384)
end

function writers.group_desc(out, groups)
  out:u32(#groups)
  for _, group in ipairs(groups) do
    out:pack("sized u32 u32", group.name or "{anon_group}", group.leader, group.members)
  end
end

function writers.pmu_mappings(out, pmus)
  out:u32(#pmus)
  for _, pmu in ipairs(pmus) do
    out:pack("u32 sized", pmu.type, pmu.name)
  end
end

function writers.build_id(out, entries, file)
  for _, entry in ipairs(entries) do
    file:encode(out, "build_id", entry)
  end
end

function writers.event_desc(out, events, file)
  out:pack("u32 u32", #events, file:attr_size())
  for _, event in ipairs(events) do
    local attr = event:attr(out.machine, file:attr_size())
    out:pack("raw u32 sized words", attr, #event.ids, event.name or "", event.ids)
  end
end

local header_page = [[
	field: u64 timestamp;	offset:0;	size:8;	signed:0;
	field: local_t commit;	offset:8;	size:8;	signed:1;
	field: char data;	offset:16;	size:4080;	signed:1;
]]

-- The start of a trace.dat file, as trace-cmd.dat.v6(5) describes it. `formats` is a list of
-- `{ system, format }`; each gets a section of its own.
function writers.tracing_data(out, formats)
  out:pack(
    "raw u8 u8 u32",
    "\23\8\68tracing0.6\0",
    out.machine.big and 1 or 0,
    out.machine.long,
    4096
  )
  out:pack("raw u64 raw", "header_page\0", #header_page, header_page)
  out:pack("raw u64 u32 u32", "header_event\0", 0, 0, #formats)
  for _, entry in ipairs(formats) do
    out:pack("raw u32 u64 raw", entry.system .. "\0", 1, #entry.format, entry.format)
  end
  out:pack("u32 u32 u64", 0, 0, 0) -- no kernel symbols, printk formats or command names
end

return features
