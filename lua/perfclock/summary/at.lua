-- `view:at`: all that a recording can tell about one moment, gathered in one pass.
local Nearby = require "perfclock.summary.nearby"
local Tally = require "perfclock.summary.tally"
local Timesheet = require "perfclock.summary.timesheet"
local core = require "perfclock.core"
local duration = require "perfclock.time.duration"
local extents = require "perfclock.extent"
local moment = require "perfclock.time.moment"
local readable = require "perfclock.readable"
local recorded = require "perfclock.recorded"
local spelling = require "perfclock.spelling"
local states = require "perfclock.summary.states"
local unusual = require "perfclock.summary.unusual"
local window = require "perfclock.window"

local C = core.C

local at = {}

---@class perfclock.AtOptions
---@field window perfclock.Duration? its whole length, around the moment
---@field log string|string[]|nil
---@field log_options perfclock.LogOptions?

---@class perfclock.CpuRow
---@field host string?
---@field cpu integer
---@field busy number? percent of the window; nil if the samples do not measure time
---@field ran { comm: string?, percent: number }[] of the window, or without `busy`, of its samples

---A part is nil if the recording cannot tell it; `hints` then says how to record it.
---@class perfclock.Glance
---@field moment perfclock.Moment
---@field from perfclock.Moment
---@field to perfclock.Moment
---@field seconds number
---@field recorded_seconds number how much of the window the recording covers
---@field events { event: string, samples: number, period: number }[]
---@field event string? the one that shares are of
---@field cpus perfclock.CpuRow[]?
---@field threads table[] the busiest first
---@field functions perfclock.TopRow[]?
---@field blocked table[]? each thread's longest wait, the most telling first
---@field unseen perfclock.ThreadRow[]? threads that were there, in no known state
---@field unusual perfclock.Finding[]? nil if there is no rest to compare with
---@field nearby perfclock.Note[]
---@field clock { source: string, error: number?, text: string }
---@field hints string[]

local OPTIONS = { window = "number|string|cdata", log = "string|table", log_options = "table" }
local MARGIN_NS = 50e6

---@param found perfclock.Moment
---@param length perfclock.Duration?
---@return perfclock.int64 from_ns
---@return perfclock.int64 to_ns
local function window_around(found, length)
  local stamp_ns = found.resolution > 1e-9 and duration.parse(found.resolution, "a stamp") or 0
  if not length then return found.wall_ns - MARGIN_NS, found.wall_ns + stamp_ns + MARGIN_NS end
  local length_ns = duration.parse(length, "the window")
  if length_ns <= 0 then error("the window must be longer than zero", 0) end
  local middle_ns = found.wall_ns + (stamp_ns * 10 > length_ns and stamp_ns / 2 or 0)
  return middle_ns - length_ns / 2, middle_ns - length_ns / 2 + length_ns
end

