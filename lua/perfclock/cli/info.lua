local attr_members = require "perfclock.cli.script.attr"
local details = require "perfclock.details"
local printing = require "perfclock.print"
local readable = require "perfclock.readable"
local selection = require "perfclock.cli.selection"
local text = require "perfclock.text"
local zones = require "perfclock.time.zone"

local TITLE_WIDTH, WIDTH = 12, 100
local BILLION = 1e9

---@param lines string[]
---@param title string
---@param value any left out if nil or empty
local function add(lines, title, value)
  if value == nil or value == "" then return end
  local padding = (" "):rep(math.max(TITLE_WIDTH - #title, 1))
  lines[#lines + 1] = text.printable(title .. padding .. tostring(value))
end

---Adds items with commas between them, on as many lines as they need.
---@param lines string[]
---@param title string
---@param items any[]
local function add_list(lines, title, items)
  local line = ""
  for index, item in ipairs(items) do
    item = item .. (index < #items and "," or "")
    if line ~= "" and TITLE_WIDTH + #line + #item >= WIDTH then
      add(lines, title, line)
      title, line = "", ""
    end
    line = line == "" and item or line .. " " .. item
  end
  add(lines, title, line)
end

---@param words string[]?
---@return string? # as a shell would need it typed
local function command_line(words)
  if not words or #words == 1 then return words and words[1] end
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = word:find "^[%w_@%%+=:,./-]+$" and word or "'" .. word:gsub("'", "'\\''") .. "'"
  end
  return table.concat(quoted, " ")
end

---@param lines string[]
---@param info table<string, any>
local function add_machine(lines, info)
  add(lines, "host", info.host)
  add(lines, "kernel", info.kernel)
  add(lines, "arch", info.arch)
  add(lines, "cpus", info.cpus and ("%d online of %d"):format(info.cpus, info.cpus_available))
  add(lines, "processor", info.cpu_description)
  local memory_kib = tonumber(info.memory_kib)
  add(lines, "memory", memory_kib and ("%.1f GiB"):format(memory_kib / 2 ^ 20))
  add(lines, "perf", info.perf_version)
  add(lines, "simpleperf", info.simpleperf and info.simpleperf.simpleperf_version)
  add(lines, "command", command_line(info.command))
  add_list(lines, "features", info.features)
end

---@param lines string[]
---@param view perfclock.View
local function add_clock(lines, view)
  local info, clock, title = view.info, view.clock, "clock"
  for line in tostring(clock):gmatch "[^\n]+" do
    add(lines, title, line)
    title = ""
  end
  add(lines, "clockid", clock.id and ("%d (%s)"):format(clock.id, clock.name))
  local resolution_ns = info.clock_resolution_ns
  add(lines, "resolution", resolution_ns and ("%d ns"):format(resolution_ns))
  local data = info.clock_data
  if data and data.version == 1 then
    local when = zones.format(view._timeline.zone, data.wall_ns)
    local wall = ("%d.%09d"):format(data.wall_ns / BILLION, data.wall_ns % BILLION)
    local time = ("%d.%09d"):format(data.time_ns / BILLION, data.time_ns % BILLION)
    add(lines, "reference", ("%s = %s (Unix) = %s (event clock)"):format(when, wall, time))
  elseif clock.source == "none" then
    add(
      lines,
      "reference",
      "none; " .. require("perfclock.clock").advice(view._inputs[1].recording)
    )
  elseif clock.source ~= "realtime" and clock.source ~= "legacy" then
    add(lines, "reference", "none in the header")
  end
end

---@param lines string[]
---@param event perfclock.Event
local function add_event(lines, event)
  lines[#lines + 1] = ""
  add(lines, "event", event.label)
  add(lines, "  unit", event.unit)
  add_list(lines, "  fields", event.fields or {})
  add_list(lines, "  attr", attr_members(event.attr, false))
end

---@param file table<string, any>
---@return string
local function storage(file)
  local form = file.pipe and "pipe format" or ("%d bytes of records"):format(file.data_size)
  return form .. (file.big_endian and ", big-endian" or "")
end

---Reads a stream to its end, since only then are its totals final.
---@param view perfclock.View
---@return number
---@return perfclock.Unresolved[]
local function count_samples(view)
  local unresolved = require("perfclock.symbols").unresolved(view)
  return tonumber(view._inputs[1].recording:totals().samples) or 0, unresolved
end

---@param view perfclock.View
---@param everything boolean?
---@return string
local function as_text(view, everything)
  local recording, lines = view._inputs[1].recording, {}
  local samples, unresolved = count_samples(view)
  add(lines, "file", ("%s (%s)"):format(recording.path, storage(details.file(recording))))
  add_machine(lines, view.info)
  lines[#lines + 1] = ""
  add_clock(lines, view)
  add(lines, "span", view.span)
  add(lines, "samples", ("%d"):format(samples))
  add(lines, "lost", ("%d"):format(view.lost))
  add(lines, "complete", view.complete and "yes" or "no")
  for index, object in ipairs(unresolved) do
    add(lines, index == 1 and "no symbols" or "", object)
  end
  for _, event in ipairs(view.events) do
    add_event(lines, event)
  end
  if everything then lines[#lines + 1] = "\n" .. readable.show(view.info) end
  return table.concat(lines, "\n") .. "\n"
end

---@param moment perfclock.Moment?
---@return table?
local function plain_moment(moment)
  return moment and { when = moment.when, wall_ns = moment.wall_ns, time_ns = moment.time_ns }
end

---@param view perfclock.View
---@return string
local function as_json(view)
  local samples, unresolved = count_samples(view)
  local clock, span = view.clock, view.span
  return require "perfclock.json" {
    file = view._inputs[1].recording.path,
    info = view.info,
    events = view.events,
    clock = {
      id = clock.id,
      name = clock.name,
      source = clock.source,
      error = clock.error,
      steps = clock.steps,
    },
    span = { from = plain_moment(span.from), to = plain_moment(span.to), seconds = span.seconds },
    samples = samples,
    unresolved = unresolved,
    lost = view.lost,
    complete = view.complete,
    warnings = view.warnings,
  } .. "\n"
end

---@type perfclock.Command
return {
  description = "Describes each recording: its machine, clock, span, losses and events.",
  examples = [[
  perfclock info
  perfclock info --tz UTC web.data db.data
  perfclock info --json | jq .clock.source
]],

  flags = function(parser)
    selection.file_flags(parser)
    parser:flag("-I --all", "Also show every section of the header.")
    parser:flag("--json", "Print all of it as JSON, a line for each recording.")
  end,

  run = function(arguments)
    for index, path in ipairs(selection.paths(arguments)) do
      local view = selection.open(arguments, { path })
      local report = arguments.json and as_json(view) or as_text(view, arguments.all)
      printing.check(io.stdout:write(index > 1 and not arguments.json and "\n" or "", report))
      view:close()
    end
  end,
}
