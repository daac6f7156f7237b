local Pass = require "perfclock.pass"
local columns = require "perfclock.cli.script.columns"
local core = require "perfclock.core"
local details = require "perfclock.details"
local ffi = require "ffi"
local printing = require "perfclock.print"
local selection = require "perfclock.cli.selection"

local C = core.C

-- The types of record that each --show-KIND-events adds.
local SHOWN = {
  { "task", "comm, fork and exit", 3, 4, 7 },
  { "mmap", "mmap", 1, 10 },
  { "switch", "context switch", 14, 15 },
  { "lost", "lost", 2 },
  { "namespace", "namespace", 16 },
  { "cgroup", "cgroup", 19 },
  { "bpf", "BPF and kernel symbol", 17, 18 },
}

local ALIASES = { ["-c"] = "--comm", ["-S"] = "--sym" }
local PERF_MAX_STACK = 127
local SOFTWARE, TRACEPOINT, DUMMY, CALLCHAIN = 1, 2, 9, 0x20

---Whether perf would unwind the recording's stacks itself, the one case where it shows inlining.
---@param view perfclock.View
---@return boolean
local function has_user_stacks(view)
  for _, event in ipairs(details.file(view._inputs[1].recording).events) do
    if event.sample_stack_user > 0 then return true end
  end
  return false
end

---Whether symbols are likely to be printed, as far as the header tells.
---@param view perfclock.View
---@return boolean
local function names_code(view)
  local events = details.file(view._inputs[1].recording).events
  for _, event in ipairs(events) do
    local silent = event.type == SOFTWARE and event.config == DUMMY
    local chained = tonumber(event.sample_type) % (2 * CALLCHAIN) >= CALLCHAIN
    if not silent and (event.type ~= TRACEPOINT or chained) then return true end
  end
  return #events == 0
end

---@param arguments table
---@return perfclock.View
local function open(arguments)
  local view = selection.open(arguments)
  local reopens = #view._inputs > 1 or not view._inputs[1].recording:is_stream()
  if
    arguments.inline == nil
    and reopens
    and not arguments.header_only
    and has_user_stacks(view)
  then
    view._inputs[1].recording.options.quiet = true
    view:close()
    arguments.inline = true
    view = selection.open(arguments)
  end
  return view
end

