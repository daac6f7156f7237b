local build = require "spec.support.build"
local builder = require "spec.support.builder"
local compare = require "spec.support.compare"
local misnames = require "spec.support.misnames"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"

local CORPUS = build.root .. "/../shared/corpus/"
local BASE = "identifier ip tid time cpu period "

local function open(path)
  return assert(perfclock.open(path, { quiet = true }))
end

local function same_as_perf(path, flags)
  local text = build.perfclock(shell.join({ "script", "-q", "--no-inline", path }, flags))
  compare.texts(misnames.corrected(perf.script(path, flags), text), text)
end

for _, order in ipairs { "little", "big" } do
  local function sample_of(event, values, arch)
    local file = builder.new({ order = order }):feature("arch", arch or "x86_64")
    event.sample, values.time = BASE .. event.sample, 1e9
    file:event(event)
    return open(file:sample(values):write()):head(1)[1]
  end

  describe("a " .. order .. "-endian sample #portable", function()
    it("has the counters of its group, by event", function()
      local file = builder.new { order = order }
      local format = { sample = BASE .. "read", read = "enabled running id group lost" }
      for _, name in ipairs { "cycles:u", "instructions:u" } do
        format.name = name
        file:event(format)
      end
      local read =
        { { value = 5, id = 100 }, { value = 7, id = 200, lost = 1 }, enabled = 9, running = 8 }
      assert.same({
        { event = "cycles", value = 5, id = 100, lost = 0, time_enabled = 9, time_running = 8 },
        {
          event = "instructions",
          value = 7,
          id = 200,
          lost = 1,
          time_enabled = 9,
          time_running = 8,
        },
      }, open(file:sample({ time = 1e9, read = read }):write()):head(1)[1].counters)
    end)

    it("has branches with their flags and counters", function()
      local branch = { from = 16, to = 32, mispredicted = 1, cycles = 300, type = 4, privilege = 1 }
      branch.counters = 6
      local event = { sample = "branch_stack", branches = "any hw_index counters" }
      local sample = sample_of(event, { branches = { branch, hw_index = 3 } })
      assert.equal(3, sample.branch_index)
      assert.same({
        {
          from = "0x10",
          to = "0x20",
          mispredicted = true,
          predicted = false,
          in_transaction = false,
          aborted = false,
          cycles = 300,
          type = "CALL",
          privilege = "user",
          counters = 6,
        },
      }, sample.branches)
    end)

    for arch, names in pairs {
      x86_64 = { "ax", "ip", "r15" },
      armv7l = { "r0", "r8", "reg23" },
      aarch64 = { "x0", "x8", "x23" },
      ppc64le = { "r0", "r8", "r23" },
      riscv64 = { "pc", "s0", "s7" },
      s390x = { "r0", "r8", "fp7" },
    } do
      it("names the registers of " .. arch, function()
        local event =
          { sample = "regs_user regs_intr", sample_regs_user = 0x800101, sample_regs_intr = 1 }
        local sample = sample_of(event, { regs_user = { 1, 2, -1 }, regs_intr = { 4 } }, arch)
        assert.same(
          { [names[1]] = 1, [names[2]] = 2, [names[3]] = "0xffffffffffffffff" },
          sample.regs
        )
        assert.same({ [names[1]] = 4 }, sample.interrupt_regs)
        assert.equal(64, sample.regs_abi)
      end)
    end

    it("has vector registers, or no registers if the kernel had none", function()
      local registers = { 1, simd = { vectors = { { 2, 3 } }, predicates = { { 4 } } } }
      assert.same(
        { ax = 1, vectors = { { 2, 3 } }, predicates = { { 4 } } },
        sample_of({ sample = "regs_user", sample_regs_user = 1 }, { regs_user = registers }).regs
      )
      assert.is_nil(sample_of({ sample = "regs_user", sample_regs_user = 1 }, {}).regs)
    end)

    it("has its memory access, weights, transaction and pages", function()
      local parts =
        "weight_struct data_src transaction phys_addr cgroup data_page_size code_page_size"
      local sample = sample_of({ sample = parts }, {
        weight = { 225, 7, 9 },
        data_src = 0x11868100242,
        transaction = 0x5500000022,
        phys_addr = 0x3000,
        cgroup = 12,
        data_page_size = 4096,
        code_page_size = 2 ^ 21,
      })
      -- perf: |OP LOAD|LVL LFB/MAB or LFB/MAB hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A
      assert.same({
        value = 0x11868100242,
        op = "LOAD",
        level = "LFB/MAB",
        hit = true,
        remote = false,
        snoop = "None",
        tlb = "L1 or L2",
        tlb_hit = true,
        locked = false,
      }, sample.data_src)
      assert.same({ 225, 7, 9 }, sample.weights)
      local transaction = sample.transaction
      assert.same(
        { true, false, 0x55 },
        { transaction.conflict, transaction.retry, transaction.abort_code }
      )
      assert.same(
        { "0x3000", 12, 4096, 2 ^ 21 },
        { sample.phys_addr, sample.cgroup, sample.data_page_size, sample.code_page_size }
      )
      assert.is_nil(sample.branches)
    end)
  end)

  describe("a " .. order .. "-endian record #portable", function()
    for _, case in ipairs {
      {
        "mmap2",
        "mmap",
        { start = 4096, size = 8192, path = "/a", build_id = "ab01" },
        { address = "0x1000", size = 8192, path = "/a", build_id = "ab01", protection = "r-xp" },
      },
      { "comm", "comm", { comm = "shop", exec = true }, { name = "shop", exec = true } },
      { "fork", "fork", { pid = 7, ppid = 3 }, { pid = 7, parent_pid = 3, parent_tid = 3 } },
      { "lost", "lost", { lost_id = 999, count = 7 }, { id = 999, count = 7 } },
      { "throttle", "throttle", { stream_id = 5 }, { stream_id = 5 } },
      {
        "switch_cpu_wide",
        "switch",
        { out = true, other_pid = 4, other_tid = 5 },
        { out = true, preempted = false, other_pid = 4, other_tid = 5 },
      },
      {
        "aux",
        "aux",
        { offset = 8, size = 16, flags = 5 },
        { size = 16, truncated = true, overwrite = false },
      },
      {
        "namespaces",
        "namespaces",
        { namespaces = { { device = 3, inode = 4 } } },
        { namespaces = { net = { device = 3, inode = 4 } } },
      },
      {
        "ksymbol",
        "ksymbol",
        { address = 64, size = 8, kind = 1, name = "f" },
        { address = "0x40", kind = "bpf", name = "f", removed = false },
      },
      {
        "bpf_event",
        "bpf_event",
        { kind = 2, program = 6, tag = "\1" },
        { kind = "unload", id = 6, tag = "0100000000000000" },
      },
      { "cgroup", "cgroup", { cgroup = 2, path = "/web" }, { id = 2, path = "/web" } },
      {
        "text_poke",
        "text_poke",
        { address = 16, old = "\144", new = "\204\1" },
        { old_bytes = "90", new_bytes = "cc01" },
      },
      {
        "id_index",
        "id_index",
        { { id = 100, cpu = 1 } },
        { ids = { { id = 100, index = 0, cpu = 1, tid = -1 } } },
      },
      {
        "auxtrace_error",
        "auxtrace_error",
        { code = 3, format = 1, ip = 16, message = "gap" },
        { code = 3, address = "0x10", text = "gap" },
      },
      {
        "thread_map",
        "thread_map",
        { { pid = 7, comm = "shop" } },
        { threads = { { tid = 7, comm = "shop" } } },
      },
      { "cpu_map", "cpu_map", { 0, 3 }, { cpus = { 0, 3 } } },
      { "stat", "stat", { value = 11, enabled = 2 }, { value = 11, time_enabled = 2 } },
      {
        "time_conv",
        "time_conv",
        { shift = 31, cycles = 5, cap_user_time_zero = 1 },
        { time_shift = 31, time_cycles = 5, cap_user_time_zero = true },
      },
    } do
      local kind, type, values, expected = unpack(case)
      it("of type " .. kind .. " has its fields", function()
        local file, found = builder.new { order = order }, {}
        file:sample { time = 1e9 }
        values.time = 2e9
        file[kind](file, values)
        local record = assert(open(file:write()):records { type = type }())
        for name in pairs(expected) do
          found[name] = record[name]
        end
        assert.same(expected, found)
      end)
    end
  end)
