-- A value as the prompt shows it.
local readable = require "perfclock.readable"
local tabular = require "perfclock.summary.tabular"
local text = require "perfclock.text"

local MOST_VALUES, MOST_LINES, MOST_COLUMNS = 5000, 200, 16

---@param value any
---@return boolean # whether it is a table that has no text of its own
local function is_plain(value)
  if type(value) ~= "table" then return false end
  local metatable = getmetatable(value)
  return metatable == readable.metatable or not (metatable and metatable.__tostring)
end

---@param value any
---@param room integer
---@return integer # the room that its members leave; below zero if it is too large or a cycle
local function room_after(value, room)
  for _, member in pairs(is_plain(value) and value or {}) do
    if room < 0 then break end
    room = room_after(member, room - 1)
  end
  return room
end

---The columns of a list of flat records.
---@param rows table
---@return perfclock.Column[]?
local function columns_of(rows)
  local columns, seen = {}, {}
  for index, row in pairs(rows) do
    if type(index) ~= "number" or index > #rows or not is_plain(row) then return nil end
    for key, value in pairs(row) do
      if type(key) ~= "string" or type(value) == "table" then return nil end
      if not seen[key] then
        table.insert(columns, { title = key, right = type(value) == "number" })
      end
      seen[key] = true
    end
  end
  table.sort(columns, function(left, right)
    return left.title < right.title
  end)
  return #columns > 0 and #columns <= MOST_COLUMNS and table.maxn(rows) == #rows and columns or nil
end

---The first members, without theirs.
---@param value table
---@return string
local function outline(value)
  local first, count = {}, 0
  local elided = setmetatable({}, readable.lines "{...}")
  for key, member in pairs(value) do
    count = count + 1
    if count <= MOST_LINES then first[key] = is_plain(member) and elided or member end
  end
  local rest = count > MOST_LINES and ("\n(%d of %d members)"):format(MOST_LINES, count) or ""
  return readable.show(first) .. rest
end

---@param value any
---@return string
return function(value)
  if type(value) == "string" then return (value:gsub("[^\n\t]+", text.printable)) end
  if not is_plain(value) then return readable.show(value) end
  if room_after(value, MOST_VALUES) < 0 then return outline(value) end
  local columns = columns_of(value)
  return columns and tabular.format(value, columns) or readable.show(value)
end
