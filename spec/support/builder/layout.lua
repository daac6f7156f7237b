-- What goes around the records: the header and features of a file, or the preamble of a pipe.
-- Each function takes the builder, its records, and its features as `{ number, payload }` in order,
-- and returns the bytes and the offset of the records in them.
local Bytes = require "spec.support.builder.bytes"
local bit = require "bit"

local layout = {}

local TRACING_DATA_FEATURE, BUILD_ID_FEATURE = 1, 2
local ATTR, EVENT_TYPE, TRACING_DATA, FEATURE = 64, 65, 66, 80

local function begin(file, header_size)
  local out, magic = Bytes.new(file.machine), file.options.magic
  -- The old magic is eight characters; the new one is an integer.
  out:raw(magic == "PERFILE2" and file.machine.big and magic:reverse() or magic)
  out:u64(header_size)
  return out
end

local function put_record(out, type, body)
  assert(#body + 8 < 2 ^ 16, "too long for one record")
  out:pack("u32 u16 u16 raw", type, 0, 8 + #body, body)
end

-- Before EVENT_DESC, a table named the events by their config.
local function event_types(file)
  local entries = {}
  for _, event in ipairs(file.options.magic == "PERFFILE" and file.events or {}) do
    entries[#entries + 1] = event.name and file:pack("u64 c64", event.options.config, event.name)
  end
  return entries
end

function layout.pipe(file, records, features)
  local out = begin(file, 16)
  for _, event in ipairs(file.events) do
    put_record(
      out,
      ATTR,
      file:pack("raw words", event:attr(file.machine, file:attr_size()), event.ids)
    )
  end
  for _, entry in ipairs(event_types(file)) do
    put_record(out, EVENT_TYPE, entry)
  end
  for _, feature in ipairs(features) do
    local number, payload = feature[1], feature[2]
    if number == TRACING_DATA_FEATURE then
      local size = #payload + -#payload % 8
      put_record(out, TRACING_DATA, file:pack("u32 u32", size, 0))
      out:raw(payload, size)
    elseif number == BUILD_ID_FEATURE then
      out:raw(payload)
    else
      put_record(out, FEATURE, file:pack("u64 raw", number, payload))
    end
  end
  return out:string() .. records, out.size
end

-- An array of the recorder's `long`.
local function put_bitmap(out, features)
  local width = out.machine.long * 8
  for first = 0, 255, width do
    local word = Bytes.integer(0)
    for _, feature in ipairs(features) do
      local position = feature[1] - first
      if position >= 0 and position < width then
        word = word + bit.lshift(Bytes.integer(1), position)
      end
    end
    out:long(word)
  end
end

local function feature_table(file, features, start)
  local out, offset = Bytes.new(file.machine), start + 16 * #features
  for _, feature in ipairs(features) do
    out:pack("u64 u64", offset, feature.claimed_size or #feature[2])
    offset = offset + #feature[2]
  end
  for _, feature in ipairs(features) do
    out:raw(feature[2])
  end
  return out:string()
end

function layout.file(file, records, features)
  local header_size = 104
  local ids, attrs = Bytes.new(file.machine), Bytes.new(file.machine)
  for _, event in ipairs(file.events) do
    local attr = event:attr(file.machine, file:attr_size())
    attrs:pack("raw u64 u64", attr, header_size + ids.size, 8 * #event.ids)
    ids:words(event.ids)
  end
  local types = table.concat(event_types(file))
  local attrs_offset = header_size + ids.size
  local types_offset = attrs_offset + attrs.size
  local data_offset = types_offset + #types

  local out, unfinished = begin(file, header_size), file.options.unfinished
  out:words { file:attr_size() + 16, attrs_offset, attrs.size }
  out:words { data_offset, unfinished and 0 or #records }
  out:words { #types > 0 and types_offset or 0, #types }
  put_bitmap(out, features)
  out:pack("raw raw raw", ids:string(), attrs:string(), types)
  local ending = unfinished and "" or feature_table(file, features, data_offset + #records)
  return out:string() .. records .. ending, data_offset
end

layout.directory = layout.file

return layout
