-- Reads events as perf spells them.
--
--   list   item,item...
--   item   event  or  [name]{event,event...}[:modifiers]
--   event  name[/terms/][:modifiers]      cycles, L1-dcache-loads, r1a8, sched:sched_*
--          unit/terms/[modifiers]
--          mem:address[/length][:access][/terms/][:modifiers]
local generic = require "perfclock.capture.generic_events"
local pmu = require "perfclock.capture.pmu"
local settings = require "perfclock.capture.settings"
local spelling = require "perfclock.spelling"
local tracefs = require "perfclock.capture.tracefs"

local events = {}

local ACCESS_BITS = { r = 1, w = 2, x = 4 }

---@class perfclock.EventText
---@field text string all of it
---@field head string what names the event
---@field terms string?
---@field modifiers string

---@param text string
---@param position integer
---@return string head
---@return integer after
local function scan_head(text, position)
  local after = text:match("^mem:[^,/{}:]*()", position)
  if after then
    after = text:match("^/%d+()", after) or after
    after = text:match("^:[rwx]+()", after) or after
  else
    after = text:match("^[^,/{}%s]*()", position)
    local colon = text:sub(position, after - 1):match "():[^:]*$"
    local name = colon and text:sub(position, position + colon - 2)
    -- One colon may also part a tracepoint's system from its name.
    if
      name
      and (
        name:find ":"
        or generic.find(name)
        or settings.are_modifiers(text:sub(position + colon, after - 1))
      )
    then
      after = position + colon - 1
    end
  end
  return text:sub(position, after - 1), after
end

---@param text string
---@param start integer
---@return perfclock.EventText event
---@return integer after
local function scan_event(text, start)
  local head, position = scan_head(text, start)
  local terms, modifiers
  if text:sub(position, position) == "/" then
    terms, position = text:match("^/([^/]*)/()", position)
  end
  if head == "" or not position then
    local lack = head == "" and "an event's name" or "the '/' that closes the terms"
    error(("cannot read the events '%s': %s is missing"):format(text, lack), 0)
  end
  modifiers, position = text:match("^:?(%w*)()", position)
  local event = { text = text:sub(start, position - 1), head = head, terms = terms }
  event.modifiers = modifiers
  return event, text:match("^%s*()", position)
end

---@param head string
---@return perfclock.EventRequest
local function breakpoint(head)
  local address, length, access = head:match "^mem:([^/:]*)/?(%d*):?(%a*)$"
  local event = { type = generic.TYPE.breakpoint, config1 = pmu.number(address), bp_type = 0 }
  if not event.config1 then
    error(("the breakpoint '%s' needs an address, as in mem:0x601040/8:w"):format(head), 0)
  end
  for letter, value in pairs(ACCESS_BITS) do
    if (access == "" and "rw" or access):find(letter) then event.bp_type = event.bp_type + value end
  end
  -- An instruction breakpoint is as long as a word on x86-64, and an instruction on aarch64.
  event.config2 = tonumber(length) or (access == "x" and jit.arch == "x64" and 8 or 4)
  return event
end

---@param system string
---@param name string
---@return perfclock.EventRequest[]
local function tracepoints(system, name)
  local found, place = tracefs.resolve(system, name)
  for index, tracepoint in ipairs(found) do
    found[index] = {
      type = generic.TYPE.tracepoint,
      config = tracepoint.id,
      name = tracepoint.name,
      tracepoint = tracepoint.folder,
      tracefs = place,
    }
  end
  return found
end

---An event that some unit names, such as "mem-loads", on each unit that has it.
---@param name string
---@return perfclock.EventRequest[]
local function aliased(name)
  local found, aliases = {}, pmu.aliases(name)
  for index, alias in ipairs(aliases) do
    found[index] = pmu.event(alias.unit)
    found[index].name = #aliases > 1 and ("%s/%s/"):format(alias.unit, alias.name) or nil
    settings.apply_term(found[index], { key = alias.name })
  end
  if #found > 0 then return found end
  local place = name:find "_" and tracefs.locate() -- a tracepoint without its system, perhaps
  local tracepoint = place and tracefs.find(place, "*", name)[1]
  if tracepoint then error(spelling.unknown("event", name, { [tracepoint.name] = true }), 0) end
  local known = {}
  for _, alias in ipairs(pmu.aliases()) do
    known[alias.name] = true
  end
  for spelt in pairs(generic.by_name) do
    known[spelt] = true
  end
  local message = spelling.unknown("event", name, known):gsub("[^?]$", "%0;")
  error(message .. " `perfclock list` shows them all", 0)
end

---@param written perfclock.EventText
---@return perfclock.EventRequest[]
local function look_up(written)
  local head = written.head
  if head:find "^mem:" then return { breakpoint(head) } end
  if head:find ":" then return tracepoints(head:match "^(.-):(.*)$") end
  local named = generic.find(head)
  if named then return { { type = generic.TYPE[named.kind], config = named.config } } end
  local raw = pmu.number("0x" .. (head:match "^r0x(%x+)$" or head:match "^r(%x+)$" or ""))
  if raw then return { { type = generic.TYPE.raw, config = raw } } end
  if written.terms and #pmu.aliases(head) == 0 then return { pmu.event(head) } end
  return aliased(head)
end

---Appends the events of one group, or what one lone event stands for.
---@param into perfclock.EventRequest[]
---@param members perfclock.EventText[]
---@param group { name: string, modifiers: string }?
local function resolve(into, members, group)
  local first = #into + 1
  for _, written in ipairs(members) do
    for _, event in ipairs(look_up(written)) do
      event.name = event.name or written.text
      event.follower = group ~= nil and #into >= first
      for _, term in ipairs(pmu.split_terms(written.terms or "")) do
        settings.apply_term(event, term)
      end
      settings.apply_modifiers(event, written.modifiers .. (group and group.modifiers or ""))
      if event.follower and event.reads_group then into[first].reads_group = true end
      into[#into + 1] = event
    end
  end
  if group and group.name ~= "" then into[first].group_name = group.name end
end

---@param text string
---@param position integer just after the opening brace
---@return perfclock.EventText[] members
---@return string modifiers
---@return integer after
local function scan_group(text, position)
  local members = {}
  repeat
    members[#members + 1], position = scan_event(text, text:match("^%s*()", position))
    local separator = text:sub(position, position)
    if separator ~= "," and separator ~= "}" then
      error(("cannot read the events '%s': a group's '}' is missing"):format(text), 0)
    end
    position = position + 1
  until separator == "}"
  return members, text:match("^:?(%w*)%s*()", position)
end

---Raises if the text cannot be read, or names something that this machine does not describe.
---@param text string
---@return perfclock.EventRequest[]
function events.parse(text)
  local parsed, position = {}, 0
  repeat
    position = text:match("^%s*()", position + 1)
    local name, inside = text:match("^([%w_.-]*){()", position)
    if name then
      local members, modifiers
      members, modifiers, position = scan_group(text, inside)
      resolve(parsed, members, { name = name, modifiers = modifiers })
    else
      local written
      written, position = scan_event(text, position)
      resolve(parsed, { written })
    end
  until text:sub(position, position) ~= ","
  if position <= #text then
    error(("cannot read the events '%s' from '%s' on"):format(text, text:sub(position)), 0)
  end
  return parsed
end

return events
