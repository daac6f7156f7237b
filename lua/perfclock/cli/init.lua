-- The `perfclock` command: finds the subcommand, and turns its failure into a message and a status.
local ffi = require "ffi"
local spelling = require "perfclock.spelling"

ffi.cdef "int isatty(int descriptor);"

local cli = {}

---A module `perfclock.cli.NAME`.
---@class perfclock.Command
---@field description string
---@field examples string
---@field flags fun(parser: any) declares them to argparse
---@field run fun(arguments: table): integer? the exit status, by default 0; raises to fail
---@field prepare (fun(words: string[]): string[])? rewrites the command line before it is parsed

cli.COMMANDS = {
  { "timehist", "every sample with its time of day, thread, function and stack" },
  { "at", "what the machine was doing at a moment" },
  { "top", "the busiest functions, threads or anything else" },
  { "histogram", "samples over time" },
  { "threads", "how long each thread ran, waited and was preempted" },
  { "diff", "what changed between two windows or recordings" },
  { "script", "the text of perf script, for tools that parse it" },
  { "export", "a flame graph, a page, a profile, a table or a slice" },
  { "info", "a recording's header, events, clock, span and losses" },
  { "record", "record a command, some processes or the whole system" },
  { "list", "the events that this machine offers" },
  { "stamp", "a copy of a recording with a clock reference written in" },
  { "archive", "gather the symbols that a recording needs" },
  { "repl", "a Lua prompt with the recording open" },
}

local FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130

local Usage = {}

---Ends the command with status 2.
---@param message string
function cli.usage_error(message)
  error(setmetatable({ message = message }, Usage))
end

---What shows progress, once a command has begun with its standard error on a terminal.
---@type table?
cli.progress = nil

---@return string
local function overview()
  local lines = {
    "Usage: perfclock COMMAND [FILE...] [options]",
    "       perfclock --version",
    "",
    "Puts Linux perf samples on the wall clock. FILE is perf.data unless you name others.",
    "",
    "Commands:",
  }
  for _, command in ipairs(cli.COMMANDS) do
    lines[#lines + 1] = ("  %-11s%s"):format(command[1], command[2])
  end
  lines[#lines + 1] = "\n'perfclock COMMAND --help' gives a command's options and examples.\n"
  return table.concat(lines, "\n")
end

---One line, where argparse would list every option before it lists them again.
---@param name string
---@param parser any
---@return string
local function usage_of(name, parser)
  local words = { "Usage: perfclock", name, "[options]" }
  for _, option in ipairs(parser._options) do
    if option._mincount > 0 and not option._default then
      table.insert(words, option:_get_usage())
    end
  end
  for _, argument in ipairs(parser._arguments) do
    local word = (argument._argname or argument._name):upper()
    word = argument._maxargs > 1 and word .. "..." or word
    table.insert(words, argument._minargs == 0 and "[" .. word .. "]" or word)
  end
  return table.concat(words, " ")
end

---`-o, --output OUT`, where argparse would give each spelling a line.
---@param option any
---@return string[]
local function label_of(option)
  return {
    table.concat({ table.concat(option._aliases, ", "), unpack(option:_get_argument_list()) }, " "),
  }
end

---@param name string
---@return perfclock.Command
---@return any parser
function cli.command(name)
  local known = {}
  for _, command in ipairs(cli.COMMANDS) do
    known[command[1]] = true
  end
  if not known[name] then cli.usage_error(spelling.unknown("command", name, known)) end
  local command = require("perfclock.cli." .. name)
  local parser = require "argparse"("perfclock " .. name, command.description)
  parser:epilog("Examples:\n" .. command.examples:gsub("\n$", "")):help_max_width(100)
  command.flags(parser)
  parser:usage(usage_of(name, parser)):help_description_margin(28)
  for _, option in ipairs(parser._options) do
    option._get_label_lines = label_of
  end
  return command, parser
end

---argparse would take the value in `--from -200ms` or `--tz -08:00` for a flag.
---@param words string[]
---@return string[]
local function attach_negative_values(words)
  local joined, literal = {}, false
  for _, word in ipairs(words) do
    if not literal and word:find "^%-[%d.]" and (joined[#joined] or ""):find "^%-%-[%w-]+$" then
      joined[#joined] = joined[#joined] .. "=" .. word
    else
      joined[#joined + 1] = word
    end
    literal = literal or word == "--"
  end
  return joined
end

---argparse guesses only at flags that are one letter away, and that is every short flag.
---@param message string argparse's
---@param parser any
---@return string
local function with_nearest_flag(message, parser)
  local flag = message:match "^unknown option '%-%-([^']+)'"
  if not flag then
    return (message:gsub("\nDid you mean one of these: %S+ %S+ %S+ .*", ""):gsub("\nD", "; d"))
  end
  local known = {}
  for _, option in ipairs(parser._options) do
    for _, alias in ipairs(option._aliases) do
      if alias:find "^%-%-" then known[alias:sub(3)] = true end
    end
  end
  local nearest = spelling.nearest(flag, known)
  return message:match "[^\n]*" .. (nearest and ("; did you mean '--%s'?"):format(nearest) or "")
end

---@param name string
---@param words string[] after the command's name
---@return perfclock.Command
---@return table arguments
function cli.parse(name, words)
  local command, parser = cli.command(name)
  local parsed, arguments =
    parser:pparse(attach_negative_values(command.prepare and command.prepare(words) or words))
  if not parsed then
    local message = with_nearest_flag(arguments, parser)
    cli.usage_error(("%s (see 'perfclock %s --help')"):format(message, name))
  end
  return command, arguments
end

---@param words string[]
---@return integer? status
local function run(words)
  local name = words[1]
  if name == "--version" or name == "-V" or name == "version" then
    print("perfclock " .. require("perfclock").version)
    return 0
  elseif name == "--complete" then
    return require "perfclock.cli.complete"(cli, { unpack(words, 2) })
  elseif name == "help" and words[2] then
    name, words = words[2], { words[2], "--help" }
  elseif name == nil or name == "--help" or name == "-h" or name == "help" then
    (name and io.stdout or io.stderr):write(overview())
    return name and 0 or WRONG_USAGE
  end
  require "perfclock"
  local command, arguments = cli.parse(name, { unpack(words, 2) })
  if not arguments.quiet and ffi.C.isatty(2) == 1 then
    cli.progress = require "perfclock.progress"
    cli.progress.begin()
  end
  return command.run(arguments)
end

---@param words string[] the command line, after the program's name
---@return integer status
function cli.main(words)
  local succeeded, result = pcall(run, words)
  if cli.progress then cli.progress.wipe() end
  if succeeded then
    local flushed, message = io.stdout:flush()
    if flushed then return result or 0 end
    result = "cannot write the output: " .. message
  end
  local wrong_usage = getmetatable(result) == Usage
  local message = wrong_usage and (result --[[@as any]]).message or tostring(result)
  if message:find "Broken pipe$" then return 0 end -- the reader, such as `head`, has all it wants
  if message:find "interrupted!$" then return INTERRUPTED end
  require("perfclock.text").complain((message:gsub("^%S+%.lua:%d+: ", "")))
  return wrong_usage and WRONG_USAGE or FAILED
end

return cli
