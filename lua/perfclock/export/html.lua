-- One page that needs no network: the files of perfclock/page, with the view's samples inside.
local C = require("perfclock.core").C
local Pass = require "perfclock.pass"
local clock = require "perfclock.clock"
local duration = require "perfclock.time.duration"
local extents = require "perfclock.extent"
local ffi = require "ffi"
local flames = require "perfclock.export.flame"
local printing = require "perfclock.print"
local recorded = require "perfclock.recorded"
local states = require "perfclock.summary.states"
local zones = require "perfclock.time.zone"

-- Each after those that it imports.
local SCRIPTS =
  { "text", "stamp", "time", "model", "canvas", "heat", "lanes", "flame", "panels", "main" }

-- JavaScript's numbers count nanoseconds exactly for 104 days.
local LONGEST_DAYS = 100

---@param value any text, a boolean, a number, an int64, or a table or list of such
---@return string
local function json(value)
  if type(value) == "string" then
    local room = ffi.new("char[?]", 6 * #value + 3)
    local length = C.perfclock_page_quote(value, #value, room)
    return flames.check(length > 0) and ffi.string(room, length)
  elseif type(value) == "boolean" then
    return tostring(value)
  elseif type(value) ~= "table" then
    return ("%.17g"):format(tonumber(value))
  end
  local items, is_list = {}, value[1] ~= nil or next(value) == nil
  for key, item in (is_list and ipairs or pairs)(value) do
    items[#items + 1] = is_list and json(item) or json(key) .. ":" .. json(item)
  end
  if not is_list then table.sort(items) end
  return (is_list and "[%s]" or "{%s}"):format(table.concat(items, ","))
end

---The zone's offsets during a span, each with the time at which it begins.
---@param zone perfclock.Zone
---@param origin number the Unix time of the whole second that the page counts from
---@param seconds number
---@return { from: number, offset: integer, name: string }[]
local function offsets(zone, origin, seconds)
  local list, second = {}, 0
  while second <= seconds do
    local offset = zones.offset(zone, origin + second)
    if #list == 0 or offset ~= list[#list].offset then
      local name = zones.abbreviation(zone, origin + second)
      list[#list + 1] = { from = second * 1e9, offset = offset, name = name }
    end
    second = second + (zones.offset(zone, origin + second + 600) == offset and 600 or 1)
  end
  return list
end

---The clock's steps and the logs' lines within a span.
---@param view perfclock.View
---@param options table
---@param totals any
---@param origin_ns perfclock.int64
---@return { time: perfclock.int64, kind: string, text: string }[]
local function notes(view, options, totals, origin_ns)
  local list = {}
  for _, step in ipairs(view.clock.steps) do
    if step.wall_ns >= totals.from_ns and step.wall_ns < totals.to_ns then
      local words = "The wall clock jumped %s by %s"
      local size = duration.describe(math.abs(step.size))
      local text = words:format(step.size < 0 and "back" or "forward", size)
      list[#list + 1] = { time = step.wall_ns - origin_ns, kind = "step", text = text }
    end
  end
  for _, path in ipairs(require("perfclock.filter").list(options.log or {}, "log")) do
    local log = require("perfclock.log").open(path, {
      tz = options.log_tz,
      offset = options.log_offset,
      date = options.log_date,
      date_order = options.log_date_order,
    }, extents.context(view))
    for _, warning in ipairs(log.warnings) do
      view._inputs[1].recording:warn(warning)
    end
    -- A coarse stamp from before the span may stand for a time within it.
    for place = log:seek(totals.from_ns - 60e9), log:seek(totals.to_ns) - 1 do
      local wall_ns, line, resolution = log:wall_ns(place), log:entry(place)
      if wall_ns + math.ceil(resolution * 1e9) > totals.from_ns then
        list[#list + 1] = { time = wall_ns - origin_ns, kind = "log", text = line }
      end
    end
  end
  return list
end

---What the page is told besides the core's data.
---@param view perfclock.View
---@param options table
---@param totals any
---@param origin_ns perfclock.int64
---@param by_wall boolean
---@return table
local function describe(view, options, totals, origin_ns, by_wall)
  local origin, caveats, files = tonumber(origin_ns / 1e9), flames.caveats(view), {}
  if totals.untimed > 0 then
    caveats[#caveats + 1] = ("%.0f samples have no time, and are left out"):format(
      tonumber(totals.untimed)
    )
  end
  for index, input in ipairs(view._inputs) do
    files[index] = input.recording.path:match "([^/]*)/*$"
  end
  local other_events = #require("perfclock.export.event").names(view) > 1
  local seconds = duration.seconds(totals.to_ns - origin_ns)
  return {
    title = options.title or table.concat(files, ", "),
    hosts = flames.hosts(view),
    event = options.event,
    otherEvents = other_events,
    filtered = #view._inputs[1].filters > (other_events and 1 or 0),
    countsTime = flames.counts_time(view, options.event),
    clock = tostring(view.clock),
    caveats = caveats,
    wall = by_wall,
    origin = origin,
    from = totals.from_ns - origin_ns,
    to = totals.to_ns - origin_ns,
    offsets = by_wall and offsets(view._timeline.zone, origin or 0, seconds) or {},
    layouts = require "perfclock.time.layouts",
    timeKeys = require("perfclock.log.finder").TIME_KEYS,
    abbreviations = require "perfclock.time.abbreviations",
    notes = (by_wall or options.log) and notes(view, options, totals, origin_ns) or {},
    palettes = { on = flames.palette(false), off = flames.palette(true) },
  }
end

---The page's modules as one script.
---@return string
local function script()
  local sources = {}
  for index, name in ipairs(SCRIPTS) do
    sources[index] = flames.source(name .. ".js"):gsub("\nimport .-;", ""):gsub("\nexport ", "\n")
  end
  return table.concat(sources, "\n")
end

---@param view perfclock.View
---@param flame any
---@param by_wall boolean
---@return any page a finished `perfclock_page *`
---@return any totals
local function gather(view, flame, by_wall)
  local inputs, count = states.inputs(view)
  local switches = states.recorded(view).switches
  local page = flames.check(C.perfclock_page_new(flame, inputs, count, by_wall, switches))
  local function add(batch)
    flames.check(C.perfclock_page_add(page, batch))
  end
  ffi.gc(page, C.perfclock_page_free)
  if switches then
    states.run(view, add)
  else
    Pass.run(view, "records", add)
  end
  local totals = ffi.new "perfclock_page_totals" --[[@as any]]
  flames.check(C.perfclock_page_finish(page, totals))
  if totals.from_ns == totals.to_ns and view.span.from then
    totals.from_ns = view.span.from[by_wall and "wall_ns" or "time_ns"]
    totals.to_ns = totals.from_ns
  end
  if tonumber(totals.to_ns) - tonumber(totals.from_ns) > LONGEST_DAYS * 86400e9 then
    error(("a page spans at most %d days; narrow it with --from and --to"):format(LONGEST_DAYS), 0)
  end
  return page, totals
end

---@param name string
---@param help string
---@param argname string
---@return perfclock.WriterOption
local function log_option(name, help, argname)
  return { name = name, types = name == "log_offset" or "string", help = help, argname = argname }
end

---@type perfclock.Writer
return {
  options = {
    flames.OPTIONS.by,
    flames.OPTIONS.title,
    {
      name = "log",
      types = "string|table",
      help = "Show this log's lines.",
      argname = "FILE",
      many = true,
    },
    log_option("log_tz", "The zone of the log's stamps, if it is not --tz.", "ZONE"),
    log_option("log_offset", "Add this to the log's times.", "LENGTH"),
    log_option("log_date", "The date of a log whose stamps have none.", "DATE"),
    log_option("log_date_order", "dmy, mdy or ymd, for dates such as 01/02/27.", "ORDER"),
  },
  one_event = true,
  write = function(view, target, options)
    recorded.check(view._timeline, C.PERFCLOCK_HAS_TIME, ".html")
    local flame, first = flames.new(view, options.by, true), view._inputs[1].recording
    local by_wall = not clock.missing(first)
    clock.explain(first)
    local page, totals = gather(view, flame, by_wall)
    local origin_ns = totals.from_ns - (totals.from_ns % 1e9 + 1e9) % 1e9
    local about = json(describe(view, options, totals, origin_ns, by_wall))
    local head, tail = flames.source("page.html"):match "^(.-)<!%-%- data %-%->(.*)$"
    local parts = {
      ['<link rel="stylesheet" href="page.css">'] = "<style>\n"
        .. flames.source "page.css"
        .. "</style>",
      ['<script type="module" src="main.js">'] = '<script type="module">\n' .. script(),
    }
    local opening = '<script type="application/json" id="%s">'
    printing.check(target.file:write((head:gsub("<link [^>]*>", parts))))
    printing.check(
      target.file:write(opening:format "about", about, "</script>\n", opening:format "data")
    )
    printing.check(C.perfclock_page_print(page, origin_ns, target.file))
    printing.check(target.file:write("</script>", (tail:gsub("<script [^>]*>", parts))))
    C.perfclock_page_free(ffi.gc(page, nil))
    flames.release(flame)
    return tonumber(totals.samples + totals.untimed) --[[@as number]]
  end,
}
