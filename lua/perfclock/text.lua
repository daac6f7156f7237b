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

local VALID_LIMIT = 20000
local valid, valid_count = {}, 0

---Writes only invalid UTF-8 as \xNN. Names recur, so the answers are kept.
---@param value string
---@return string
function text.valid(value)
  local known = valid[value]
  if known then return known end
  valid_count = valid_count + 1 + #value / 64
  if valid_count > VALID_LIMIT then
    valid, valid_count = {}, 0
  end
  valid[value] = value:find "[\128-\255]" and escape(value, false) or value
  return valid[value]
end

---Writes a diagnostic to standard error.
---@param message string may have several lines
function text.complain(message)
  io.stdout:flush()
  io.stderr:write("perfclock: ", (message:gsub("[^\n]+", text.printable)), "\n")
end

return text
