-- What the summary commands share: their common flags, and printing as a table or as JSON.
local cli = require "perfclock.cli"
local printing = require "perfclock.print"

local report = {}

---@param parser any
function report.json_flag(parser)
  parser:flag("--json", "Print JSON, for programs.")
end

---@param parser any
---@param usual integer
function report.limit_flag(parser, usual)
  local help = "The most rows to print; 0 is all. By default %d, or with --json, all."
  parser:option("-n --limit", help:format(usual)):argname "N"
end

---@param parser any
---@param help string
function report.keys_flag(parser, help)
  local keys = " Keys: sym, dso, ip, file, line, kernel, comm, pid, tid, cpu, host, addr, weight, "
    .. "fields.NAME."
  parser:option("--by", help .. keys):count("*"):argname "KEY,..."
end

---@param arguments table
---@param usual integer
---@return number? # nil for no limit
function report.limit(arguments, usual)
  if not arguments.limit then return not arguments.json and usual or nil end
  if not arguments.limit:find "^%d+$" then
    cli.usage_error(("--limit takes a number of rows, not '%s'"):format(arguments.limit))
  end
  return tonumber(arguments.limit) > 0 and tonumber(arguments.limit) or nil
end

---Writes JSON a row at a time, since the whole text may be far larger than the rows.
---@param value any a list of rows, or a table with such lists
local function write_json(value)
  local json, stdout = require "perfclock.json", io.stdout
  if type(value) ~= "table" or not next(value) then
    return printing.check(stdout:write(json(value)))
  end
  for index, row in ipairs(value) do
    printing.check(
      stdout:write(index == 1 and "[" or ",", json(row), index == #value and "]" or "")
    )
  end
  if #value > 0 then return end
  local names = {}
  for name in pairs(value) do
    names[#names + 1] = name
  end
  table.sort(names)
  for index, name in ipairs(names) do
    printing.check(stdout:write(index == 1 and "{" or ",", json(name), ":"))
    write_json(value[name])
  end
  printing.check(stdout:write "}")
end

---@param result table
---@param arguments table
function report.print(result, arguments)
  if arguments.json then write_json(result) end
  printing.check(io.stdout:write(arguments.json and "" or tostring(result), "\n"))
end

---Prints rows, or says on standard error that there are none.
---@param rows table[]
---@param samples number how many they stand for, or any number above zero
---@param arguments table
function report.print_rows(rows, samples, arguments)
  if samples > 0 or arguments.json then report.print(rows, arguments) end
  require("perfclock.cli.selection").report_empty(samples, arguments)
end

return report
