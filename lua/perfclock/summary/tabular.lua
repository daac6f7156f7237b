-- Rows as aligned tables. Whatever a cell holds, it stays text in a terminal.
local text = require "perfclock.text"

local tabular = {}

---@class perfclock.Column
---@field title string
---@field key any? the member of a row that it shows; by default its title
---@field show (fun(value: any, row: table): string?)? not called for nil; nil is shown as "-"
---@field right boolean? aligns it to the right

-- A longer cell pushes the rest of its own line along, and no other.
local WIDEST = 60

-- Code points that take no column, or two.
-- stylua: ignore
local WIDTHS = {
  { 0x300, 0x36f, 0 }, { 0x1100, 0x115f, 2 }, { 0x200b, 0x200f, 0 }, { 0x2e80, 0xa4cf, 2 },
  { 0xac00, 0xd7a3, 2 }, { 0xf900, 0xfaff, 2 }, { 0xfe00, 0xfe0f, 0 }, { 0xff00, 0xff60, 2 },
  { 0x1f300, 0x1faff, 2 }, { 0x20000, 0x3fffd, 2 },
}

---How many columns valid UTF-8 takes in a terminal.
---@param cell string
---@return integer
function tabular.width(cell)
  local width = #cell
  for character in cell:gmatch "[\194-\244][\128-\191]+" do
    local code = character:byte() % 2 ^ (7 - #character)
    for index = 2, #character do
      code = code * 64 + character:byte(index) % 64
    end
    local columns = 1
    for _, range in ipairs(WIDTHS) do
      if code >= range[1] and code <= range[2] then columns = range[3] end
    end
    width = width - #character + columns
  end
  return width
end

---A whole number with its thousands set apart.
---@param number number
---@return string
function tabular.count(number)
  return (("%.0f"):format(number):reverse():gsub("%d%d%d", "%0,"):gsub(",(%-?)$", "%1"):reverse())
end

---@param percent number
---@return string
function tabular.percent(percent)
  return ("%.2f%%"):format(percent)
end

---@param column perfclock.Column
---@param row table
---@return string
local function cell_of(column, row)
  local value = row[column.key or column.title]
  if value ~= nil and column.show then value = column.show(value, row) end
  if type(value) == "number" and value % 1 == 0 then return ("%.0f"):format(value) end
  return value == nil and "-" or text.printable(tostring(value))
end

---A line of titles, unless they are all empty, and a line for each row.
---@param rows table[]
---@param columns perfclock.Column[]
---@param indent string?
---@return string # without a newline at its end
function tabular.format(rows, columns, indent)
  local grid, widths, titled = {}, {}, false
  for line = 0, #rows do
    grid[line] = {}
    for index, column in ipairs(columns) do
      local cell = line == 0 and text.printable(column.title) or cell_of(column, rows[line])
      grid[line][index] = cell
      widths[index] = math.max(widths[index] or 0, math.min(tabular.width(cell), WIDEST))
      titled = titled or column.title ~= ""
    end
  end
  local lines = {}
  for line = titled and 0 or 1, #rows do
    local cells = grid[line]
    for index, cell in ipairs(cells) do
      local padding = (" "):rep(widths[index] - tabular.width(cell))
      cells[index] = columns[index].right and padding .. cell or cell .. padding
    end
    lines[#lines + 1] = ((indent or "") .. table.concat(cells, "  ")):match "^.*[^ ]" or ""
  end
  return table.concat(lines, "\n")
end

---Makes a plain array of rows print as `show` says. Only the metatable knows of that.
---@generic T: table
---@param rows T
---@param show fun(rows: T): string
---@return T
function tabular.printing(rows, show)
  local readable = require "perfclock.readable"
  for _, row in ipairs(rows) do
    readable.table(row)
  end
  return setmetatable(rows, { __tostring = show })
end

return tabular
