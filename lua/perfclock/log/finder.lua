-- Decides which lines of a log begin an entry, and finds the stamp in each.
--
-- A message may quote other times, and so may a stack trace below it. So the first lines vote on
-- how this log writes its own stamps, and the others are held to that.
local abbreviations = require "perfclock.time.abbreviations"
local layouts = require "perfclock.time.layouts"
local stamp = require "perfclock.time.stamp"

local finder = {}

local TIME_OF_DAY = layouts[#layouts]
local REACH = stamp.REACH
-- A bare number is a Unix time only between 2001 and 2100; otherwise it is an id or a count.
local EARLIEST_NS, LATEST_NS = 1e18, 4.1e18

---Where JSON and logfmt keep their stamps, the likeliest first.
-- stylua: ignore
finder.TIME_KEYS = {
  "@timestamp", "timestamp", "time", "ts", "@t", "t", "asctime", "datetime", "date", "$date",
  "__realtime_timestamp", "timemillis", "timeunixnano", "instant", "created",
}
local RANKS = {}
for rank, key in ipairs(finder.TIME_KEYS) do
  RANKS[key] = rank
end

---How a log writes its stamps.
---@class perfclock.LogStyle
---@field layout perfclock.Layout|"unix"
---@field leading boolean at the start of the line
---@field indented boolean
---@field key string? that they are under, in JSON or logfmt
---@field zones integer how many more of its stamps have a zone than have none
---@field halves integer the same for AM or PM
---@field years integer and for a year after the time
---@field votes number

---@param found perfclock.Stamp?
---@return perfclock.Stamp?
local function credible(found)
  if not found then return nil end
  if found.wall_ns then
    return found.wall_ns >= EARLIEST_NS and found.wall_ns < LATEST_NS and found or nil
  end
  return (found.resolution <= 1 or not found.layout.weak) and found or nil
end

---Reads the value of a key, which may be quoted or, as in MongoDB and Log4j, an object.
---@param text string
---@param position integer
---@return perfclock.Stamp?
local function read_value(text, position)
  local second, fraction =
    text:match('^{%s*"epochSecond"%s*:%s*(%d+)%s*,%s*"nanoOfSecond"%s*:%s*(%d+)', position)
  if second then return credible(stamp.unix(("%s.%09d"):format(second, fraction), 1)) end
  position = text:match('^{%s*"$date"%s*:%s*()', position) or position
  local value = text:match('^"([^"]*)', position) or text:match("^[^%s,}]*", position)
  value = value:gsub("\\/", "/"):gsub("\\u002[Bb]", "+")
  return credible(stamp.at(value, stamp.skip_opening(value)))
end

---The stamp under the most likely key.
---@param text string
---@param pattern string captures a key and the position of its value
---@param usual_key string? ranks first
---@return perfclock.Stamp?
local function best_keyed(text, pattern, usual_key)
  local best, best_rank = nil, math.huge
  for key, position in text:gmatch(pattern) do
    local rank = key == usual_key and 0 or RANKS[key:lower()]
    local found = rank and rank < best_rank and read_value(text, position)
    if found then
      best, best_rank, found.key = found, rank, key
    end
  end
  return best
end

local JSON_KEY = '"([%w_@$]+)"%s*:%s*()'

---An entry's own time is at its top level; objects within it tell of other things.
---@param text string
---@param usual_key string?
---@return perfclock.Stamp?
function finder.in_json(text, usual_key)
  local inside = text:match "{(.*)"
  local top = inside:find("{", 1, true)
    and inside:gsub("%b{}", function(object)
      return (object:find '^{%s*"$date"' or object:find '^{%s*"epochSecond"') and object or "0"
    end)
  return top and best_keyed(top, JSON_KEY, usual_key) or best_keyed(inside, JSON_KEY, usual_key)
end

---A time of day alone, or a Unix time, that stands as a word of its own.
---@param text string
---@param layout perfclock.Layout|"unix"
---@return perfclock.Stamp?
local function undated_word(text, layout)
  for after in text:gmatch '[%s%[(|,;="]()%d' do
    local position = after --[[@as integer]]
    local read = layout == "unix" and stamp.unix or stamp.in_layout
    local found = credible(read(text, position, TIME_OF_DAY))
    if found then return found end
  end
  return nil
end

---Any stamp in a line.
---@param line string
---@param text string its beginning
---@param usual_key string?
---@return perfclock.Stamp?
---@return boolean leading whether its place alone marks it as the line's own
local function any_stamp(line, text, usual_key)
  local found = text:find '^%s*{%s*"' and finder.in_json(line, usual_key)
  if found then return found, true end
  if not text:find "%d[:T.-]?%d%d" then return nil, false end
  found = credible(stamp.at(text, stamp.skip_opening(text)))
    or text:find "^%s*%a+=" and best_keyed(text, "%f[%S](%a+)=()", usual_key)
  if found then return found, true end
  found = stamp.find_dated(text) or undated_word(text, TIME_OF_DAY) or undated_word(text, "unix")
  return found, false
end

---@param line string
---@return string line without colours
---@return string beginning
local function prepare(line)
  if line:find("\27", 1, true) then line = line:gsub("\27%[[%d;]*m", "") end
  return line, stamp.plain(#line > REACH and line:sub(1, REACH) or line)
end

---@param found perfclock.Stamp
---@return boolean
local function names_zone(found)
  local word = found.zone_word or ""
  local is_zone = abbreviations[word] or word:find "/"
  return found.offset ~= nil or is_zone ~= nil
end

-- What one line's stamp counts for: an indented or undated one in mid-line is likely a quotation.
---@param found perfclock.Stamp
---@param leading boolean
---@param indented boolean
---@return number
local function weight(found, leading, indented)
  local dated = not found.wall_ns and not found.layout.weak
  return (leading and 8 or dated and 2 or 0.5) / (indented and 8 or 1)
end

---Learns a log's style from lines that `next_line` gives, reading no more than it needs.
---@param next_line fun(): string?
---@return perfclock.LogStyle? # nil if no line has a stamp
function finder.learn(next_line)
  local styles, best, voters = {}, nil, 0
  for raw in next_line do
    local found, leading = any_stamp(prepare(raw))
    if found then
      local indented = raw:find "^%s" ~= nil
      local name = ("%s %s %s %s"):format(found.layout, leading, indented, found.key)
      local style = styles[name]
        or { layout = found.layout, leading = leading, indented = indented, key = found.key }
      styles[name] = style
      style.votes = (style.votes or 0) + weight(found, leading, indented)
      style.zones = (style.zones or 0) + (names_zone(found) and 1 or -1)
      style.halves = (style.halves or 0) + (found.written_second and 1 or -1)
      style.years = (style.years or 0) + (found.year and 1 or -1)
      if not best or style.votes > best.votes then best = style end
      voters = voters + 1
      if voters == 200 then break end
    end
  end
  return best
end

---@param style perfclock.LogStyle
---@param line string
---@param text string
---@return perfclock.Stamp?
local function locate(style, line, text)
  local layout = style.layout --[[@as any]]
  if not style.indented and text:find "^%s" and not text:find '^%s*{%s*"' then
    -- Only a line that is plainly an entry, with a stray space before it, is one.
    local position = text:match "^ ? ?%[?()"
    return style.leading and layout ~= "unix" and stamp.in_layout(text, position, layout) or nil
  end
  if style.leading and layout ~= "unix" then
    local usual = credible(stamp.in_layout(text, text:byte() == 91 and 2 or 1, layout))
    if usual then return usual end
  elseif not style.leading and layout ~= "unix" and not layout.weak then
    local usual = stamp.find_layout(text, layout)
    if usual then return usual end
  end
  local found, leading = any_stamp(line, text, style.key)
  -- Where stamps have no date, one that a message quotes does not hide the line's own before it.
  if found and not style.leading and not leading and (layout == "unix" or layout.weak) then
    local own = undated_word(text:sub(1, found.first - 1), layout)
    if own then return own end
  end
  if not found then return nil end
  local dated = not found.wall_ns and not found.layout.weak
  if found.layout == layout and (leading or not style.leading) then return found end
  -- Another program writes to the same log: its stamp leads, or follows only a severity.
  local own = leading or not text:sub(1, found.first - 1):find "%l"
  return own and (dated or text:find "^%s*{" ~= nil) and found or nil
end

---The stamp of a line that begins an entry.
---@param style perfclock.LogStyle
---@param raw string
---@return perfclock.Stamp?
function finder.find(style, raw)
  local found = locate(style, prepare(raw))
  if not found or found.layout ~= style.layout then return found end
  -- In a log whose stamps have no such part, "-10", "EST", "PM" or "2048" after the time is the
  -- message's first word.
  if found.spaced_zone and style.zones <= 0 then
    found.offset, found.zone_word = nil, nil
  end
  if found.written_second and style.halves <= 0 then found.second = found.written_second end
  if found.year and style.years <= 0 then found.year = nil end
  return found
end

return finder
