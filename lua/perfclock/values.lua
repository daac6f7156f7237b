-- Turns the core's trees of values into Lua's.
local core = require "perfclock.core"
local ffi = require "ffi"
local readable = require "perfclock.readable"

local C = core.C

local values = {}

local EXACT_LIMIT = 2 ^ 53
local int64 = ffi.typeof "int64_t" --[[@as any]]
local room = ffi.new "char[32]"
local count = ffi.new "uint32_t[1]"
local tree = ffi.gc(C.perfclock_values_new(), C.perfclock_values_free)

---@param address any a `uint64_t`
---@return string # such as "0x401000"
function values.address(address)
  return (ffi.string(room, C.perfclock_address_text(address, room)))
end

---A number if that is exact, and otherwise "0x..." text.
---@param number any a `uint64_t`
---@return number|string
function values.unsigned(number)
  return number <= EXACT_LIMIT and tonumber(number) or values.address(number)
end

---@param number any a `uint64_t` that holds a signed value
---@return number|string
function values.signed(number)
  local signed = int64(number)
  if signed >= -EXACT_LIMIT and signed <= EXACT_LIMIT then
    return tonumber(signed) --[[@as number]]
  end
  return values.address(number)
end

---@param nodes any
---@param index integer
---@return any value
---@return integer next_index
local function convert(nodes, index)
  local node = nodes[index]
  local kind = node.kind
  index = index + 1
  if kind == C.PERFCLOCK_VALUE_UNSIGNED then return values.unsigned(node.number), index end
  if kind == C.PERFCLOCK_VALUE_SIGNED then return values.signed(node.number), index end
  if kind == C.PERFCLOCK_VALUE_ADDRESS then return values.address(node.number), index end
  if kind == C.PERFCLOCK_VALUE_BOOLEAN then return node.number ~= 0, index end
  if kind == C.PERFCLOCK_VALUE_TEXT then return ffi.string(node.text, node.number), index end
  local members = readable.table {}
  while nodes[index].kind ~= C.PERFCLOCK_VALUE_END do
    local key = kind == C.PERFCLOCK_VALUE_LIST and #members + 1 or ffi.string(nodes[index].key)
    members[key], index = convert(nodes, index)
  end
  return members, index + 1
end

---An empty tree for the core to add one value to. `values.take` must follow before the next use.
---@return ffi.cdata*
function values.begin()
  C.perfclock_values_clear(tree)
  return tree
end

---@return any # what the core added, or nil
function values.take()
  local nodes = C.perfclock_values_get(tree, count)
  if nodes == nil then error("out of memory", 0) end
  if count[0] > 0 then return (convert(nodes, 0)) end
end

return values
