-- Reads templates such as "{when} {comm:<16} {sym}" into lines for the core to write.
local core = require "perfclock.core"
local ffi = require "ffi"
local frames = require "perfclock.frame"
local spelling = require "perfclock.spelling"

local C = core.C

local template = {}

---@class perfclock.Line
---@field handle any the `perfclock_line *`
---@field keys table<string, true> the first name of each field in it
---@field timeline perfclock.Timeline keeps its zone alive

local WIDEST = 4096
-- A script that makes up templates without end must not fill memory with their lines.
local KEPT_LIMIT = 64

-- The keys that have no parts.
local PLAIN = {}
for index = 0, math.huge do
  local key = core.string(C.perfclock_line_key(index))
  if not key then break end
  PLAIN[key] = not key:find "%." or nil
end

-- Besides those and the parts of a sample. The last are fields of other records.
local OTHERS = "frame clocks text count out preempted other_pid other_tid line"

---@return table<string, true>
local function known_keys()
  local known = {}
  for _, names in ipairs { PLAIN, require("perfclock.details").SAMPLE_PARTS } do
    for name in pairs(names) do
      known[name] = true
    end
  end
  for name in OTHERS:gmatch "%S+" do
    known[name] = true
  end
  return known
end

---@param key string
---@param timeline perfclock.Timeline
---@param lenient boolean the row is no sample, and may have any field
---@return string head
local function check_key(key, timeline, lenient)
  local head, dot, member = key:match "^([^.]*)(%.?)([^.]*)"
  if head == "frame" then
    if not frames.FIELDS[member] then
      error(spelling.unknown("frame field", member, frames.FIELDS), 0)
    end
  elseif head == "fields" and dot ~= "" then
    require("perfclock.recorded").check_field(timeline, member)
  elseif not PLAIN[head] then
    local known = known_keys()
    if not known[head] and not lenient then
      error(spelling.unknown("template field", head, known), 0)
    end
  elseif dot ~= "" then
    error(("the template field '%s' has no part '%s'"):format(head, member), 0)
  end
  return head
end

---Reads [[fill]align][0][width][.precision], or for `when`, strftime's codes.
---@param key string
---@param specification string
---@return ffi.cdata* # a `perfclock_style`, which may borrow the specification
local function style_of(key, specification)
  local style = ffi.new("perfclock_style", { precision = -1 }) --[[@as any]]
  if key == "when" and specification:find "%%" then
    style.time_format = specification
    return style
  end
  local fill, align, rest = specification:match "^([ -~]?)([<>^])(.*)"
  local zero, width, precision = (rest or specification):match "^(0?)(%d*)%.?(%d*)[sdf]?$"
  if not zero or (tonumber(width) or 0) > WIDEST or (tonumber(precision) or 0) > WIDEST then
    local advice = "a style is like <16, >7, ^9, 03 or .6, and at most %d wide"
    error(("cannot read '{%s:%s}': " .. advice):format(key, specification, WIDEST), 0)
  end
  style.fill = (fill and fill ~= "" and fill or zero == "0" and "0" or " "):byte()
  style.align = (align or zero == "0" and ">" or "\0"):byte()
  style.width, style.precision = tonumber(width) or 0, tonumber(precision) or -1
  return style
end

---@class perfclock.LineOptions
---@field ending string? text to follow each line
---@field hide_unresolved boolean? leave out frames that have no symbol
---@field lenient boolean? allow the fields of any record

