-- Prints the man page, from the commands' own declarations. `make man` keeps it as doc/perfclock.1.
local cli = require "perfclock.cli"
local selection = require "perfclock.cli.selection"

local ESCAPES = { ["\\"] = "\\e", ["-"] = "\\-", ["'"] = "\\(aq", ["µ"] = "\\(mc" }

local function escape(text)
  return (text:gsub(".[\128-\191]*", ESCAPES):gsub("^%.", "\\&."))
end

local function item(label, description)
  print((".TP\n%s\n%s"):format(label, escape(description)))
end

local function bold(text)
  return "\\fB" .. escape(text) .. "\\fR"
end

local function label_of(element)
  if not element._aliases then return "\\fI" .. element._name:upper() .. "\\fR" end
  local value = element._maxargs > 0 and " \\fI" .. escape(element:_get_argname(1)) .. "\\fR"
  return bold(table.concat(element._aliases, ", ")) .. (value or "")
end

local shared = require "argparse"()
selection.flags(shared)

-- The title of the section that describes an option, by all that would be said of it.
local sections = {}
for _, group in ipairs(shared._groups) do
  for _, option in ipairs(group) do
    sections[label_of(option) .. option._description] = group.name:upper()
  end
end

local function print_command(name)
  local command, parser = cli.command(name)
  print(".SS " .. escape(parser:get_usage():gsub("^Usage: ", "")))
  print(escape(command.description))
  local elements, also = { unpack(parser._arguments) }, {}
  for _, option in ipairs(parser._options) do
    local section = sections[label_of(option) .. (option._description or "")]
    if section and not also[section] then
      also[section], also[#also + 1] = true, section
    elseif not (section or option._hidden or option._name == "-h") then
      elements[#elements + 1] = option
    end
  end
  if #also > 0 then
    print(("It takes the options under %s."):format(table.concat(also, " and ")))
  end
  for _, element in ipairs(elements) do
    item(label_of(element), element._description or "")
  end
  print(".PP\nExamples:\n.EX\n" .. escape(command.examples) .. ".EE")
end

print(([[
.\" Written by `make man`. Change the commands' declarations, not this file.
.TH PERFCLOCK 1 "" "perfclock %s"
.nh
.ad l
.SH NAME
perfclock \- Linux perf samples on the wall clock
.SH SYNOPSIS
\fBperfclock\fR \fICOMMAND\fR [\fIFILE\fR...] [\fIoptions\fR]
.br
\fBperfclock\fR [\fICOMMAND\fR] \fB\-\-help\fR
.br
\fBperfclock \-\-version\fR
.SH DESCRIPTION
Records and reads perf.data, and gives each sample its time of day, so that a time from a log leads
to what the machine was doing then.
\fIFILE\fR is perf.data unless others are named.]]):format(require("perfclock").version))
for _, command in ipairs(cli.COMMANDS) do
  item(bold(command[1]), command[2])
end
for _, group in ipairs(shared._groups) do
  print(".SH " .. group.name:upper())
  for _, option in ipairs(group) do
    item(label_of(option), option._description)
  end
end
print ".SH COMMANDS"
for _, command in ipairs(cli.COMMANDS) do
  print_command(command[1])
end
print [[
.SH EXIT STATUS
0 when done, 1 on failure, 2 for wrong usage, and 130 after Ctrl\-C.
\fBrecord\fR gives the status of the program that it ran.
.SH FILES
.TP
$XDG_STATE_HOME/perfclock/history
What was typed to \fBrepl\fR; by default under \(ti/.local/state.
.SH SEE ALSO
\fBperf\-record\fR(1), \fBperf\-script\fR(1), \fBluajit\fR(1), and the manual in the doc folder of
perfclock's source.]]
