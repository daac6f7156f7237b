-- Users' text, made safe to show.
local C = require("perfclock.core").C
local ffi = require "ffi"

local text = {}

---@param value string
---@param controls boolean
---@return string
local function escape(value, controls)
  local room = ffi.new("char[?]", 4 * #value + 1)
  return ffi.string(room, C.perfclock_text_escape(value, #value, controls, room))
end

---Writes control characters and invalid UTF-8 as \xNN, so that the text cannot drive a terminal.
---@param value string
---@return string
function text.printable(value)
  return value:find "[^ -~]" and escape(value, true) or value
end

---Writes only invalid UTF-8 as \xNN.
---@param value string
---@return string
function text.valid(value)
  return value:find "[\128-\255]" and escape(value, false) or value
end

---Writes a diagnostic to standard error.
---@param message string may have several lines
function text.complain(message)
  io.stdout:flush()
  io.stderr:write("perfclock: ", (message:gsub("[^\n]+", text.printable)), "\n")
end

return text
