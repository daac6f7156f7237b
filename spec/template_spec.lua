local build = require "spec.support.build"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"

describe("a template #portable", function()
  local samples = shop.open(nil, { tz = "Europe/Paris" }):head()

  for _, case in ipairs {
    { 2, "{when}", "2027-01-02T15:03:07.100000000+01:00" },
    { 2, "{when:%H:%M:%S.%6N %Z}", "15:03:07.100000 CET" },
    { 2, "{wall} {time} {elapsed:.3} {time:.0}", "1798898587.100000000 5.100000000 0.100 5" },
    { 2, "{wall_ns} {time_ns} {elapsed_ns}", "1798898587100000000 5100000000 100000000" },
    {
      1,
      "{comm:<8}|{comm:>8}|{comm:^9}|{comm:.2}|{comm:*<7}",
      "nginx   |   nginx|  nginx  |ng|nginx**",
    },
    { 1, "{tid:5}|{comm:7}|{cpu:03}|{tid:<4}|", "   10|nginx  |000|10  |" },
    { 1, "{{{sym}}} {{sym}}", "{do_read} {sym}" },
    { 1, "{stack}", "do_read < do_syscall" },
    { 1, "{tid} {frame.sym}+{frame.offset}", "10 do_read+8\n10 do_syscall+48" },
    { 1, "{sym} {frame.sym}", "do_read do_read\ndo_read do_syscall" },
    { 3, "{addr:010} {ip} {frame.dso}", "0x00007000 0x400010 /opt/shop/libcart.so" },
    { 6, "{comm} {stack} {weight:3} {cpu_seconds}", "- -   - -" },
    { 1, "", "" },
  } do
    it("writes " .. case[2], function()
      assert.equal(case[3], samples[case[1]]:format(case[2]))
    end)
  end

  it("pads by characters, and keeps names from driving a terminal", function()
    local file =
      shop.empty():comm({ pid = 1, comm = "größe" }):comm { pid = 2, comm = "\27[2J\n\255" }
    file
      :sample({ pid = 1, time = 5e9, callchain = {} })
      :sample { pid = 2, time = 6e9, callchain = {} }
    local rec = shop.open(file)
    assert.same(
      { "größe  |grö", "\\x1b[2J\\x0a\\xff|\\x1b[2" },
      shop.texts(rec:samples(), "{comm:7}|{comm:.3}")
    )
    assert.equal("\27[2J\n\255", rec:head()[2].comm)
  end)

  it("says what is wrong with it", function()
    for template, message in pairs {
      ["{symbol}"] = "did you mean 'sym'?",
      ["{frame.name}"] = "unknown frame field 'name'",
      ["{comm"] = "'{' at character 1",
      ["a }"] = "'}' at character 3",
      ["{comm:wide}"] = "cannot read '{comm:wide}'",
      ["{comm:99999999}"] = "at most 4096 wide",
      ["{comm.first}"] = "has no part",
    } do
      assert.error_matches(function()
        samples[1]:format(template)
      end, message, 1, true)
    end
  end)
end)

describe("view:print", function()
  it("writes only the lines of a template, to a path or a file", function()
    local rec, path = shop.open():where { pid = 20 }, shell.temp_path "out.txt"
    assert(rec:print("{tid} {sym}", path))
    local file = assert(io.open(path, "a"))
    file:write "between\n"
    rec:print("{comm}", file)
    file:close()
    assert.equal("20 do_read\nbetween\na*b\n", shell.read(path))
  end)

  it("loses neither its recording nor an earlier output", function()
    local rec, path = shop.open(), shell.write(shell.temp_path "out.txt", "earlier")
    assert.is_false(pcall(rec.print, rec, "{symbol}", path))
    assert.equal("earlier", shell.read(path))
    assert.error_matches(function()
      rec:print(nil, rec._inputs[1].recording.path)
    end, "will not be overwritten")
    assert.equal(6, rec:count())
    assert.error_matches(function()
      rec:print(nil, "/dev/full")
    end, "No space left")
  end)
end)

describe("perfclock timehist", function()
  local function timehist(...)
    local words =
      { "timehist", shop.build():write(), "--tz=UTC", "--kallsyms", shop.kallsyms(), ... }
    return build.perfclock(words)
  end

  it("prints a heading, and each sample with its stack", function()
    local out, _, status = timehist("--time-from", "5.1", "--time-to", "5.3")
    assert.equal(0, status)
    assert.same({
      "time of day event time cpu event comm pid/tid address symbol object",
      "2027-01-02T14:03:07.100000000Z 5.100000000 1 cpu-clock nginx-worker-po 10/11 "
        .. "0xffffffff81000120 do_write [kernel.kallsyms]",
      "\t0xffffffff81000120 do_write ([kernel.kallsyms])",
      "\t0xffffffff81000230 do_syscall ([kernel.kallsyms])",
      "",
      "2027-01-02T14:03:07.200000000Z 5.200000000 0 page-faults nginx 10/10 0x400010 [unknown] "
        .. "/opt/shop/libcart.so",
    }, shell.lines((out:gsub(" +", " "))))
  end)

  it("takes filters as people type them", function()
    assert.equal(
      "11\n20\n",
      (timehist("--format={tid}", "-C", "1-3", "--except", "event=page-faults"))
    )
    assert.equal(
      "10\t5.2\n",
      (timehist("--format={tid}\\t{time:.1}", "--to", "14:03:07.3", "--from", "-100ms"))
    )
    assert.equal("10\n11\n20\n10\n", (timehist("--format={tid}", "--hide-unresolved")))
  end)

  it("hides frames that have no symbol, and stacks", function()
    local file = shop.empty()
    file:sample { time = 5e9, ip = shop.READ, callchain = { -128, shop.READ, -512, 0x10 } }
    local function lines(...)
      return #shell.lines(
        (build.perfclock { "timehist", file:write(), "--kallsyms", shop.kallsyms(), ... })
      )
    end
    assert.same({ 5, 4, 2 }, { lines(), lines "--hide-unresolved", lines "--no-stacks" })
  end)

  it("says when nothing matches", function()
    local out, err, status = timehist("--format={tid}", "--comm", "apache")
    assert.same({ "", 0 }, { out, status })
    assert.matches("no samples match", err)
  end)

  it("tells wrong usage from failure, without a traceback", function()
    local _, err, status = timehist "--form"
    assert.equal(2, status)
    assert.matches("^perfclock: unknown option '%-%-form'[^\n]*\n$", err)
    _, err, status = timehist "--event=cycles"
    assert.equal(1, status)
    assert.matches("^perfclock: there is no event 'cycles'[^\n]*\n$", err)
    assert.equal(2, select(3, build.perfclock { "timehits" }))
  end)

  it("ends quietly when its reader does, whether or not SIGPIPE is ignored", function()
    local file = shop.empty()
    for index = 1, 20000 do
      file:sample { time = 5e9 + index, callchain = {} }
    end
    for _, trap in ipairs { "", "trap '' PIPE; " } do
      local out, err =
        shell.run(trap .. "perfclock timehist " .. shell.quote(file:write()) .. " | head -n 2")
      assert.same({ 2, "" }, { #shell.lines(out), err })
    end
  end)
end)
