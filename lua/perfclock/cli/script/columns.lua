-- Which of perf script's fields are printed for each type of event: its defaults, then -F, then
-- what the recording has. The rules are perf's, so that its command lines give its text.
local cli = require "perfclock.cli"
local core = require "perfclock.core"
local spelling = require "perfclock.spelling"

local C = core.C

local columns = {}

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

local WRITTEN = set_of [[
  comm tid pid time tod cpu misc event period trace ip sym symoff dso srcline addr data_src weight
  ins_lat iregs uregs brstack brstacksym brstackoff flags bpf-output phys_addr data_page_size
  code_page_size ]]
-- These are empty but for the samples that perf makes from a hardware trace or a guest's.
local EMPTY = set_of "callindent synth ipc machine_pid vcpu"
local REFUSED = set_of "insn insnlen brstackinsn brstackinsnlen srccode metric"

local USUAL = "comm tid cpu time event period ip sym symoff dso "
local MEMORY = "addr data_src weight ins_lat phys_addr data_page_size code_page_size"

-- By the attr's type, from 0; the last is for all others.
local TYPES = {
  { prefix = "hw", default = USUAL },
  { prefix = "sw", default = USUAL .. "bpf-output", only = "bpf-output" },
  { prefix = "trace", default = "comm tid cpu time event trace", only = "trace" },
  { default = USUAL },
  { prefix = "raw", default = USUAL .. MEMORY },
  { prefix = "break", default = USUAL },
  { default = USUAL },
}
local TRACEPOINT = 3

-- The sample_type bits of which a field needs one, and how to record them.
local NEEDS = {
  { "ip", 0x1 },
  { "pid", 0x2 },
  { "tid", 0x2 },
  { "time", 0x4, "-T" },
  { "addr", 0x8, "-d" },
  { "cpu", 0x80, "--sample-cpu" },
  { "uregs", 0x1000, "--user-regs" },
  { "weight", 0x1004000, "-W" },
  { "data_src", 0x8000, "-d" },
  { "iregs", 0x40000, "-I" },
  { "phys_addr", 0x80000, "--phys-data" },
  { "data_page_size", 0x400000, "--data-page-size" },
  { "code_page_size", 0x800000, "--code-page-size" },
  { "ins_lat", 0x1000000, "-W" },
}
local CALLCHAIN, BRANCHES, USER_STACK = 0x20, 0x800, 0x2000

---@class perfclock.ScriptColumns of one type of event
---@field on table<string, true?>
---@field demanded table<string, true?> those that it is an error to lack
---@field removed table<string, true?>
---@field chosen boolean? some -F applies to it

---@param name string
local function check_name(name)
  if REFUSED[name] then
    cli.usage_error(("the field '%s' is not supported; use perf script for it"):format(name))
  elseif not WRITTEN[name] and not EMPTY[name] then
    cli.usage_error(spelling.unknown("field", name, WRITTEN))
  end
end

---@param prefix string
---@return integer
local function type_of_prefix(prefix)
  for index, kind in ipairs(TYPES) do
    if kind.prefix == prefix then return index end
  end
  cli.usage_error(("-F knows the types hw, sw, trace, raw and break, not '%s'"):format(prefix))
  return 0
end

---@param list string
---@return { name: string, remove: boolean }[]
---@return boolean relative whether they change the fields, rather than replace them
local function parse_list(list)
  local changes, signed = {}, 0
  for word in list:gmatch "[^,%s]+" do
    local sign, name = word:match "^([+-]?)(.*)"
    check_name(name)
    changes[#changes + 1] = { name = name, remove = sign == "-" }
    signed = signed + #sign
  end
  if signed > 0 and signed < #changes then
    cli.usage_error(("-F %s mixes a list of fields with +field or -field"):format(list))
  end
  -- perf takes the hyphen in bpf-output for a sign, too.
  return changes, list:find "[+-]" ~= nil
end

---@param all perfclock.ScriptColumns[]
---@param request string one -F
local function apply(all, request)
  local prefix, list = request:match "^([^:]*):(.*)"
  local changes, relative = parse_list(list or request)
  if prefix == "synth" then return end
  if not prefix and #changes == 0 then cli.usage_error "-F needs at least one field" end
  local only = prefix and type_of_prefix(prefix)
  for index = only or 1, only or #TYPES do
    local own = all[index]
    if not relative then own.on = {} end
    own.chosen = true
    for _, change in ipairs(changes) do
      local name = change.name
      if (name == "trace" or name == "bpf-output") and TYPES[index].only ~= name then
        if only then cli.usage_error(("%s events have no field '%s'"):format(prefix, name)) end
      else
        own.on[name] = not change.remove or nil
        own.demanded[name] = not change.remove and not only or nil
        own.removed[name] = change.remove or nil
      end
    end
  end
end

---Reads the -F flags, and ends the command if they are wrong.
---@param requests string[]
---@return perfclock.ScriptColumns[]
function columns.parse(requests)
  local all = {}
  for index, kind in ipairs(TYPES) do
    all[index] = { on = set_of(kind.default), demanded = {}, removed = {} }
  end
  for _, request in ipairs(requests) do
    apply(all, request)
  end
  return all
end

---@param event perfclock.Event
---@param bits integer
---@return boolean
local function samples(event, bits)
  return bit.band(tonumber(event.attr.sample_type) % 2 ^ 32, bits) ~= 0
end

---Drops the fields that the event lacks, or raises if one was asked for.
---@param own perfclock.ScriptColumns
---@param event perfclock.Event
local function drop_missing(own, event)
  for _, need in ipairs(NEEDS) do
    local name, bits, flag = need[1], need[2], need[3]
    if own.on[name] and not samples(event, bits) then
      if own.demanded[name] then
        local advice = flag and "; record with " .. flag or ""
        error(("the samples of %s have no '%s'%s"):format(event.label, name, advice), 0)
      end
      own.on[name] = nil
    end
  end
  if own.on.symoff and not own.on.sym then cli.usage_error "the field 'symoff' needs 'sym' too" end
end

---Fits the fields to a recording. The first event of each type decides for the others.
---@param all perfclock.ScriptColumns[]
---@param events perfclock.Event[]
---@param options { stacks: boolean, pipe: boolean }
function columns.fit(all, events, options)
  local seen, chained = {}, false
  for _, event in ipairs(events) do
    local index = math.min(event.attr.type + 1, #TYPES)
    local own, first = all[index], not seen[index]
    if first then drop_missing(own, event) end
    seen[index] = true
    chained = chained or samples(event, CALLCHAIN + BRANCHES + USER_STACK)
    if options.stacks and options.pipe and first and chained then
      own.on.ip = own.on.ip or not own.removed.ip or nil
      own.on.sym = own.on.sym or not own.removed.sym or nil
    elseif options.stacks and not options.pipe and index == TRACEPOINT and not own.chosen then
      for name in pairs(samples(event, CALLCHAIN) and set_of "ip sym symoff dso" or {}) do
        own.on[name] = true
      end
    end
  end
end

---@param own perfclock.ScriptColumns
---@return integer # PERFCLOCK_SCRIPT_ bits
function columns.bits(own)
  local bits = 0
  for name in pairs(own.on) do
    local constant = WRITTEN[name] and name:upper():gsub("%-", "_") or "EMPTY"
    bits = bit.bor(bits, C["PERFCLOCK_SCRIPT_" .. constant])
  end
  return bits
end

return columns
