local build = require "spec.support.build"
local naming = require "spec.support.naming"
local need = require "spec.support.need"
local shell = require "spec.support.shell"
local workload = require "spec.support.workload"

local UNKNOWN = "[unknown]"

local shared_program = nil

-- A recording of a program that the spec may spoil, and the names that it gives unspoilt. With
-- build ids a new copy is as good as the recorded one, so those recordings are made once.
local function scene(flags)
  local without_ids = shell.line(flags or {}):find "'%-B'"
  shared_program = shared_program or naming.private_copy "calls"
  local program = without_ids and naming.private_copy "calls" or shared_program
  shell.check { "cp", "--remove-destination", workload.compile "calls", program }
  local path = naming.record({ program, "deep" }, flags)
  local counts = naming.counts(path, program)
  assert.is_true(counts.descend > 20)
  return program, path, counts
end

local function rebuild(program)
  shell.check { "cp", workload.compile("calls", { "-O0" }), program }
end

-- Asserts that nothing in the program has a name, and returns the one warning.
local function only_warning(path, program)
  local counts, warnings = naming.counts(path, program)
  assert.same({ [UNKNOWN] = counts[UNKNOWN] or 1 }, counts)
  assert.equal(1, #warnings, table.concat(warnings, "\n"))
  assert.matches(program, warnings[1], 1, true)
  return warnings[1]
end

local function split_off_debug_file(program, debug_file, flags)
  shell.check { "mkdir", "-p", debug_file:match "^(.*)/" }
  shell.check(shell.join({ need.tool "objcopy", "--only-keep-debug", program, debug_file }, flags))
  shell.check { "objcopy", "--strip-all", program }
end

local function by_id(folder, program, ending)
  local id = naming.build_id(program)
  return ("%s/.build-id/%s/%s%s"):format(folder, id:sub(1, 2), id:sub(3), ending)
end

-- What a new process prints for each sample in the program.
local function printed(path, program, template, options)
  local arguments = { "timehist", path, "--dso", program, "--format", template }
  return (build.perfclock(shell.join(arguments, options), options))
end

describe("a binary that is not the recorded one", function()
  for how, flags in pairs { ["in the header"] = {}, ["in its mapping"] = { "--buildid-mmap" } } do
    it("is not used when it was rebuilt, by the build id " .. how, function()
      local program, path = scene(flags)
      local recorded = naming.build_id(program)
      rebuild(program)
      local warning = only_warning(path, program)
      assert.matches(recorded, warning)
      assert.matches(naming.build_id(program), warning)
    end)
  end

  it("is not used when it was overwritten and no build id was recorded", function()
    local program, path = scene { "-B" }
    rebuild(program)
    assert.matches("changed after the recording began", only_warning(path, program))
  end)

  it("is used after perf's cache links to it, but not once it is copied over", function()
    local older, cache = workload.compile("calls", { "-O0" }), shell.temp_dir()
    local program, path = scene { "-B" }
    local expected, options =
      printed(path, program, "{sym}"), { env = { PERF_BUILDID_DIR = cache } }
    shell.check { "perf", "--buildid-dir", cache, "buildid-cache", "--add", program }
    assert.equal(expected, printed(path, program, "{sym}", options))
    shell.check { "cp", "-p", older, program }
    assert.matches("changed after the recording began", only_warning(path, program))
    assert.not_matches("descend", printed(path, program, "{sym}", options))
  end)

  it("is used after a link to it comes and goes, if it is a system library", function()
    need.events()
    local isolated = require("spec.support.recorder").wrapper { "unshare", "--mount" }
    local folder, output = shell.temp_dir(), shell.temp_path "perf.data"
    need.that(shell.check { "stat", "-c", "%W", folder } ~= "0\n", "files have no birth times")
    shell.check { "cp", workload.compile "calls", folder .. "/calls.so.1" }
    local script = [[
      mount --bind "$0" /usr/libexec && cd /usr/libexec
      perf record -q -NB --no-bpf-event -k mono -e cpu-clock:u -o "$1" ./calls.so.1 deep >/dev/null
      ln calls.so.1 link && rm link
      perfclock top "$1" | grep -c descend
      cp -p calls.so.1 newer && rm calls.so.1 && cp -p newer calls.so.1
      perfclock top "$1" | grep -c descend || true]]
    local counts = shell.check(shell.join(isolated, { "sh", "-ec", script, folder, output }))
    assert.equal("1\n0\n", counts)
  end)

  it("is not used when an older file took its place and no build id was recorded", function()
    local other = naming.private_copy("calls", { "-O0" })
    local program, path = scene { "-B" }
    assert(os.rename(other, program))
    assert.matches("another inode", only_warning(path, program))
  end)

  it("is not used when it was replaced while perf recorded", function()
    local other, program = naming.private_copy("calls", { "-O0" }), naming.private_copy "calls"
    local path = naming.record { "sh", "-c", '"$0" deep; mv "$1" "$0"; sleep 0.02', program, other }
    assert.matches("another inode", only_warning(path, program))
  end)

  it("leaves frames their object and address when it was deleted", function()
    local program, path = scene { "-g" }
    local before = printed(path, program, "{frame.dso} {frame.ip}")
    os.remove(program)
    assert.matches("missing", only_warning(path, program))
    assert.matches(program, before, 1, true)
    assert.equal(before, printed(path, program, "{frame.dso} {frame.ip}"))
  end)

  it("costs one warning when it is cut short", function()
    local program, path = scene { "--call-graph", "dwarf" }
    local bytes = shell.read(program)
    for _, length in ipairs { 0, 40, 5000, #bytes - 1 } do
      shell.write(program, bytes:sub(1, length))
      only_warning(path, program)
    end
  end)

  it("is not opened when it is a FIFO", function()
    local program, path = scene()
    os.remove(program)
    shell.check { "mkfifo", program }
    assert.matches("not a regular file", only_warning(path, program))
  end)

  it("is listed by info, with its share of the samples and the reason", function()
    local program, path = scene()
    rebuild(program)
    local row = naming.open(path):unresolved()[1]
    assert.equal(program, row.dso)
    assert.is_true(row.percent > 80)
    local line = build.perfclock({ "info", path }):match "[^\n]*%%[^\n]*has build id[^\n]*"
    assert.matches(program, line, 1, true)
  end)
end)

describe("a stripped binary", function()
  local LINES = "{sym} {frame.sym} {frame.file} {frame.line}"

  it("has no names, and no warning", function()
    local program, path = scene()
    shell.check { need.tool "strip", program }
    local counts, warnings = naming.counts(path, program)
    assert.same({ nil, {} }, { counts.descend, warnings })
    assert.matches("stripped", naming.open(path):unresolved()[1].reason)
  end)

  for how, flags in pairs { ["its build id"] = {}, ["a checksum"] = { "-Wl,--build-id=none" } } do
    it("is named through .gnu_debuglink, checked by " .. how, function()
      local program = naming.private_copy("calls", flags)
      local debug_file = program:gsub("calls$", ".debug/calls.debug")
      split_off_debug_file(program, debug_file)
      shell.check { "objcopy", "--add-gnu-debuglink", debug_file, program }
      local path = naming.record { program, "deep" }
      assert.is_true(naming.counts(path, program).descend > 20)
      shell.check { "cp", workload.compile("calls", shell.join({ "-O0" }, flags)), debug_file }
      assert.is_nil(naming.counts(path, program).descend)
    end)
  end

  for _, method in ipairs { "zlib", "zstd" } do
    it(("is named, with lines, from a %s debug file found by build id"):format(method), function()
      need.that(shell.check({ "objcopy", "--help" }):find(method), "objcopy lacks " .. method)
      local program, path = scene { "-g" }
      local expected, symfs = printed(path, program, LINES), shell.temp_dir()
      assert.matches("calls.c %d", expected)
      local debug_file = by_id(symfs .. "/usr/lib/debug", program, ".debug")
      split_off_debug_file(program, debug_file, { "--compress-debug-sections=" .. method })
      assert.equal(expected, printed(path, program, LINES, { "--symfs", symfs }))
      os.remove(program)
      assert.equal(expected, printed(path, program, LINES, { "--symfs", symfs }))
    end)
  end

  it("is named from perf's cache in the home folder", function()
    local program, path = scene()
    local expected, home = printed(path, program, "{sym}"), shell.temp_dir()
    shell.check { "perf", "--buildid-dir", home .. "/.debug", "buildid-cache", "--add", program }
    os.remove(program) -- as a linker does; the cache has a hard link to it
    rebuild(program)
    local env = { HOME = home, PERF_BUILDID_DIR = false }
    assert.equal(expected, printed(path, program, "{sym}", { env = env }))
  end)

  it("is named from a folder of unstripped copies, whatever they are called", function()
    local program, path, expected = scene()
    local folder = shell.temp_dir()
    shell.check { "install", "-D", program, folder .. "/release/app-1.2" }
    shell.check { need.tool "strip", program }
    assert.same(expected, (naming.counts(path, program, { symfs = folder })))
  end)

  it("is named from its MiniDebugInfo", function()
    local program, path, expected = scene()
    local mini = shell.temp_path "mini"
    split_off_debug_file(program, mini)
    shell.check { need.tool "xz", mini }
    shell.check { "objcopy", "--add-section", ".gnu_debugdata=" .. mini .. ".xz", program }
    assert.same(expected, (naming.counts(path, program)))
  end)

  it("has its inlined functions after dwz, also from an archive", function()
    local program = naming.private_copy("calls", naming.OPTIMISED)
    local sibling = naming.private_copy("calls", shell.join(naming.OPTIMISED, { "-no-pie" }))
    local path, shared = naming.record({ program }, { "-g" }), shell.temp_path "shared.debug"
    local expected = printed(path, program, LINES, { "--inline" })
    assert.matches(" mix ", expected)
    shell.check { need.tool "dwz", "-m", shared, program, sibling }
    assert.equal(expected, printed(path, program, LINES, { "--inline" }))
    local folder = shell.temp_path "archive"
    build.perfclock { "archive", path, "-o", folder }
    assert(os.remove(shared))
    assert.not_matches(" mix ", printed(path, program, LINES, { "--inline" }))
    assert.equal(expected, printed(path, program, LINES, { "--inline", "--symfs", folder }))
  end)

  it("is named from a debuginfod server, only when DEBUGINFOD_URLS says so", function()
    local libraries = shell.run "PATH=$PATH:/sbin ldconfig -p"
    need.that(libraries:find "libdebuginfod%.so%.1", "libdebuginfod1 is not installed")
    local program, path = scene()
    local expected, debug_file = printed(path, program, "{sym}"), shell.temp_path "debug"
    local wanted = ("/buildid/%s/debuginfo"):format(naming.build_id(program))
    split_off_debug_file(program, debug_file)
    local command = { build.command, "timehist", path, "--dso", program, "--format", "{sym}" }
    local server = { workload.compile "with_debuginfod", wanted, debug_file }
    local env =
      { DEBUGINFOD_CACHE_PATH = shell.temp_dir(), no_proxy = "*", DEBUGINFOD_URLS = false }
    assert.equal(expected, (shell.check(shell.join(server, command), { env = env })))
    assert.not_matches("descend", (shell.check(command, { env = env })))
  end)
end)

describe("a process in a container", function()
  -- The program is /calls in a folder that is mounted only there.
  local function contained(script)
    local unshare = { need.tool "unshare", "--map-root-user", "--mount", "--pid", "--fork" }
    local _, refusal, status = shell.run(shell.join(unshare, { "true" }))
    need.that(status == 0, "unshare is refused: " .. refusal)
    local folder, program = shell.temp_dir(), naming.private_copy "calls"
    local prepare = 'mount -t tmpfs none "$0" && cp "$1" "$0/calls" && '
    return shell.join(unshare, { "sh", "-c", prepare .. script, folder, program }), folder, program
  end

  -- Runs `body(pid)` while the container lives. The script must end by printing a line and reading.
  local function while_running(command, body)
    local ready = shell.temp_path "ready"
    shell.check { "mkfifo", ready }
    local line = ("exec %s >%s"):format(shell.line(command), shell.quote(ready))
    local pid_file = shell.temp_path "pid"
    local pipe = assert(io.popen(("echo $$ >%s; %s"):format(shell.quote(pid_file), line), "w"))
    local output = assert(io.open(ready))
    assert(output:read "*l", "the container did not start")
    local parent = shell.read(pid_file):match "%d+"
    local child = shell.read(("/proc/%s/task/%s/children"):format(parent, parent)):match "%d+"
    local worked, failure = pcall(body, tonumber(child))
    pipe:close()
    output:close()
    assert(worked, failure)
  end

  it("is named through its own root while it lives, with the perf map of its own pid", function()
    local map = 'mount -t tmpfs none /tmp && echo "5000 10 generated" >/tmp/perf-$$.map'
    local command, _, program =
      contained('exec 3<"$1" && ' .. map .. " && cat <&3 >/tmp/calls && echo && read line")
    while_running(command, function(pid)
      local file = naming.local_file()
      local id, start = naming.build_id(program), 0x400000
      file:mmap2 { pid = pid, start = start, size = 0x9000, path = "/tmp/calls", build_id = id }
      file:mmap2 { pid = pid, start = 0x5000, size = 0x1000, path = "//anon" }
      file:sample { pid = pid, time = 1, ip = start + naming.addresses(program).descend }
      file:sample { pid = pid, time = 2, ip = 0x5008 }
      assert.same({ "descend", "generated" }, (naming.symbols(file:write())))
    end)
  end)

  it("is not named from the host's file of the same path, whose id perf declares", function()
    local command, folder = contained 'exec "$0/calls" deep'
    local program = folder .. "/calls"
    shell.check { "cp", workload.compile("calls", { "-O0" }), program }
    local device = shell.check { "stat", "--format=%Hd", program }
    need.that(tonumber(device) ~= 0, "the scratch folder is on a virtual file system")
    assert.matches("another inode", only_warning(naming.record(command), program))
  end)

  it("is named by build id afterwards", function()
    local command, folder, program = contained 'exec "$0/calls" deep'
    local path = naming.record(command, { "--buildid-mmap" })
    assert.matches("missing", only_warning(path, folder .. "/calls"))
    local copies = { symfs = program:match "^(.*)/" }
    assert.is_true(naming.counts(path, folder .. "/calls", copies).descend > 20)
  end)
end)

describe("perfclock archive", function()
  local EVERYTHING = { "--inline", "--format", "{frame.sym} {frame.dso} {frame.file} {frame.line}" }

  for how, flags in pairs { ["with build ids"] = {}, ["without build ids"] = { "-B" } } do
    it("keeps stacks, names and lines through a redeploy, " .. how, function()
      local program, path = scene(shell.join({ "--call-graph", "dwarf,32768" }, flags))
      local folder = shell.temp_path "archive"
      local history = shell.join({ "timehist", path }, EVERYTHING)
      local expected = build.perfclock(history)
      assert.matches("\nmain ", expected)
      local report, _, status = build.perfclock { "archive", path, "-o", folder }
      assert.equal(0, status)
      assert.matches(program, report, 1, true)
      rebuild(program)
      assert.not_equal(expected, (build.perfclock(history)))
      local names, warnings = build.perfclock(shell.join(history, { "--symfs", folder }))
      assert.same({ expected, {} }, { names, naming.without_losses(shell.lines(warnings)) })
    end)
  end

  it("keeps the kernel's symbols and a perf map", function()
    local symfs, text = shell.temp_dir(), "0xffffffff81000000"
    local kallsyms = "ffffffff81000000 T _text\nffffffff81000010 T idle\n"
    shell.check { "mkdir", symfs .. "/proc", symfs .. "/tmp" }
    shell.write(symfs .. "/proc/kallsyms", kallsyms)
    shell.write(symfs .. "/tmp/perf-7.map", "5000 10 generated\n")
    local file = require("spec.support.builder").new()
    local kernel = "[kernel.kallsyms]_text"
    file:mmap { pid = -1, misc = 1, start = text, offset = text, size = 0x1000, path = kernel }
    file:mmap2 { pid = 7, start = 0x5000, size = 0x1000, path = "//anon" }
    file:sample { pid = 7, time = 1, ip = "0xffffffff81000012" }
    file:sample { pid = 7, time = 2, ip = 0x5008 }
    local path, folder = file:write(), shell.temp_path "archive"
    build.perfclock { "archive", path, "--symfs", symfs, "-o", folder }
    assert.same({ "idle", "generated" }, (naming.symbols(path, { symfs = folder })))
  end)

  it("fails with the path when it cannot write", function()
    local _, path = scene()
    local blocked = shell.write(shell.temp_path "file", "")
    local _, complaint, status = build.perfclock { "archive", path, "-o", blocked }
    assert.equal(1, status)
    assert.matches("cannot write " .. blocked, complaint, 1, true)
  end)
end)
