-- What all exports share: the format, the event and the file.
local build = require "spec.support.build"
local builder = require "spec.support.builder"
local perfclock = require "perfclock"
local recorder = require "spec.support.recorder"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"
local workload = require "spec.support.workload"

local CLOCK_LINES = "a*b;do_read 250000\nnginx;do_syscall;do_read 250000\n"
  .. "nginx;do_syscall;do_write 250000\nnginx-worker-po;do_syscall;do_write 250000\n"
local FAULT_LINES = "[unknown];[unknown] 1\nnginx;[unknown] 1\n"

local function exported(view, name, options)
  local path = shell.temp_path(name)
  assert(view:export(path, options))
  return shell.read(path)
end

local function run(path, arguments, options)
  return build.perfclock(
    shell.join({ "export", path, "--kallsyms", shop.kallsyms() }, arguments),
    options
  )
end

local function listing(folder)
  return shell.lines(shell.check { "ls", "-A", folder })
end

describe("export #portable", function()
  it("takes the format from the extension, or from the option", function()
    assert.equal(CLOCK_LINES, exported(shop.open(), "a.b.FOLDED"))
    assert.equal(CLOCK_LINES, exported(shop.open(), "a.svg", { format = "folded" }))
    local done, message = shop.open():export(shell.temp_path "a.png")
    assert.is_nil(done)
    assert.matches("folded, svg, html, pb.gz, json, ndjson, csv, data", message, 1, true)
  end)

  it("raises for a misspelt option, and for another format's", function()
    assert.error_matches(function()
      exported(shop.open(), "a.svg", { titel = "x" })
    end, "did you mean 'title'")
    assert.error_matches(function()
      exported(shop.open(), "a.folded", { frames = true })
    end, "unknown option 'frames'")
  end)

  it("says why it cannot write", function()
    for path, reason in pairs {
      [shell.temp_path() .. "/a"] = "No such file",
      ["/dev/full"] = "No space",
    } do
      for _, format in ipairs { "folded", "svg", "html" } do
        local done, message = shop.open():export(path, { format = format })
        assert.is_nil(done)
        assert.matches(reason, message)
      end
    end
  end)

  it("leaves the earlier file, and nothing else, when it fails", function()
    local folder = shell.temp_dir()
    local path = shell.write(folder .. "/a.folded", "earlier")
    local done, message = shop.open():export(path, { offcpu = true })
    assert.is_nil(done)
    assert.matches("record with --offcpu", message, 1, true)
    assert.equal("earlier", shell.read(path))
    assert.same({ "a.folded" }, listing(folder))
  end)

  it("replaces a file through its link, and keeps its permissions", function()
    local folder = shell.temp_dir()
    shell.check("echo >real; chmod 640 real; ln -s real a.folded", { cwd = folder })
    assert.is_true(shop.open():export(folder .. "/a.folded"))
    assert.equal(CLOCK_LINES, shell.read(folder .. "/real"))
    assert.equal("640\n", (shell.check { "stat", "-c", "%a", folder .. "/real" }))
    assert.same({ "a.folded", "real" }, listing(folder))
  end)

  it("gives a new file the permissions of the umask", function()
    local path = shell.temp_path "a.svg"
    local export = shell.line { build.command, "export", shop.build():write(), "-o", path }
    assert.equal("640\n", (shell.check(("umask 027; %s; stat -c %%a %s"):format(export, path))))
  end)

  it("never overwrites its input, by any name", function()
    local path, link = shop.build():write(), shell.temp_path "link.folded"
    local before = shell.read(path)
    shell.check { "ln", path, link }
    for _, output in ipairs { path, link } do
      local _, stderr, status = run(path, { "-o", output })
      assert.equal(1, status)
      assert.matches("is the recording itself", stderr)
    end
    local export = shell.line { build.command, "export", path, "--format", "folded", "-o", "-" }
    assert.equal(1, select(3, shell.run(export .. " >>" .. shell.quote(path))))
    assert.equal(before, shell.read(path))
  end)

  it("never overwrites a log, an anchor or the kernel's symbols, nor do stamp and print", function()
    local path = shop.build():write()
    for option, given in pairs {
      log = shell.write(shell.temp_path "a.log", "2027-01-02T14:03:07Z started\n"),
      anchor = shop.build():write(),
      kallsyms = shop.kallsyms(),
      vmlinux = shell.write(shell.temp_path "vmlinux", "image"),
    } do
      local before, hard, soft = shell.read(given), shell.temp_path(), shell.temp_path()
      shell.check { "ln", given, hard }
      shell.check { "ln", "-s", given, soft }
      local function refuses(command, output)
        local _, stderr, status =
          build.perfclock(shell.join(command, { path, "--" .. option, given, "-o", output }))
        assert.equal(1, status)
        assert.matches(option .. ".*will not be overwritten", stderr)
      end
      refuses({ "export", "--format", "html" }, soft)
      if option ~= "log" then
        refuses({ "stamp" }, hard)
        local view = assert(perfclock.open(path, { [option] = given, quiet = true }))
        assert.error_matches(function()
          view:print(nil, given)
        end, "will not be overwritten")
      end
      assert.equal(before, shell.read(given))
    end
  end)

  it("never overwrites an anchor that was given as a view, also once that is closed", function()
    local path = shop.build():write()
    local anchor = assert(perfclock.open(path, { quiet = true }))
    local view = shop.open(nil, { anchor = anchor })
    anchor:close()
    assert.matches("is the anchor", select(2, view:export(path, { format = "csv" })))
  end)

  it("is refused by stamp if keeping the earlier file would overwrite the input", function()
    local output, bytes = shell.write(shell.temp_path "a.data", "earlier"), shop.build():bytes()
    local path = shell.write(output .. ".old", bytes)
    local _, stderr, status = build.perfclock { "stamp", path, "-o", output }
    assert.same({ 1, "earlier", bytes }, { status, shell.read(output), shell.read(path) })
    assert.matches("a.data.old is the recording itself", stderr, 1, true)
  end)

  it("calls a missing format, and another format's flag, wrong usage", function()
    local path = shop.build():write()
    for message, arguments in pairs {
      ["give %-%-format"] = { "-o", "-" },
      ["%-%-log is only for %.html"] = { "-o", shell.temp_path "a.svg", "--log", "x" },
    } do
      local _, stderr, status = run(path, arguments)
      assert.equal(2, status)
      assert.matches(message, stderr)
    end
  end)

  it("says when nothing matches", function()
    local stdout, stderr, status =
      run(shop.build():write(), { "--comm", "none", "--format", "folded", "-o", "-" })
    assert.same({ "", 0 }, { stdout, status })
    assert.matches("no samples match", stderr)
  end)
end)

