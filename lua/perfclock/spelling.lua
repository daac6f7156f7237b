-- Turns a misspelt name into an error that gives the nearest right one.
local spelling = {}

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

---@param word string
---@param known table<string, any> the right names, as keys
---@return string?
function spelling.nearest(word, known)
  word = word:sub(1, 64):lower()
  local best, best_cost = nil, math.huge
  for name in pairs(known) do
    local lower = name:lower()
    local cost = distance(word, lower) + 0.0
    -- "symbol" is nearer to "sym" than their distance says.
    if #word > 1 and (word:find(lower, 1, true) == 1 or lower:find(word, 1, true) == 1) then
      cost = math.min(cost, 1 + cost / 100)
    end
    if cost < best_cost or (cost == best_cost and name < best) then
      best, best_cost = name, cost
    end
  end
  return best
end

---@param what string such as "option"
---@param word any
---@param known table<string, any> the right names, as keys
---@return string
function spelling.unknown(what, word, known)
  local nearest = spelling.nearest(tostring(word), known)
  local hint = nearest and ("; did you mean '%s'?"):format(nearest) or ""
  return ("unknown %s '%s'%s"):format(what, tostring(word), hint)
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
