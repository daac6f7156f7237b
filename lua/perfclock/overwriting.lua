-- Keeps an output from replacing a file that it is made from.
local core = require "perfclock.core"
local ffi = require "ffi"
local views = require "perfclock.view"

local C = core.C

local overwriting = {}

ffi.cdef 'char *perfclock_real_path(const char *path, char *resolved) asm("realpath");'

local PATH_MAX = 4096

---Whether `path` leads to a recording, or to a part of one that is a directory.
---@param path string
---@param recorded string
---@return boolean
local function is_part_of(path, recorded)
  if recorded == "-" then recorded = "/dev/stdin" end
  local part, count = recorded .. "/data", 0
  while C.perfclock_same_file(part, part) do
    if C.perfclock_same_file(path, part) then return true end
    part, count = ("%s/data.%d"):format(recorded, count), count + 1
  end
  return C.perfclock_same_file(path, recorded)
end

---@param path string
---@param anchor any the option
---@return boolean
local function is_anchor(path, anchor)
  if not views.is(anchor) then
    local named = type(anchor) == "string" and anchor ~= "mtime" and anchor ~= "header"
    return named and is_part_of(path, anchor)
  end
  local recording = anchor._inputs[1].recording
  return is_part_of(path, recording.path) or is_anchor(path, recording.options.anchor)
end

---@param view perfclock.View
---@param path string
---@param logs string[]
---@return string? # what the file at `path` is to the view
local function role_of(view, path, logs)
  for _, input in ipairs(view._inputs) do
    local options = input.recording.options --[[@as table]]
    if C.perfclock_recording_reads(input.recording.handle, path) then
      return "the recording itself"
    end
    if is_anchor(path, options.anchor) then return "the anchor" end
    for _, name in ipairs { "kallsyms", "vmlinux" } do
      if options[name] and C.perfclock_same_file(path, options[name]) then
        return ("the %s that was given"):format(name)
      end
    end
  end
  for _, log in ipairs(logs) do
    if
      type(log) == "string" and C.perfclock_same_file(path, log == "-" and "/dev/stdin" or log)
    then
      return "a log that was given"
    end
  end
end

---Raises if a path leads to a file that the view is read from or with, or to one of the logs.
---@param view perfclock.View
---@param path string
---@param logs string[]?
function overwriting.check(view, path, logs)
  local role = role_of(view, path, logs or {})
  if role then error(("%s is %s, and will not be overwritten"):format(path, role), 0) end
end

---The same for an output that keeps the earlier file as PATH.old, and so replaces that too.
---@param view perfclock.View
---@param path string "-" is the standard output
function overwriting.check_with_old(view, path)
  if path == "-" then return overwriting.check(view, "/dev/stdout") end
  overwriting.check(view, path)
  local resolved = ffi.new("char[?]", PATH_MAX)
  if ffi.C.perfclock_real_path(path, resolved) == nil then return end
  overwriting.check(view, ffi.string(resolved) .. ".old")
end

return overwriting
