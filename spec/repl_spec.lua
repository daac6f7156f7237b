local Terminal = require "spec.support.terminal"
local build = require "spec.support.build"
local help = require "perfclock.repl.help"
local recorder = require "spec.support.recorder"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"

local OPENING = { "repl", shop.build():write(), "--tz", "UTC", "--kallsyms", shop.kallsyms(), "-q" }

describe("perfclock repl, with a script piped in", function()
  local function run(script, options)
    options = options or {}
    options.stdin = script
    return build.perfclock(OPENING, options)
  end

  it("shows values, and lists of records as tables", function()
    local script = 'rec:count(), nil, "a\\27b"\n_ + 1\n{ { n = 1, name = "x" }, { n = 22 } }'
    assert.same({ "6\tnil\ta\\x1bb\n7\n n  name\n 1  x\n22  -\n", "", 0 }, { run(script) })
  end)

  it("keeps locals, and shares them with closures", function()
    local script = "local n = 1\nlocal function add() n = n + 1 end\nadd()\nn = n * 10\nadd()\n"
    assert.equal("21\tnil\n", (run(script .. "n, _G.n")))
  end)

  it("lets a compiled loop change an earlier local", function()
    assert.equal("5000\n", (run "local n = 0\nfor _ = 1, 5000 do n = n + 1 end\nn"))
  end)

  it("joins lines that belong together", function()
    local script =
      "for i = 1, 2 do\n  io.write(i)\nend\nrec:where { pid = 10 }\n  -- so\n  :count()"
    assert.equal("124\n", (run(script)))
  end)

  it("shows nothing after a call that printed", function()
    assert.equal("20\nx", (run 'rec:where { pid = 20 }:print "{pid}"\nio.write "x"'))
  end)

  it("outlines a table that holds itself", function()
    assert.equal("{ me = {...} }\n", (run "t = {}\nt.me = t\nt"))
  end)

  it("stops at the first error, and names its line", function()
    assert.matches("input:1: attempt to index", (select(2, run "missing.field")))
    assert.same({ "1\n", "perfclock: input:3: no\n", 1 }, { run '1\n\nerror "no"\n2' })
    assert.same(
      { "", "perfclock: input:2: 'end' expected (to close 'do' at line 1) near '<eof>'\n", 1 },
      { run "do\nx = 1" }
    )
  end)

  it("requires the user's modules from the current folder, but none of its own", function()
    local folder = shell.temp_dir()
    shell.write(folder .. "/mine.lua", "return 42")
    shell.write(folder .. "/cjson.lua", "return 'an impostor'")
    assert.equal("42\ttable\n", (run('require "mine", type(require "cjson")', { cwd = folder })))
  end)

  it("starts without perf.data, but not without a file that was named", function()
    local options = { cwd = shell.temp_dir(), stdin = "rec" }
    assert.same({ "nil\n", "", 0 }, { build.perfclock({ "repl" }, options) })
    assert.equal(1, select(3, build.perfclock({ "repl", "perf.data" }, options)))
  end)

  it("has help for all of a view, and for real fields and keys", function()
    local rec, views = shop.open(), require "perfclock.view"
    for name in pairs(views.names_of(rec)) do
      assert(help.names("methods")[name] or help.names("fields")[name], "no help for " .. name)
    end
    local sample = rec:head(1)[1]
    for name in pairs(help.names "sample") do
      assert.has_no_error(function()
        return sample[name]
      end)
    end
    for name in pairs(help.names "filter") do
      local _, message = pcall(rec.where, rec, { [name] = {} })
      assert.not_matches("unknown filter key", tostring(message))
    end
    assert.matches("rec:top", (run 'help "top"'))
    assert.matches("did you mean 'histogram'", (run 'help "histgram"'))
  end)
end)

