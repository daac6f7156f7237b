-- reader_seeds.lua FOLDER: writes small recordings that between them hold a bit of everything.
local builder = require "spec.support.builder"
local shell = require "spec.support.shell"

local folder = assert(arg[1], "name a folder")

local FORMAT = [[
name: order
ID: 7
format:
	field:unsigned short common_type;	offset:0;	size:2;	signed:0;
	field:int common_pid;	offset:4;	size:4;	signed:1;

	field:char till[8];	offset:8;	size:8;	signed:0;
	field:__data_loc char[] item;	offset:16;	size:4;	signed:0;
	field:__rel_loc u8[] code;	offset:20;	size:4;	signed:0;
	field:void * basket;	offset:24;	size:8;	signed:0;
	field:short prices[2];	offset:32;	size:4;	signed:1;

print fmt: "till=%s item=%s", REC->till, __get_str(item)
]]
local KERNEL_TEXT = "0xffffffff81000000"
local CHAIN = { builder.KERNEL, "0xffffffff81000010", builder.USER, 0x400110, 0x400260 }

local scenes = {}

function scenes.tasks(file)
  file:event { sample = "ip tid time cpu callchain", clockid = 1 }
  file:feature("clock_data", { time = 5, wall = 1.8e18 })
  file:mmap { pid = -1, start = KERNEL_TEXT, size = 2 ^ 24, path = "[kernel.kallsyms]_text" }
  file:comm { pid = 7, comm = "shop", exec = true, time = 1 }
  file:mmap2 { pid = 7, start = 0x400000, size = 0x8000, path = "/opt/shop", time = 2 }
  file:mmap2 { pid = 7, start = 0x402000, size = 0x1000, path = "/a", build_id = "ab", time = 3 }
  file:fork({ pid = 8, ppid = 7, time = 4 }):fork({ pid = 7, tid = 9, time = 4 }):round()
  file:ksymbol { address = "0xffffffffc0000000", size = 64, kind = 1, name = "bpf_prog", time = 5 }
  file:sample { pid = 8, time = 9, ip = 0x400110, callchain = CHAIN }
  file:sample({ pid = 7, time = 6, ip = "0xffffffffc0000010" }):round()
  file
    :switch({ pid = 7, out = true, time = 10 })
    :switch_cpu_wide { pid = 7, other_pid = 8, time = 11 }
  file:exit({ pid = 8, time = 12 }):lost({ count = 3, time = 13 }):lost_samples { count = 3 }
end

function scenes.every_part(file)
  local event = file:event {
    sample = [[identifier ip tid time addr id stream_id cpu period read callchain raw branch_stack
      regs_user stack_user weight_struct data_src transaction regs_intr phys_addr cgroup
      data_page_size code_page_size aux]],
    read = "enabled running id group lost",
    branches = "any call_stack hw_index counters",
    sample_regs_user = 0x1c0,
    sample_regs_intr = 3,
  }
  file:event { name = "faults", config = 2, sample = "identifier time read weight", read = "id" }
  file:mmap2 { start = 0x400000, size = 0x8000, path = "/opt/shop" }
  file:cgroup({ cgroup = 4, path = "/shop" }):read { event = event, read = { { value = 1 } } }
  file:sample {
    time = 5,
    ip = 0x400110,
    cgroup = 4,
    read = { { value = 5 }, { value = 6, id = 200 } },
    callchain = CHAIN,
    raw = "raw",
    branches = { { from = 0x401000, to = 0x401100, cycles = 3 } },
    regs_user = { 0x7010, 0x7000, 0x400110 },
    regs_intr = { 1, 2, simd = { vectors = { { 1, 2 } }, predicates = { { 3 } } } },
    stack_user = file:pack("words", { 0, 0, 0x7020, 0x400260, 0, 0x400270 }),
    aux = "trace...",
  }
  file:sample { event = file.events[2], time = 6 }
end

function scenes.deferred(file)
  file:event { sample = "ip tid time callchain", defer_callchain = true }
  file:sample { time = 1, callchain = { builder.KERNEL, KERNEL_TEXT, builder.USER_DEFERRED, 77 } }
  file:callchain_deferred { time = 2, cookie = 77, callchain = { builder.USER, 0x400110 } }
end

function scenes.tracepoint(file)
  file:tracepoint { system = "shop", format = FORMAT }
  local kinds = "u32 u32 c8 u16 u16 u16 u16 u64 u16 u16 raw"
  file:sample { time = 1, raw = file:pack(kinds, 7, 1, "one", 36, 4, 16, 2, -1, 3, -4, "tea\0xy") }
end

