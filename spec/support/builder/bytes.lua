-- A growing run of bytes, written in one byte order.
local bit = require "bit"
local ffi = require "ffi"

local Bytes = {}
Bytes.__index = Bytes

local uint64 = ffi.typeof "uint64_t"
local int64 = ffi.typeof "int64_t"
local pointers = {
  [2] = ffi.typeof "uint16_t *",
  [4] = ffi.typeof "uint32_t *",
  [8] = ffi.typeof "uint64_t *",
}

--- A uint64_t from a number, an FFI integer, or text in decimal or after "0x". Nil is zero.
function Bytes.integer(value)
  if type(value) == "number" then return ffi.cast(uint64, value < 0 and int64(value) or value) end
  if type(value) ~= "string" then return ffi.cast(uint64, value or 0) end
  local base, digits = 16, value:match "^0x(%x+)$"
  if not digits then
    base, digits = 10, assert(value:match "^%d+$", "not an integer: " .. value)
  end
  local sum = uint64(0)
  for digit in digits:gmatch "." do
    sum = sum * base + tonumber(digit, base)
  end
  return sum
end
local integer = Bytes.integer

--- `machine.big` says whether it is big-endian, and `machine.long` is the size of its `long`.
function Bytes.new(machine)
  return setmetatable({
    machine = machine,
    swap = machine.big ~= ffi.abi "be",
    data = ffi.new("uint8_t[?]", 256),
    capacity = 256,
    size = 0,
  }, Bytes)
end

--- Appends `count` zero bytes, and returns their offset.
function Bytes:zeros(count)
  local offset = self.size
  self.size = offset + count
  if self.size > self.capacity then
    self.capacity = self.size * 2
    local grown = ffi.new("uint8_t[?]", self.capacity)
    ffi.copy(grown, self.data, offset)
    self.data = grown
  end
  return offset
end

--- Overwrites the integer of `width` bytes at `offset`.
function Bytes:set(offset, width, value)
  value = integer(value)
  if self.swap then value = bit.rshift(bit.bswap(value), 64 - 8 * width) end
  ffi.cast(pointers[width], self.data + offset)[0] = value
end

function Bytes:u8(value)
  local offset = self:zeros(1)
  self.data[offset] = integer(value)
end

function Bytes:u16(value)
  self:set(self:zeros(2), 2, value)
end

function Bytes:u32(value)
  self:set(self:zeros(4), 4, value)
end

function Bytes:u64(value)
  self:set(self:zeros(8), 8, value)
end

function Bytes:long(value)
  self:set(self:zeros(self.machine.long), self.machine.long, value)
end

function Bytes:double(value)
  self:u64(ffi.cast(pointers[8], ffi.new("double[1]", value))[0])
end

function Bytes:words(list)
  for i = 1, list and #list or 0 do
    self:u64(list[i])
  end
end

--- A count, then that many words.
function Bytes:counted(list)
  self:u64(list and #list)
  self:words(list)
end

--- The bytes of `text` as they are; with a `size`, cut or padded to that.
function Bytes:raw(text, size)
  text = text or ""
  local offset = self:zeros(size or #text)
  ffi.copy(self.data + offset, text, math.min(#text, size or #text))
end

--- Text and a NUL, padded to a multiple of 8 bytes.
function Bytes:text(text)
  text = text or ""
  self:raw(text, #text + 8 - #text % 8)
end

--- Text as features hold it: a size, then the text and a NUL, padded to a multiple of 64 bytes.
function Bytes:sized(text)
  local size = #text + 64 - #text % 64
  self:u32(size)
  self:raw(text, size)
end

--- A word of C bit fields, from `{ position, width, value }` triples. A little-endian compiler
--- counts positions from the low end of the word, a big-endian one from the high end.
function Bytes:bit_fields(fields)
  local word = uint64(0)
  for _, field in ipairs(fields) do
    local position, width, value = field[1], field[2], field[3]
    if type(value) == "boolean" then value = value and 1 or 0 end
    local shift = self.machine.big and 64 - position - width or position
    word = bit.bor(word, bit.lshift(integer(value), shift))
  end
  self:u64(word)
end

--- Appends each value by the method of that name in `kinds`: "u32 u64 text". "c16" is 16 bytes.
function Bytes:pack(kinds, ...)
  local index = 0
  for kind in kinds:gmatch "%S+" do
    index = index + 1
    local value, size = select(index, ...), tonumber(kind:match "^c(%d+)$")
    assert(size and self.raw or self[kind], "no such kind: " .. kind)(self, value, size)
  end
  return self
end

function Bytes:string()
  return ffi.string(self.data, self.size)
end

--- The bytes that hexadecimal text stands for.
function Bytes.from_hex(hex)
  return (hex:gsub("%x%x", function(pair)
    return string.char(tonumber(pair, 16))
  end))
end

return Bytes
