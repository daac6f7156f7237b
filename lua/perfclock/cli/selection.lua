-- The flags that every reading command shares: which files, how to open them, and which samples.
local cli = require "perfclock.cli"
local perfclock = require "perfclock"
local text = require "perfclock.text"

local selection = {}

local TIMES = {
  { "from", "The first time of day, as a log has it; also start+2s, or -200ms before --to." },
  { "to", "Just after the last; also end-5s, or +200ms after --from." },
  { "time_from", "The first time on the event clock, in seconds." },
  { "time_to", "Just after the last." },
}

-- Each may be given many times. A function's name may hold commas, so those are not split.
local LISTS = {
  { "event", "Only these events.", flags = "-e --event", split = true },
  {
    "comm",
    "Only threads with these names; * and ? are wild.",
    flags = "--comm --comms",
    split = true,
  },
  { "pid", "Only these processes.", split = true, numbers = true },
  { "tid", "Only these threads.", split = true, numbers = true },
  { "cpu", "Only these CPUs, such as 0,2-3.", flags = "-C --cpu", split = true, numbers = true },
  { "host", "Only these hosts.", split = true },
  { "sym", "Only samples in this function.", flags = "--sym --symbols" },
  { "dso", "Only samples in these binaries or libraries.", flags = "--dso --dsos", split = true },
  { "calls", "Only samples with this function anywhere on the stack." },
}

local LONGEST_RANGE = 65536

---@param key string
---@return string
local function flag_of(key)
  return "--" .. key:gsub("_", "-")
end

---Declares the files, and the options of `perfclock.open`.
---@param parser any
function selection.file_flags(parser)
  parser:argument("file", "Recordings, merged if there are several; - is standard input."):args "*"
  parser:group(
    "Opening",
    parser:option("-i --input", "A recording, as perf names it."):count("*"):argname "FILE",
    parser:option("--tz", "The time zone: an IANA name, UTC or an offset."):argname "ZONE",
    parser
      :option(
        "--anchor",
        "A clock reference for a file that has none: mtime, header, start=TIME, "
          .. "EVENT_TIME=TIME or another recording of the same boot."
      )
      :argname "ANCHOR",
    parser:option("--offset", "Add this to wall times, such as -15ms."):argname "LENGTH",
    parser:option("--symfs", "Look for binaries and symbols under this folder."):argname "DIR",
    parser:option("--kallsyms", "A copy of the recorded kernel's symbols."):argname "FILE",
    parser:option("--vmlinux", "The recorded kernel's image."):argname "FILE",
    parser:flag("--inline", "Give inlined functions frames of their own."),
    parser:flag("--no-inline", "Do not: the default."):target("inline"):action "store_false",
    parser:flag("--no-demangle", "Leave C++ and Rust names mangled."),
    parser:flag("-q --quiet", "Print no warnings.")
  )
end

---Declares those, and the filters.
---@param parser any
function selection.flags(parser)
  selection.file_flags(parser)
  local options = {}
  for _, time in ipairs(TIMES) do
    table.insert(options, parser:option(flag_of(time[1]), time[2]):argname "TIME")
  end
  for _, list in ipairs(LISTS) do
    local option = parser:option(list.flags or flag_of(list[1]), list[2]):target(list[1])
    table.insert(options, option:count("*"):argname(list.numbers and "N" or "NAME"))
  end
  for _, option in ipairs {
    parser
      :option("--field", "Only tracepoint samples with this value.")
      :count("*")
      :argname "NAME=VALUE",
    parser
      :option("--except", "Leave out samples, such as comm=swapper.")
      :count("*")
      :argname "KEY=VALUE",
    parser:flag("--resolved", "Only samples that have a symbol."),
  } do
    table.insert(options, option)
  end
  parser:group("Filters", unpack(options))
end

---Declares the flags that name logs, and say how to read them.
---@param parser any
---@param purpose string the help for `--log`
function selection.log_flags(parser, purpose)
  parser:option("--log", purpose):count("*"):argname "FILE"
  parser:option("--log-tz", "The zone of the log's stamps, if it is not --tz."):argname "ZONE"
  parser:option("--log-offset", "Add this to the log's times."):argname "LENGTH"
  parser:option("--log-date", "The date of a log whose stamps have none."):argname "DATE"
  parser:option("--log-date-order", "dmy, mdy or ymd, for dates such as 01/02/27."):argname "ORDER"
end

---@param arguments table
---@return perfclock.LogOptions
function selection.log_options(arguments)
  return {
    tz = arguments.log_tz,
    offset = arguments.log_offset,
    date = arguments.log_date,
    date_order = arguments.log_date_order,
  }
end

