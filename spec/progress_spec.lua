local Terminal = require "spec.support.terminal"
local build = require "spec.support.build"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"

describe("progress", function()
  local terminal, recording

  setup(function()
    local file = shop.empty()
    for index = 1, 2000 do
      file:sample { event = file.faults, time = 5e9 + index * 1e6, pid = 1, ip = 16, addr = 0 }
    end
    recording = file:write()
  end)

  after_each(function()
    if terminal then terminal:close() end
    terminal = nil
  end)

  --- Starts a loop that takes over a second to reach its 1000th sample, and waits there.
  local function start(ending, redirection)
    local gate = shell.temp_path "gate"
    local script = ([[
      local n = 0
      rec:each(function()
        n = n + 1
        if n == 1 then io.write "begun" os.execute "sleep 1.1" end
        if n == 1000 then
          os.execute "touch %s.reached; until test -e %s; do sleep 0.02; done"
          %s
        end
      end)]]):format(gate, gate, ending)
    local path = shell.write(shell.temp_path "script.lua", script)
    local command = shell.line { build.command, "repl", recording }
    terminal = Terminal.start(("%s <%s %s"):format(command, path, redirection or ""))
    local wait = ("until test -e %s.reached; do sleep 0.02; done"):format(gate)
    assert.equal(0, select(3, shell.run(wait, { timeout = 30 })), terminal:screen())
    return function()
      shell.write(gate, "")
    end
  end

  it("shows after a second, and is wiped before any output", function()
    local resume = start 'print "!"'
    local percent, count =
      terminal:await("records"):match "^begunreading .*: (%d+)%%, ([%d,]+) records$"
    assert.near(tonumber((count:gsub(",", ""))) / 20, tonumber(percent), 1.1)
    resume()
    assert.equal("begun!\nstatus 0", terminal:await "status")
  end)

  it("is wiped before a message, and stays out of redirected output", function()
    local output = shell.temp_path "output"
    local resume = start('io.stderr:write "!\\n"', ">" .. output)
    terminal:await "^reading"
    resume()
    assert.equal("!\nstatus 0", terminal:await "status")
    assert.equal("begun", shell.read(output))
  end)

  it("is not shown when the output is piped to a program that may use the terminal", function()
    local resume = start("", "| cat")
    assert.not_matches("reading", terminal:screen())
    resume()
    assert.equal("begunstatus 0", terminal:await "status")
  end)
end)
