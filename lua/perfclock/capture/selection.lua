-- Chooses the events of a capture, and settles all that their spelling leaves open.
local events = require "perfclock.capture.events"
local generic = require "perfclock.capture.generic_events"
local kernel = require "perfclock.capture.kernel"
local machine = require "perfclock.capture.machine"
local settings = require "perfclock.capture.settings"
local spelling = require "perfclock.spelling"

local selection = {}

local DEFAULT_FREQUENCY, USUAL_HIGHEST_FREQUENCY = 4000, 100000

---@param item any a text, or a table that holds one and a filter
---@return perfclock.EventRequest[]
local function parse_item(item)
  if type(item) == "string" then return events.parse(item) end
  spelling.check("event option", item, { "string", name = "string", filter = "string" })
  local text = item[1] or item.name or error("an event in a table needs its name first", 0)
  local parsed, filtered = events.parse(text), false
  for _, event in ipairs(parsed) do
    event.filter = event.tracepoint and item.filter
    filtered = filtered or event.filter
  end
  if item.filter and not filtered then
    error(("only tracepoints take a filter, and '%s' is not one"):format(text), 0)
  end
  return parsed
end

---@param given any
---@return perfclock.EventRequest[]
local function parse_all(given)
  if given == nil then
    local cycles = events.parse "cycles"
    local counted = kernel.takes(cycles[1], { exclude_kernel = true, exclude_hv = true })
    return counted and cycles or events.parse "cpu-clock"
  end
  local all = {}
  local lone = type(given) == "string" or given.filter or given.name
  for _, item in ipairs(lone and { given } or given) do
    for _, event in ipairs(parse_item(item)) do
      all[#all + 1] = event
    end
  end
  return #all > 0 and all or error("option 'events' lists none", 0)
end

---@param event perfclock.EventRequest
---@param rate perfclock.Sampling
---@param warn fun(text: string)
local function settle_rate(event, rate, warn)
  local highest = machine.setting "perf_event_max_sample_rate" or USUAL_HIGHEST_FREQUENCY
  local each_time = event.tracepoint or event.type == generic.TYPE.breakpoint
  if event.sample_period then
    event.freq = event.freq or false
  elseif rate.period then
    event.sample_period = rate.period
  elseif rate.freq then
    event.freq, event.sample_period = true, rate.freq == math.huge and highest or rate.freq
  else
    event.freq = not each_time
    event.sample_period = each_time and 1 or math.min(DEFAULT_FREQUENCY, highest)
  end
  if event.freq and event.sample_period > highest then
    local message = "sampling at %d Hz, the most that kernel.perf_event_max_sample_rate allows"
    warn(message:format(highest))
    event.sample_period = highest
  end
end

---@param event perfclock.EventRequest
---@param leader perfclock.EventRequest
---@param warn fun(text: string)
local function settle_group(event, leader, warn)
  if event.follower then
    event.inherit, event.reads_group = leader.inherit, leader.reads_group
    if leader.reads_group then
      event.freq, event.sample_period = false, 0
    end
  elseif event.inherit == nil then
    event.inherit = not event.reads_group
    if event.reads_group then warn "an event with :S does not follow new threads and processes" end
  end
end

---@param event perfclock.EventRequest
local function keep_to_user_space(event)
  event.exclude_kernel, event.exclude_hv = true, true
  if event.tracepoint then return end
  local has_modifiers = settings.are_modifiers(event.name:match ":(%a*)$" or "")
  event.name = event.name .. ((has_modifiers or event.name:find "/%a*$") and "u" or ":u")
end

---Takes back what the user did not ask for, or asked for only as far as possible.
---@param event perfclock.EventRequest
local function fit_to_unit(event)
  if event.unit and not kernel.takes(event) and kernel.takes(event, { exclude_guest = false }) then
    event.exclude_guest = false
  end
  if not event.most_precise then return end
  event.precise_ip = 3
  while event.precise_ip > 0 and not kernel.takes(event) do
    event.precise_ip = event.precise_ip - 1
  end
end

---The event that gives a stack each time a thread leaves its CPU, unless it is there already.
---@param chosen perfclock.EventRequest[]
---@param stacks string?
local function add_switch_stacks(chosen, stacks)
  local added = events.parse("context-switches")[1]
  for _, event in ipairs(chosen) do
    if event.type == added.type and event.config == added.config then return end
  end
  added.sample_period, added.call_graph = 1, stacks ~= "no" and stacks or "fp"
  chosen[#chosen + 1] = added
end

---What the options say about all events.
---@class perfclock.Sampling
---@field events any as given
---@field period integer?
---@field freq number? infinite for the highest that is allowed
---@field stacks string
---@field offcpu boolean?
---@field inherit boolean?

---Raises if a value makes no sense.
---@param options perfclock.CaptureOptions
---@return perfclock.Sampling
function selection.parse(options)
  local stacks = options.stacks == true and "fp" or options.stacks or "no" --[[@as string]]
  settings.apply_stacks({}, stacks)
  local freq = options.freq == "max" and math.huge
    or options.freq and settings.count(options.freq, "option 'freq'", 2 ^ 32)
  return {
    events = options.events,
    period = options.period and settings.count(options.period, "option 'period'", 2 ^ 53),
    freq = freq,
    stacks = stacks,
    offcpu = options.offcpu,
    inherit = options.inherit,
  }
end

---Raises if this machine lacks an event.
---@param options perfclock.Sampling
---@param warn fun(text: string)
---@return perfclock.EventRequest[]
function selection.choose(options, warn)
  local chosen, privileged = parse_all(options.events), kernel.may_be_sampled()
  local stacks = options.stacks
  if options.offcpu and privileged then add_switch_stacks(chosen, stacks) end
  local leader, limited = nil, options.offcpu and not privileged
  for _, event in ipairs(chosen) do
    leader = event.follower and leader or event
    if event.inherit == nil and options.inherit == false then event.inherit = false end
    settle_rate(event, options, warn)
    settle_group(event, leader, warn)
    settings.apply_stacks(event, event.call_graph or stacks)
    if not privileged and not event.levels_chosen then
      keep_to_user_space(event)
      limited = true
    end
    fit_to_unit(event)
  end
  if limited then
    local message = "recording user space only%s, since %s; as root, the kernel is recorded too"
    warn(message:format(options.offcpu and ", and no stacks at switches" or "", kernel.paranoia()))
  end
  return chosen
end

---Takes apart the group of an event that could not join it, if `:W` allows that.
---@param chosen perfclock.EventRequest[]
---@param index integer
---@return boolean # whether it did
function selection.disband(chosen, index)
  local refused = chosen[index]
  if not (refused.weak and refused.follower) or refused.reads_group then return false end
  while chosen[index - 1].follower do
    index = index - 1
  end
  while chosen[index] and chosen[index].follower do
    chosen[index].follower, index = false, index + 1
  end
  return true
end

return selection
