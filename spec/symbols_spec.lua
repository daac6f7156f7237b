local build = require "spec.support.build"
local builder = require "spec.support.builder"
local misnames = require "spec.support.misnames"
local naming = require "spec.support.naming"
local need = require "spec.support.need"
local perf = require "spec.support.perf"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local UNKNOWN = "[unknown]"

describe("symbols of ELF files", function()
  local layouts = {
    ["a PIE"] = { "-pie", "-fPIE" },
    ["a fixed address"] = { "-no-pie" },
    ["a static program"] = { "-static" },
    ["one segment for code and constants"] = { "-Wl,-z,noseparate-code" },
    ["lld's segments, which share pages"] = { "-fuse-ld=lld", tool = "ld.lld" },
  }
  for layout, flags in pairs(layouts) do
    it("agree with perf for " .. layout, function()
      need.tool(flags.tool or "ld")
      local program = workload.compile("calls", flags)
      local path = naming.record { program }
      local expected, compared = perf.samples(path), 0
      local index = 0
      for sample in naming.open(path):samples() do
        index = index + 1
        local theirs = expected[index]
        -- perf 6.1 misplaces the stubs of some layouts; the next spec has those.
        -- And it names the vdso only from its cache, which these recordings skip.
        local excused = sample.sym:find "@plt$" or misnames.pair(theirs.sym, sample.sym)
        if not excused and sample.dso ~= "[vdso]" then
          assert.same({ theirs.sym, theirs.dso }, { sample.sym, sample.dso })
          compared = compared + (sample.dso == program and 1 or 0)
        end
      end
      assert.is_true(compared > 50)
    end)
  end

  it("include the vdso's", function()
    local counts = naming.counts(naming.record { workload.compile "calls" }, "[vdso]")
    assert.is_true((counts.__vdso_clock_gettime or counts.__kernel_clock_gettime) > 0)
  end)

  -- Samples the given addresses of a file, as its own symbols count them.
  local function sampled_at(program, addresses)
    local base = 0x10000000
    local file = builder.new()
    local headers = shell.check { need.tool "readelf", "-lW", program }
    for offset, address, size in headers:gmatch "LOAD +(%w+) (%w+) %w+ %w+ (%w+)" do
      file:mmap2 {
        start = base + tonumber(address),
        size = size,
        offset = offset,
        path = program,
        build_id = naming.build_id(program),
        time = 1,
      }
    end
    for i, address in ipairs(addresses) do
      file:sample { ip = base + address, time = 1 + i }
    end
    return file:write()
  end

  local function names_at(program, addresses, options)
    return (naming.symbols(sampled_at(program, addresses), options))
  end

  describe("with megabytes of names, which stay in the file", function()
    local function name(index)
      return ("f%d_%s"):format(index, ("x"):rep(1000))
    end

    local function open_large()
      local lines, library = {}, shell.temp_dir() .. "/large.so"
      for i = 1, 1500 do
        lines[i] = (".globl F; .type F, %function; .size F, 8; F: .skip 8\n"):gsub("F", name(i))
      end
      local source = shell.write(shell.temp_path "large.s", table.concat(lines))
      need.tool "cc"
      shell.check { "cc", "-shared", "-nostdlib", "-Wl,--build-id", source, "-o", library }
      local at = naming.addresses(library)
      local recording = naming.open(sampled_at(library, { at[name(1)], at[name(1500)] }))
      local samples = recording:head()
      assert.equal(name(1), samples[1].sym)
      return samples[2], recording, library
    end

    it("are found after the file is deleted", function()
      local kept, _, library = open_large()
      assert(os.remove(library))
      assert.equal(name(1500), kept.sym)
    end)

    it("are found after close, which lets go of the file", function()
      local kept, recording, library = open_large()
      local function is_open()
        local descriptors = "/proc/" .. shell.read("/proc/self/stat"):match "%d+" .. "/fd"
        return shell.run({ "ls", "-l", descriptors }):find(library, 1, true) ~= nil
      end
      assert.is_true(is_open())
      recording:close()
      assert.equal(name(1500), kept.sym)
      assert.is_false(is_open())
    end)

    it("are not taken from what overwrote the file", function()
      local kept, _, library = open_large()
      shell.write(library, (shell.read(library):gsub("f1500_", "g1500_")))
      assert.equal(UNKNOWN, kept.sym)
    end)
  end)

  local stub_layouts = {
    ["lazy"] = {},
    ["guarded"] = { "-fcf-protection=full", "-Wl,-z,ibtplt", machine = "x64" },
    ["lld's"] = { "-fuse-ld=lld", tool = "ld.lld" },
  }
  for layout, flags in pairs(stub_layouts) do
    it(("name %s PLT stubs as objdump does"):format(layout), function()
      need.tool(flags.tool or "ld")
      need.that(jit.arch == (flags.machine or jit.arch), "this is not an x86-64 machine")
      local program = workload.compile("calls", flags)
      local addresses, expected = {}, {}
      local listing = shell.check { need.tool "objdump", "-d", program }
      for address, name in listing:gmatch "\n(%x+) <([%w_]+@plt)>:" do
        addresses[#addresses + 1], expected[#expected + 1] = tonumber(address, 16), name
      end
      assert.is_true(#expected >= 5)
      assert.same(expected, names_at(program, addresses))
    end)
  end

  it("name a stub without the version of its target", function()
    local source = shell.write(
      shell.temp_path "stub.c",
      [[
      static void chosen(void) {}
      static void *choose(void) { return chosen; }
      __attribute__((ifunc("choose"))) static void local(void);
      __asm__(".globl \"copy@@NEW\"; .type \"copy@@NEW\", %function; .set \"copy@@NEW\", choose");
      void call(void) { local(); }
      ]]
    )
    local versions = shell.write(shell.temp_path "versions", "NEW { global: *; };")
    local library = shell.temp_path "stub.so"
    local flags = "-Wl,--build-id,--version-script=" .. versions
    shell.check { need.tool "cc", "-shared", "-fPIC", flags, source, "-o", library }
    local listing = shell.check { need.tool "objdump", "-d", library }
    local stub = tonumber(listing:match "\n(%x+) <%*ABS%*[^>]*@plt>:", 16)
    assert.same({ "copy@plt" }, names_at(library, { stub }))
  end)

  it("include variables that start as zeros", function()
    local source = shell.write(shell.temp_path "zeros.c", "long set = 1, zeros[4]; int main() {}")
    local program = shell.temp_path "zeros"
    shell.check { need.tool "cc", "-Wl,--build-id", source, "-o", program }
    local at = naming.addresses(program)
    assert.same({ "set", "zeros" }, names_at(program, { at.set, at.zeros + 8 }))
  end)

  describe("in hand-written assembly", function()
    local library, at
    local function assemble()
      if library then return end
      local source = shell.write(
        shell.temp_path "shapes.s",
        [[
        .text
        .macro function name, size
        .type \name, %function; .size \name, \size; \name:
        .endm
        function small, 8;  .skip 64
        function outer, 64; .skip 16
        function inner, 8;  .skip 32
        inside: .skip 16
        .weak weak_and_very_long; .globl __global_and_long, global, global_too
        function weak_and_very_long, 16; function local_and_very_long, 16
        function __global_and_long, 16; function global, 16; function global_too, 16; .skip 16
        label: .skip 32
        function _ZN4bank6Ledger4postEl, 8; .skip 8
        function _ZN5tally5words5spell17h0123456789abcdefE, 8; .skip 8
        function _RNvNtCs1234_5tally5words3add, 8; .skip 8
        ]]
      )
      library = shell.temp_path "shapes.so"
      shell.check { "cc", "-shared", "-nostdlib", "-Wl,--build-id", source, "-o", library }
      at = naming.addresses(library)
    end

    it("leave the gap after a symbol unnamed", function()
      assemble()
      assert.same({ "small", UNKNOWN }, names_at(library, { at.small + 7, at.small + 8 }))
    end)

    it("give the innermost symbol, and the outer one after it", function()
      assemble()
      assert.same({ "inner", "outer" }, names_at(library, { at.inner, at.inner + 8 }))
    end)

    it("prefer the global alias with the fewest underscores and the longest name", function()
      assemble()
      assert.same({ "global_too" }, names_at(library, { at.global + 4 }))
    end)

    it("run a label up to the next symbol, unless it is inside a function", function()
      assemble()
      assert.same({ "label", "outer" }, names_at(library, { at.label + 31, at.inside }))
    end)

    it("demangle C++ and both kinds of Rust, unless told not to", function()
      assemble()
      local mangled = {
        "_ZN4bank6Ledger4postEl",
        "_ZN5tally5words5spell17h0123456789abcdefE",
        "_RNvNtCs1234_5tally5words3add",
      }
      local addresses = { at[mangled[1]], at[mangled[2]], at[mangled[3]] }
      local plain = { "bank::Ledger::post", "tally::words::spell", "tally::words::add" }
      assert.same(plain, names_at(library, addresses))
      assert.same(mangled, names_at(library, addresses, { demangle = false }))
    end)
  end)
end)

describe("symbols of the kernel", function()
  local TEXT, MODULE = builder.integer "0xffffffff9a000000", builder.integer "0xffffffffc0500000"
  local KALLSYMS = table.concat({
    "ffffffff81000200 T schedule",
    "ffffffff81000000 T _text",
    "ffffffff81000100 t first_alias",
    "ffffffff81000100 t last_alias",
    "ffffffff81000300 T _etext",
    "ffffffffc0a01000 t pcm_open\t[snd_pcm]",
    "ffffffffc0a01040 t pcm_close\t[snd_pcm]",
    "ffffffffc0b00000 t other\t[xfs]",
  }, "\r\n")

  local function kernel_file(addresses, module_path)
    local file = builder.new():feature("osrelease", "0.1-example")
    local kernel = { pid = -1, misc = 1, start = TEXT, offset = TEXT, size = 0x100000 }
    kernel.path = "[kernel.kallsyms]_text"
    file:mmap(kernel)
    module_path = module_path or "/lib/modules/0.1-example/snd-pcm.ko.xz"
    file:mmap { pid = -1, misc = 1, start = MODULE, size = 0x1000, path = module_path }
    for i, address in ipairs(addresses) do
      file:sample { ip = address, time = i }
    end
    return file
  end

  it("agree with perf for the running kernel", function()
    need.that(need.events(), "the kernel may not be sampled")
    local path = perf.record({ "-e", "cpu-clock:k" }, { "ls", "-lR", "/usr/include" })
    local expected = naming.each_frame(perf.samples(path), "sym")
    assert.is_true(#expected > 10)
    assert.same(expected, (naming.symbols(path)))
  end)

  it("agree with perf for each recording of a merge, after the others are closed", function()
    need.that(need.events(), "the kernel may not be sampled")
    local path = perf.record({ "-k", "mono", "-e", "cpu-clock:k" }, { "ls", "-lR", "/usr/include" })
    local expected, kept = naming.each_frame(perf.samples(path), "sym"), naming.open(path)
    local merged = assert(require("perfclock").merge { path, kept, path })
    assert.equal(3 * #expected, merged:count { sym = expected })
    merged.recordings[1]:close()
    merged = nil -- luacheck: ignore 311
    collectgarbage()
    collectgarbage()
    assert.same(expected, (require("spec.support.reading").column(kept, "sym")))
  end)

  it("come from perf's copy of the running kernel's, if that is whole and has addresses", function()
    need.that(need.events(), "the kernel may not be sampled")
    local path = perf.record({ "-e", "cpu-clock:k" }, { "ls", "-lR", "/usr/include" })
    local expected = naming.each_frame(perf.samples(path), "sym")
    local id = perf.run({ "buildid-list", "--kernel" }):match "%x+"
    local function names_with(copy)
      local cache = shell.temp_dir()
      local folder = ("%s/.build-id/%s/%s"):format(cache, id:sub(1, 2), id:sub(3))
      shell.check { "mkdir", "-p", folder }
      shell.write(folder .. "/kallsyms", copy)
      local command = { build.command, "timehist", "--format={sym}", path }
      return shell.lines(shell.check(command, { env = { PERF_BUILDID_DIR = cache } }))
    end
    -- As if from another boot, and with a mark on each name.
    local marked = shell.read("/proc/kallsyms"):gsub("ffff(%x+ %a )([^\n]+)", function(head, name)
      return "fffe" .. head .. ((name == "_stext" or name == "_etext") and "" or "@") .. name
    end)
    local names = table.concat(names_with(marked), "\n")
    assert.matches("@", names)
    assert.same(expected, shell.lines((names:gsub("@", ""))))
    local lines = shell.lines(marked)
    table.insert(lines, 1, table.concat(lines, "\n", #lines - 1000, #lines - 500))
    assert.same(expected, names_with(table.concat(lines, "\n")))
    assert.same(expected, names_with(marked:sub(1, #marked / 4)))
    assert.same(expected, names_with((marked:gsub("fffe%x+ ", ("0"):rep(16) .. " "))))
  end)

  it("come from a copy of kallsyms, moved to where the kernel and each module were", function()
    local path = kernel_file({ TEXT + 0x110, TEXT + 0x2ff, MODULE + 0x3f, MODULE + 0x40 }):write()
    local kallsyms = shell.write(shell.temp_path "kallsyms", KALLSYMS)
    local expected = { "last_alias", "schedule", "pcm_open", "pcm_close" }
    assert.same(expected, (naming.symbols(path, { kallsyms = kallsyms })))
  end)

  it("give a module without a build id the name that perf gives it", function()
    local path = kernel_file({ MODULE + 0x40 }):write()
    assert.equal("[snd_pcm]", naming.open(path):head(1)[1].dso)
  end)

  it("are not the running kernel's for a recording of another", function()
    local symbols, warnings = naming.symbols(kernel_file({ TEXT + 0x5000 }):write())
    assert.same({ UNKNOWN }, symbols)
    assert.matches("not of the running kernel", table.concat(warnings))
  end)

  it("come from a vmlinux and a module's file under symfs", function()
    local symfs = shell.temp_dir()
    local source = shell.write(shell.temp_path "kernel.c", "void _text(void){} void idle(void){}")
    local flags = { "-g", "-nostdlib", "-static", "-Wl,-e,_text" }
    shell.check(shell.join({ need.tool "cc", source, "-o", symfs .. "/vmlinux" }, flags))
    shell.check { "cc", "-c", source, "-o", symfs .. "/example.ko" }
    local offset = naming.addresses(symfs .. "/example.ko").idle
    local path = kernel_file({ TEXT + offset, MODULE + offset }, "/example.ko"):write()
    assert.same({ "idle", "idle" }, (naming.symbols(path, { symfs = symfs })))
    assert.equal("idle", naming.symbols(path, { vmlinux = symfs .. "/vmlinux" })[1])
  end)

  it("include what KSYMBOL records announce", function()
    local file, program = kernel_file {}, MODULE + 0x100000
    file:ksymbol { address = program, size = 0x80, kind = 1, name = "bpf_prog_1a_drop", time = 1 }
    file:sample({ ip = program + 0x7f, time = 2 }):sample { ip = program + 0x80, time = 3 }
    assert.same({ "bpf_prog_1a_drop", UNKNOWN }, (naming.symbols(file:write())))
  end)
end)

describe("symbols that simpleperf embeds", function()
  local function names_with(feature, entry)
    local file = builder.new()
    file:feature(feature, file:pack("u32 raw", #entry, entry))
    file:mmap2 { start = 0x7000, size = 0x1000, offset = 0x2000, path = "/system/libui.so" }
    file:sample({ ip = 0x7010, time = 2 }):sample { ip = 0x7030, time = 3 }
    return (naming.symbols(file:write()))
  end

  -- The code is at offset 0x2000 and address 0x3000; `draw` is its bytes from 0x10 to 0x30.
  it("name frames from the feature `file`", function()
    local kinds = "raw u32 u64 u32 u64 u32 raw u64"
    local entry =
      builder.new():pack(kinds, "/system/libui.so\0", 2, 0x3000, 1, 0x3010, 0x20, "draw\0", 0x2000)
    assert.same({ "draw", UNKNOWN }, names_with(128, entry))
  end)

  it("name frames from the feature `file2`", function()
    local entry = "\10\16/system/libui.so\16\2\24\128\96"
      .. "\34\11\8\144\96\16\32\26\4draw"
      .. "\50\3\8\128\64"
    assert.same({ "draw", UNKNOWN }, names_with(132, entry))
  end)
end)