describe("an export that a signal ends", function()
  local HUP, KILL, TERM = 1, 9, 15

  -- The signal comes when all is written, just before the file would take its place.
  local SCRIPT = [[
    local ffi, path, output, signal = require "ffi", ...
    ffi.cdef "int raise(int number); void *signal(int number, void *handler);"
    ffi.C.signal(tonumber(signal), nil) -- nohup would have it ignored
    local writer = require("perfclock.export." .. output:match "%a+$")
    local write = writer.write
    function writer.write(...)
      write(...)
      ffi.C.raise(tonumber(signal))
    end
    assert(require("perfclock").open(path, { quiet = true })):export(output)
  ]]

  local function check(prefix, signals)
    local script, path = shell.write(shell.temp_path "end.lua", SCRIPT), shop.build():write()
    for _, name in ipairs { "a.ndjson", "a.data" } do
      local folder = shell.temp_dir()
      local output = shell.write(folder .. "/" .. name, "earlier")
      for _, signal in ipairs(signals) do
        local job = recorder.spawn(shell.join(prefix, { "luajit", script, path, output, signal }))
        assert.same({ "", signal }, { job.wait() })
        assert.same({ { name }, "earlier" }, { listing(folder), shell.read(output) })
      end
      shell.check(shell.join(prefix, { build.command, "export", path, "-o", output }))
      assert.same({ name }, listing(folder))
      assert.equal(
        exported(assert(perfclock.open(path, { quiet = true })), name),
        shell.read(output)
      )
    end
  end

  it("leaves the earlier file, and nothing else", function()
    check({}, { HUP, TERM, KILL })
  end)

  it("does so too where every file needs a name", function()
    check(recorder.wrapper { workload.compile("confined", { "-DNO_TMPFILE" }) }, { HUP, TERM })
  end)
end)

