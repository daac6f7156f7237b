-- How the summaries write keys, counts, lengths of time and times of day.
local duration = require "perfclock.time.duration"
local tabular = require "perfclock.summary.tabular"
local text = require "perfclock.text"

local words = {}

local NUMERIC_KEYS = { pid = true, tid = true, cpu = true, line = true, weight = true }

---@param count number
---@param noun string
---@return string # such as "1 sample" or "1,200 samples"
function words.count(count, noun)
  return ("%s %s%s"):format(tabular.count(count), noun, count == 1 and "" or "s")
end

---@param path string
---@return string
function words.base_name(path)
  return path:match "[^/]+$" or path
end

---The columns of some keys, after those given. An object goes by its base name, if that is unique.
---@param columns perfclock.Column[]
---@param keys string[]
---@param rows table[]
---@return perfclock.Column[]
function words.add_key_columns(columns, keys, rows)
  for _, key in ipairs(keys) do
    local column, paths = { title = key, right = NUMERIC_KEYS[key] }, {}
    column.show = key == "dso" and words.base_name or nil
    for _, row in ipairs(column.show and rows or {}) do
      local base = words.base_name(row.dso or "")
      if paths[base] and paths[base] ~= row.dso then column.show = nil end
      paths[base] = row.dso
    end
    columns[#columns + 1] = column
  end
  return columns
end

---@param section perfclock.Section
---@return string # such as "cpu-clock: 1,200 samples, 300 ms"
function words.heading(section)
  local heading = ("%s: %s"):format(
    text.printable(section.event),
    words.count(section.samples, "sample")
  )
  if section.counts_ns then
    local idle = 100 * (section.idle_samples or 0) / section.samples
    return ("%s, %s of CPU time%s"):format(
      heading,
      duration.describe(section.period / 1e9),
      idle > 0 and (" (%.0f%% idle)"):format(idle) or ""
    )
  end
  return section.period == section.samples and heading
    or ("%s of %s"):format(heading, words.count(section.period, "event"))
end

---Prints rows under the heading of their event, whatever a script has done to the list.
---@param rows table[]
---@param sections { event: string }[]
---@param show fun(section: any, rows: table[]): string
---@return string
function words.by_event(rows, sections, show)
  local parts = {}
  for _, section in ipairs(sections) do
    local own = {}
    for _, row in ipairs(rows) do
      if row.event == section.event then own[#own + 1] = row end
    end
    parts[#parts + 1] = show(section, own)
  end
  return #parts > 0 and table.concat(parts, "\n\n") or "(no samples)"
end

---@param shown integer
---@param all integer
---@param noun string
---@return string # a last line for a table that was cut short, or nothing
function words.remainder(shown, all, noun)
  return all > shown and ("\n(and %s)"):format(words.count(all - shown, "more " .. noun)) or ""
end

---@param when string RFC 3339
---@param decimals integer
---@return string # such as "14:03:07.250"
function words.time_of_day(when, decimals)
  return when:sub(12, decimals > 0 and 20 + decimals or 19)
end

---@param when string RFC 3339
---@return string # such as "+01:00" or "UTC"
function words.offset(when)
  return (when:sub(30):gsub("Z", "UTC"))
end

---How many decimals show the ends of a stretch of time well.
---@param seconds number
---@return integer
function words.decimals(seconds)
  return seconds < 1e-5 and 9 or seconds < 1e-2 and 6 or 3
end

---@param from table a moment, perhaps only on the event clock
---@param to table
---@param seconds number
---@return string # such as "2027-01-02 14:03:07.250 to 14:03:07.450 +01:00 (200 ms)"
function words.window(from, to, seconds)
  local length, decimals = duration.describe(seconds), words.decimals(seconds)
  if not from.when then
    return ("%.6f to %.6f on the event clock (%s)"):format(from.time, to.time, length)
  end
  local day, last_day = from.when:sub(1, 10), to.when:sub(1, 10)
  local offset, last_offset = words.offset(from.when), words.offset(to.when)
  return ("%s %s%s to %s%s %s (%s)"):format(
    day,
    words.time_of_day(from.when, decimals),
    offset ~= last_offset and " " .. offset or "",
    day ~= last_day and last_day .. " " or "",
    words.time_of_day(to.when, decimals),
    last_offset,
    length
  )
end

local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

---Anything above zero shows.
---@param fraction number of the whole width
---@param width integer
---@return string
function words.bar(fraction, width)
  local eighths = math.max(math.floor(fraction * width * 8 + 0.5), fraction > 0 and 1 or 0)
  return ("█"):rep(math.floor(eighths / 8)) .. EIGHTHS[eighths % 8]
end

---The largest few of some shares, as "parser 61%, zip 30%".
---@param shares { name: string, percent: number }[] largest first
---@return string
function words.shares(shares)
  local parts = {}
  for index = 1, math.min(#shares, 3) do
    local share = shares[index]
    if index > 1 and share.percent < 0.5 then break end
    parts[index] = ("%s %.0f%%"):format(share.name, share.percent)
  end
  return table.concat(parts, ", ")
end

return words
