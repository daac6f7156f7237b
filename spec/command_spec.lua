local Terminal = require "spec.support.terminal"
local build = require "spec.support.build"
local cli = require "perfclock.cli"
local need = require "spec.support.need"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"

describe("the command", function()
  it("tells its version", function()
    local expected = ("perfclock %s\n"):format(require("perfclock").version)
    assert.same({ expected, "", 0 }, { build.perfclock { "--version" } })
  end)

  for _, entry in ipairs(cli.COMMANDS) do
    local name = entry[1]
    it(("gives help for %s, with examples that parse"):format(name), function()
      local help = shell.check { build.command, name, "--help" }
      assert.matches("^Usage: perfclock " .. name .. " [^\n]*\n\n", help)
      local parsed = 0
      for line in help:match("\nExamples:\n(.*)"):gmatch("perfclock " .. name .. "([^\n|>]*)") do
        local words =
          shell.lines(shell.check("printf '%s\\n' " .. name .. line:gsub("  +%(.*", "")))
        local understood, failure = pcall(cli.parse, table.remove(words, 1), words)
        assert(understood, not understood and failure.message)
        parsed = parsed + 1
      end
      assert.is_true(parsed > 0)
    end)
  end

  it("suggests a command or flag only if it is near in spelling or meaning", function()
    for words, expected in pairs {
      [{ "histgram" }] = "did you mean 'histogram'?",
      [{ "report" }] = "did you mean 'top'?",
      [{ "annotate" }] = "unknown command 'annotate'; choose from archive, at, diff,",
      [{ "top", "--function", "main" }] = "did you mean '--sym'?",
      [{ "top", "--kalsims", "x" }] = "did you mean '--kallsyms'?",
      [{ "top", "--banana" }] = "unknown option '--banana' (see",
    } do
      local _, complaint, status = build.perfclock(words)
      assert.matches(expected, complaint, 1, true)
      assert.equal(2, status)
    end
  end)

  it("splits a list of names only at commas that are not quoted", function()
    local file = shop.empty()
    for pid, comm in ipairs { "a,bc", "a", "bc", "a\\" } do
      file:comm({ pid = pid, comm = comm }):sample { pid = pid, time = 5e9 + pid }
    end
    local path = file:write()
    for flag, expected in pairs {
      ["--comm=a,b*"] = "2\n3\n",
      ["--comm=a\\,b*"] = "1\n",
      ["--comm=a\\,bc,a"] = "1\n2\n",
      ["--comm=a\\\\,bc"] = "3\n4\n",
      ["--except=comm=a\\,b*"] = "2\n3\n4\n",
    } do
      assert.equal(expected, (build.perfclock { "timehist", path, "--format={pid}", flag }), flag)
    end
  end)

  it("tells the time of `at` from its files, in any order and without quotes", function()
    local path = shop.empty():sample({ time = 5e9 }):sample({ time = 6e9 }):write()
    local function at(...)
      return build.perfclock { "at", "--tz=UTC", "--json", ... }
    end
    local expected = at("14:03:07", path)
    assert.matches("14:03:07", expected)
    for _, words in ipairs {
      { path, "14:03:07" },
      { "Jan", "2", "14:03:07", path },
      { path, "Sat", "Jan", "2", "15:03:07", "CET", "2027" },
      { "2027-01-02", "15:03:07", "+0100", path },
      { path, "WARN 14:03:07 GET /orders was slow" },
    } do
      assert.equal(expected, (at(unpack(words))))
    end
    assert.equal(at("start+1s", path), (at(path, "start+1s")))
    for words, complaint in pairs {
      [{ path }] = "is not a time; give one",
      [{ "Jam", "2", "14:03:07", path }] = "'Jam' is no file.* in quotes",
      [{ "14:03:07", "order", "was", "slow", path }] = "'order' is no file.* in quotes",
      [{ "14:03:07Z", "absent.data" }] = "absent.data does not exist",
      [{ "absent.data", "14:03:07" }] = "absent.data does not exist",
    } do
      assert.matches(complaint, (select(2, at(unpack(words)))))
    end
  end)

  it("has a man page that is up to date; if not, run `make man`", function()
    assert.is_true(
      shell.check { "luajit", "doc/write-man-page.lua" } == shell.read "doc/perfclock.1"
    )
  end)

  it("has a man page that groff takes without a warning", function()
    need.tool "groff"
    assert.same(
      { "", "", 0 },
      { shell.run { "groff", "-man", "-ww", "-z", "-Tutf8", "doc/perfclock.1" } }
    )
  end)

  it("completes commands, flags and files in bash", function()
    local folder = shell.temp_dir()
    shell.write(folder .. "/two words.data", "")
    local rc = shell.write(
      shell.temp_path "bashrc",
      ("PS1='> '; . %s/lua/bin/perfclock.bash"):format(shell.quote(build.root))
    )
    local terminal =
      Terminal.start("bash --rcfile " .. rc, { cwd = folder, env = { HOME = folder } })
    finally(function()
      terminal:close()
    end)
    terminal:await ">$"
    for _, step in ipairs {
      { "perfclock time", "timehist" },
      { "--no-st", "%-%-no%-stacks" },
      { "tw", "two\\ words.data" },
      { "--log=tw", "=two\\ words.data" },
    } do
      terminal:type(step[1])
      terminal:press "Tab"
      terminal:await(step[2] .. "$")
    end
    assert.equal("", (build.perfclock { "--complete", "top", "--comm", "" }))
    assert.equal(":commands\n", (build.perfclock { "--complete", "record", "-g", "--", "" }))
  end)
end)