describe("an export's event #portable", function()
  local FOLDED = { "--format", "folded", "-o", "-" }

  it("is the first, which it says once", function()
    local stdout, stderr = run(shop.build():write(), FOLDED)
    assert.equal(CLOCK_LINES, stdout)
    assert.equal(1, select(2, stderr:gsub("showing cpu%-clock[^\n]*page%-faults", "")))
  end)

  it("is the one that an option or a filter leaves", function()
    assert.equal(FAULT_LINES, exported(shop.open(), "a.folded", { event = "page-*" }))
    assert.equal(FAULT_LINES, exported(shop.open():where { event = "page-faults" }, "a.folded"))
    local piped = { stdin = (shop.build({ layout = "pipe" }):bytes()) }
    local stdout, stderr = run("-", shell.join(FOLDED, { "-e", "page-faults" }), piped)
    assert.equal(FAULT_LINES, stdout)
    assert.not_matches("showing", stderr)
  end)

  it("is the one that a script's filter leaves of a pipe", function()
    local piped = { stdin = (shop.build({ layout = "pipe" }):bytes()) }
    local script = "assert(require('perfclock').open('-'):where{%s}:export('-', {format='folded'}))"
    for _, filter in ipairs { "event='page-*', cpu={0,1}", "except={event='cpu-clock'}" } do
      local stdout, stderr = shell.check({ "luajit", "-e", script:format(filter) }, piped)
      assert.equal(FAULT_LINES, stdout)
      assert.not_matches("showing", stderr)
    end
  end)

  it("is given by name, as keys are", function()
    local path = shell.temp_path "a.svg"
    local _, message = shop.open():export(path, { event = { 1 } })
    assert.equal("'event' takes names, not a number", message)
    _, message = shop.open():export(path, { by = { {} } })
    assert.equal("'by' takes keys, not a table", message)
  end)

  it("must be in the recording", function()
    local _, message = shop.open():export(shell.temp_path "a.svg", { event = "cycles" })
    assert.matches("the recording has cpu-clock, page-faults", message, 1, true)
  end)

  it("may be a group's member, which weighs by its changes, also in a window", function()
    local file = builder.new()
    local sample = "identifier ip tid time period read"
    file:event { name = "leader", sample = sample, read = "id group" }
    file:event { name = "member", config = 2, period = 0, sample = sample, read = "id group" }
    file:comm({ pid = 1, comm = "one" }):comm { pid = 2, comm = "two" }
    for index, value in ipairs { 5, 12, 12, 112 } do
      local read = { { value = 1000 * index, id = 100 }, { value = value, id = 200 } }
      file:sample { time = index * 1e9, pid = 2 - index % 2, read = read }
    end
    local view, member = shop.open(file), { event = "member" }
    assert.equal("one;[unknown] 2000\ntwo;[unknown] 2000\n", exported(view, "a.folded"))
    assert.equal("one;[unknown] 5\ntwo;[unknown] 107\n", exported(view, "a.folded", member))
    assert.equal("two;[unknown] 100\n", exported(view:where { time_from = 3 }, "a.folded", member))
    assert.equal(
      "two;[unknown] 107\n",
      exported(view:where { pid = 2, event = "member" }, "a.folded")
    )
    local periods = {}
    for period in exported(view, "a.ndjson", member):gmatch '"event":"member".-"period":(%d+)' do
      periods[#periods + 1] = tonumber(period)
    end
    assert.same({ 5, 7, 100 }, periods)
  end)
end)
