-- What `perf report` says, for comparing with `top`.
local shell = require "spec.support.shell"

local report = {}

--- The flags for a report that `parse` reads. `sort` is perf's, such as "comm,sym".
function report.flags(sort)
  local layout = { "--stdio", "--no-inline", "-g", "none", "-t", "\t", "--sort", sort }
  return shell.join({ "report", "-n", "--show-total-period" }, layout)
end

local function trimmed_cells(line)
  local cells = {}
  for cell in line:gmatch "[^\t]+" do
    cells[#cells + 1] = cell:match "^%s*(.-)%s*$"
  end
  return cells
end

-- perf has a row for each address without a symbol, and for each of several functions of one name.
-- It also leaves unnamed most of the vdso, and takes PLT entries for nothing or for `_init`. Such
-- rows are added up, on both sides, and lose their percentages.
local function add(rows, event, name, row)
  name = name:gsub("%f[%w_]_init$", "[unknown]")
  name = event .. "\t" .. name:gsub("__vdso_[%w_]+", "[unknown]"):gsub("[^\t]*@plt", "[unknown]")
  local sum = rows[name]
  rows[name] = sum and { samples = sum.samples + row.samples, period = sum.period + row.period }
    or row
end

--- Rows by their event and keys, with tabs between: `samples`, `period`, `percent`, and for a
--- recording with stacks, `total_percent`.
function report.parse(text)
  local rows, event = {}, nil
  for _, line in ipairs(shell.lines(text)) do
    event = line:match "^# Samples: .* of events? '([^:']*)" or event
    if line:find "^%s*[%d.]+%%" then
      local cells = trimmed_cells(line)
      local total = cells[2]:find "%%$" and tonumber(table.remove(cells, 1):sub(1, -2)) or nil
      local name = table.concat(cells, "\t", 4):gsub("%[.%] ", ""):gsub("0x%x+", "[unknown]")
      add(rows, event, name:gsub("0000000000000000", "[unknown]"), {
        samples = tonumber(cells[2]),
        period = tonumber(cells[3]),
        percent = tonumber(cells[1]:sub(1, -2)),
        total_percent = total,
      })
    end
  end
  return rows
end

--- Raises unless the rows of `top` by `keys`, such as "comm,sym", are those of perf's `text`.
--- Returns how many were compared.
function report.check(text, top_rows, keys)
  local expected, found, count = report.parse(text), {}, 0
  for _, row in ipairs(top_rows) do
    add(found, row.event, keys:gsub(",", "\t"):gsub("%w+", row):gsub("/[^\t]*/", ""), row)
  end
  for name, row in pairs(found) do
    if row.samples > 0 and not expected[name] then error("perf has no row for " .. name, 0) end
  end
  for name, theirs in pairs(expected) do
    local ours = found[name] or error("we have no row for " .. name, 0)
    for member, value in pairs(theirs) do
      if math.abs((ours[member] or value) - value) > 0.0051 then
        error(("%s: %s is %s, and perf has %s"):format(name, member, ours[member], value), 0)
      end
    end
    count = count + 1
  end
  return count
end

return report