---Splits at the commas that no backslash quotes, and leaves the backslashes for the filter.
---@param word string
---@return string[]
local function split_at_commas(word)
  local items = {}
  for first, after in word:gsub("\\.", "__"):gmatch "()[^,]+()" do
    items[#items + 1] = word:sub(first --[[@as integer]], after - 1)
  end
  return items
end

---@param list table one of LISTS
---@param word string
---@param values any[] gains the word's
local function add_values(list, word, values)
  -- The commas in "cpu/event=0x3c,umask=1/" are the event's own.
  local splits = list.split and not (list[1] == "event" and word:find "/")
  for _, item in ipairs(splits and split_at_commas(word) or { word:match ".+" }) do
    local first, last = item:match "^%s*(%-?%d+)%-?(%d*)%s*$"
    if not list.numbers then
      values[#values + 1] = item
    elseif not first or (tonumber(last) or first) - first > LONGEST_RANGE then
      cli.usage_error(("%s takes numbers such as 1,4-7, not '%s'"):format(flag_of(list[1]), word))
    else
      for number = tonumber(first), tonumber(last) or tonumber(first) do
        values[#values + 1] = number
      end
    end
  end
end

---@param word string
---@param flag string
---@return string, string
local function split_pair(word, flag)
  local key, value = word:match "^([^=]+)=(.*)"
  if not key then cli.usage_error(("%s takes NAME=VALUE, not '%s'"):format(flag, word)) end
  return key, value
end

---@param arguments table as parsed, or part of that
---@return perfclock.Filter
local function filter_of(arguments)
  local filter = { resolved = arguments.resolved }
  for _, time in ipairs(TIMES) do
    filter[time[1]] = arguments[time[1]]
  end
  for _, list in ipairs(LISTS) do
    for _, word in ipairs(arguments[list[1]] or {}) do
      filter[list[1]] = filter[list[1]] or {}
      add_values(list, word, filter[list[1]])
    end
  end
  for _, word in ipairs(arguments.field or {}) do
    local name, value = split_pair(word, "--field")
    filter.fields = filter.fields or {}
    filter.fields[name] = filter.fields[name] or {}
    table.insert(filter.fields[name], value)
  end
  return filter
end

---@param word string KEY=VALUE
---@return perfclock.Filter
local function exception_of(word)
  local key, value = split_pair(word, "--except")
  local field = key:match "^fields%.(.+)"
  if field then return { fields = { [field] = value } } end
  local filter = filter_of { [key] = { value } }
  if type(filter[key]) ~= "table" or key:find "from$" or key:find "to$" then
    cli.usage_error(
      ("--except takes a key such as comm, pid, sym or fields.NAME, not '%s'"):format(key)
    )
  end
  return filter
end

---@param arguments table
---@return perfclock.OpenOptions
function selection.options(arguments)
  return {
    tz = arguments.tz,
    anchor = arguments.anchor,
    offset = arguments.offset,
    symfs = arguments.symfs,
    kallsyms = arguments.kallsyms,
    vmlinux = arguments.vmlinux,
    inline = arguments.inline,
    demangle = not arguments.no_demangle,
    quiet = arguments.quiet,
  }
end

---@param arguments table
---@return string[]
function selection.paths(arguments)
  local paths = { unpack(arguments.input) }
  for _, path in ipairs(arguments.file) do
    paths[#paths + 1] = path
  end
  return #paths > 0 and paths or { "perf.data" }
end

---Opens the files, unfiltered.
---@param arguments table
---@param paths string[]? instead of those named
---@return perfclock.View
function selection.open(arguments, paths)
  paths = paths or selection.paths(arguments)
  local open = #paths == 1 and perfclock.open or perfclock.merge
  local view, message = open(#paths == 1 and paths[1] or paths, selection.options(arguments))
  if not view then error(message, 0) end
  if cli.progress then cli.progress.expect_scan(view) end
  return view
end

---Applies the filters.
---@param view perfclock.View
---@param arguments table
---@return perfclock.View
function selection.narrow(view, arguments)
  local filter = filter_of(arguments)
  if next(filter) then view = view:where(filter) end
  for _, word in ipairs(arguments.except) do
    view = view:where { except = exception_of(word) }
  end
  return view
end

---@param arguments table
---@param symbols boolean? they will be wanted, so start on the kernel's at once
---@return perfclock.View
function selection.view(arguments, symbols)
  local view = selection.open(arguments)
  if symbols then require("perfclock.pass").expect_symbols(view) end
  return selection.narrow(view, arguments)
end

---Says so if there were no samples.
---@param count number
---@param arguments table
function selection.report_empty(count, arguments)
  if count > 0 or arguments.quiet then return end
  local filtered = next(filter_of(arguments)) or #arguments.except > 0
  text.complain(filtered and "no samples match the filter" or "the recording has no samples")
end

return selection
