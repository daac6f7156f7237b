-- interface.lua NAME PATH LOG: reads a recording through one of the Lua interfaces. Without
-- arguments, it lists their names.
local perfclock = require "perfclock"

local name, path, log = ...
local rec = path and assert(perfclock.open(path, { quiet = true }))
local seen = 0

local function loop(value_of)
  return function()
    for s in rec:samples() do
      if value_of(s) then seen = seen + 1 end
    end
  end
end

local function field(key)
  return loop(function(s)
    return s[key]
  end)
end

local function drain(items)
  for item in items do
    if item.type == "sample" then seen = seen + 1 end
  end
end

local function count(filter)
  return function()
    seen = rec:count(filter)
  end
end

local interfaces = {
  { "for, s.tid", field "tid" },
  {
    "each, s.tid",
    function()
      rec:each(function(s)
        seen = seen + s.tid
      end)
    end,
  },
  { "s.comm", field "comm" },
  { "s.sym", field "sym" },
  { "s.dso", field "dso" },
  { "s.ip", field "ip" },
  { "s.when", field "when" },
  { "s.stack", field "stack" },
  { "s.fields", field "fields" },
  {
    "s:format",
    loop(function(s)
      return s:format "{when} {comm} {tid} {sym}"
    end),
  },
  {
    "s:totable",
    loop(function(s)
      return s:totable()
    end),
  },
  {
    "s:totable, cjson",
    loop(function(s)
      return require("cjson").encode(s:totable())
    end),
  },
  {
    "records",
    function()
      drain(rec:records())
    end,
  },
  {
    "with_log",
    function()
      drain(rec:with_log(log))
    end,
  },
  {
    "merge of two",
    function()
      drain(assert(perfclock.merge { rec, path }):samples())
    end,
  },
  { "where comm", count { comm = "w*" } },
  { "where sym", count { sym = "*alloc*" } },
  { "where dso", count { dso = "libc*" } },
  { "where calls", count { calls = "*alloc*" } },
}

for _, interface in ipairs(interfaces) do
  if not name then print(interface[1]) end
  if name == interface[1] then interface[2]() end
end
if name then print(seen) end
