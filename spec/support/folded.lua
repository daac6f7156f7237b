-- Folded stacks, ours and stock perf's, as tables from "thread;outer;inner" to a weight.
local folded = {}

-- perf gives an address where we say [unknown], and also for the vdso unless it has cached a copy.
-- It gives a stub for a library's function no name, a wrong one, or that of `_init` before it.
local function plain(name)
  if name:find "@plt$" or name == "_init" then return "[unknown]" end
  local address = name:find "^0x%x+$" or name == "0" or name:find "^%x+$" and #name == 16
  return (address or name:find "^__vdso_") and "[unknown]" or name
end

--- The same weights, under names that both sides spell alike.
function folded.comparable(weights)
  local joined = {}
  for stack, weight in pairs(weights) do
    stack = stack:gsub("[^;]+", plain)
    joined[stack] = (joined[stack] or 0) + weight
  end
  return joined
end

--- From an iterator over our lines, of which none may repeat a stack.
function folded.ours(lines)
  local weights = {}
  for line in lines do
    local stack, weight = line:match "^(.+) (%d+)$"
    assert(stack and not weights[stack], "a malformed or repeated line: " .. line)
    weights[stack] = tonumber(weight)
  end
  return weights
end

--- From an iterator over those of `perf report --stdio --no-children -g folded,0,caller,VALUE
--- --sort comm`.
function folded.perfs(lines)
  local weights, comm = {}, nil
  for line in lines do
    local weight, stack = line:match "^(%d+) (.+)$"
    comm = line:match "^%s*[%d.]+%%%s+(.-)%s*$" or comm
    if stack then
      stack = comm .. ";" .. stack
      weights[stack] = (weights[stack] or 0) + tonumber(weight)
    end
  end
  return folded.comparable(weights)
end

return folded
