-- `view:threads`: how long each thread ran and waited, and where.
local Timesheet = require "perfclock.summary.timesheet"
local spelling = require "perfclock.spelling"
local states = require "perfclock.summary.states"
local tabular = require "perfclock.summary.tabular"
local text = require "perfclock.text"
local top = require "perfclock.summary.top"
local words = require "perfclock.summary.words"

local threads = {}

---@class perfclock.ThreadsOptions
---@field n number? the most rows
---@field sort string? the state to sort by; by default "running"
---@field stacks boolean? also print the stacks that blocked

-- The kernel's functions that every switch passes through, and the wrappers of system calls.
local PLUMBING =
  { "^perf_", "^_*traceiter", "^trace_", "^_*schedule", "^io_schedule", "^preempt_schedule" }
local STACKS_SHOWN = 3

---@param frame { sym: string, kernel: boolean }
---@return boolean
local function is_plumbing(frame)
  for _, pattern in ipairs(frame.kernel and PLUMBING or {}) do
    if frame.sym:find(pattern) then return true end
  end
  return false
end

---A stack in a few words: what the kernel waits in, and the program's innermost functions.
---@param stack perfclock.Stack?
---@return string?
function threads.place(stack)
  local names, most_kernel = {}, stack and stack[#stack].kernel and 3 or 1
  for _, frame in ipairs(stack or {}) do
    local wanted = #names < (frame.kernel and most_kernel or 3) and not is_plumbing(frame)
    if wanted and frame.sym ~= "[unknown]" then names[#names + 1] = frame.sym:gsub("@.*", "") end
  end
  return #names > 0 and table.concat(names, " < ") or nil
end

---The columns that say which thread a row is.
---@param merged boolean
---@return perfclock.Column[]
function threads.identity_columns(merged)
  local keys = merged and { "host", "pid", "tid", "comm" } or { "pid", "tid", "comm" }
  return words.add_key_columns({}, keys, {})
end

---Shows lengths of time in one unit, so that they line up.
---@param longest number seconds
---@return fun(seconds: number): string
function threads.time_shower(longest)
  local layout, scale = "%.3f s", 1
  if longest < 10 then
    layout, scale = longest < 0.01 and "%.3f ms" or "%.1f ms", 1e3
  end
  return function(seconds)
    return seconds == 0 and "0" or layout:format(seconds * scale)
  end
end

---Adds a column for each state that any row spent time in, and always for those in `always`.
---@param columns perfclock.Column[]
---@param rows table[]
---@param seconds number
---@param always table<string, true>
function threads.add_state_columns(columns, rows, seconds, always)
  for _, state in ipairs { "running", "runnable", "preempted", "blocked", "unknown", "absent" } do
    local shown = always[state]
    for _, row in ipairs(rows) do
      shown = shown or (row[state] or 0) > 0
    end
    local column = { title = state, show = threads.time_shower(seconds), right = true }
    if shown then table.insert(columns, column) end
  end
end

---@param row perfclock.ThreadRow
---@param show_time fun(seconds: number): string
---@param lines string[] gains the thread's stacks
local function add_stacks(row, show_time, lines)
  for index, wait in ipairs(row.waits) do
    if index > STACKS_SHOWN then break end
    lines[#lines + 1] = ("\n%s %d/%d: blocked for %s in %s%s"):format(
      text.printable(row.comm or "-"),
      row.pid,
      row.tid,
      show_time(wait.seconds),
      words.count(wait.count, "wait"),
      wait.stack and "" or ", with no stack recorded"
    )
    for _, frame in ipairs(wait.stack or {}) do
      local line = ("    %s (%s)"):format(frame.sym, words.base_name(frame.dso))
      if not is_plumbing(frame) then table.insert(lines, text.printable(line)) end
    end
  end
end

---@param rows perfclock.ThreadRow[]
---@param about table the `sheet`, its `count` of rows, what was `recorded`, `merged` and `stacks`
---@return string
local function show(rows, about)
  if about.count == 0 then return "(no threads)" end
  local sheet, columns = about.sheet, threads.identity_columns(about.merged)
  local always =
    { running = true, preempted = true, blocked = true, runnable = about.recorded.wakes }
  threads.add_state_columns(columns, rows, sheet.seconds, always)
  if about.recorded.stacks then
    columns[#columns + 1] = {
      title = "blocked longest in",
      key = "waits",
      show = function(waits)
        return threads.place(waits[1] and waits[1].stack) or ""
      end,
    }
  end
  local lines = {
    ("%s, %s"):format(
      words.count(about.count, "thread"),
      words.window(sheet.from, sheet.to, sheet.seconds)
    ),
    tabular.format(rows, columns) .. words.remainder(#rows, about.count, "thread"),
  }
  for _, row in ipairs(about.stacks and rows or {}) do
    add_stacks(row, threads.time_shower(sheet.seconds), lines)
  end
  return table.concat(lines, "\n")
end

---@param rows perfclock.ThreadRow[]
---@param state string
local function sort_by(rows, state)
  local places = {}
  for place, row in ipairs(rows) do
    places[row] = place
  end
  table.sort(rows, function(left, right)
    local first, second = left[state] or 0, right[state] or 0
    return first > second or (first == second and places[left] < places[right])
  end)
end

---@param view perfclock.View
---@param options number|perfclock.ThreadsOptions|nil
---@return perfclock.ThreadRow[]
function threads.of(view, options)
  local chosen, sorts = top.options(options, { sort = "string", stacks = "boolean" }), {}
  for _, state in ipairs(Timesheet.STATES) do
    sorts[state] = true
  end
  if chosen.sort and not sorts[chosen.sort] then
    error(spelling.unknown("state", chosen.sort, sorts), 0)
  end
  states.check(view, "'threads'")
  local recorded = states.recorded(view)
  if chosen.stacks and not recorded.stacks then
    error(
      "no stacks were recorded at switches; record with --offcpu, which needs privilege for them",
      0
    )
  end
  local sheet = Timesheet.new(view)
  states.run(view, function(batch)
    sheet:add(batch)
  end)
  sheet:finish()
  local rows = sheet:rows()
  local about = { sheet = sheet, count = #rows, merged = #view._inputs > 1, recorded = recorded }
  about.stacks = chosen.stacks
  if chosen.sort then sort_by(rows, chosen.sort) end
  for index = #rows, math.floor(chosen.n or #rows) + 1, -1 do
    rows[index] = nil
  end
  return tabular.printing(rows, function(all)
    return show(all, about)
  end)
end

return threads