function scenes.other_records(file)
  file:id_index({ { id = 100 } }):thread_map({ { pid = 1, comm = "shop" } }):cpu_map { 0, 1 }
  file:time_conv({ short = true }):time_conv({}):event_type { name = "ticks" }
  file:event_update({ name = "ticks" }):event_update({ unit = "ms" }):event_update { scale = 0.5 }
  file:stat_config({ { tag = 1, value = 2 } }):stat({ id = 100 }):stat_round({}):finished_init()
  file:auxtrace_info({ kind = 1 }):auxtrace({ trace = "trace..." }):auxtrace_error {}
  file:aux({}):itrace_start({}):aux_output_hw_id({}):throttle({}):unthrottle({}):bpf_event {}
  file:namespaces({ namespaces = { { inode = 1 } } }):text_poke { old = "ab", new = "cd" }
  file:build_id({ path = "/opt/shop", build_id = "abcd" }):sample { time = 1 }
  for type = 84, 86 do
    file:record(type, ("\1\0\0\0\0\0\0\0"):rep(12))
  end
  file:record(32774, file:pack("u64 u64 u64", 1, 0, 101))
end

function scenes.features(file)
  file:feature("osrelease", "6.1"):feature("nrcpus", 2):feature("cmdline", { "perf", "record" })
  file:feature("build_id", { { path = "/opt/shop", build_id = "abcd" } })
  file:feature("group_desc", { { members = 1 } }):feature("pmu_mappings", { { name = "cpu" } })
  for _, number in ipairs { 10, 13, 14, 18, 20, 21, 22, 23, 25, 26, 28, 30, 31, 32, 33, 34, 129 } do
    file:feature(number, file:pack("u32 u32 c4 u32 u32 c4 c40", 1, 4, "0-1", 1, 4, "0-1", ""))
  end
  file:sample { time = 1 }
end

function scenes.our_records(file)
  local function ours(kind, ...)
    file:event_update { kind = "0x50434c4b0001000" .. kind, id = 0, payload = file:pack(...) }
  end
  local function snapshot(kind, time, wall)
    local extra = file:pack("c32 u64 u64 u64", "boottime", time, time + 9, 20)
    ours(kind, "u64 u64 u64 u32 u32 raw", time, wall, 20, 0, 1, extra)
  end
  file:event { clockid = 1 }
  ours(3, "u64 c40", 1, "00000000-0000-0000-0000-000000000000")
  snapshot(1, 1e9, 1.8e18)
  file:sample { time = 2e9 }
  ours(2, "u64 u32 u32 u32 c4", 2e9, 1, 1, 4, "mark")
  snapshot(1, 3e9, 1.8e18 + 2e9)
  snapshot(1, 4e9, 1.7e18)
  file:sample { time = 5e9 }
  ours(4, "u64", 0)
  snapshot(5, 1e9, 1.8e18)
  ours(6, "words", { 0, file:size(), 112, 2, 0, 2e9, 5e9 })
end

function scenes.simpleperf(file)
  local plain = file:pack("raw u32 u64 u32 u64 u32 raw u64", "/a\0", 2, 0, 1, 16, 64, "_Z1fv\0", 0)
  local message = "\10\2/b\16\2\24\0\34\7\8\16\16\64\26\1g\50\2\8\0"
  file:feature(128, file:pack("u32 raw", #plain, plain))
  file:feature(132, file:pack("u32 raw", #message, message))
  file:feature(129, "timestamp\0" .. "1700000000\0clockid\0monotonic\0")
  file:event { sample = "ip tid time callchain" }
  file:mmap { start = 4096, size = 4096, path = "/a" }
  file:mmap { start = 8192, size = 99, path = "/b" }
  file:record(32772, file:pack("u32 u16 u16 u32", 32777, 0, 12, 0)):record(32773, "")
  file:sample { time = 1, ip = 4120, callchain = { builder.USER, 4120, 8220 } }
end

function scenes.extra_clock(file)
  file:event { extra_clock = 0 }
  file
    :comm({ comm = "shop", time = 1, extra_clock = 1.4e18 })
    :sample { time = 2, extra_clock = 1.4e18 }
end

local function old_clocks(file)
  file:event { sample = "ip tid time id" }
  file:legacy_header({ time = 1, wall = 1.3e18 }):legacy_record { time = 2e9, wall = 1.3e18 + 2e9 }
  file:legacy_sample({ time = 3e9, wall = 1.3e18 + 3e9 }):sample { time = 4e9 }
end

local function save(name, options, scene)
  local file = builder.new(options)
  scene(file)
  file:write(("%s/%s-%s.data"):format(folder, name, options.name))
end

for _, options in ipairs {
  { name = "file" },
  { name = "big", order = "big", bits = 32 },
  { name = "pipe", layout = "pipe" },
  { name = "zstd", compress = 81, piece = 200 },
  { name = "zstd-pipe", compress = 83, layout = "pipe", order = "big" },
  { name = "unfinished", unfinished = true },
} do
  for name, scene in pairs(scenes) do
    save(name, options, scene)
  end
  options.magic = "PERFFILE"
  save("old_clocks", options, old_clocks)
end

shell.check(("cp spec/fixtures/*.data %s"):format(shell.quote(folder)))
shell.remove_scratch()
