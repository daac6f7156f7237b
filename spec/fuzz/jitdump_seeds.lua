-- Writes a small jitdump of each byte order into the folder that is named.
local builder = require "spec.support.builder"
local shell = require "spec.support.shell"

for _, order in ipairs { "little", "big" } do
  local file = builder.new { order = order }
  local header = file:pack("u32 u32 u32 u32 u32 u32 u64 u64", 0x4a695444, 1, 40, 62, 0, 7, 1, 0)
  local record = "u32 u32 u64 u64 u64 u64 u64 u64 "
  local load = file:pack(record .. "c8 c16", 0, 80, 100, 7, 0x1000, 0x1000, 16, 1, "first", "")
  local move = file:pack(record .. "u64", 1, 64, 300, 7, 0, 0x1000, 0x2000, 16, 1)
  shell.write(arg[1] .. "/" .. order, header .. load .. move .. load)
end
