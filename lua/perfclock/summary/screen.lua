-- The answer of `at`, as one screen of text.
local duration = require "perfclock.time.duration"
local tabular = require "perfclock.summary.tabular"
local text = require "perfclock.text"
local threads = require "perfclock.summary.threads"
local top = require "perfclock.summary.top"
local words = require "perfclock.summary.words"

---@class perfclock.ScreenFacts
---@field merged boolean
---@field stacks boolean
---@field system_wide boolean
---@field host string?

local INDENT, ROWS, CPU_ROWS, BAR_WIDTH, LONGEST_NOTE, WIDTH = "  ", 5, 8, 10, 160, 96

---@param list table[]
---@param most integer
---@return table[]
local function first(list, most)
  return { unpack(list, 1, math.min(#list, most)) }
end

---@param title string
---@param shown integer
---@param all integer
---@return string
local function titled(title, shown, all)
  return all > shown and ("%s (%d of %s)"):format(title, shown, tabular.count(all)) or title
end

---@param percent number
---@return string
local function whole_percent(percent)
  return (percent > 0 and percent < 0.95 and "%.1f%%" or "%.0f%%"):format(percent)
end

---@param glance perfclock.Glance
---@param when string
---@return string # with its date only if that is another
local function time_near(glance, when)
  local day = when:sub(1, 10)
  return (day ~= glance.moment.when:sub(1, 10) and day .. " " or "")
    .. words.time_of_day(when, words.decimals(glance.seconds))
end

-- Each part gives a title and its lines, or nothing.
---@type table<string, fun(glance: perfclock.Glance, facts: perfclock.ScreenFacts): ...>
local parts = {}
local ORDER = "heading unusual cpus busiest_threads functions blocked unseen nearby clock hints"

function parts.heading(glance, facts)
  local counts = {}
  for index, event in ipairs(glance.events) do
    counts[index] = ("%s of %s"):format(words.count(event.samples, "sample"), event.event)
  end
  local line = #counts > 0 and table.concat(counts, ", ") or "no samples"
  if glance.recorded_seconds < 0.99 * glance.seconds then
    local covered = duration.describe(glance.recorded_seconds)
    line = ("%s; the recording covers only %s of this window"):format(line, covered)
  end
  local title = words.window(glance.from, glance.to, glance.seconds)
  return title .. (facts.host and " on " .. facts.host or ""), INDENT .. text.printable(line)
end

---@param finding perfclock.Finding
---@return table
local function describe(finding)
  local show, subject = whole_percent, finding.name or "-"
  if finding.kind == "rate" then
    subject = finding.counts_ns and "CPU use" or finding.event
    show = function(rate)
      return finding.counts_ns and ("%.2f CPUs"):format(rate / 1e9) or tabular.count(rate) .. "/s"
    end
  end
  return {
    direction = finding.value > finding.usual and "more" or "less",
    subject = (finding.kind == "comm" and "thread " or "") .. subject,
    value = show(finding.value),
    usual = "usually " .. show(finding.usual),
  }
end

function parts.unusual(glance)
  if not glance.unusual then return nil end
  local title, rows = "Unusual, against the rest of the recording", {}
  if #glance.unusual == 0 then return title, INDENT .. "nothing stands out" end
  for index, finding in ipairs(glance.unusual) do
    rows[index] = describe(finding)
  end
  return title,
    tabular.format(rows, {
      { title = "", key = "direction" },
      { title = "", key = "subject" },
      { title = "", key = "value", right = true },
      { title = "", key = "usual" },
    }, INDENT)
end

---@param ran { comm: string?, percent: number }[]
---@return string?
local function show_ran(ran)
  local shares = {}
  for index, share in ipairs(ran) do
    shares[index] = { name = share.comm or "-", percent = share.percent }
  end
  return #shares > 0 and words.shares(shares) or nil
end

function parts.cpus(glance, facts)
  if not glance.cpus or #glance.cpus == 0 then return nil end
  local cpus, places = first(glance.cpus, math.huge), {}
  for place, cpu in ipairs(cpus) do
    places[cpu] = place
  end
  table.sort(cpus, function(left, right)
    if #cpus > CPU_ROWS and left.busy ~= right.busy then return left.busy > right.busy end
    return places[left] < places[right]
  end)
  local columns = words.add_key_columns({}, facts.merged and { "host", "cpu" } or { "cpu" }, {})
  if cpus[1].busy then
    columns[#columns + 1] = { title = "busy", show = whole_percent, right = true }
    columns[#columns + 1] = {
      title = "",
      key = "busy",
      show = function(busy)
        return words.bar(busy / 100, BAR_WIDTH)
      end,
    }
  end
  columns[#columns + 1] = {
    title = "ran",
    show = function(ran)
      return show_ran(ran) or facts.system_wide and "idle" or "none of these threads"
    end,
  }
  return titled("CPUs", CPU_ROWS, #cpus), tabular.format(first(cpus, CPU_ROWS), columns, INDENT)
end

function parts.busiest_threads(glance, facts)
  local rows, columns = first(glance.threads, ROWS), threads.identity_columns(facts.merged)
  if #rows == 0 then return nil end
  if rows[1].running then
    threads.add_state_columns(columns, rows, glance.seconds, { running = true })
  else
    for _, column in ipairs(top.columns({}, rows, false)) do
      columns[#columns + 1] = column
    end
  end
  return titled("Busiest threads", ROWS, #glance.threads), tabular.format(rows, columns, INDENT)
end

function parts.functions(glance, facts)
  local own = {}
  for _, row in ipairs(glance.functions or {}) do
    if row.samples > 0 then own[#own + 1] = row end
  end
  if #own == 0 then return nil end
  local rows = first(own, ROWS)
  local title = "Busiest functions" .. (#glance.events > 1 and ", by " .. glance.event or "")
  return titled(title, ROWS, #own),
    tabular.format(rows, top.columns({ "sym", "dso" }, rows, facts.stacks), INDENT)
end

---Threads of one process that wait in the same place share a line, which is that of the first.
---@param glance perfclock.Glance
---@return table[]
local function blocked_lines(glance)
  local lines, by_place = {}, {}
  for _, wait in ipairs(glance.blocked) do
    local place = threads.place(wait.stack)
    local name = table.concat({ wait.host or "", wait.pid, wait.comm or "", place or "" }, "\0")
    local line = by_place[name]
    if not line then
      line = setmetatable({ others = 0 }, { __index = wait })
      line.place = (place or "") .. (wait.uninterruptible and " (uninterruptible)" or "")
      line.began = wait.since and time_near(glance, wait.since.when) or "unknown"
      line.ending = wait.ended and time_near(glance, wait.ended.when) or "not seen"
      line.length = wait.since
        and wait.ended
        and duration.describe(wait.ended.time - wait.since.time)
      lines[#lines + 1], by_place[name] = line, line
    else
      line.others = line.others + 1
      line.comm = ("%s and %d more"):format(wait.comm or "-", line.others)
    end
  end
  return lines
end

function parts.blocked(glance, facts)
  if not glance.blocked then return nil end
  local lines, columns = blocked_lines(glance), threads.identity_columns(facts.merged)
  if #lines == 0 then return "Blocked", INDENT .. "none that the recording shows" end
  local shown, count, placed = first(lines, ROWS), 0, false
  for _, line in ipairs(shown) do
    count, placed = count + 1 + line.others, placed or line.place ~= ""
  end
  columns[#columns + 1] = { title = "since", key = "began" }
  columns[#columns + 1] = { title = "until", key = "ending" }
  columns[#columns + 1] = { title = "for", key = "length", right = true }
  columns[#columns + 1] = { title = placed and "in" or "", key = "place" }
  return titled("Blocked", count, #glance.blocked), tabular.format(shown, columns, INDENT)
end

function parts.unseen(glance, facts)
  if not glance.unseen or #glance.unseen == 0 then return nil end
  local shown = first(glance.unseen, ROWS)
  local title = "State unknown, as when asleep since before the recording"
  return titled(title, #shown, #glance.unseen),
    tabular.format(shown, threads.identity_columns(facts.merged), INDENT)
end

---@param note perfclock.Note
---@return string
local function note_text(note)
  if note.count then
    return words.count(note.count, "record") .. ", before this; counts may be low"
  end
  local line = (note.text or ""):match "^[^\n]*"
  if #line <= LONGEST_NOTE and line == note.text then return line end
  return line:sub(1, LONGEST_NOTE):gsub("[\194-\244][\128-\191]*$", "") .. " ..."
end

function parts.nearby(glance)
  local rows = {}
  for index, note in ipairs(glance.nearby) do
    rows[index] =
      { note.inside and ">" or " ", time_near(glance, note.when), note.type, note_text(note) }
  end
  if #rows == 0 then return nil end
  local columns = {}
  for key = 1, 4 do
    columns[key] = { title = "", key = key }
  end
  return "Nearby (> is in the window)", tabular.format(rows, columns, INDENT)
end

---@param lines string
---@return string
local function indented(lines)
  local column = 0
  local wrapped = lines:gsub("(%s*)(%S+)", function(space, word)
    local breaks = column == 0 or space:find "\n" or (column + #word >= WIDTH and #word > 2)
    column = breaks and #word or column + #space + #word
    return (breaks and "\n" .. INDENT or space) .. word
  end)
  return wrapped:sub(2)
end

function parts.clock(glance)
  local lines, bound = glance.clock.text, glance.clock.error or 0
  if bound * 10 > glance.seconds then
    lines = lines .. "\nthat is a lot for this window: the moment may lie outside it, so widen it"
  end
  return "Clock", indented(lines)
end

function parts.hints(glance)
  if #glance.hints == 0 then return nil end
  return "Not recorded, and the flag that would have", indented(table.concat(glance.hints, "\n"))
end

---@param glance perfclock.Glance
---@param facts perfclock.ScreenFacts
---@return string
return function(glance, facts)
  local blocks = {}
  for name in ORDER:gmatch "%S+" do
    local title, lines = parts[name](glance, facts)
    if title then blocks[#blocks + 1] = text.printable(title) .. "\n" .. lines end
  end
  return table.concat(blocks, "\n\n")
end
