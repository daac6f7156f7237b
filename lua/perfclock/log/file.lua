-- A log's bytes: its lines in turn, any number of times, and an entry's text by its place.
local file = {}

local BOM = "\239\187\191"
local BLOCK, NEARBY = 65536, 4096

-- What a file is, by its first bytes, when it is not lines of text.
local NOT_TEXT = {
  ["^\31\139"] = "is compressed; unpack it first, or give <(zcat FILE)",
  ["^\40\181\47\253"] = "is compressed; unpack it first, or give <(zstdcat FILE)",
  ["^\255\254"] = "is UTF-16; convert it with iconv -f UTF-16 -t UTF-8",
  ["^\254\255"] = "is UTF-16; convert it with iconv -f UTF-16 -t UTF-8",
  ["^LPKSHHRH"] = "is a binary journal; export it with journalctl -o short-iso-precise --file",
  ['^%s*%[%s*{%s*"'] = "is a JSON array; give it an entry a line with jq -c '.[]'",
  ['^%s*{%s*\n%s*"'] = "is indented JSON; give it an entry a line with jq -c .",
  ["^PERFILE2"] = "is a recording, not a log",
}

---@class perfclock.LogFile
---@field path string
---@field private handle file*
---@field private start integer where the text begins
---@field private size integer as it was when opened, since a log may still be growing
---@field private separator string
---@field private block string the bytes around the latest entry that was read
---@field private block_offset integer
local LogFile = {}
LogFile.__index = LogFile

---A pipe can be read only once, and a log is read more often.
---@param pipe file*
---@return file*
local function spool(pipe)
  local copy = assert(io.tmpfile())
  for block in pipe:lines(BLOCK) do
    assert(copy:write(block))
  end
  return copy
end

---Raises unless the path is a text file, a pipe, or "-" for standard input.
---@param path string
---@return perfclock.LogFile
function file.open(path)
  ---@type file*?, string?
  local handle, message = io.stdin, nil
  if path ~= "-" then
    handle, message = io.open(path, "rb")
  end
  if not handle then error("cannot open the log " .. message, 0) end
  if not handle:seek "set" then handle = spool(handle) end
  handle:seek "set"
  local head, failure = handle:read(BLOCK)
  if failure then error(("cannot read the log %s: %s"):format(path, failure), 0) end
  head = head or ""
  local start = head:sub(1, #BOM) == BOM and #BOM or 0
  for magic, problem in pairs(NOT_TEXT) do
    if head:sub(start + 1, 256):find(magic) then
      error(("the log %s %s"):format(path, problem), 0)
    end
  end
  return setmetatable({
    path = path,
    handle = handle,
    start = start,
    size = handle:seek "end",
    block = "",
    block_offset = 0,
    separator = head:find("\r", 1, true) and not head:find("\n", 1, true) and "\r" or "\n",
  }, LogFile)
end

---@param offset integer
---@param size integer
---@return string
function LogFile:read(offset, size)
  self.handle:seek("set", offset)
  local bytes = self.handle:read(size)
  if not bytes or #bytes < size then
    error(("the log %s was cut short while it was being read"):format(self.path), 0)
  end
  return bytes
end

---Iterates over the lines that are not blank, giving each with the offsets of its start and end.
---@return fun(): string?, integer, integer
function LogFile:lines()
  local block, block_offset, position = "", self.start, 1
  return function()
    repeat
      local finish = block:find(self.separator, position, true)
      local unread = self.size - block_offset - #block
      if not finish and unread > 0 then
        -- Doubling keeps one very long line from costing its length squared.
        local rest = block:sub(position)
        local more = self:read(self.size - unread, math.min(unread, math.max(BLOCK, #rest)))
        block, block_offset, position = rest .. more, block_offset + position - 1, 1
      else
        finish = finish or #block + 1
        local line, offset = block:sub(position, finish - 1), block_offset + position - 1
        position = finish + 1
        if (line:byte() or 0) > 32 or line:find "[^%s%z]" then
          return line, offset, offset + #line
        end
      end
    until position > #block and self.size == block_offset + #block
    return nil, 0, 0
  end
end

---The lines from one offset to another, joined by "\n" and without the blank ones.
---@param offset integer
---@param finish integer
---@return string
function LogFile:text(offset, finish)
  -- Entries are asked for in about the order of the file.
  if offset < self.block_offset or finish > self.block_offset + #self.block then
    local size = math.max(finish - offset, math.min(NEARBY, self.size - offset))
    self.block, self.block_offset = self:read(offset, size), offset
  end
  local bytes = self.block:sub(offset - self.block_offset + 1, finish - self.block_offset)
  if not bytes:find("\n", 1, true) and not bytes:find("\r", 1, true) then return bytes end
  local lines = {}
  for line in bytes:gmatch("[^" .. self.separator .. "]+") do
    local length = #line
    while line:byte(length) == 13 do
      length = length - 1
    end
    if line:find "[^%s%z]" then lines[#lines + 1] = line:sub(1, length) end
  end
  return table.concat(lines, "\n")
end

return file
