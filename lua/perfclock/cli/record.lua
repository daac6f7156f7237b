local Session = require "perfclock.capture.session"
local cli = require "perfclock.cli"
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local plan = require "perfclock.capture.plan"
local text = require "perfclock.text"

ffi.cdef [[
int isatty(int descriptor);
struct perfclock_timeval { long seconds, microseconds; };
int perfclock_gettimeofday(struct perfclock_timeval *now, void *zone) __asm__("gettimeofday");
]]

-- Each sets the option of `perfclock.record` that `target` names. Those with a `value` take one.
-- stylua: ignore
local FLAGS = {
  { "-a --all-cpus", "Record every task on every CPU.", target = "all" },
  { "-p --pid", "Record these running processes.", target = "pid", value = "N,N" },
  { "-t --tid", "Record these running threads.", target = "tid", value = "N,N" },
  { "-C --cpu", "Record every task on these CPUs, as in 0,2-3.", target = "cpus", value = "LIST" },
  { "-i --no-inherit", "Leave out new threads and processes.", target = "no_inherit" },
  { "--duration", "Stop after this long, such as 10s.", target = "duration", value = "LENGTH" },
  { "-F --freq", "Samples a second, or max; by default 4000.", target = "freq", value = "N" },
  { "-c --count", "Events between samples.", target = "period", value = "N" },
  { "-g", "Record stacks, by frame pointers.", target = "frame_pointers" },
  { "--call-graph", "Stacks by fp[,DEPTH] or dwarf[,BYTES].", target = "stacks", value = "HOW" },
  { "-d --data", "Record data addresses.", target = "addresses" },
  { "--offcpu --off-cpu", "Record context switches, and a stack at each.", target = "offcpu" },
  { "--switch-events", "Record context switches only.", target = "switches" },
  { "-k --clockid", "The event clock: mono (the default), raw, real, boot, tai or perf.",
    target = "clockid", value = "CLOCK" },
  { "--clocks", "Also read these clocks, such as tai,tsc,/dev/ptp0.", target = "clocks",
    value = "LIST" },
  { "-o --output", "By default perf.data; - is stdout.", target = "output", value = "FILE" },
  { "-m --mmap-pages", "Each CPU's ring: pages, or a size such as 16M.", target = "ring",
    value = "SIZE" },
  { "-z --compression-level", "Compress with zstd; the level, 1 to 22, is optional.",
    target = "compress", value = "LEVEL" },
  { "--keep", "Keep only this much of the past, and save it on SIGUSR2 and at the end.",
    target = "keep", value = "LENGTH" },
  { "--keep-bytes", "The most memory for that; by default 256M.", target = "keep_bytes",
    value = "SIZE" },
  { "-q --quiet", "Print nothing but errors.", target = "quiet" },
}

-- Flags of perf's that ask for what is always so here.
local NEEDLESS = "--sample-cpu -T --timestamp -P --period -N --no-buildid-cache -B --no-buildid "
  .. "--no-bpf-event --buildid-mmap"

local takes_value = { ["-e"] = true, ["--event"] = true, ["--filter"] = true }
for _, flag in ipairs(FLAGS) do
  for name in flag[1]:gmatch "%S+" do
    takes_value[name] = flag.value ~= nil
  end
end

---Whether a word of flags, such as "-agF", leaves the next word to be its value.
---@param word string
---@return string? flag the one that does
local function awaits_value(word)
  if word:find "^%-%-" then return takes_value[word] and word or nil end
  for position = 2, #word do
    local flag = "-" .. word:sub(position, position)
    if takes_value[flag] then return position == #word and flag or nil end
  end
end

