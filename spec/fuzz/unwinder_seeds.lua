-- Writes into the folder that is named: a small library, stopped in each of its functions.
local builder = require "spec.support.builder"
local shell = require "spec.support.shell"

local library = shell.temp_path "calls.so"
local small = { "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=4096" }
local compile = { "cc", "-O2", "-shared", "-fPIC", "spec/support/workloads/calls.c", "-o", library }
shell.check(shell.join(compile, small))

local inside = {}
for address in shell.check({ "objdump", "-d", library }):gmatch "\n(%x+) <" do
  inside[#inside + 1] = tonumber(address, 16) + 12
end

local STACK_ADDRESS, X86_IP, AARCH64_PC = 0x7000000, 8, 32
local file = builder.new()
for seed, address in ipairs(inside) do
  local words = {}
  for number = 0, 32 do
    local is_address = number == X86_IP or number == AARCH64_PC
    words[#words + 1] = file:pack("u64", is_address and address or STACK_ADDRESS)
  end
  for slot = 1, 64 do
    words[#words + 1] = file:pack("u64", inside[(seed + slot) % #inside + 1])
  end
  shell.write(("%s/seed-%d"):format(arg[1], seed), table.concat(words) .. shell.read(library))
end
shell.remove_scratch()
