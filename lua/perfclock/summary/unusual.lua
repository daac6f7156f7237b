-- What sets a window apart from the rest of its recording by more than chance would.
local diff = require "perfclock.summary.diff"

local unusual = {}

---An event's rate, in periods a second; or a function's or a thread's share, in percent.
---@class perfclock.Finding
---@field kind "rate"|"sym"|"comm"
---@field event string
---@field name string? of the function or the thread
---@field value number in the window
---@field usual number in the rest
---@field counts_ns boolean? the event's periods are CPU time

local LEAST_POINTS, LEAST_FACTOR, LEAST_DEVIATIONS, LEAST_SAMPLES = 5, 1.5, 4, 3
local MOST_OF_A_KIND = 3

---Whether two counts differ by more than chance, given how much each had the room to occur.
---@param count number
---@param room number
---@param other_count number
---@param other_room number
---@return boolean
local function significant(count, room, other_count, other_room)
  local both, chance = count + other_count, room / (room + other_room)
  local expected = both * chance
  return math.max(count, expected) >= LEAST_SAMPLES
    and math.abs(count - expected) >= LEAST_DEVIATIONS * math.sqrt(expected * (1 - chance))
end

---A clock event samples idle CPUs too, which would make its rate the same at all times.
---@param section perfclock.Section? by "comm"
---@return { samples: number, period: number }
local function without_idle(section)
  local sums = { samples = 0, period = 0 }
  for _, row in ipairs(section and section.rows or {}) do
    if not (assert(section).counts_ns and row.comm == "swapper") then
      sums.samples, sums.period = sums.samples + row.samples, sums.period + row.period
    end
  end
  return sums
end

---@param findings perfclock.Finding[] gains them
---@param pair perfclock.Comparison
---@param seconds number of the window
---@param other_seconds number of the rest
local function add_rate(findings, pair, seconds, other_seconds)
  local own, other = without_idle(pair.own), without_idle(pair.other)
  local rate, usual = own.period / seconds, other.period / other_seconds
  if math.max(rate, usual) < LEAST_FACTOR * math.min(rate, usual) then return end
  if not significant(own.samples, seconds, other.samples, other_seconds) then return end
  local counts_ns = (pair.own or pair.other).counts_ns
  findings[#findings + 1] =
    { kind = "rate", event = pair.event, value = rate, usual = usual, counts_ns = counts_ns }
end

---@param findings perfclock.Finding[] gains them
---@param pair perfclock.Comparison
---@param key "sym"|"comm"
local function add_shares(findings, pair, key)
  local last = #findings + MOST_OF_A_KIND
  for _, row in ipairs(pair.rows) do
    if math.abs(row.change) < LEAST_POINTS or #findings == last then return end
    if significant(row.samples, pair.own.samples, row.other_samples, pair.other.samples) then
      findings[#findings + 1] = {
        kind = key,
        event = pair.event,
        name = row[key],
        value = row.percent,
        usual = row.other_percent,
      }
    end
  end
end

---@param sides table<string, perfclock.Section[][]> for "sym" and "comm", the window and the rest
---@param event string? whose shares to compare
---@param seconds number of the window
---@param other_seconds number of the rest
---@return perfclock.Finding[]
function unusual.find(sides, event, seconds, other_seconds)
  local findings = {}
  for _, key in ipairs { "comm", "sym" } do
    local comparisons = sides[key] and diff.compare({ key }, unpack(sides[key])) or {}
    for _, pair in ipairs(key == "comm" and comparisons or {}) do
      add_rate(findings, pair, seconds, other_seconds)
    end
    for _, pair in ipairs(comparisons) do
      if pair.event == event then add_shares(findings, pair, key) end
    end
  end
  return findings
end

return unusual
