-- A flame graph as an SVG file: a picture in any viewer, with zoom and search in a browser.
local C = require("perfclock.core").C
local duration = require "perfclock.time.duration"
local ffi = require "ffi"
local flames = require "perfclock.export.flame"
local printing = require "perfclock.print"
local tabular = require "perfclock.summary.tabular"
local text = require "perfclock.text"

-- In pixels. page/graph.js has the same margin and width of a character.
local WIDTH, MARGIN, TOP, BOTTOM, ROW, CHARACTER = 1200, 16, 84, 40, 18, 6.7
local INNER = WIDTH - 2 * MARGIN
local NARROWEST, HAIR_ROWS = 0.15, 4

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }

---@param value string
---@return string # with only characters that XML allows, which U+FFFE and U+FFFF are not
local function allowed(value)
  return (text.printable(value):gsub("\239\191[\190\191]", "\239\191\189"))
end

---@param value string that is allowed
---@return string
local function escape(value)
  return (value:gsub('[&<>"]', ENTITIES))
end

---@param name string
---@param room integer characters
---@return string
local function shortened(name, room)
  if #name <= room then return name end
  local characters = {}
  for character in name:gmatch "[^\128-\191][\128-\191]*" do
    characters[#characters + 1] = character
    if #characters > room then return table.concat(characters, "", 1, room - 1) .. "…" end
  end
  return name
end

---@param view perfclock.View
---@return string
local function describe_span(view)
  local span = require("perfclock.extent").span(view, "shown")
  if not span.from then return "no times" end
  local length = duration.describe(span.seconds)
  if span.from.when then return ("%s to %s (%s)"):format(span.from.when, span.to.when, length) end
  return ("%.6f to %.6f on the event clock (%s)"):format(span.from.time, span.to.time, length)
end

---What a box amounts to, in words.
---@param view perfclock.View
---@param options table
---@return fun(box: any): string
local function measure(view, options)
  local noun = options.offcpu and "wait" or "sample"
  local timed = options.offcpu or flames.counts_time(view, options.event)
  return function(box)
    local count, weight = tonumber(box.count) or 0, tonumber(box.weight) or 0
    local amount = timed and duration.describe(weight / 1e9) or tabular.count(weight) .. " events"
    return ("%s %s%s, %s"):format(tabular.count(count), noun, count == 1 and "" or "s", amount)
  end
end

---@param write fun(format: string, ...: any)
---@param view perfclock.View
---@param options table
---@param height integer
---@param amount string of the whole graph
local function write_frame(write, view, options, height, amount)
  local on_cpu = not options.offcpu and flames.counts_time(view, options.event)
  local kind = options.offcpu and "Off-CPU" or on_cpu and "On-CPU" or options.event
  local title = escape(allowed(options.title or kind .. " flame graph"))
  local span = describe_span(view)
  local facts = { options.offcpu and "blocked time" or options.event, amount }
  local hosts = flames.hosts(view)
  facts[#facts + 1] = #hosts > 4 and #hosts .. " hosts" or hosts[1] and table.concat(hosts, ", ")
  for _, caveat in ipairs(flames.caveats(view)) do
    facts[#facts + 1] = caveat
  end
  write '<?xml version="1.0" encoding="UTF-8"?>'
  local root = '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %d %d">'
  write(root, WIDTH, height, WIDTH, height)
  write("<title>%s, %s</title>", title, span)
  write("<style><![CDATA[\n%s]]></style>", flames.source "graph.css")
  write '<rect class="paper" width="100%%" height="100%%" fill="#fff"/>'
  write('<text class="heading" x="%d" y="28">%s</text>', MARGIN, title)
  write('<text class="span" x="%d" y="49">%s</text>', MARGIN, span)
  local line = escape(allowed(table.concat(facts, " · ")))
  write('<text class="note" x="%d" y="67">%s</text>', MARGIN, line)
  write('<text id="search" class="note" x="%d" y="28" text-anchor="end"/>', WIDTH - MARGIN)
  write('<text id="details" class="note" x="%d" y="%d"/>', MARGIN, height - 15)
end

---@param name any a `const perfclock_name *`
---@param known table<integer, string>
---@return string
local function name_of(name, known)
  known[name.id] = known[name.id] or allowed(ffi.string(name.text, name.length))
  return known[name.id]
end

---One deep stack that is a hair wide must not push the rest out of sight.
---@param boxes any
---@param count integer
---@return integer
local function rows_for(boxes, count)
  local all, wide, pixel = 2, 2, tonumber(boxes[0].weight) / INNER
  for index = 0, count - 1 do
    local rows = boxes[index].depth + 1
    all = math.max(all, rows)
    if tonumber(boxes[index].weight) >= pixel then wide = math.max(wide, rows) end
  end
  return math.min(all, wide + HAIR_ROWS)
end

---@param write fun(format: string, ...: any)
---@param box any
---@param style { total: number, names: table, floor: number, palette: table, measure: function }
local function write_box(write, box, style)
  local total, names = style.total, style.names
  local name = box.symbol ~= nil and name_of(box.symbol, names) or "all"
  local object = box.object ~= nil and " in " .. name_of(box.object, names):match "[^/]*$" or ""
  local share, x = tonumber(box.weight) / total, MARGIN + INNER * tonumber(box.start) / total
  local y, room = style.floor - ROW * (box.depth + 1), math.floor((INNER * share - 6) / CHARACTER)
  local label = room < 3 and ""
    or ('<text x="%.1f" y="%d">%s</text>'):format(x + 3, y + 13, escape(shortened(name, room)))
  write(
    '<g><title>%s (%s, %.2f%%)%s</title><rect x="%.3f" y="%d" width="%.3f" height="%d" rx="2" '
      .. 'fill="%s"/>%s</g>',
    escape(name),
    style.measure(box),
    100 * share,
    object == " in [unknown]" and "" or escape(object),
    x,
    y,
    INNER * share,
    ROW - 1,
    style.palette[box.tint.kind + 1][box.tint.shade + 1],
    label
  )
end

---@type perfclock.Writer
return {
  options = { flames.OPTIONS.offcpu, flames.OPTIONS.by, flames.OPTIONS.title },
  one_event = flames.one_event,
  write = function(view, target, options)
    local function write(format, ...)
      printing.check(target.file:write(format:format(...), "\n"))
    end
    local flame, count = flames.of(view, options, true), ffi.new "uint32_t[1]"
    local boxes = flames.check(C.perfclock_flame_boxes(flame, NARROWEST / INNER, count))
    local rows = rows_for(boxes, count[0])
    local floor, palette = TOP + ROW * rows, flames.palette(options.offcpu)
    local style = {
      total = tonumber(boxes[0].weight),
      names = {},
      floor = floor,
      palette = palette,
      measure = measure(view, options),
    }
    write_frame(write, view, options, floor + BOTTOM, style.measure(boxes[0]))
    if boxes[0].weight == 0 then
      write('<text class="note" x="%d" y="%d">Nothing to draw.</text>', MARGIN, floor)
    else
      write '<g id="frames">'
      for index = 0, count[0] - 1 do
        if boxes[index].depth < rows then write_box(write, boxes[index], style) end
      end
      write("</g>\n<script><![CDATA[\n%s]]></script>", flames.source "graph.js")
    end
    write "</svg>"
    return flames.release(flame)
  end,
}