---@param source string
---@param timeline perfclock.Timeline
---@param options perfclock.LineOptions
---@return perfclock.Line
function template.compile(source, timeline, options)
  if type(source) ~= "string" then
    error(("a template is a string, not a %s"):format(type(source)), 0)
  end
  local handle = C.perfclock_line_new(timeline.zone, options.hide_unresolved or false)
  if handle == nil then error("out of memory", 0) end
  local line = { handle = ffi.gc(handle, C.perfclock_line_free), keys = {}, timeline = timeline }
  local function add_text(literal)
    if literal ~= "" then
      core.check(C.perfclock_line_add_text(handle, literal, #literal, core.error))
    end
  end
  local position = 1
  while position <= #source do
    local literal, brace, after = source:match("^([^{}]*)([{}]?)()", position)
    add_text(literal)
    if brace == "" or source:sub(after, after) == brace then
      add_text(brace)
      position = after + 1
    else
      local key, specification, next_position =
        source:match("^%s*([^{}:%s]+)%s*:?([^{}]*)}()", after)
      if brace == "}" or not key then
        local problem = "the template has a '%s' at character %d that is not part of a field like "
          .. "{comm}; write '%s' for the brace itself"
        error(problem:format(brace, after - 1, brace:rep(2)), 0)
      end
      line.keys[check_key(key, timeline, options.lenient or false)] = true
      core.check(C.perfclock_line_add_field(handle, key, style_of(key, specification), core.error))
      position = next_position
    end
  end
  add_text(options.ending or "")
  return line
end

---Says why a line's wall times are missing, if they are.
---@param line perfclock.Line
function template.explain_times(line)
  if not (line.keys.when or line.keys.wall or line.keys.wall_ns) then return end
  for _, recording in pairs(line.timeline.recordings) do
    require("perfclock.clock").explain(recording)
  end
end

---@param source string
---@param timeline perfclock.Timeline
---@param lenient boolean
---@return perfclock.Line
local function keep_line(source, timeline, lenient)
  local repeats = type(source) == "string" and source:gsub("{{", ""):find "{%s*frame%."
  local line =
    template.compile(source, timeline, { ending = repeats and "\n" or nil, lenient = lenient })
  template.explain_times(line)
  timeline.line_count = timeline.line_count % KEPT_LIMIT + 1
  if timeline.line_count == 1 then timeline.lines = {} end
  timeline.lines[source] = { handle = line.handle, ending_size = repeats and 1 or 0 }
  return timeline.lines[source]
end

local length = ffi.new "size_t[1]"

---@param source string
---@param batch perfclock.Batch
---@param index integer
---@return string
function template.format(source, batch, index)
  if not batch then error("call this with a colon, as in s:format()", 0) end
  local timeline, row = batch.timeline, batch.rows[index]
  local line = timeline.lines[source]
    or keep_line(source, timeline, row.type ~= C.PERFCLOCK_ROW_SAMPLE)
  local written = C.perfclock_line_format(line.handle, row, length)
  if written == nil then error("out of memory", 0) end
  return (ffi.string(written, math.max(tonumber(length[0]) - line.ending_size, 0)))
end

---@param row any
---@param flag integer
---@param source string
---@return string # the source if the row has that, and otherwise nothing
local function part(row, flag, source)
  return bit.band(row.has, flag) ~= 0 and source or ""
end

---One readable line for any row.
---@param sample perfclock.Sample
---@return string
function template.summarize(sample)
  local batch = sample[1]
  local row = batch.rows[sample[2]]
  local time = part(row, C.PERFCLOCK_HAS_WALL, "{when} ")
  local source = (time ~= "" and time or part(row, C.PERFCLOCK_HAS_TIME, "{time} "))
    .. part(row, C.PERFCLOCK_HAS_CPU, "[{cpu:03}] ")
    .. part(row, C.PERFCLOCK_HAS_TASK, "{comm} {pid}/{tid} ")
  if sample.type == "sample" then
    local fields = row.event.tracepoint ~= nil and " {fields}" or ""
    return sample:format(
      source .. "{event}" .. part(row, C.PERFCLOCK_HAS_IP, " {sym} ({dso})") .. fields
    )
  end
  local own = require("perfclock.details").all(row, batch.recordings[row.origin])
  local shown = next(own) and " " .. require("perfclock.readable").show(own):gsub("%s*\n%s*", " ")
    or ""
  return sample:format(source .. "{type}") .. shown
end

return template
