-- A real terminal, as tmux emulates one, with a server of its own.
local need = require "spec.support.need"
local shell = require "spec.support.shell"

local Terminal = {}
Terminal.__index = Terminal

local PATIENCE = 30

--- Runs a line for sh in a new terminal, and then prints "status N". Options are `shell.run`'s.
function Terminal.start(line, options)
  need.tool "tmux"
  local self = setmetatable({ socket = shell.temp_path "tmux" }, Terminal)
  local script = ("trap : INT; %s; echo status $?; exec sleep 120"):format(line)
  local session = { "new-session", "-d", "-x", 100, "-y", 60, "sh", "-c", script }
  shell.check(shell.join({ "tmux", "-u", "-f", "/dev/null", "-S", self.socket }, session), options)
  return self
end

function Terminal:tmux(...)
  return (shell.check { "tmux", "-u", "-S", self.socket, ... })
end

--- Presses keys, by tmux's names for them, such as "C-c", "Tab" and "Enter".
function Terminal:press(...)
  self:tmux("send-keys", ...)
end

function Terminal:type(text)
  self:tmux("send-keys", "-l", "--", text)
end

--- What is on the screen, without blanks at the ends of lines or at its own end.
function Terminal:screen()
  return (self:tmux("capture-pane", "-p"):gsub(" +\n", "\n"):gsub("\n+$", ""))
end

--- Waits for the screen to match a pattern, and returns the screen.
function Terminal:await(pattern)
  local deadline = os.time() + PATIENCE
  repeat
    local screen = self:screen()
    if screen:find(pattern) then return screen end
    shell.run { "sleep", "0.02" }
  until os.time() > deadline
  error(("the screen never matched %q:\n%s"):format(pattern, self:screen()), 2)
end

function Terminal:close()
  self:tmux "kill-server"
end

return Terminal
