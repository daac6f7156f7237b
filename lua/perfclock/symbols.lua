-- What a view lacks symbols for, and gathering the symbols that it has.
local Pass = require "perfclock.pass"
local core = require "perfclock.core"
local ffi = require "ffi"
local readable = require "perfclock.readable"
local text = require "perfclock.text"
local values = require "perfclock.values"

local C = core.C

local symbols = {}

---@class perfclock.Unresolved
---@field dso string
---@field samples number how many of its samples have no symbol
---@field percent number of all samples
---@field reason string

local Unresolved = {
  __tostring = function(row)
    return text.printable(("%6.2f%%  %s: %s"):format(row.percent, row.dso, row.reason))
  end,
}
local UnresolvedList = readable.lines "(every sample has a symbol)"

---The objects that have samples without a symbol, most first.
---@param view perfclock.View
---@return perfclock.Unresolved[]
function symbols.unresolved(view)
  local census = C.perfclock_census_new()
  if census == nil then error("out of memory", 0) end
  ffi.gc(census, C.perfclock_census_free)
  local total = Pass.run(view, "samples", function(batch)
    C.perfclock_census_add(census, batch)
  end)
  C.perfclock_census_report(census, values.begin())

  local rows, by_text = setmetatable({}, UnresolvedList), {}
  for _, object in ipairs(values.take()) do
    local key = object.dso .. "\0" .. object.reason
    if not by_text[key] then
      by_text[key] =
        setmetatable({ dso = object.dso, reason = object.reason, samples = 0 }, Unresolved)
      rows[#rows + 1] = by_text[key]
    end
    local row = by_text[key]
    row.samples = row.samples + object.samples
    row.percent = 100 * row.samples / total
  end
  table.sort(rows, function(left, right)
    if left.samples ~= right.samples then return left.samples > right.samples end
    return left.dso .. left.reason < right.dso .. right.reason
  end)
  return rows
end

---@class perfclock.ArchivedFile
---@field dso string the object that needs it
---@field path string of the copy
---@field bytes number

---Copies the files that name the view's frames into a folder, which `symfs` can then name.
---@param view perfclock.View
---@param folder string
---@return perfclock.ArchivedFile[]?
---@return string? message
function symbols.archive(view, folder)
  if type(folder) ~= "string" or folder == "" then error("archive takes a folder's path", 2) end
  Pass.run(view, "samples", C.perfclock_batch_load_objects)
  local files = readable.table {}
  for _, input in ipairs(view._inputs) do
    local recording = input.recording
    if not C.perfclock_recording_archive(recording.handle, folder, values.begin(), core.error) then
      return nil, core.message()
    end
    for _, file in ipairs(values.take()) do
      files[#files + 1] = file
    end
    recording:warnings()
  end
  table.sort(files, function(left, right)
    return left.dso .. "\0" .. left.path < right.dso .. "\0" .. right.path
  end)
  return files
end

return symbols
