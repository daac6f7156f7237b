-- What `help()` says, and the names in it, which completion offers too.
local spelling = require "perfclock.spelling"
local tabular = require "perfclock.summary.tabular"

local help = {}

local OVERVIEW = [[
rec is the recording, perfclock the module, and _ the last value shown. Try:

  rec:top "sym"                                      the busiest functions
  rec:at "14:03:07.250"                              what was happening then
  spike = rec:where { from = "14:03:07", to = "+1s" }
  spike:export "spike.svg"                           a flame graph
  for s in spike:samples() do print(s.when, s.sym) end

help "methods", "fields", "filter", "sample" and "module" list what there is, and help "top" tells
of one name. Tab completes, Ctrl-C stops a loop or drops the line, and Ctrl-D leaves.]]

-- Each entry has its names, what they mean, and perhaps an example.
-- stylua: ignore
local SECTIONS = {
  methods = {
    { "where", "A narrower view; see help \"filter\"",
      'rec:where { comm = "nginx*", to = "start+1s" }' },
    { "samples", "An iterator, in time order",
      "for s in rec:samples() do print(s.when, s.sym) end" },
    { "each", "Calls a function for each sample until it returns false: the fastest loop",
      'rec:each({ comm = "nginx" }, function(s) print(s.tid) end)' },
    { "records", "An iterator over samples and all other records",
      'for r in rec:records { type = "comm" } do print(r) end' },
    { "with_log", "An iterator over samples and a log's lines",
      'for item in rec:with_log "app.log" do print(item) end' },
    { "count", "How many samples there are", "rec:count { resolved = false }" },
    { "head", "The first samples, by default ten", "rec:head(3)" },
    { "print", "A line a sample, by a template, to the terminal or a path",
      'rec:print "{when} {comm:<16} {sym}"' },
    { "top", "The busiest values of one or more keys, with self and total shares",
      'rec:top({ "comm", "sym" }, 10)' },
    { "histogram", "Samples in each step of time, perhaps by a key",
      'rec:histogram("100ms", "comm")' },
    { "threads", "How long each thread ran, was blocked and was preempted", "rec:threads()" },
    { "diff", "How shares differ between two views",
      'rec:where { to = "start+50ms" }:diff(rec, "sym")' },
    { "at", "One screen on what was happening at a moment", 'rec:at "start+50ms"' },
    { "export", "Writes .svg, .html, .folded, .pb.gz, .json, .ndjson, .csv or .data",
      'rec:export "profile.html"' },
    { "unresolved", "Which files lack symbols, and why", "rec:unresolved()" },
    { "archive", "Copies the symbols that it needs into a folder", 'rec:archive "symbols"' },
    { "moment", "A time, on both clocks", 'rec:moment "start+50ms"' },
    { "close", "Releases threads and descriptors", "rec:close()" },
  },
  fields = {
    { "span", "The first and last moments, and the seconds between", "rec.span.from.when" },
    { "clock", "Where the wall times come from, and their error", "rec.clock" },
    { "info", "The header: host, kernel, arch, cpus, command and the rest", "rec.info.host" },
    { "events", "Each event's name, label, unit, fields and attr", "rec.events[1].name" },
    { "lost", "How many records the kernel dropped" },
    { "complete", "False if the recording is cut off or damaged" },
    { "warnings", "What was skipped or guessed so far" },
    { "recordings", "A view of each recording in a merge" },
  },
  filter = {
    { "from to", 'Wall times: "14:03:07.250", a log\'s stamp, "start+2s", "+200ms"' },
    { "time_from time_to", "The same on the event clock, in seconds" },
    { "pid tid cpu", "A number, or a list of them" },
    { "comm host event sym dso", "A name or a list; * and ? are wild" },
    { "calls", "A function anywhere on the stack", 'rec:count { calls = "main" }' },
    { "resolved", "Whether the sample has a symbol" },
    { "fields", "A tracepoint's values, as in { next_pid = 42 }" },
    { "except", "All but what another filter selects",
      'rec:count { except = { comm = "swapper" } }' },
  },
  sample = {
    { "type", '"sample", or the kind of another record' },
    { "when", "The time of day, as RFC 3339 text" },
    { "wall time elapsed", "Seconds: Unix time, the event clock, since the first sample" },
    { "wall_ns time_ns elapsed_ns", "The same, exact, in nanoseconds" },
    { "pid tid cpu comm host", "Who and where" },
    { "event period cpu_seconds weight", "What was counted, and how much" },
    { "sym offset dso kernel", "The function, how far into it, and its file" },
    { "ip addr ip64 addr64", "The code and data addresses, as text and as uint64_t" },
    { "stack", "The frames, innermost first", "rec:head(1)[1].stack" },
    { "fields", "A tracepoint's values, by name" },
    { "counters branches regs data_src clocks", "The rest of what a sample can carry" },
    { "format", "Text, by a template", 'rec:head(1)[1]:format "{when:%T.%3N} {sym}"' },
    { "totable", "A plain table, for cjson", "rec:head(1)[1]:totable()" },
  },
  module = {
    { "open", "A view of a file, or nil and a message",
      'perfclock.open("perf.data", { tz = "UTC" })' },
    { "merge", "Several recordings on one timeline", 'perfclock.merge { "web.data", "db.data" }' },
    { "record", "Records until done, and opens the file",
      'perfclock.record { command = { "sleep", "0.1" }, stacks = true, output = "new.data" }' },
    { "live", "A capture, read while it runs", 'perfclock.live { command = { "sleep", "0.1" } }' },
    { "clock_map", "A converter between two clocks, from pairs of readings",
      "perfclock.clock_map { { 10, 1000 }, { 20, 1010 } }:convert(15)" },
  },
}
local ORDER = { "methods", "fields", "filter", "sample", "module" }

---@param section string
---@return table<string, string[]> # its entries, by name
function help.names(section)
  local names = {}
  for _, entry in ipairs(SECTIONS[section]) do
    for name in entry[1]:gmatch "%S+" do
      names[name] = entry
    end
  end
  return names
end

---@return table<string, true>
function help.topics()
  local topics = {}
  for section in pairs(SECTIONS) do
    topics[section] = true
    for name in pairs(help.names(section)) do
      topics[name] = true
    end
  end
  return topics
end

---@param topic any
---@return string
function help.text(topic)
  if type(topic) ~= "string" then return OVERVIEW end
  local name, parts = topic:match "([%w_]*)[%s()]*$", {}
  if SECTIONS[name] then
    parts[1] = tabular.format(SECTIONS[name], { { title = "", key = 1 }, { title = "", key = 2 } })
  end
  for _, section in ipairs(ORDER) do
    local entry = help.names(section)[name]
    if entry then
      local example = entry[3] and "\n  " .. entry[3] or ""
      parts[#parts + 1] = ("%s (%s): %s%s"):format(entry[1], section, entry[2], example)
    end
  end
  return parts[1] and table.concat(parts, "\n") or spelling.unknown("topic", topic, help.topics())
end

return help