---@param view perfclock.View
---@param fields perfclock.ScriptColumns[]
---@param arguments table
---@return any # a `perfclock_script_options`
local function options_of(view, fields, arguments)
  local options = ffi.new("perfclock_script_options", {
    max_stack = arguments.max_stack or PERF_MAX_STACK,
    stacks = not arguments.hide_call_graph,
    nanoseconds = arguments.ns,
    since_first = arguments.reltime,
    since_previous = arguments.deltatime,
  }) --[[@as any]]
  local events = view.events
  local pipe = details.file(view._inputs[1].recording).pipe
  columns.fit(fields, events, { stacks = options.stacks, pipe = pipe })
  for index, own in ipairs(fields) do
    options.fields[index - 1] = columns.bits(own)
  end
  for _, event in ipairs(events) do
    options.name_width = math.max(options.name_width, #event.label)
  end
  for _, shown in ipairs(SHOWN) do
    for index = 3, arguments["show_" .. shown[1] .. "_events"] and #shown or 0 do
      options.records = options.records + 2 ^ shown[index]
    end
  end
  return options
end

---@param view perfclock.View
---@param options any
---@return boolean # whether any event has the field
local function shows(view, options, field)
  for _, event in ipairs(view.events) do
    local own = options.fields[math.min(event.attr.type, C.PERFCLOCK_SCRIPT_TYPES - 1)]
    if bit.band(own, field) ~= 0 then return true end
  end
  return false
end

---@param view perfclock.View
---@param options any
---@return number rows
local function write(view, options)
  local script = C.perfclock_script_new(view._timeline.zone, options)
  if script == nil then error("out of memory", 0) end
  script = ffi.gc(script, C.perfclock_script_free)
  Pass.rehearse(view, function(batch)
    return C.perfclock_script_rehearse(script, batch.rows, batch.count)
  end)
  return Pass.run(view, options.records == 0 and "samples" or "records", function(batch)
    printing.check(C.perfclock_script_print(script, batch.rows, batch.count, io.stdout))
  end, function()
    printing.check(io.stdout:flush())
  end)
end

---@param word string
---@return integer?, string?
local function depth_of(word)
  if word:find "^%d+$" then return math.min(tonumber(word) or 0, 2 ^ 31) end
  return nil, ("--max-stack takes a number, not '%s'"):format(word)
end

---@type perfclock.Command
return {
  description = "Prints what perf script prints, for tools that parse it.",
  examples = [[
  perfclock script | stackcollapse-perf.pl
  perfclock script -F +tod --ns
  perfclock script -F comm,tid,time,ip,sym --from 14:03:07.250 --to +200ms
  perfclock script --header-only -I
]],

  -- argparse would take the value in `-F -period` for a flag.
  prepare = function(words)
    local rewritten = {}
    for _, word in ipairs(words) do
      local last = rewritten[#rewritten]
      if (last == "-F" or last == "--fields") and word ~= "" then
        rewritten[#rewritten] = "--fields=" .. word
      else
        rewritten[#rewritten + 1] = ALIASES[word] or word
      end
    end
    return rewritten
  end,

  flags = function(parser)
    selection.flags(parser)
    parser
      :option(
        "-F --fields",
        "As in perf: a list, or +field and -field, for all events or after "
          .. "hw:, sw:, trace:, raw: or break:. tod is the time of day."
      )
      :count("*")
      :argname "FIELDS"
    parser:flag("--ns", "Give times nine decimals instead of six.")
    parser:mutex(
      parser:flag("--reltime", "Count times from the first sample."),
      parser:flag("--deltatime", "Count each time from the one before.")
    )
    parser
      :option("--time", "Only these spans of the event clock; also 10%/2 and 0%-10%.")
      :argname "START,END"
    parser:flag("-G --hide-call-graph", "Leave out the stacks.")
    parser
      :option("--max-stack", "At most this many frames; by default 127.")
      :argname("N")
      :convert(depth_of)
    parser:flag("--header", "Begin with the recording's header.")
    parser:flag("--header-only", "Print only that.")
    parser:flag("-I --show-info", "Put CPUs, caches and memory in the header too.")
    for _, shown in ipairs(SHOWN) do
      parser:flag(("--show-%s-events"):format(shown[1]), ("Also show %s records."):format(shown[2]))
    end
    parser:flag("-f --force"):hidden(true)
    parser:flag("--demangle"):hidden(true)
  end,

  run = function(arguments)
    local fields = columns.parse(arguments.fields)
    local view = open(arguments)
    if arguments.header or arguments.header_only then
      local header = require "perfclock.cli.script.header"
      for _, input in ipairs(view._inputs) do
        local lines = header(input.recording, arguments.show_info, arguments.header_only)
        printing.check(io.stdout:write(lines))
      end
      if arguments.header_only then return end
    end
    if fields[2].on.sym and names_code(view) then Pass.expect_symbols(view) end
    local options = options_of(view, fields, arguments)
    local recording = view._inputs[1].recording
    local missing = shows(view, options, C.PERFCLOCK_SCRIPT_TOD)
      and require("perfclock.clock").missing(recording)
    if missing then error(("%s: %s"):format(recording.path, missing), 0) end
    local spans = arguments.time and require "perfclock.cli.script.spans"(view, arguments.time)
    view = selection.narrow(view, arguments)
    for _, filter in ipairs(spans or {}) do
      view = view:where(filter)
    end
    selection.report_empty(write(view, options), arguments)
  end,
}
