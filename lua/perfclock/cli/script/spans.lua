-- perf's --time: spans such as "5.1,5.2 7,", or shares of the recording such as "10%/2,50%-60%".
local cli = require "perfclock.cli"
local duration = require "perfclock.time.duration"

---@alias perfclock.ScriptSpan { first: perfclock.int64?, last: perfclock.int64? } both included

local function refuse()
  cli.usage_error "--time takes START,END in seconds on the event clock, or 10%/2, or 0%-10%"
end

---@param text string
---@return perfclock.int64?
local function event_time(text)
  if text == "" then return nil end
  if not text:find "^%d+%.?%d*$" then refuse() end
  return duration.parse(text:gsub("%.$", "") .. "s", "--time")
end

---@param word string
---@return perfclock.ScriptSpan
local function by_times(word)
  local first, last = word:match "^([^,]*),?(.*)"
  return { first = event_time(first), last = event_time(last) }
end

---@param word string
---@param span { from: table?, to: table? }
---@return perfclock.ScriptSpan
local function by_share(word, span)
  local first, mark, second = word:match "^([%d.]+)%%([/-]?)(.*)"
  local from, to = tonumber(first), tonumber(mark == "-" and second:match "(.*)%%$" or nil)
  local slice = mark == "/" and tonumber(second:match "^%d+$") or second == "" and 1
  if from and slice then
    from, to = from / 100 * (slice - 1), from / 100 * slice
  elseif from and to then
    from, to = from / 100, to / 100
  end
  if not (from and to) or from < 0 or from > to or to > 1 then refuse() end
  if not (span.from and span.from.time_ns) then
    error("--time with % needs one recording that has times", 0)
  end
  local start_ns = span.from.time_ns
  local length_ns = tonumber(span.to.time_ns - start_ns)
  local last_ns = start_ns + math.floor(to * length_ns + 0.5)
  -- Neighbouring shares have no sample in common.
  if last_ns ~= span.to.time_ns then last_ns = last_ns - 1 end
  return { first = start_ns + math.floor(from * length_ns + 0.5), last = last_ns }
end

---@param view perfclock.View
---@param text string
---@return perfclock.Filter[] # which together select the spans
return function(view, text)
  local shares, spans = text:find "%%", {}
  if shares and view.complete == nil then error("--time with % needs a file, not a pipe", 0) end
  for word in text:gmatch(shares and "[^,%s]+" or "%S+") do
    spans[#spans + 1] = shares and by_share(word, view.span) or by_times(word)
  end
  if #spans == 0 then return {} end
  table.sort(spans, function(left, right)
    return (left.first or 0) < (right.first or 0)
  end)
  local filters, last_ns = {}, spans[1].last
  for index = 2, #spans do
    local span = spans[index]
    if last_ns and span.first and span.first > last_ns + 1 then
      filters[#filters + 1] = { except = { time_from = last_ns + 1, time_to = span.first } }
    end
    if last_ns and (not span.last or span.last > last_ns) then last_ns = span.last end
  end
  filters[#filters + 1] = { time_from = spans[1].first, time_to = last_ns and last_ns + 1 }
  return filters
end