---@param view perfclock.View
---@param time perfclock.Time
---@param found perfclock.Moment
local function refuse_miss(view, time, found)
  if type(time) == "string" then -- these know when the time zone is the likely cause
    view:where { from = time }
    view:where { to = time }
  end
  local spans = {}
  for index, input in ipairs(#view._inputs > 1 and view.recordings or {}) do
    local path = view._inputs[index].recording.path
    spans[index] = ("%s covers %s"):format(path, tostring(extents.span(input, "recorded")))
  end
  local span = not rawequal(view._window, window.ALL)
      and "this view covers " .. tostring(extents.span(view, "recorded"))
    or spans[1] and table.concat(spans, "; ")
    or moment.describe_span(extents.context(view))
  error(("nothing was recorded at %s: %s"):format(found.when, span), 0)
end

---@param view perfclock.View
---@param flag integer
---@return boolean
local function has(view, flag)
  return bit.band(recorded.flags(view._timeline), flag) ~= 0
end

---Counts everything at once, since a stream can be read only once.
---@param view perfclock.View
---@param inside perfclock.View
---@param rest perfclock.View
---@param nearby perfclock.Nearby
---@return table<string, perfclock.Section[]> counts
---@return perfclock.Timesheet?
local function count(view, inside, rest, nearby)
  local code = has(view, C.PERFCLOCK_HAS_IP)
  local function tally(part, keys, totals)
    return Tally.new(part, keys, { selects = true, totals = totals })
  end
  local tallies = {
    threads = tally(inside, { "host", "pid", "tid", "comm" }),
    cpus = tally(inside, { "host", "cpu", "tid", "comm" }),
    comm = tally(inside, { "comm" }),
    rest_comm = tally(rest, { "comm" }),
    functions = code and tally(inside, { "sym", "dso" }, true) or nil,
    sym = code and tally(inside, { "sym" }) or nil,
    rest_sym = code and tally(rest, { "sym" }) or nil,
  }
  local sheet = states.recorded(view).switches and Timesheet.new(inside) or nil
  states.run(inside, function(batch)
    for _, each in pairs(tallies) do
      each:add(batch)
    end
    if sheet then sheet:add(batch) end
    nearby:add(batch)
  end, view._timeline.capture and inside or view) -- a capture need never end
  if sheet and sheet:finish() then -- switches tell these better, and they have a row a thread
    tallies.threads:close()
    tallies.cpus:close()
    tallies.threads, tallies.cpus = nil, nil
  end
  local counts = {}
  for name, each in pairs(tallies) do
    counts[name] = each:sections()
  end
  return counts, sheet
end

---@param sections perfclock.Section[]?
---@param event string?
---@return table[]
local function rows_of(sections, event)
  for _, section in ipairs(sections or {}) do
    if section.event == event then return section.rows end
  end
  return {}
end

---The first event that has samples in the window and is not the scheduler's own.
---@param sections perfclock.Section[]
---@return perfclock.Section?
local function main_section(sections)
  for _, section in ipairs(sections) do
    if not section.scheduling then return section end
  end
end

---@param view perfclock.View
---@param nearby perfclock.Nearby
---@param stays perfclock.Stay[]
---@param seconds number? what the amounts are parts of, if they are times
---@return table[]
local function gather_cpus(view, nearby, stays, seconds)
  local cpus, by_name = {}, {} ---@type table[], table<string, any>
  ---@return any
  local function cpu_of(host, number)
    local name = number .. " " .. (host or "")
    if not by_name[name] then
      cpus[#cpus + 1] = { host = host, cpu = number, amount = 0, by_comm = {}, ran = {} }
      by_name[name] = cpus[#cpus]
    end
    return by_name[name]
  end
  for origin, numbers in pairs(nearby.cpus) do
    for number in pairs(#view._inputs[1].filters == 0 and numbers or {}) do
      cpu_of(view._timeline.recordings[origin]:host(), number)
    end
  end
  for _, stay in ipairs(stays) do
    local cpu, name = cpu_of(stay.host, stay.cpu), stay.comm or false ---@type any, any
    cpu.amount, cpu.by_comm[name] = cpu.amount + stay.amount, (cpu.by_comm[name] or 0) + stay.amount
  end
  for _, cpu in ipairs(cpus) do
    local whole = seconds and math.max(seconds, cpu.amount) or cpu.amount
    for comm, amount in pairs(cpu.by_comm) do
      table.insert(cpu.ran, { comm = comm or nil, percent = 100 * amount / whole })
    end
    table.sort(cpu.ran, function(left, right)
      if left.percent ~= right.percent then return left.percent > right.percent end
      return (left.comm or "") < (right.comm or "")
    end)
    cpu.busy, cpu.amount, cpu.by_comm = seconds and 100 * cpu.amount / whole, nil, nil
  end
  table.sort(cpus, function(left, right)
    if left.host ~= right.host then return (left.host or "") < (right.host or "") end
    return left.cpu < right.cpu
  end)
  return cpus
end

---What ran on which CPU: exactly from switches if they name their CPUs, and else from samples.
---@param sheet perfclock.Timesheet?
---@param counts table<string, perfclock.Section[]>
---@param main perfclock.Section?
---@return perfclock.Stay[] stays
---@return boolean timed whether their amounts are seconds
local function stays_of(sheet, counts, main)
  if sheet and #sheet.stays > 0 then return sheet.stays, true end
  local stays, samples = {}, rows_of(counts.cpus, main and main.event)
  for _, row in ipairs(samples) do
    if row.cpu and row.tid ~= 0 and row.period > 0 then
      stays[#stays + 1] =
        { host = row.host, cpu = row.cpu, comm = row.comm, amount = row.period / 1e9 }
    end
  end
  return stays, main and main.counts_ns or #samples == 0
end

---Waits that cannot be interrupted come first, then those that fill most of the window; of those
---that fill it all, the latest to begin. The kernel's own threads, waiting for work, come last.
---@param sheet perfclock.Timesheet
---@return table[]
local function gather_blocked(sheet)
  local blocked, classes = sheet.longest_waits, {}
  for _, wait in ipairs(blocked) do
    local stuck = wait.uninterruptible and wait.seconds * 10 >= sheet.seconds
    local idle = wait.stack and wait.stack[#wait.stack].sym:find "^ret_from_fork"
    classes[wait] = stuck and 2 or idle and 0 or 1
  end
  local function began(wait)
    return wait.since and wait.since.wall or 0
  end
  table.sort(blocked, function(left, right)
    if classes[left] ~= classes[right] then return classes[left] > classes[right] end
    if left.seconds ~= right.seconds then return left.seconds > right.seconds end
    if began(left) ~= began(right) then return began(left) > began(right) end
    return left.tid < right.tid
  end)
  return blocked
end

---@param threads perfclock.ThreadRow[]
---@return perfclock.ThreadRow[] # those whose state is never known in the window
local function gather_unseen(threads)
  local unseen = {}
  for _, row in ipairs(threads) do
    local known = row.running + row.preempted + (row.runnable or 0) + row.blocked
    if known == 0 and row.unknown > 0 then table.insert(unseen, row) end
  end
  return unseen
end

---The threads that were busy or wanted to be, by their states if those are known.
---@param threads perfclock.ThreadRow[]?
---@param counts table<string, perfclock.Section[]>
---@param event string?
---@return table[]
local function gather_busiest(threads, counts, event)
  local busiest = {}
  for _, row in ipairs(threads or {}) do
    if row.running + row.preempted + (row.runnable or 0) > 0 then table.insert(busiest, row) end
  end
  if #busiest > 0 then return busiest end
  for _, row in ipairs(rows_of(counts.threads, event)) do
    row.total_percent = nil
    if row.tid ~= 0 then table.insert(busiest, row) end
  end
  return busiest
end

---@param view perfclock.View
---@param system_wide boolean
---@return string[]
local function hints_for(view, system_wide)
  local scheduling, hints = states.recorded(view), {}
  for _, hint in ipairs {
    { has(view, C.PERFCLOCK_HAS_CPU), "what each CPU ran: --sample-cpu" },
    { system_wide, "what other programs did: -a" },
    { has(view, C.PERFCLOCK_HAS_STACK), "who called these functions: -g" },
    { scheduling.switches, "who was blocked, where and since when: --offcpu" },
    { scheduling.stacks or not scheduling.switches, "where threads blocked: --offcpu, as root" },
    {
      scheduling.wakes or not scheduling.switches,
      "waits for a CPU after waking: -e sched:sched_waking",
    },
  } do
    if not hint[1] then hints[#hints + 1] = hint[2] end
  end
  return hints
end

---@param glance perfclock.Glance gains the parts that come from samples and thread states
---@param view perfclock.View
---@param counts table<string, perfclock.Section[]>
---@param sheet perfclock.Timesheet?
---@param nearby perfclock.Nearby
local function fill(glance, view, counts, sheet, nearby)
  local main = main_section(counts.comm) or not sheet and counts.comm[1] or nil
  local threads = sheet and sheet:rows(true)
  local event = main and main.event
  glance.event, glance.events = event, {}
  for index, section in ipairs(counts.comm) do
    glance.events[index] =
      { event = section.event, samples = section.samples, period = section.period }
  end
  if has(view, C.PERFCLOCK_HAS_CPU) then
    local stays, timed = stays_of(sheet, counts, main)
    glance.cpus = gather_cpus(view, nearby, stays, timed and glance.recorded_seconds or nil)
  end
  glance.blocked = sheet and gather_blocked(sheet)
  glance.unseen = threads and gather_unseen(threads)
  glance.threads = gather_busiest(threads, counts, event)
  glance.functions = counts.functions and rows_of(counts.functions, event)
  local other_seconds = extents.covered(view) - glance.recorded_seconds
  if other_seconds * 10 >= glance.recorded_seconds and #counts.rest_comm > 0 then
    local sides = { comm = { counts.comm, counts.rest_comm } }
    sides.sym = counts.sym and { counts.sym, counts.rest_sym }
    glance.unusual = unusual.find(sides, event, glance.recorded_seconds, other_seconds)
  end
end

---@param value any
local function make_readable(value)
  if type(value) ~= "table" or getmetatable(value) then return end
  for _, member in pairs(readable.table(value)) do
    make_readable(member)
  end
end

---@param view perfclock.View
---@param time perfclock.Time
---@param options perfclock.AtOptions?
---@return perfclock.Glance
function at.of(view, time, options)
  options = options or {}
  spelling.check("option", options, OPTIONS)
  if time == nil then error('at takes a time, as in rec:at "14:03:07.250"', 0) end
  require("perfclock.pass").expect_symbols(view)
  recorded.check(view._timeline, C.PERFCLOCK_HAS_TIME, "at")
  local found, message = extents.moment(view, time)
  if not found then error(message, 0) end
  local from_ns, to_ns = window_around(found, options.window)
  local stream = view._inputs[1].recording:is_stream()
  if not stream and extents.covered(view, from_ns, to_ns) == 0 then
    refuse_miss(view, time, found)
  end

  local nearby, times = Nearby.new(view, from_ns, to_ns), { from = from_ns, to = to_ns }
  local logs = options.log --[[@as any]]
  for _, path in ipairs(type(logs) == "table" and logs or { logs }) do
    nearby:add_log(path, options.log_options or {}, found.wall_ns)
  end
  local counts, sheet = count(view, view:where(times), view:where { except = times }, nearby)
  local context, trust = extents.context(view), view.clock
  local glance = {
    moment = found,
    from = moment.new(from_ns, context),
    to = moment.new(to_ns, context),
    seconds = duration.seconds(to_ns - from_ns),
    recorded_seconds = extents.covered(view, from_ns, to_ns),
    nearby = nearby:nearest(found.wall_ns),
    clock = { source = trust.source, error = trust.error, text = tostring(trust) },
    hints = hints_for(view, nearby.system_wide),
  }
  if glance.recorded_seconds == 0 then refuse_miss(view, time, found) end
  fill(glance, view, counts, sheet, nearby)
  make_readable(glance)
  local about = { merged = #view._inputs > 1, stacks = has(view, C.PERFCLOCK_HAS_STACK) }
  about.system_wide = nearby.system_wide and #view._inputs[1].filters == 0
  about.host = not about.merged and view._inputs[1].recording:host() or nil
  return setmetatable(glance, {
    __tostring = function()
      return require "perfclock.summary.screen"(glance, about)
    end,
  })
end

return at
