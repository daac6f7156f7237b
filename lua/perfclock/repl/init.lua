-- The prompt: reads Lua from a terminal or a pipe, runs it, and shows its values.
local chunk = require "perfclock.repl.chunk"
local display = require "perfclock.repl.display"
local text = require "perfclock.text"

local repl = {}

local progress = nil ---@type table?

---@param source string
---@param ... any what it returned
local function show(source, ...)
  local count, first = select("#", ...), ...
  -- A call that has written its own output returns nothing worth seeing.
  local wrote = first == true and (source:find ":print%A" or source:find "[.:]write%A")
  if count == 0 or count == 1 and wrote then return end
  rawset(_G, "_", first)
  local texts = {}
  for index = 1, count do
    texts[index] = display((select(index, ...)))
  end
  assert(io.stdout:write(table.concat(texts, "\t"), "\n"))
end

---@param source string
---@param lines_before integer? so that errors count lines as the whole input does
local function evaluate(source, lines_before)
  local statements, message = chunk.parse(("\n"):rep(lines_before or 0) .. source)
  if not statements then error(message, 0) end
  if progress then progress.begin() end
  show(source, chunk.compile(statements)())
end

---@param source string
---@return boolean
local function is_unfinished(source)
  return select(3, chunk.parse(source)) == true
end

---Sets the globals that the prompt offers.
---@param view perfclock.View?
---@param reporter table? `perfclock.progress`, if it is to be shown
function repl.prepare(view, reporter)
  progress = reporter
  rawset(_G, "rec", view)
  rawset(_G, "perfclock", require "perfclock")
  rawset(_G, "help", function(topic)
    print(require("perfclock.repl.help").text(topic))
  end)
  -- Last, so that a file here cannot stand in for a module that perfclock loads later.
  table.insert(package.loaders, function(name)
    local path, message = package.searchpath(name, "./?.lua;./?/init.lua")
    return path and assert(loadfile(path)) or message
  end)
end

---Whether the next line of code, such as `:top "sym"`, makes sense only as part of the source.
---@param source string
---@param lines string[]
---@param index integer of the line after the source
---@return boolean
local function carries_on(source, lines, index)
  while lines[index] and (lines[index] .. "--"):find "^%s*%-%-" do
    index = index + 1
  end
  local line = lines[index]
  if not line or chunk.parse(line) or is_unfinished(line) then return false end
  local joined = source .. "\n" .. line
  return chunk.parse(joined) ~= nil or is_unfinished(joined)
end

---Runs a script as if it were typed, and raises at its first error.
---@param script string
function repl.run_script(script)
  local lines, first = {}, 1
  script = script:gsub("^\239\187\191", ""):gsub("^#![^\n]*", ""):gsub("[^\n]$", "%0\n")
  for line in script:gmatch "([^\n]*)\n" do
    lines[#lines + 1] = line
  end
  for last = 1, #lines do
    local source = table.concat(lines, "\n", first, last)
    if last == #lines or not (is_unfinished(source) or carries_on(source, lines, last + 1)) then
      evaluate(source, first - 1)
      first = last + 1
    end
  end
end

---Prompts until the end of input.
function repl.converse()
  local editor, interrupt = require "perfclock.repl.editor", require "perfclock.repl.interrupt"
  local lines = {}
  editor.start(function(line)
    local before = table.concat(lines, "\n") .. "\n" .. line
    return require "perfclock.repl.completion"(before, chunk.variables())
  end)

  ---@return boolean more
  local function turn()
    repeat
      local line = editor.read(#lines == 0 and "> " or ">> ")
      if not line and #lines == 0 then return false end
      lines[#lines + 1] = line
    until not (line and is_unfinished(table.concat(lines, "\n")))
    local source = table.concat(lines, "\n")
    if source:find "%S" then editor.remember(source) end
    evaluate(source)
    return true
  end

  interrupt.take_over()
  repeat
    lines = {}
    local succeeded, result = interrupt.call(turn)
    if progress then progress.wipe() end
    if interrupt.caused(result) then
      print "\ninterrupted"
    elseif not succeeded then
      text.complain((display(result):gsub("^%S+/perfclock/%S+%.lua:%d+: ", "")))
    end
  until succeeded and not result
  print()
end

return repl
