-- Turns a misspelt name into an error that gives the nearest right one.
local spelling = {}

local MOST_LISTED = 24

-- Words that people bring from perf and elsewhere, each with the names that may stand for it here.
-- stylua: ignore
local SYNONYMS = {
  ["function"] = "sym", func = "sym", symbol = "sym", method = "sym",
  library = "dso", lib = "dso", binary = "dso", module = "dso", object = "dso",
  command = "comm", process = "pid comm", thread = "tid comm", task = "tid comm",
  core = "cpu", processor = "cpu", machine = "host", address = "ip",
  callchain = "stack stacks", callgraph = "stack stacks", backtrace = "stack stacks",
  children = "total", overhead = "self",
  timezone = "tz", zone = "tz", timestamp = "when time",
  start = "from", since = "from", stop = "to", ["end"] = "to", ["until"] = "to",
  report = "top", sched = "threads", header = "info", evlist = "info", dump = "script",
  flamegraph = "export", convert = "export", timechart = "export",
}

---How many insertions, deletions, changes and swaps of neighbours turn one word into the other.
---@param from string
---@param to string
---@return integer
local function distance(from, to)
  local rows = { [0] = {} }
  for j = 0, #to do
    rows[0][j] = j
  end
  for i = 1, #from do
    local row, above = { [0] = i }, rows[i - 1]
    for j = 1, #to do
      local change = from:byte(i) == to:byte(j) and 0 or 1
      row[j] = math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + change)
      if i > 1 and j > 1 and from:sub(i - 1, i) == to:sub(j - 1, j):reverse() then
        row[j] = math.min(row[j], rows[i - 2][j - 2] + 1)
      end
    end
    rows[i] = row
  end
  return rows[#from][#to]
end

---How far a word is from a name, or nil if it is too far to be a slip.
---@param word string
---@param name string
---@return number?
local function cost_of(word, name)
  local edits = distance(word, name)
  -- "hist" is nearer to "histogram", and "sched_switch" to "sched:sched_switch", than edits say.
  local begins = (#word > 1 and name:find(word, 1, true) == 1)
    or (#name > 2 and word:find(name, 1, true) == 1)
  if begins then return math.min(edits, 1 + edits / 100) end
  if edits <= math.max((math.max(#word, #name) + 1) / 3, 1) then return edits end
  return #word > 3 and name:find(word, 1, true) and 3 + edits / 100 or nil
end

---@param known table<any, any>
---@return string[] # its keys that are names, in order
local function names_of(known)
  local names = {}
  for name in pairs(known) do
    if type(name) == "string" then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

---@param word string
---@param known table<string, any> the right names, as keys
---@return string? # nil if none is near in spelling or in meaning
function spelling.nearest(word, known)
  word = word:sub(1, 64):lower()
  local best, least = nil, math.huge
  for _, name in ipairs(names_of(known)) do
    local cost = cost_of(word, name:lower())
    if cost and cost < least then
      best, least = name, cost
    end
  end
  if least <= 1 then return best end
  for name in (SYNONYMS[word] or SYNONYMS[word:gsub("s$", "")] or ""):gmatch "%S+" do
    if known[name] ~= nil then return name end
  end
  return best
end

---A message with the nearest right name, or else with all of them if they are few.
---@param what string such as "option"
---@param word any
---@param known table<string, any> the right names, as keys
---@return string
function spelling.unknown(what, word, known)
  local message = ("unknown %s '%s'"):format(what, tostring(word))
  local nearest, names = spelling.nearest(tostring(word), known), names_of(known)
  if nearest then return ("%s; did you mean '%s'?"):format(message, nearest) end
  if #names == 0 or #names > MOST_LISTED then return message end
  return ("%s; choose from %s"):format(message, table.concat(names, ", "))
end

---Raises unless `given` is a table whose keys are all in `known`. Where `known` holds a string such
---as "string|number", the value must have one of those types.
---@param what string such as "option"
---@param given any
---@param known table<string, any>
function spelling.check(what, given, known)
  if type(given) ~= "table" then
    error(("expected a table of %ss, not a %s"):format(what, type(given)), 0)
  end
  for key, value in pairs(given) do
    local types = known[key]
    if types == nil then error(spelling.unknown(what, key, known), 0) end
    if type(types) == "string" and not types:find(type(value), 1, true) then
      error(
        ("%s '%s' takes a %s, not a %s"):format(what, key, (types:gsub("|", " or ")), type(value)),
        0
      )
    end
  end
end

return spelling
