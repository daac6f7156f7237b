-- Turns the core's trees of values into Lua's.
local core = require "perfclock.core"
local ffi = require "ffi"
local readable = require "perfclock.readable"

local C = core.C
local rshift, tobit, tonumber = require("bit").rshift, require("bit").tobit, tonumber

local values = {}

local EXACT_LIMIT = 2 ^ 53
local int64 = ffi.typeof "int64_t" --[[@as any]]
local room = ffi.new "char[32]"
local count = ffi.new "uint32_t[1]"
local tree = ffi.gc(C.perfclock_values_new(), C.perfclock_values_free)

---@param address any a `uint64_t`
---@return string # such as "0x401000"
local function address_text(address)
  return (ffi.string(room, C.perfclock_address_text(address, room)))
end
values.address = address_text

local RECENT_BITS = 8
local SPREAD = ffi.new("uint64_t", 0x9e3779b9) * 2 ^ 32 + 0x7f4a7c15
local recent_numbers = ffi.new("uint64_t[?]", 2 ^ RECENT_BITS)
local recent_texts = require "table.new"(2 ^ RECENT_BITS, 0)

---The same for an integer that is too large for a number. Those are few, such as -1, and recur.
---@param number any a `uint64_t`
---@return string
local function large_text(number)
  local slot = tobit(rshift(number * SPREAD, 64 - RECENT_BITS))
  local known = recent_numbers[slot] == number and recent_texts[slot]
  if known then return known end
  local text = address_text(number)
  recent_texts[slot] = nil -- in case of an interrupt between these lines
  recent_numbers[slot] = number
  recent_texts[slot] = text
  return text
end

---A number if that is exact, and otherwise "0x..." text.
---@param number any a `uint64_t`
---@return number|string
function values.unsigned(number)
  return number <= EXACT_LIMIT and tonumber(int64(number)) or large_text(number)
end

---@param number any a `uint64_t` that holds a signed value
---@return number|string
function values.signed(number)
  return number + EXACT_LIMIT <= 2 * EXACT_LIMIT and tonumber(int64(number)) or large_text(number)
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
