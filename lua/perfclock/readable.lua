-- Lets plain tables print as their contents, so that they can be looked at from a prompt.
local text = require "perfclock.text"

local readable = {}

local WIDTH = 100

local Readable = {}

---@param key any
---@return string
local function show_key(key)
  if type(key) == "string" and key:find "^[%a_][%w_]*$" then return key end
  return "[" .. readable.show(key) .. "]"
end

---@param value table
---@param indent string
---@return string
local function show_table(value, indent)
  local items, keys, inner = {}, {}, indent .. "  "
  for index, item in ipairs(value) do
    items[index] = readable.show(item, inner)
  end
  for key in pairs(value) do
    if not items[key] then keys[#keys + 1] = key end
  end
  table.sort(keys, function(left, right)
    if type(left) == type(right) and type(left) == "number" then return left < right end
    return tostring(left) < tostring(right)
  end)
  for _, key in ipairs(keys) do
    items[#items + 1] = show_key(key) .. " = " .. readable.show(value[key], inner)
  end
  local line = table.concat(items, ", ")
  if line == "" then return "{}" end
  if #indent + #line <= WIDTH and not line:find "\n" then return "{ " .. line .. " }" end
  return "{\n" .. inner .. table.concat(items, ",\n" .. inner) .. "\n" .. indent .. "}"
end

---Any value much as Lua source would have it. Tables below a depth of eight are left out.
---@param value any
---@param indent string?
---@return string
function readable.show(value, indent)
  indent = indent or ""
  if type(value) == "string" then return '"' .. text.printable(value):gsub('"', '\\"') .. '"' end
  if type(value) == "number" and value % 1 == 0 and math.abs(value) <= 2 ^ 53 then
    return ("%d"):format(value)
  end
  local metatable = getmetatable(value)
  if type(value) ~= "table" or (metatable ~= Readable and metatable and metatable.__tostring) then
    return type(value) == "function" and "function" or tostring(value)
  end
  return #indent < 16 and show_table(value, indent) or "{...}"
end

Readable.__tostring = readable.show
readable.metatable = Readable

---@generic T: table
---@param value T
---@return T
function readable.table(value)
  return setmetatable(value, Readable)
end

---A metatable for a list that prints an item a line.
---@param empty string what it prints when it has none
---@return table
function readable.lines(empty)
  return {
    __tostring = function(list)
      local lines = {}
      for index, item in ipairs(list) do
        lines[index] = type(item) == "string" and text.printable(item) or tostring(item)
      end
      return #lines > 0 and table.concat(lines, "\n") or empty
    end,
  }
end

return readable