describe("perfclock repl, in a terminal", function()
  local terminal, state

  local function start()
    local env = { XDG_STATE_HOME = state, LANG = false, LC_ALL = false, LC_CTYPE = false }
    terminal = Terminal.start(shell.line(shell.join({ build.command }, OPENING)), { env = env })
    terminal:await "\n>$"
  end

  local function enter(line, pattern)
    terminal:type(line)
    terminal:press "Enter"
    return terminal:await(pattern)
  end

  local function await_work(pid)
    local function user_ticks()
      local stat = shell.read("/proc/" .. pid .. "/stat")
      return tonumber(stat:match(".*%)" .. (" %S+"):rep(11) .. " (%d+)"))
    end
    local began = user_ticks()
    recorder.await(function()
      return user_ticks() >= began + 5
    end)
  end

  before_each(function()
    terminal, state = nil, shell.temp_path "state"
  end)

  after_each(function()
    if terminal then terminal:close() end
  end)

  it("reads several lines and UTF-8, outlives errors, and leaves on Ctrl-D", function()
    start()
    enter("for i = 1, 2 do", "\n>>$")
    enter("print(i * 111) end", "\n111\n222\n>$")
    enter("rec.spam", "did you mean 'span'%?\n>$")
    terminal:type '#"µ日é'
    terminal:press "BSpace"
    enter('"', '\n> #"µ日"\n5\n>$')
    terminal:press "C-d"
    terminal:await "\nstatus 0$"
  end)

  it("stops compiled loops again and again, and drops a line, on Ctrl-C", function()
    start()
    local pid = enter('io.open("/proc/self/stat"):read "*n"', "\n%d+\n>$"):match "(%d+)\n>$"
    enter("local n = 0", "= 0\n>$")
    local loops =
      { "while true do end", "while true do n = n + 1 end", "repeat rec:count() until false" }
    for index, loop in ipairs(loops) do
      enter(("print(%d) %s"):format(index, loop), ("\n%d$"):format(index))
      await_work(pid)
      terminal:press "C-c"
      terminal:await "interrupted\n>$"
    end
    enter("do", "\n>>$")
    terminal:type "half a line"
    terminal:await "half a line$"
    terminal:press "C-c"
    terminal:await "interrupted\n>$"
    enter("n > 1000, (jit.status())", "\ntrue%s+true\n>$")
  end)

  it("ends on a second Ctrl-C in a call that does not return", function()
    start()
    local pid = enter('io.open("/proc/self/stat"):read "*n"', "\n%d+\n>$"):match "(%d+)\n>$"
    enter('print(1) ;("a"):rep(30000):find ".-.-.-.-b"', "\n1$")
    for _ = 1, 2 do
      await_work(pid)
      terminal:press "C-c"
    end
    terminal:await "status 130$"
  end)

  it("completes globals, methods, fields and filter keys", function()
    start()
    for _, step in ipairs {
      { '"é", perfc', "perfclock" },
      { ".ver", "%.version" },
      { ", rec.sp", "%.span" },
      { ".sec", "%.seconds" },
      { ", rec:wh", ":where" },
      { " { pi", "pid =" },
      { "10, exc", "except =" },
      { "{ ti", "{ ti" },
      { "d = 11 } }:cou", ":count" },
    } do
      terminal:type(step[1])
      terminal:press "Tab"
      terminal:await(step[2] .. "$")
    end
    enter("()", "\né%s+%d[%d.]+%s+0%.5%s+3\n>$")
    terminal:type "for s in rec:samples() do print(s.wa"
    terminal:press "Tab"
    terminal:await "s%.wall$"
    terminal:press("Tab", "Tab")
    terminal:await "wall_ns"
  end)

  it("keeps a private history for the next time", function()
    start()
    enter('"µ" ..', "\n>>$")
    enter("42", "\nµ42\n>$")
    terminal:close()
    local modes = { "stat", "-c", "%a", state .. "/perfclock", state .. "/perfclock/history" }
    assert.equal("700\n600\n", (shell.check(modes)))
    start()
    terminal:press("Up", "Enter")
    terminal:await "\nµ42\n>$"
  end)
end)
