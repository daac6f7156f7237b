local build = require "spec.support.build"
local builder = require "spec.support.builder"
local compare = require "spec.support.compare"
local naming = require "spec.support.naming"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local DWARF = { "--call-graph", "dwarf", "-F", "2000" }
local WORKLOADS = build.root .. "/spec/support/workloads/"

local function optimised(name, flags)
  return workload.compile(name, shell.join(naming.OPTIMISED, flags))
end

local rust_programs = {}

local function rust(flag)
  if not rust_programs[flag] then
    local program = shell.temp_dir() .. "/tally"
    local flags = { "-g", "-Copt-level=2", "-Cforce-frame-pointers=no", flag }
    shell.check(shell.join({ need.tool "rustc", WORKLOADS .. "tally.rs", "-o", program }, flags))
    rust_programs[flag] = program
  end
  return rust_programs[flag]
end

local function lld()
  need.tool "ld.lld"
  return "-fuse-ld=lld"
end

local programs = {
  ["C, GNU ld"] = function()
    return optimised "calls"
  end,
  ["C, gold, which puts the index of .eh_frame after it"] = function()
    need.tool "ld.gold"
    return optimised("calls", { "-fuse-ld=gold" })
  end,
  ["C, lld"] = function()
    return optimised("calls", { lld() })
  end,
  ["C++, GNU ld"] = function()
    return optimised "ledger.cc"
  end,
  ["C++, lld"] = function()
    return optimised("ledger.cc", { lld() })
  end,
  ["Rust, GNU ld"] = function()
    return rust "-Clink-arg=-fuse-ld=bfd"
  end,
  ["Rust, lld"] = function()
    return rust("-Clink-arg=" .. lld())
  end,
}

