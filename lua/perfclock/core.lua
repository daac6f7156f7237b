-- Loads the C core, which carries its own declarations, and holds what every caller of it shares.
local ffi = require "ffi"

local core = { version = "0.1.0" }

local path = package.searchpath("perfclock.native", package.cpath)
if not path then error("perfclock's core, perfclock/native.so, is not on package.cpath", 0) end

---@type any
local C = ffi.load(path)
core.C = C

-- The FFI keeps declarations for the life of the process, even if this module is loaded again.
if not pcall(ffi.typeof, "perfclock_error") then
  ffi.cdef "extern const char perfclock_declarations[1];"
  ffi.cdef(ffi.string(C.perfclock_declarations))
end

local built = ffi.string(C.perfclock_version())
if built ~= core.version then
  error(("perfclock %s found the core of version %s at %s"):format(core.version, built, path), 0)
end

---The `perfclock_error` to pass to any call; read it with `core.message` right after a failure.
---@type any
core.error = ffi.new "perfclock_error"

---@return string
function core.message()
  return ffi.string(core.error.message)
end

---Raises the core's last message unless `result` is true or a pointer to something.
---@generic T
---@param result T
---@return T
function core.check(result)
  if result == nil or result == false then error(core.message(), 0) end
  return result
end

---@param text ffi.cdata* a `const char *`
---@return string?
function core.string(text)
  return text ~= nil and ffi.string(text) or nil
end

return core
