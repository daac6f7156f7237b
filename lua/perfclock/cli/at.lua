local cli = require "perfclock.cli"
local ffi = require "ffi"
local report = require "perfclock.cli.report"
local selection = require "perfclock.cli.selection"
local typed = require "perfclock.time.typed"

ffi.cdef "int access(const char *path, int mode);"

-- As in "Mon Jan 4 2027 2:03:07 PM GMT+0100".
local MOST_WORDS = 8

---Does not open it, which would disturb a named pipe.
---@param word string
---@return boolean
local function is_file(word)
  return word == "-" or ffi.C.access(word, 0) == 0
end

---@param word string
---@return boolean
local function may_be_file(word)
  return is_file(word) or (not word:find "%s" and (word:find "/" or word:find "%.%a") ~= nil)
end

---The words that are the time: the most that make a stamp, or else the first that is no file.
---@param words string[]
---@return integer? first
---@return integer? last
local function locate_time(words)
  for count = MOST_WORDS, 1, -1 do
    for first = 1, #words - count + 1 do
      local last = first + count - 1
      local is_stamp = typed.is_stamp(table.concat(words, " ", first, last))
      -- A stamp may end in an offset and any remark, which must not swallow a file.
      for index = first, is_stamp and last or 0 do
        local word = words[index]
        if is_file(word) or (index > first and word:find "%.%a%a") then is_stamp = false end
      end
      if is_stamp then return first, last end
    end
  end
  for index, word in ipairs(words) do
    if not may_be_file(word) then return index, index end
  end
  -- A file may happen to have a time for its name.
  if words[1] == "start" or words[1] == "end" or typed.is_stamp(words[1]) then return 1, 1 end
  return nil
end

---A time may come before or after the files, and without quotes it arrives as several words.
---@param words string[]
---@return string time
---@return string[] files
local function separate(words)
  local first, last = locate_time(words)
  if not first then
    cli.usage_error(("'%s' is not a time; give one, such as 14:03:07.250"):format(words[1]))
  end
  local time, files = table.concat(words, " ", first, last), {}
  for index, word in ipairs(words) do
    if index < first or index > last then
      if not may_be_file(word) then
        local advice = "put a log's line, or a time of several words, in quotes"
        cli.usage_error(
          ("'%s' is no file, nor part of the time '%s'; %s"):format(word, time, advice)
        )
      end
      files[#files + 1] = word
    end
  end
  return time, files
end

---@type perfclock.Command
return {
  description = "Says on one screen what the machine was doing at a moment: its CPUs, threads and "
    .. "functions, who was blocked, what was unusual, and how far the clock can be trusted.",
  examples = [[
  perfclock at 14:03:07.250
  perfclock at 14:03:07 --log app.log
  perfclock at '2027-01-02 14:03:07.250 UTC' web.data db.data --window 20ms
]],

  flags = function(parser)
    parser:argument("time", "The moment, as a log has it; also start+2s or end-1s.")
    selection.flags(parser)
    parser
      :option(
        "--window",
        "The length of time to look at, around the moment. By default it is all that the stamp "
          .. "may mean, such as a whole second, and 50 ms on either side."
      )
      :argname "LENGTH"
    selection.log_flags(parser, "Show this log's nearest lines.")
    report.json_flag(parser)
  end,

  run = function(arguments)
    local time
    time, arguments.file = separate { arguments.time, unpack(arguments.file) }
    local glance = selection.view(arguments, true):at(time, {
      window = arguments.window,
      log = arguments.log,
      log_options = selection.log_options(arguments),
    })
    report.print(glance, arguments)
  end,
}
