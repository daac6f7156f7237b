-- What a view prints as: its span, its events and its clock.
local recorded = require "perfclock.recorded"
local text = require "perfclock.text"

---@param view perfclock.View
---@return string
return function(view)
  local inputs = view._inputs
  local first = inputs[1].recording
  local title = #inputs == 1 and first.path or ("%d recordings"):format(#inputs)
  if first.closed and not pcall(first.totals, first) then
    return text.printable(title) .. " (closed)"
  end
  local names, seen = {}, {}
  for _, entry in ipairs(recorded.events(view._timeline)) do
    local name = entry.recording:name(entry.event.name)
    if not seen[name] then names[#names + 1] = name end
    seen[name] = true
  end
  local lines = {
    title .. (#inputs[1].filters > 0 and ", filtered" or ""),
    "  span    " .. tostring(view.span),
    "  events  " .. table.concat(names, ", "),
  }
  for line in tostring(view.clock):gmatch "[^\n]+" do
    lines[#lines + 1] = (#lines == 3 and "  clock   " or "          ") .. line
  end
  for index, line in ipairs(lines) do
    lines[index] = text.printable(line)
  end
  return table.concat(lines, "\n")
end
