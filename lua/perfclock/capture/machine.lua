-- What /proc and /sys say about this machine.
local core = require "perfclock.core"
local ffi = require "ffi"

local C = core.C
local machine = {}

local CPU_LIMIT = 65536

---A small file's text without the blanks at its end, or nil and an errno.
---@param path string
---@return string?, integer?
function machine.read(path)
  local file, _, number = io.open(path)
  if not file then return nil, number end
  local text = file:read "*a"
  file:close()
  return text and text:match "^(.-)%s*$"
end

---@param name string such as "perf_event_paranoid"
---@return number?
function machine.setting(name)
  return tonumber((machine.read("/proc/sys/kernel/" .. name)))
end

---The paths that match a shell pattern, in order.
---@param pattern string
---@return string[]
function machine.find(pattern)
  local found = ffi.gc(assert(C.perfclock_values_new()), C.perfclock_values_free)
  C.perfclock_paths_find(pattern, found)
  local count = ffi.new "uint32_t[1]"
  local nodes, paths = C.perfclock_values_get(found, count), {}
  for index = 1, nodes ~= nil and count[0] or 0 do
    paths[index] = ffi.string(nodes[index - 1].text)
  end
  C.perfclock_values_free(ffi.gc(found, nil))
  return paths
end

---The numbers in a list such as "0-3,8", as the kernel writes those of CPUs and of bits.
---@param text string
---@return integer[]?
function machine.parse_ranges(text)
  local numbers = {}
  for range in (text .. ","):gmatch "%s*(.-)%s*," do
    local first, last = range:match "^(%d+)%-(%d+)$"
    first, last = tonumber(first or range:match "^%d+$"), tonumber(last)
    last = last or first
    if not first or last < first or #numbers + last - first > CPU_LIMIT then return nil end
    for number = first, last do
      numbers[#numbers + 1] = number
    end
  end
  return numbers
end

---@return integer[] cpus
---@return string text the same, as the kernel writes it
function machine.online_cpus()
  local text = machine.read "/sys/devices/system/cpu/online"
  local cpus = text and machine.parse_ranges(text)
  if not (text and cpus) then error("cannot tell which CPUs are online: is /sys mounted?", 0) end
  return cpus, text
end

return machine