end

describe("script gives perf's text", function()
  local command = { "sh", "-c", "sleep 0.01; true" }
  local function faults()
    local flags = "-e page-faults -c 1 -d -W -I --user-regs --data-page-size --code-page-size "
      .. "--sample-cpu --switch-events"
    return (perf.record(shell.lines((flags:gsub(" ", "\n"))), command))
  end

  for _, fields in ipairs {
    "tid,ip,dso,addr,data_src,weight,data_page_size,code_page_size",
    "iregs,uregs",
    "comm,pid,tid,cpu,misc,flags,period,event",
    "sw:-sym,-symoff,+pid",
    "ipc",
  } do
    it("with -F " .. fields, function()
      same_as_perf(faults(), { "-F", fields })
    end)
  end

  for _, flag in ipairs {
    "--reltime",
    "--deltatime",
    "--show-task-events",
    "--show-mmap-events",
    "--show-switch-events",
  } do
    it("with " .. flag, function()
      same_as_perf(faults(), { "-F", "comm,tid,time,misc", flag })
    end)
  end

  it("for each counter of a group", function()
    local path =
      perf.record({ "-e", "{page-faults,task-clock,minor-faults}:S", "-c", "3" }, command)
    same_as_perf(path, { "-F", "tid,time,period,event,ip" })
  end)

  it("for any data source, branch and BPF output", function()
    math.randomseed(5)
    local file = builder.new()
    local memory =
      file:event { type = 4, sample = BASE .. "branch_stack data_src", branches = "any" }
    local bpf = file:event { name = "bpf-output", config = 10, sample = BASE .. "raw" }
    for index = 1, 200 do
      local levels = { 0, 1, 2, 3, 4, 11, 12, 13, 14, 15 }
      local source = math.random(0, 2 ^ 16) * 2 ^ 17 % 2 ^ 33
        + math.random(0, 2 ^ 17 - 1)
        + levels[math.random(#levels)] * 2 ^ 33
        + math.random(0, 63) * 2 ^ 37
        + math.random(0, 4) * 2 ^ 43
      local branch =
        { from = index, to = 2 * index, cycles = index, type = index % 16, new_type = index % 3 }
      branch.predicted, branch.abort, branch.in_transaction =
        index % 2, index % 3 % 2, index % 5 % 2
      branch.mispredicted = index % 7 % 2
      file:sample { event = memory, time = index * 1e6, data_src = source, branches = { branch } }
    end
    file:sample { event = bpf, time = 1e9, raw = "hello, world\0" }
    file:sample { event = bpf, time = 2e9, raw = "\1\2\3" }
    same_as_perf(file:write(), { "-F", "raw:data_src,brstack", "-F", "sw:bpf-output" })
  end)

  for name, fields in pairs {
    ["perf3.4-armv7l-multi-event"] = "-sym,-symoff",
    ["perf-v1-magic-no-time"] = "-sym,-symoff",
    ["perf4.13-ppc64le-raw-syscalls-group"] = "+pid",
    ["perf4.9-x86_64-probe"] = "comm,tid,time,event,trace",
    ["perf5.12-x86_64-damon-tracepoint"] = "+pid",
    ["perf5.15-aarch64-branch-hw-index"] = "tid,brstack",
    ["perf5.17-x86_64-mem-weight-struct"] = "addr,data_src,weight,ins_lat",
    ["perf4.18-x86_64-vector-dwarf"] = "uregs",
  } do
    it("for the corpus's " .. name, function()
      need.that(shell.exists(CORPUS), "there is no ../shared/corpus")
      same_as_perf(CORPUS .. name .. ".data", { "-F", fields })
    end)
  end
end)

describe("script refuses #portable", function()
  for _, case in ipairs {
    { "tdi", 2, "tid" },
    { "tid,+time", 2, "mixes" },
    { "sw:trace", 2, "no field 'trace'" },
    { "insn", 2, "not supported" },
    { "+addr", 1, "record with -d" },
  } do
    it("-F " .. case[1], function()
      local path = builder.new():sample({ time = 1e9 }):write()
      local text, complaint, status = build.perfclock { "script", "-F", case[1], path }
      assert.same({ "", case[2] }, { text, status })
      assert.matches(case[3], complaint, 1, true)
    end)
  end
end)