---As for perf, the command begins at the first word that is not a flag, and -z needs no level.
---@param words string[]
---@return string[]
local function prepare(words)
  local prepared, index = {}, 1
  while (words[index] or ""):find "^%-." and words[index] ~= "--" do
    local flag = awaits_value(words[index])
    table.insert(prepared, words[index])
    index = index + 1
    if (flag == "-z" or flag == "--compression-level") and not tonumber(words[index] or "") then
      table.insert(prepared, "1")
    elseif flag then
      prepared[#prepared + 1], index = words[index], index + 1
    end
  end
  if words[index] and words[index] ~= "--" then table.insert(prepared, "--") end
  return table.move(words, index, #words, #prepared + 1, prepared)
end

---@param parser any
local function flags(parser)
  parser:argument("command", "The program to run, and its arguments."):args "*"
  parser
    :option("-e --event", "Events, as perf spells them; see perfclock list.")
    :count("*")
    :argname("EVENTS")
    :action(function(arguments, _, given)
      table.insert(arguments.event, { given })
    end)
  parser
    :option("--filter", "A filter for the tracepoints of the -e before it.")
    :count("*")
    :argname("EXPRESSION")
    :action(function(arguments, _, filter)
      if #arguments.event == 0 then table.insert(arguments.event, {}) end
      local event = arguments.event[#arguments.event]
      event.filter = event.filter and ("(%s) && (%s)"):format(event.filter, filter) or filter
    end)
  for _, flag in ipairs(FLAGS) do
    local declared = flag.value and parser:option(flag[1], flag[2]):argname(flag.value)
      or parser:flag(flag[1], flag[2])
    declared:target(flag.target)
  end
  parser:flag(NEEDLESS):count("*"):hidden(true)
end

---@param arguments table
---@return perfclock.CaptureOptions
local function options_of(arguments)
  if arguments.event[1] and not arguments.event[1][1] then
    cli.usage_error "--filter must follow the -e that it is for"
  end
  local options = {}
  for name in pairs(plan.OPTIONS) do
    options[name] = arguments[name]
  end
  options.command = #arguments.command > 0 and arguments.command or nil
  options.events = #arguments.event > 0 and arguments.event or nil
  options.stacks = arguments.stacks or arguments.frame_pointers
  options.inherit = not arguments.no_inherit
  return options
end

---@param progress any
---@return string
local function describe(progress)
  local samples, lost = tonumber(progress.samples), tonumber(progress.lost)
  local line = ("%.0f sample%s in %s"):format(
    samples,
    samples == 1 and "" or "s",
    duration.describe(duration.seconds(progress.elapsed_ns))
  )
  if progress.bytes > 0 then
    line = line .. (", %.1f MiB"):format(tonumber(progress.bytes) / 2 ^ 20)
  end
  return lost > 0 and line .. (", %.0f records lost (try a larger -m)"):format(lost) or line
end

---@param path string
---@return string
local function stamped(path)
  local now = ffi.new "struct perfclock_timeval" --[[@as any]]
  ffi.C.perfclock_gettimeofday(now, nil)
  local time = os.date("%Y%m%d-%H%M%S", tonumber(now.seconds))
  return ("%s.%s.%03d"):format(path, time, tonumber(now.microseconds / 1000))
end

---Keeps the user informed, and saves on SIGUSR2, until the recording ends.
---@param session perfclock.Session
---@param quiet boolean
---@return true?, string?
local function attend(session, quiet)
  local on_terminal = not quiet and ffi.C.isatty(2) == 1
  local shown, warned, saves = false, 0, 0
  local function say(message)
    if shown then io.stderr:write "\r\27[K" end
    shown = false
    if message then text.complain(message) end
  end
  local function attend_to(progress)
    local warnings = session:warnings()
    for index = warned + 1, quiet and 0 or #warnings do
      say(warnings[index])
    end
    warned = #warnings
    if progress.save_signals > saves then
      saves = progress.save_signals
      local path = stamped(session.plan.final_output)
      local saved, message = session:save(path)
      if not (saved and quiet) then say(saved and "saved " .. path or message) end
    end
  end
  session:run(function(progress)
    attend_to(progress)
    if not on_terminal or progress.elapsed_ns < 2e8 then return end
    io.stderr:write("\rrecording: ", describe(progress), "\27[K\r")
    shown = true
  end)
  attend_to(session:progress())
  say()
  return session:finish()
end

---@param arguments table
---@return integer
local function run(arguments)
  local understood, parsed = pcall(plan.parse, options_of(arguments))
  if not understood then cli.usage_error(tostring(parsed)) end
  if parsed.keep_bytes and parsed.output == "-" then
    cli.usage_error "--keep saves to files, not to standard output"
  end
  parsed.counts_save_signals = parsed.keep_bytes ~= nil
  parsed.command_line = table.move(arg, 1, #arg, 2, { "perfclock" })
  local session = Session.start_recording(parsed)
  local finished, message = attend(session, arguments.quiet)
  if not finished then error(message, 0) end
  local progress, path = session:progress(), parsed.final_output or parsed.output
  if not arguments.quiet then
    local line = parsed.final_output and "recorded %s; the last part is in %s" or "recorded %s: %s"
    text.complain(line:format(describe(progress), path == "-" and "standard output" or path))
  end
  return not progress.timed_out and session:status() or 0
end

---@type perfclock.Command
return {
  description = "Records a command, running processes or whole CPUs, with wall-clock times.",
  examples = [[
  perfclock record -g -- make -j4
  perfclock record -p 4242 --offcpu --duration 30s
  perfclock record -a -e sched:sched_switch --filter 'prev_pid != 0' sleep 5
  perfclock record -a -g -F 99 --keep 30s      (then kill -USR2 it after an incident)
]],
  flags = flags,
  prepare = prepare,
  run = run,
}
