-- Checks that includes and requires run one way: luajit .ci/layers.lua FILE...

-- The folders of csrc that each may include, besides itself and the public header.
local may_include = {
  public = "",
  base = "",
  clock = "base",
  symbol = "base",
  format = "base clock",
  capture = "base clock format",
  stream = "base clock symbol format capture",
  query = "base clock symbol format capture stream",
  output = "base clock symbol format capture stream query",
}

local lua_headers = { ["lua.h"] = true, ["lauxlib.h"] = true, ["luajit.h"] = true }

local faults = 0

local function fault(message, ...)
  io.stderr:write(message:format(...), "\n")
  faults = faults + 1
end

local function check_includes(path, folder)
  local allowed = may_include[folder]
  if not allowed then return fault("%s: its folder has no place in .ci/layers.lua", path) end
  for line in io.lines(path) do
    local opening, header = line:match '^%s*#%s*include%s*([<"])([^>"]+)'
    local target = header and header:gsub("^%.%./", ""):match "^([^/]+)/"
    if header and lua_headers[header:match "[^/]+$"] then
      fault("%s: the core includes no Lua header, but here is %s", path, header)
    elseif opening == '"' and target and target ~= folder then
      if not (" " .. allowed .. " "):find(" " .. target .. " ", 1, true) then
        fault("%s: csrc/%s may not include %s", path, folder, header)
      end
    end
  end
end

local function is_command_line(module)
  return (module .. "."):find "^perfclock%.cli%." ~= nil
end

-- The modules that a file requires by name, at its top or lazily.
local function read_requires(path, module)
  local required = {}
  for line in io.lines(path) do
    for name in line:gsub("^%s*%-%-.*", ""):gmatch 'require%s*%(?"([%w_.]*[%w_])"' do
      if name:find "^spec%." or is_command_line(name) and not is_command_line(module) then
        fault("%s: the library may not require %s", path, name)
      end
      required[#required + 1] = name
    end
  end
  return required
end

local function check_cycles(modules, requires)
  local trail, place, done = {}, {}, {}
  local function visit(module)
    if done[module] or not requires[module] then return end
    if place[module] then
      local circle = table.concat(trail, " -> ", place[module])
      return fault("requires run in a circle: %s -> %s", circle, module)
    end
    trail[#trail + 1] = module
    place[module] = #trail
    for _, required in ipairs(requires[module]) do
      visit(required)
    end
    trail[#trail], done[module] = nil, true
  end
  for _, module in ipairs(modules) do
    visit(module)
  end
end

local modules, requires = {}, {}
table.sort(arg)
for _, path in ipairs(arg) do
  local folder, file = path:match "^csrc/([^/]+)/", path:match "^lua/(.*)%.lua$"
  if folder then check_includes(path, folder) end
  if file then
    local module = file:gsub("/init$", ""):gsub("/", ".")
    modules[#modules + 1], requires[module] = module, read_requires(path, module)
  end
end
check_cycles(modules, requires)
os.exit(faults == 0 and 0 or 1)
