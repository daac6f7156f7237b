-- One frame of a stack, as a table.
local core = require "perfclock.core"
local ffi = require "ffi"
local spelling = require "perfclock.spelling"
local text = require "perfclock.text"
local values = require "perfclock.values"

local C = core.C

local frame = {}

---Stacks share the table for an address, so a script must not change it.
---@class perfclock.Frame
---@field ip string
---@field sym string
---@field offset number? into the symbol
---@field dso string
---@field kernel boolean
---@field inlined boolean into the function of the next frame
---@field truncated boolean it is no function, but marks where the stack was cut short
---@field file string? of the source, read when it is first asked for
---@field line integer?

---A frame's fields, as keys.
frame.FIELDS = {
  ip = true,
  sym = true,
  offset = true,
  dso = true,
  kernel = true,
  inlined = true,
  truncated = true,
  file = true,
  line = true,
}

---@param self perfclock.Frame
---@return string
local function describe(self)
  local offset = self.offset and ("+0x%x"):format(self.offset) or ""
  return text.printable(("%s %s%s (%s)"):format(self.ip, self.sym, offset, self.dso))
end

local line = ffi.new "uint32_t[1]"
local Code = ffi.typeof "perfclock_code"

---The metatable of one recording's frames. Its `codes` say where to find each frame's source.
---@param recording perfclock.Recording
---@return table
local function new_metatable(recording)
  local codes = setmetatable({}, { __mode = "k" })
  local function index(self, key)
    if not frame.FIELDS[key] then error(spelling.unknown("frame field", key, frame.FIELDS), 2) end
    if key ~= "file" and key ~= "line" then return nil end
    local file = C.perfclock_code_source(codes[self], line)
    if file == nil then return nil end
    if key == "file" then return recording:name(file) end
    return line[0] > 0 and line[0] or nil
  end
  return { __index = index, __tostring = describe, codes = codes }
end

---@param found any a `const perfclock_frame *`
---@param recording perfclock.Recording
---@return perfclock.Frame
function frame.new(found, recording)
  local kept = recording.frames
  kept.metatable = kept.metatable or new_metatable(recording)
  local made = setmetatable({
    ip = values.address(found.ip),
    sym = recording:name(found.symbol),
    offset = found.resolved and tonumber(found.offset) or nil,
    dso = recording:name(found.object),
    kernel = found.kernel,
    inlined = found.outer ~= nil,
    truncated = found.truncated,
  }, kept.metatable)
  kept.metatable.codes[made] = Code(found.code)
  return made
end

---A frame as a plain table for lua-cjson.
---@param found any a `const perfclock_frame *`
---@param recording perfclock.Recording
---@return table
function frame.plain(found, recording)
  return {
    ip = values.address(found.ip),
    sym = text.valid(recording:name(found.symbol)),
    offset = found.resolved and tonumber(found.offset) or nil,
    dso = text.valid(recording:name(found.object)),
    kernel = found.kernel,
    inlined = found.outer ~= nil or nil,
    truncated = found.truncated or nil,
  }
end

return frame
