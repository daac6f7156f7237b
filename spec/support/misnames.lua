-- The places where perf 6.1 has a wrong name or none, and perfclock means to differ from it.
local misnames = {}

-- Patterns for perf's name and for ours.
local KNOWN = {
  -- perf misses some stubs, gives some to the function before them, and takes the order of the
  -- rest from their relocations, which is wrong for the C library.
  { "%[unknown%]", "%S*@plt" },
  { "_init", "%S+@plt" },
  { "%S*@plt", "%S+@plt" },
  { "_init", "%[unknown%]" }, -- the code that all stubs share, which no symbol covers
  -- It names the vdso only from its cache of binaries, which these recordings leave empty.
  { "%[unknown%]", "__vdso_[%w_]+" },
}

local function is(name, pattern)
  return name:find("^" .. pattern .. "$") ~= nil
end

--- Whether perf's name and ours are one of the known pairs.
function misnames.pair(theirs, ours)
  for _, known in ipairs(KNOWN) do
    if is(theirs, known[1]) and is(ours, known[2]) then return true end
  end
  return false
end

--- One name for all those that the two sides may confuse, for comparing totals.
function misnames.merged(sym)
  for _, known in ipairs(KNOWN) do
    if is(sym, known[1]) or is(sym, known[2]) then return "[unknown]" end
  end
  return sym
end

local function without_name(line, pattern)
  local before, after = line:match("^(.* )" .. pattern .. "(.*)$")
  return before and before .. after:gsub("^%+0x%x+", "")
end

--- Whether two lines of script's text differ only by a known pair of names.
function misnames.explain(their_line, our_line)
  for _, known in ipairs(KNOWN) do
    local theirs = without_name(their_line, known[1])
    if theirs and theirs == without_name(our_line, known[2]) then return true end
  end
  return false
end

--- perf's text, with our line wherever the two differ only so.
function misnames.corrected(theirs, ours)
  local next_line = ours:gmatch "(.-)\n"
  return (
    theirs:gsub("(.-)\n", function(their_line)
      local our_line = next_line() or ""
      return their_line ~= our_line and misnames.explain(their_line, our_line) and our_line .. "\n"
    end)
  )
end

return misnames
