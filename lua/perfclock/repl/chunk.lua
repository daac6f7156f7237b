-- Compiles what is typed, so that an expression gives its value and a local outlives its line.
local chunk = {}

local NAME = "=input"
-- Without an assignment in sight, the compiler would take the variable for a constant.
local HOLDER = "@ = function(...) if ... then @ = ... end return @ end"

---For each local so far, a function whose one upvalue it is.
---@type table<string, function>
local holders = {}

---@param source string
---@return string? # the source as statements, if it is whole
---@return string? message
---@return boolean? unfinished whether more lines could mend it
function chunk.parse(source)
  local expression, expression_message = loadstring("return " .. source, NAME)
  if expression then
    -- A tail call would leave its errors without a line.
    local wrapped = ("return (function(...) return ... end)(%s)"):format(source)
    return loadstring(wrapped) and wrapped or "return " .. source
  end
  local statements, message = loadstring(source, NAME)
  if statements then return source end
  for _, complaint in ipairs { message, expression_message } do
    if complaint:find "'<eof>'$" and not complaint:find "unfinished string" then
      return nil, message, true
    end
  end
  return nil, message, source:find "\\z?$" ~= nil -- a backslash carries a string on
end

---The words in some source that could be variables.
---@param source string
---@return string[]
local function names_in(source)
  local names, seen = {}, {}
  for name in source:gmatch "[%a_\128-\255][%w_\128-\255]*" do
    if not seen[name] and loadstring("local " .. name) then names[#names + 1] = name end
    seen[name] = true
  end
  return names
end

---@param candidates table<string, function> each returns the variable of its name
local function keep(candidates)
  for name, holder in pairs(candidates) do
    if debug.getupvalue(holder, 1) then holders[name] = holder end
  end
end

---The source becomes the body of a function, whose upvalues are joined to the earlier locals.
---@param source string as `parse` gave it
---@return function
function chunk.compile(source)
  local earlier, candidates = { "_keep_locals" }, {}
  for _, name in ipairs(names_in(source)) do
    if holders[name] then earlier[#earlier + 1] = name end
    candidates[#candidates + 1] = HOLDER:gsub("@", name)
  end
  local head = ("local %s = ... return function(...) %s\n"):format(
    table.concat(earlier, ","),
    source
  )
  local tail = (";_keep_locals { %s } end"):format(table.concat(candidates, ","))
  -- Nothing may follow a `return`.
  local outer = loadstring(head .. tail, NAME) or assert(loadstring(head .. "end", NAME))
  local body = outer(keep)
  for index = 1, debug.getinfo(body, "u").nups do
    local holder = holders[debug.getupvalue(body, index)]
    if holder then debug.upvaluejoin(body, index, holder, 1) end
  end
  return body
end

---The globals and the locals so far.
---@return table<string, any>
function chunk.variables()
  local variables = {}
  for name, value in pairs(_G) do
    variables[name] = value
  end
  for name, holder in pairs(holders) do
    variables[name] = holder()
  end
  return variables
end

return chunk