local function stacks_of(path, options)
  local stacks = {}
  for sample in naming.open(path, options):samples() do
    stacks[#stacks + 1] = sample.stack
  end
  return stacks
end

local function joined(stack)
  return table.concat(naming.each_frame(stack, "sym"), " ")
end

-- perf 6.1 names a signal trampoline by the byte before it, and misnames some PLT stubs.
local function agrees(ours, theirs)
  for i = 1, math.max(#ours, #theirs) do
    local frame, other = ours[i], theirs[i]
    if not (frame and other and frame.dso == other.dso) then return false end
    local excused = frame.sym == "__restore_rt" or frame.sym:find "@plt$" or frame.truncated
    if not excused and (frame.sym ~= other.sym or frame.offset ~= other.offset) then
      return false
    end
  end
  return true
end

-- Where perf gives up early, its frames begin ours and ours reach the program's start.
local function goes_further(ours, theirs)
  local shared = math.max(#theirs - 1, 0)
  return #ours > #theirs
    and ours[#ours].sym == "_start"
    and agrees({ unpack(ours, 1, shared) }, { unpack(theirs, 1, shared) })
end

describe("DWARF stacks", function()
  for name, program in pairs(programs) do
    it("equal perf's for " .. name, function()
      local path = naming.record({ program() }, DWARF)
      local ours, theirs, different = stacks_of(path), perf.samples(path), {}
      assert.equal(#theirs, #ours)
      assert.is_true(#ours > 50)
      for i, stack in ipairs(ours) do
        local expected = theirs[i].stack
        if not (agrees(stack, expected) or goes_further(stack, expected)) then
          table.insert(different, ("ours %s\nperf %s"):format(joined(stack), joined(expected)))
        end
      end
      assert.is_true(#different <= math.ceil(#ours / 100), table.concat(different, "\n"))
    end)
  end

  -- Asserts that the samples in `leaf`, of which there must be some, all have such a stack.
  local function check_stacks(path, leaf, pattern)
    local count = 0
    for sample in naming.open(path):samples(leaf) do
      assert.matches(pattern, joined(sample.stack))
      count = count + 1
    end
    assert.is_true(count > 0)
  end

  it("go through a signal handler, the vdso and a realigned frame", function()
    local path = naming.record({ optimised "calls" }, DWARF)
    check_stacks(path, { sym = "on_signal" }, " interrupt_self main .* _start$")
    check_stacks(path, { dso = "[vdso]" }, " main .* _start$")
    check_stacks(path, { sym = "hash_rows" }, "^hash_rows with_scratch main .* _start$")
  end)

  it("come from .debug_frame where there is no .eh_frame", function()
    local program = optimised("calls", { "-fno-asynchronous-unwind-tables", "-fno-unwind-tables" })
    check_stacks(naming.record({ program }, DWARF), { sym = "hash_rows" }, " with_scratch main ")
  end)

  it("follow the frame pointer where there is neither", function()
    local flags = { "-g0", "-O0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables" }
    local path = naming.record({ workload.compile("calls", flags) }, DWARF)
    check_stacks(path, { sym = "hash_rows" }, " with_scratch main .* _start$")
  end)

  it("join the kernel's part to the user's", function()
    need.that(need.events(), "the kernel may not be sampled")
    local flags = { "-e", "cpu-clock:k", "--call-graph", "dwarf" }
    local path = perf.record(flags, { optimised "syscalls", 100000 })
    local through_main = 0
    for _, stack in ipairs(stacks_of(path)) do
      assert.is_true(stack[1].kernel)
      if joined(stack):find " main .* _start$" then through_main = through_main + 1 end
    end
    assert.is_true(through_main > 5)
  end)

  it("end with a mark when the copy of the stack was too short, and only then", function()
    local command = { optimised "calls", "deep" }
    local short = naming.record(command, DWARF)
    check_stacks(short, { sym = "descend" }, " descend %[truncated%]$")
    local stack = naming.open(short):where({ sym = "descend" }):head(1)[1].stack
    assert.same({ false, true }, { stack[1].truncated, stack[#stack].truncated })
    local long = naming.record(command, { "--call-graph", "dwarf,65000", "-F", "500" })
    check_stacks(long, { sym = "descend" }, " descend main .* _start$")
  end)

  it("are printed by script as perf prints them", function()
    local path = naming.record({ optimised "calls", "deep" }, DWARF)
    local fields = { "--no-inline", "-F", "comm,ip,sym,symoff,dso" }
    local function in_descend(text)
      local samples = {}
      for sample in text:gmatch "(.-)\n\n" do
        if sample:find "^[^\n]*\n[^\n]* descend" then table.insert(samples, sample) end
      end
      return samples
    end
    local ours = build.perfclock(shell.join({ "script", path }, fields))
    compare.lists(in_descend(perf.script(path, fields)), in_descend(ours))
  end)

  for _, protection in ipairs { "none", "standard" } do
    it("are unwound for aarch64, with branch protection " .. protection, function()
      local program, sysroot = shell.temp_path "snapshot", build.root .. "/build/tools/aarch64"
      shell.check {
        need.tool "aarch64-linux-gnu-gcc",
        WORKLOADS .. "snapshot_aarch64.c",
        "-O2",
        "-static",
        "-fomit-frame-pointer",
        "-mbranch-protection=" .. protection,
        "-Wl,--build-id",
        "-o",
        program,
        -- Debian's cross-compiler can be installed without a C library; `make tools` unpacks one.
        shell.exists(sysroot) and "--sysroot=" .. sysroot or nil,
      }
      local snapshot = shell.check { need.tool "qemu-aarch64", "-cpu", "max", program }
      local words, registers = require("ffi").cast("const uint64_t *", snapshot), {}
      for i = 1, 33 do
        registers[i] = words[i - 1]
      end
      local file = builder.new():feature("arch", "aarch64")
      file:event {
        sample = "ip tid time callchain regs_user stack_user",
        sample_regs_user = 2 ^ 33 - 1,
      }
      local id = naming.build_id(program)
      file:mmap2 { start = 0x400000, size = 0x100000, path = program, build_id = id }
      file:sample {
        time = 1,
        ip = registers[33],
        regs_user = registers,
        stack_user = snapshot:sub(265),
      }
      assert.matches(
        "^take_snapshot on_fault __kernel_rt_sigreturn read_nothing middle main .* _start$",
        joined(stacks_of(file:write())[1])
      )
    end)
  end
end)

describe("an LBR call stack", function()
  it("is the sampled address and then every call", function()
    local file = builder.new()
    file:event { sample = "ip tid time callchain branch_stack", branches = "user call_stack" }
    local branches = { { from = 0x2010, to = 0x3000 }, { from = 0x1010, to = 0x2000 } }
    file:sample { time = 1, ip = 0x3008, callchain = { builder.USER, 0x3008 }, branches = branches }
    local addresses = naming.each_frame(stacks_of(file:write())[1], "ip")
    assert.same({ "0x3008", "0x2010", "0x1010" }, addresses)
  end)
end)

describe("inlined frames and source lines", function()
  -- For each distinct address in the program: its frames, as "function file:line".
  local function our_frames(path, program)
    local load_address = nil
    local by_address, main = {}, naming.addresses(program).main
    local stacks = stacks_of(path, { inline = true, demangle = false })
    for _, stack in ipairs(stacks) do
      for _, frame in ipairs(stack) do
        if frame.sym == "main" then load_address = tonumber(frame.ip) - frame.offset - main end
      end
    end
    for _, stack in ipairs(stacks) do
      local group = {}
      for _, frame in ipairs(stack) do
        if frame.dso == program and frame.file then
          local name = frame.inlined and frame.sym or "outermost"
          group[#group + 1] = ("%s %s:%d"):format(name, frame.file:match "[^/]*$", frame.line or 0)
          if not frame.inlined then
            by_address[("0x%x"):format(tonumber(frame.ip) - load_address)], group = group, {}
          end
        end
      end
    end
    return by_address
  end

  local function their_frames(tool, program, addresses)
    local command = shell.join({ need.tool(tool), "-afi", "-e", program }, addresses)
    local text = shell.check(command):gsub(" %(discriminator %d+%)", "")
    local lines, by_address, group = shell.lines(text), {}, nil
    for i, line in ipairs(lines) do
      if line:find "^0x" then
        group = {}
        by_address[("0x%x"):format(tonumber(line))] = group
      elseif
        not lines[i - 1]:find "^0x"
        and line:find ":[%d?]+$"
        and not line:find " inlined at "
      then
        local last = not lines[i + 1] or lines[i + 1]:find "^0x"
        local place = line:gsub("(:%d+):%d+$", "%1"):gsub("%?$", "0"):match "[^/]*$"
        group[#group + 1] = (last and "outermost" or lines[i - 1]:match "%S+") .. " " .. place
      end
    end
    return by_address
  end

  -- eu-addr2line 0.188 finds no inlining in a function that is defined inside a namespace, as
  -- Rust's are.
  local peers = {
    ["C, GNU ld"] = "eu-addr2line",
    ["C++, lld"] = "eu-addr2line",
    ["Rust, GNU ld"] = "addr2line",
  }
  for name, tool in pairs(peers) do
    it(("agree with %s for %s"):format(tool, name), function()
      local program = programs[name]()
      local ours, addresses, inlined = our_frames(naming.record({ program }, DWARF), program), {}, 0
      for address, frames in pairs(ours) do
        addresses[#addresses + 1], inlined = address, inlined + #frames - 1
      end
      assert.is_true(inlined > 10)
      for address, expected in pairs(their_frames(tool, program, addresses)) do
        -- At a few addresses elfutils adds a function that does not call the one within it.
        local equal = table.concat(expected, "\n") == table.concat(ours[address], "\n")
        if not equal then expected = their_frames("addr2line", program, { address })[address] end
        assert.same(expected, ours[address], address)
      end
    end)
  end

  it("give a caller the line of its call, also in a frame-pointer stack", function()
    local path = naming.record({ workload.compile("calls", { "-O0" }) }, { "-g" })
    local caller = naming.open(path):where({ sym = "hash_rows" }):head(1)[1].stack[2]
    assert.equal("with_scratch", caller.sym)
    assert.equal("    hash_rows();", shell.lines(shell.read(caller.file))[caller.line])
  end)

  it("are the same from compressed DWARF, and without its index of addresses", function()
    local program = naming.private_copy("calls", shell.join(naming.OPTIMISED, { "-g" }))
    local path = naming.record({ program }, { "--buildid-mmap", unpack(DWARF) })
    local expected = our_frames(path, program)
    assert.is_not_nil(next(expected))
    for _, change in ipairs {
      "--compress-debug-sections=zlib-gnu",
      "--compress-debug-sections=zlib-gabi",
      "--remove-section=.debug_aranges",
    } do
      shell.check { need.tool "objcopy", change, program }
      assert.same(expected, our_frames(path, program), change)
    end
  end)

  it("are found in split DWARF", function()
    local path = naming.record({ optimised("calls", { "-gsplit-dwarf" }) }, DWARF)
    local all = {}
    for i, stack in ipairs(stacks_of(path, { inline = true })) do
      all[i] = joined(stack)
    end
    assert.matches("mix stir hash_rows with_scratch main", table.concat(all, "\n"))
  end)

  it("are left folded by default", function()
    for _, stack in ipairs(stacks_of(naming.record({ optimised "calls" }, DWARF))) do
      assert.not_matches("stir", joined(stack))
    end
  end)

  it("are printed by script --inline -F srcline as perf prints them", function()
    need.tool "addr2line"
    local path = naming.record({ optimised "calls" }, DWARF)
    local function up_to_main(text)
      local samples = {}
      for sample in text:gmatch "(.-)\n\n" do
        local own = sample:match "^.* hash_rows.* main%+[^\n]*\n[^\n]*"
        -- perf renames libc's functions after their debug information.
        if own and not own:find "clock_gettime" then table.insert(samples, own) end
      end
      return samples
    end
    local flags = { "--inline", "-F", "comm,ip,sym,symoff,dso,srcline" }
    local theirs = perf.run(shell.join({ "script", "-i", path }, flags))
    local ours = build.perfclock(shell.join({ "script", path }, flags))
    compare.lists(up_to_main(theirs), up_to_main(ours))
  end)
end)
