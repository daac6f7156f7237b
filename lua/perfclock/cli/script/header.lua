-- The comment lines of `perf script --header`.
local C = require("perfclock.core").C
local attr_members = require "perfclock.cli.script.attr"
local details = require "perfclock.details"
local text = require "perfclock.text"
local zones = require "perfclock.time.zone"

---@class perfclock.ScriptHeader
---@field info table<string, any>
---@field file table<string, any>
---@field zone perfclock.Zone
---@field add fun(form: string, ...: any) adds a line

-- Those that perf 6.1 knows, in the order of their numbers.
local FEATURES = [[
  tracing_data build_id hostname osrelease version arch nrcpus cpudesc cpuid total_mem cmdline
  event_desc cpu_topology numa_topology branch_stack pmu_mappings group_desc auxtrace stat cache
  sample_time mem_topology clockid dir_format bpf_prog_info bpf_btf compressed cpu_pmu_caps
  clock_data hybrid_topology pmu_caps ]]

local EXTENDED = {
  cpu_topology = true,
  numa_topology = true,
  cache = true,
  mem_topology = true,
  hybrid_topology = true,
}
local BILLION = 1e9

-- The features that are a line with one member of `info` in it.
local SIMPLE = {
  hostname = { "hostname : %s", "host" },
  osrelease = { "os release : %s", "kernel" },
  version = { "perf version : %s", "perf_version" },
  arch = { "arch : %s", "arch" },
  cpudesc = { "cpudesc : %s", "cpu_description" },
  cpuid = { "cpuid : %s", "cpu_id" },
  total_mem = { "total memory : %s kB", "memory_kib" },
  branch_stack = { "contains samples with branch stack", "branch_stack" },
  auxtrace = { "contains AUX area data (e.g. instruction trace)", "auxtrace" },
  stat = { "contains stat data", "stat" },
  dir_format = { "directory data version : %s", "directory_version" },
}

---@type table<string, fun(header: perfclock.ScriptHeader, info: table<string, any>)>
local write = {}

---@param list table[]?
---@return function, table, integer
local function each(list)
  return ipairs(list or {})
end

function write.nrcpus(header, info)
  header.add("nrcpus online : %s", info.cpus)
  header.add("nrcpus avail : %s", info.cpus_available)
end

function write.cmdline(header, info)
  local words = {}
  for index, word in each(info.command) do
    words[index] = word:gsub("'", "\\'") .. " "
  end
  header.add("cmdline : %s", table.concat(words))
end

function write.event_desc(header)
  for _, event in ipairs(header.file.events) do
    local members = attr_members(event, true)
    if #event.ids > 0 then
      table.insert(members, 1, "id = { " .. table.concat(event.ids, ", ") .. " }")
    end
    header.add("event : name = %s, , %s", event.name, table.concat(members, ", "))
  end
end

function write.cpu_topology(header, info)
  local topology = info.topology or {}
  for _, level in ipairs { "sockets", "dies", "cores" } do
    for _, cpus in each(topology[level]) do
      header.add("sibling %-7s : %s", level == "cores" and "threads" or level, cpus)
    end
  end
  if not topology.cpus then header.add "Core ID and Socket ID information is not available" end
  for index, cpu in each(topology.cpus) do
    local die = topology.dies and (" Die ID %d,"):format(topology.die_of_cpu[index]) or ""
    header.add("CPU %d: Core ID %d,%s Socket ID %d", index - 1, cpu.core, die, cpu.socket)
  end
end

function write.numa_topology(header, info)
  for _, node in each(info.numa_nodes) do
    header.add(
      "node%d meminfo  : total = %s kB, free = %s kB",
      node.node,
      node.memory_kib,
      node.free_kib
    )
    header.add("node%d cpu list : %s", node.node, node.cpus)
  end
end

