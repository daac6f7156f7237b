-- `perfclock --complete WORD...` serves a shell's completion, from the commands' own declarations.
-- It prints what could stand for the last word, a line each, or just ":files" or ":commands".

-- By the name of an option's value.
local PATHS = { FILE = true, DIR = true, OUT = true }

---@param parser any
---@param earlier string[] the words between the command and the one to complete
---@param word string
---@return string[]|string
local function offers(parser, earlier, word)
  local flags, awaiting = {}, nil
  for _, option in ipairs(parser._options) do
    for _, alias in ipairs(option._aliases) do
      if alias == earlier[#earlier] and option._minargs > 0 then awaiting = option end
      if not option._hidden then flags[#flags + 1] = alias end
    end
  end
  local positional = parser._arguments[#parser._arguments]
  local runs = positional and positional._name == "command"
  for index, earlier_word in ipairs(earlier) do
    if earlier_word == "--" then return runs and index == #earlier and ":commands" or ":files" end
  end
  if awaiting then return awaiting._choices or PATHS[awaiting._argname] and ":files" or {} end
  if word:find "^%-" then return flags end
  return runs and ":commands" or positional and positional._name == "file" and ":files" or {}
end

---@param cli table `perfclock.cli`
---@param words string[] after the program's name, up to the cursor
return function(cli, words)
  local word = table.remove(words) or ""
  local offered
  if #words == 0 or #words == 1 and words[1] == "help" then
    offered = #words == 0 and { "help", "--help", "--version" } or {}
    for _, command in ipairs(cli.COMMANDS) do
      offered[#offered + 1] = command[1]
    end
  else
    local _, parser = cli.command(table.remove(words, 1))
    offered = offers(parser, words, word)
  end
  if type(offered) == "string" then return print(offered) end
  for _, offer in ipairs(offered) do
    if offer:sub(1, #word) == word then print(offer) end
  end
end
