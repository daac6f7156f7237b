-- Most lines of a log have the stamp of the line before, but for its seconds. A mould of one stamp
-- reads those by comparing bytes, many times faster than a stamp is found and taken apart.
--
--   10.0.0.7 - ann [04/Jan/2027:13:03:07.250 +0000] GET /
--                  `------head------'    `--tail--'
local ffi = require "ffi"
local stamp = require "perfclock.time.stamp"

local mould = {}

ffi.cdef 'size_t perfclock_span(const char *text, const char *accepted) asm("strspn");'
local Text = ffi.typeof "const char *"

local byte, find, sub = string.byte, string.find, string.sub
local ZERO, SPACE, DOT, BRACE = byte("0 .{", 1, -1)

---@class perfclock.Mould
---@field head string what comes before the two digits of the seconds
---@field lead string? the head is where this first occurs; otherwise it begins the line
---@field lead_offset integer of that within the head
---@field in_json boolean
---@field reach number the furthest that the head may begin
---@field mark integer? the byte before the decimals, if there is one
---@field decimals integer
---@field tail string what follows them, as far as it bears on the time
---@field base number the Unix time of second 00
---@field limit integer which the seconds stay below

---What ends the stamp, if nothing beyond it could change the stamp's meaning.
---@param style perfclock.LogStyle
---@param found perfclock.Stamp
---@param rest string the line, from the end of the decimals
---@return string?
local function tail_of(style, found, rest)
  if found.wall_ns then return rest:match "^[^%w.]" end
  if style.zones <= 0 and style.halves <= 0 and style.years <= 0 and byte(rest) == SPACE then
    return " "
  end
  local lacks_part = style.zones > 0 and not (found.offset or found.zone_word)
    or style.halves > 0 and not found.written_second
    or style.years > 0 and not found.year and #found.layout.orders[1] == 2
  local tail = rest:sub(1, found.after - found.decimals_end + 1)
  local goes_on = found.resolution == 1 and #tail == 1 or tail:find "[+-]%d%d?:$"
  local ends = tail:find "[ \t\r\27|\"')%]]$" or tail:find "[:,;]$" and not goes_on
  return not lacks_part and ends and #tail > found.after - found.decimals_end and tail or nil
end

---Where a head begins, and what it is found by if other lines may have it elsewhere.
---@param style perfclock.LogStyle
---@param line string
---@param first integer of the stamp
---@param seconds_at integer
---@return integer start
---@return string? lead
local function anchor_of(style, line, first, seconds_at)
  if byte(line) == BRACE then
    local start, key = line:sub(1, first - 1):match '()("[%w_@]+": ?"?)$'
    local is_own = start and find(line, key, 1, true) == start and not line:find "^.[^{]*{"
    if is_own then return start, key end
  elseif line:find "^%a+=" and style.leading then
    local start, key = line:sub(1, first - 1):match '()( %a+="?)$'
    if start and find(line, key, 1, true) == start then return start, key end
  elseif not style.leading and first > 1 and byte(line) > SPACE then
    local colon = find(line, ":", 1, true) or 0
    local dated = style.layout ~= "unix" and not style.layout.weak
    if dated and colon > first and colon < seconds_at then return first - 1, ":" end
  end
  return 1
end

---@param style perfclock.LogStyle
---@param line string
---@param found perfclock.Stamp its stamp
---@param second number the Unix time that this was taken for
---@return perfclock.Mould? # nil where the stamp is not plain enough
function mould.new(style, line, found, second)
  if found.layout ~= style.layout or not found.seconds_at or (found.second or 0) >= 86400 then
    return nil
  end
  -- The stamp may have been read from a part of the line, or from a tidied copy.
  local written = found.text:sub(found.first, found.after - 1)
  local first = find(line, written, 1, true)
  if not first or find(line, written, first + 1, true) then return nil end
  local seconds_at = first + found.seconds_at - found.first
  local decimals_end = first + found.decimals_end - found.first
  local tail = tail_of(style, found, line:sub(decimals_end))
  local mark, decimals = line:sub(seconds_at + 2, decimals_end - 1):match "^(%D?)(%d*)$"
  if not tail or not mark then return nil end
  local start, lead = anchor_of(style, line, first, seconds_at)
  local head = line:sub(start, seconds_at - 1)
  return {
    head = head,
    lead = lead,
    lead_offset = lead and find(head, lead, 1, true) - 1 or 0,
    in_json = byte(line) == BRACE,
    reach = byte(line) == BRACE and math.huge or stamp.REACH - (decimals_end - start) - #tail - 9,
    mark = byte(mark),
    decimals = #decimals,
    tail = tail,
    base = second - line:sub(seconds_at, seconds_at + 1),
    limit = found.wall_ns and 100 or 60,
  }
end

---@param self perfclock.Mould
---@param line string
---@return integer? # where the head would begin
local function place_head(self, line)
  if not self.lead then return 1 end
  local lead_at, opening = find(line, self.lead, 1, true), byte(line)
  if not lead_at or opening <= SPACE or (opening == BRACE) ~= self.in_json then return nil end
  if self.in_json and (find(line, "{", 2, true) or lead_at) < lead_at then return nil end
  local start = lead_at - self.lead_offset
  return start >= 1 and start <= self.reach and start or nil
end

local UNITS_NS = { [0] = 1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1 }

---@param self perfclock.Mould
---@param line string
---@return number? second nil unless the line fits
---@return number? fraction_ns
---@return number? resolution
function mould.read(self, line)
  local start = place_head(self, line)
  if not start then return nil end
  local at = start + #self.head
  if sub(line, start, at - 1) ~= self.head or #line < at + 2 then return nil end
  local tens, ones = byte(line, at) - ZERO, byte(line, at + 1) - ZERO
  local second = tens * 10 + ones
  if tens < 0 or ones < 0 or ones > 9 or second >= self.limit then return nil end
  if self.mark and byte(line, at + 2) ~= self.mark then return nil end
  at = at + (self.mark and 3 or 2)
  local count = tonumber(ffi.C.perfclock_span(ffi.cast(Text, line) + (at - 1), "0123456789"))
  local fraction = count > 0 and tonumber(sub(line, at, at + count - 1)) or 0
  -- After a point, some programs leave trailing zeros out.
  local fits = count == self.decimals or self.mark == DOT and count > 0
  at = at + count
  if not fits or count > 9 or sub(line, at, at + #self.tail - 1) ~= self.tail then return nil end
  return self.base + second, fraction * UNITS_NS[count], stamp.RESOLUTIONS[count]
end

return mould