function write.pmu_mappings(header, info)
  local items = {}
  for index, pmu in each(info.pmus) do
    items[index] = ("%s = %d"):format(pmu.name, pmu.type)
  end
  header.add("pmu mappings: %s", #items > 0 and table.concat(items, ", ") or "not available")
end

function write.group_desc(header, info)
  for _, group in each(info.groups) do
    local names, events = {}, header.file.events
    for index = group.leader + 1, math.min(group.leader + group.members, #events) do
      names[#names + 1] = events[index].name
    end
    local name = group.name == "{anon_group}" and "" or group.name
    header.add("group: %s{%s}", name, table.concat(names, ","))
  end
end

function write.cache(header, info)
  header.add "CPU cache info:"
  for _, cache in each(info.caches) do
    header.add(" L%d %-15s %8s [%s]", cache.level, cache.kind, cache.size, cache.cpus)
  end
end

function write.sample_time(header, info)
  local first_ns, last_ns = info.first_sample_ns, info.last_sample_ns
  if not first_ns then return end
  header.add("time of first sample : %d.%06d", first_ns / BILLION, first_ns % BILLION / 1000)
  header.add("time of last sample : %d.%06d", last_ns / BILLION, last_ns % BILLION / 1000)
  header.add("sample duration : %10.3f ms", tonumber(last_ns - first_ns) / 1e6)
end

function write.mem_topology(header, info)
  if not info.memory_nodes then return end
  local block_size = tonumber(info.memory_block_size)
  header.add("memory nodes (nr %d, block size 0x%x):", #info.memory_nodes, block_size)
  for _, node in ipairs(info.memory_nodes) do
    local size, unit = 0, 1
    for first, last in node.blocks:gmatch "(%d+)%-?(%d*)" do
      size = size + block_size * ((tonumber(last) or first) - first + 1)
    end
    while size >= 2048 and unit < 4 do
      size, unit = math.floor(size / 1024), unit + 1
    end
    header.add(" %3s [%d%s]: %s", node.node, size, ("BKMG"):sub(unit, unit), node.blocks)
  end
end

function write.clockid(header, info)
  header.add("clockid frequency: %d MHz", (info.clock_resolution_ns or 0) * 1000)
end

function write.bpf_prog_info(header, info)
  for _, program in each(info.bpf_programs) do
    local name = "bpf_prog_" .. program.tag .. (program.name == "" and "" or "_" .. program.name)
    local alone = #program.functions == 1
    if not alone then header.add("bpf_prog_info %d:", program.id) end
    for index, code in ipairs(program.functions) do
      local title = alone and "bpf_prog_info " .. program.id or "\tsub_prog " .. index - 1
      header.add(title .. ": %s addr %s size %d", name, code.address, code.size)
    end
  end
end

function write.bpf_btf(header, info)
  for _, types in each(info.bpf_types) do
    header.add("btf info of id %d", types.id)
  end
end

function write.compressed(header, info)
  local how = info.compression
  if not how then return end
  local kind = how.kind == 1 and "Zstd" or "Unknown"
  header.add("compressed : %s, level = %d, ratio = %d", kind, how.level, how.ratio)
end

---@param header perfclock.ScriptHeader
---@param pmu string
---@param capabilities table[]?
local function add_capabilities(header, pmu, capabilities)
  local items = {}
  for index, capability in each(capabilities) do
    items[index] = capability.name .. "=" .. capability.value
  end
  header.add(
    "%s pmu capabilities: %s",
    pmu,
    #items > 0 and table.concat(items, ", ") or "not available"
  )
end

function write.cpu_pmu_caps(header, info)
  add_capabilities(header, "cpu", info.cpu_capabilities)
end

function write.pmu_caps(header, info)
  for _, pmu in each(info.pmu_capabilities) do
    add_capabilities(header, pmu.name, pmu.capabilities)
  end
end

function write.clock_data(header, info)
  local data = info.clock_data
  if not data or data.version ~= 1 then return header.add "reference time disabled" end
  local name = require("perfclock.time.view_clock").name(data.clockid)
  local date, time =
    zones.format(header.zone, data.wall_ns):match "^(.-)T(%d+:%d+:%d+%.%d%d%d%d%d%d)"
  header.add("clockid: %s (%d)", name, data.clockid)
  header.add(
    "reference time: %s %s = %d.%06d (TOD) = %d.%09d (%s)",
    date,
    time,
    data.wall_ns / BILLION,
    data.wall_ns % BILLION / 1000,
    data.time_ns / BILLION,
    data.time_ns % BILLION,
    name
  )
end

function write.hybrid_topology(header, info)
  header.add "hybrid cpu system:"
  for _, pmu in each(info.hybrid_pmus) do
    header.add("%s cpu list : %s", pmu.name, pmu.cpus)
  end
end

---@param header perfclock.ScriptHeader
---@param extended boolean?
---@return string # the names of the features that are missing
local function add_features(header, extended)
  local present, missing = {}, {}
  for _, name in ipairs(header.info.features) do
    present[name] = true
  end
  for name in FEATURES:gmatch "%S+" do
    if not present[name] then
      missing[#missing + 1] = name:upper() .. " "
    elseif EXTENDED[name] and not extended then
      header.add("%s info available, use -I to display", name:upper())
    elseif SIMPLE[name] then
      header.add(SIMPLE[name][1], header.info[SIMPLE[name][2]] or "")
    elseif write[name] then
      write[name](header, header.info)
    end
  end
  return table.concat(missing)
end

---@param recording perfclock.Recording
---@param extended boolean? as -I
---@param alone boolean? no records follow; to perf, the features of a pipe are among those
---@return string
return function(recording, extended, alone)
  local lines, file = {}, details.file(recording)
  local header = { info = details.info(recording), file = file, zone = recording.zone }
  function header.add(form, ...)
    local arguments = { ... }
    for index = 1, select("#", ...) do
      if type(arguments[index]) == "string" then
        arguments[index] = text.printable(arguments[index])
      end
    end
    lines[#lines + 1] = "# " .. form:format(unpack(arguments, 1, select("#", ...))) .. "\n"
  end

  local modified_ns = C.perfclock_recording_modified(recording.handle)
  local captured = modified_ns > 0 and tonumber(modified_ns / BILLION) or os.time()
  local offset, size = file.data_offset or 0, file.data_size or 0
  header.add "========"
  header.add(
    "captured on    : %s",
    os.date("!%a %b %e %H:%M:%S %Y", captured + zones.offset(header.zone, captured))
  )
  header.add("header version : %d", file.version)
  header.add("data offset    : %d", offset)
  header.add("data size      : %d", size)
  header.add("feat offset    : %d", offset + size)
  if not file.pipe then header.add("missing features: %s", add_features(header, extended)) end
  lines[#lines + 1] = "# ========\n#\n"
  if file.pipe and not alone then add_features(header, extended) end
  return table.concat(lines)
end
