local Terminal = require "spec.support.terminal"
local build = require "spec.support.build"
local cli = require "perfclock.cli"
local need = require "spec.support.need"
local shell = require "spec.support.shell"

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
