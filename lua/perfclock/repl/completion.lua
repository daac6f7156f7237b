-- What Tab offers. It looks into tables, and calls none of the user's functions.
local help = require "perfclock.repl.help"
local views = require "perfclock.view"

local TAKES_FILTER =
  { where = true, samples = true, each = true, records = true, count = true, except = true }

---The value of text such as `rec.events[1].attr`. A `where` counts as the view that it narrows.
---@param source string which ends in that
---@param variables table<string, any>
---@return any value
---@return boolean? unbound it is a bare name with no value, as a loop's variable is
local function value_of(source, variables)
  local narrowed = source:match "^(.*):where%s*%b{}$" or source:match "^(.*):where%s*%b()$"
  if narrowed then return value_of(narrowed, variables) end
  local owner, key = source:match "^(.*[%w_%]})])%.([%a_][%w_]*)$"
  if not owner then
    owner, key = source:match "^(.*)%[(%d+)%]$"
  end
  if owner then
    local value = value_of(owner, variables)
    return type(value) == "table" and value[tonumber(key) or key] or nil
  end
  local name = source:match "[%a_][%w_]*$"
  return variables[name], name ~= nil and variables[name] == nil
end

---@param source string the text before the dot or colon
---@param methods boolean
---@param variables table<string, any>
---@return table # the names, as keys
local function members_of(source, methods, variables)
  local value, unbound = value_of(source, variables)
  if unbound or getmetatable(value) == require "perfclock.sample" then
    return methods and { format = true, totable = true } or help.names "sample"
  elseif views.is(value) then
    local names, fields = views.names_of(value), help.names "fields"
    for name in pairs(names) do
      names[name] = (fields[name] == nil) == methods or nil
    end
    return names
  end
  local names, metatable = {}, getmetatable(value)
  for _, members in ipairs { value or false, type(metatable) == "table" and metatable.__index } do
    for name, member in pairs(type(members) == "table" and members or {}) do
      names[name] = not methods or type(member) == "function" or nil
    end
  end
  return names
end

---@param before string the text before the word
---@param variables table<string, any>
---@return table names as keys
---@return string? suffix
local function candidates(before, variables)
  if before:find "help%s*%(?%s*[\"']$" then return help.topics() end
  local owner, operator = before:match "^(.*[^.])([.:])$"
  if owner then return members_of(owner, operator == ":", variables) end
  local taker = before:find "[{,]%s*$"
    and before:reverse():gsub("%b}{", ""):reverse():match "([%a_]+)[%s(=]*{[^{]*$"
  if TAKES_FILTER[taker] then return help.names "filter", " = " end
  return variables
end

---@param line string up to the cursor
---@param variables table<string, any>
---@return string[] # the words that could replace its last, sorted
return function(line, variables)
  local word = line:match "[%w_]*$"
  local names, suffix = candidates(line:sub(1, #line - #word), variables)
  local words = {}
  for name in pairs(names) do
    local public = type(name) == "string" and name:find(word == "" and "^%a[%w_]*$" or "^[%w_]+$")
    if public and name:sub(1, #word) == word then words[#words + 1] = name end
  end
  table.sort(words)
  if #words == 1 then words[1] = words[1] .. (suffix or "") end
  return words
end
