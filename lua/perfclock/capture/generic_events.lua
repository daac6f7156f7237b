-- The events that the kernel names itself, by perf's spellings. The numbers are those of
-- linux/perf_event.h.
local generic = {}

generic.TYPE = { hardware = 0, software = 1, tracepoint = 2, cache = 3, raw = 4, breakpoint = 5 }

-- Each line is one config, counting from 0; its first word is the usual name.
local NAMED = {
  hardware = {
    "cycles cpu-cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches branch-instructions",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend idle-cycles-frontend",
    "stalled-cycles-backend idle-cycles-backend",
    "ref-cycles",
  },
  software = {
    "cpu-clock",
    "task-clock",
    "page-faults faults",
    "context-switches cs",
    "cpu-migrations migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
  },
}

-- A cache event's config is its cache, its operation and whether it missed, a byte each.
local CACHES = {
  { "L1-dcache l1-d l1d L1-data", "load store prefetch" },
  { "L1-icache l1-i l1i L1-instruction", "load prefetch" },
  { "LLC L2", "load store prefetch" },
  { "dTLB d-tlb Data-TLB", "load store prefetch" },
  { "iTLB i-tlb Instruction-TLB", "load" },
  { "branch bpu btb bpc", "load" },
  { "node", "load store prefetch" },
}
local OPERATIONS = {
  "load loads read",
  "store stores write",
  "prefetch prefetches speculative-read speculative-load",
}
local RESULTS = { "refs reference ops access", "misses miss" }

---@class perfclock.GenericEvent
---@field name string
---@field aliases string[]
---@field kind "hardware"|"software"|"cache"
---@field config integer

---@type perfclock.GenericEvent[]
generic.list = {}
---@type table<string, perfclock.GenericEvent>
generic.by_name = {}

local function add(kind, config, names)
  local event = { aliases = {}, kind = kind, config = config }
  for name in names:gmatch "%S+" do
    if event.name then table.insert(event.aliases, name) end
    event.name = event.name or name
    generic.by_name[name] = event
  end
  generic.list[#generic.list + 1] = event
end

for _, kind in ipairs { "hardware", "software" } do
  for index, names in ipairs(NAMED[kind]) do
    add(kind, index - 1, names)
  end
end

local caches = {}
for cache, entry in ipairs(CACHES) do
  for operation, spellings in ipairs(OPERATIONS) do
    local name, one, many = entry[1]:match "%S+", spellings:match "(%S+) (%S+)"
    if entry[2]:find(one) then
      local config = cache - 1 + (operation - 1) * 2 ^ 8
      add("cache", config, name .. "-" .. many)
      add("cache", config + 2 ^ 16, name .. "-" .. one .. "-misses")
      caches[config] = true
    end
  end
end

---Takes one of the spellings, and its dash, off the front of a text.
---@return integer? index counting from 0
---@return string rest
local function take_word(text, choices)
  for index, choice in ipairs(choices) do
    for word in (type(choice) == "table" and choice[1] or choice):lower():gmatch "%S+" do
      if text:sub(1, #word + 1) == word .. "-" then return index - 1, text:sub(#word + 2) end
    end
  end
  return nil, text
end

---Also knows the rarer spellings of cache events, such as "l1d-read-miss".
---@param name string
---@return { kind: string, config: integer }?
function generic.find(name)
  if generic.by_name[name] then return generic.by_name[name] end
  local cache, rest = take_word(name:lower() .. "-", CACHES)
  local operation, result
  operation, rest = take_word(rest, OPERATIONS)
  result, rest = take_word(rest, RESULTS)
  local config = cache and cache + (operation or 0) * 2 ^ 8
  if rest ~= "" or not caches[config or -1] then return nil end
  return { kind = "cache", config = config + (result or 0) * 2 ^ 16 }
end

return generic
