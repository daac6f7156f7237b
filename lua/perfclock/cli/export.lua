local cli = require "perfclock.cli"
local exports = require "perfclock.export"
local selection = require "perfclock.cli.selection"

---Every writer's options, each once, with the extensions of the formats that take it.
---@return { option: perfclock.WriterOption, flag: string, takers: string[] }[]
local function writers_options()
  local list, by_name = {}, {}
  for _, format in ipairs(exports.FORMATS) do
    for _, option in ipairs(exports.writer(format).options or {}) do
      if not by_name[option.name] then
        local flag = "--" .. option.name:gsub("_", "-")
        by_name[option.name] = { option = option, flag = flag, takers = {} }
        list[#list + 1] = by_name[option.name]
      end
      table.insert(by_name[option.name].takers, "." .. format.extensions[1])
    end
  end
  return list
end

---@param arguments table
---@param format perfclock.Format
---@return table
local function options_of(arguments, format)
  local options, own = {}, {}
  for _, option in ipairs(exports.writer(format).options or {}) do
    own[option.name] = true
  end
  for _, entry in ipairs(writers_options()) do
    local name = entry.option.name
    local value = arguments[name]
    if value ~= nil and not (entry.option.many and #value == 0) then
      if not own[name] then
        cli.usage_error(("%s is only for %s"):format(entry.flag, table.concat(entry.takers, ", ")))
      end
      options[name] = value
    end
  end
  return options
end

---@type perfclock.Command
return {
  description = "Writes a flame graph (.svg), a page to explore (.html), folded stacks (.folded), "
    .. "a profile for pprof (.pb.gz) or the Firefox Profiler (.json), a sample a line "
    .. "(.ndjson, .csv), or a slice that perf reads (.data).",
  examples = [[
  perfclock export -o profile.html
  perfclock export --from 14:03:07.250 --to +200ms -o spike.svg
  perfclock export --comm nginx -o nginx.pb.gz
  perfclock export --format folded -o - | grep malloc
]],

  flags = function(parser)
    selection.flags(parser)
    parser:option("-o --output", "Where to write; - is standard output."):count(1):argname "OUT"
    parser:option("--format", "The format, if it is not OUT's extension."):argname "FORMAT"
    local flags = {}
    for index, entry in ipairs(writers_options()) do
      local option = entry.option
      local help = ("%s (%s)"):format(option.help, table.concat(entry.takers, " "))
      flags[index] = option.types == "boolean" and parser:flag(entry.flag, help)
        or parser:option(entry.flag, help):argname(option.argname or "VALUE")
      if option.many then flags[index]:count "*" end
    end
    parser:group("For some formats", unpack(flags))
  end,

  run = function(arguments)
    local format, message = exports.format(arguments.output, arguments.format)
    if not format then return cli.usage_error(message or "") end
    local options = options_of(arguments, format)
    -- A filter alone finds no group's member, and in a stream does not tell which event is left.
    local event = arguments.event[1]
    local single = #arguments.event == 1 and (event:find "/" or not event:find ",")
    if single and format.name ~= "data" then options.event = event end
    local view = selection.view(arguments, format.name ~= "data")
    selection.report_empty(exports.write(view, arguments.output, format, options), arguments)
  end,
}
