-- A value as JSON. lua-cjson alone keeps only 14 digits, takes no int64, writes an empty list as {}
-- and passes invalid UTF-8 on.
local cjson = require "cjson"
local duration = require "perfclock.time.duration"
local text = require "perfclock.text"

---@param number number
---@return string
local function shortest(number)
  if number % 1 == 0 then return ("%.0f"):format(number) end
  local digits = ("%.15g"):format(number)
  return tonumber(digits) == number and digits or ("%.17g"):format(number)
end

---An int64 becomes its digits as text, and an empty table a list. Keys come sorted.
---@param value any
---@return string
local function json(value)
  if type(value) == "string" and not value:find "[^ !#-[^-~]" then return '"' .. value .. '"' end
  if duration.is_int64(value) then return ('"%d"'):format(value) end
  if type(value) == "number" then return value - value == 0 and shortest(value) or "null" end
  if type(value) == "string" then -- cjson leaves the controls above ASCII, which drive terminals
    return (
      cjson.encode(text.valid(value)):gsub("\194([\128-\159])", function(byte)
        return ("\\u%04x"):format(byte:byte())
      end)
    )
  end
  if type(value) ~= "table" then return cjson.encode(value) end
  local members, is_list = {}, next(value) == nil or rawget(value, 1) ~= nil
  for key, member in (is_list and ipairs or pairs)(value) do
    members[#members + 1] = (is_list and "" or json(tostring(key)) .. ":") .. json(member)
  end
  if not is_list then table.sort(members) end
  return (is_list and "[%s]" or "{%s}"):format(table.concat(members, ","))
end

return json
