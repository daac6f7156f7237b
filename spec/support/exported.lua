-- Exports a view, and reads the result back without the core's help.
local cjson = require "cjson"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"

local exported = {}

--- Thread names that try to break a format, to run, or to drive a terminal.
exported.HOSTILE = {
  'a"b,c;d',
  "two\nlines\r",
  "\27[2J\7",
  "</script>\\",
  "bad\255\192byte",
  "=1+1",
  "+1",
  "-1",
  "@SUM(A1)",
  " =1",
  "\t=1",
  "größe",
}

--- A view with one sample from a thread of each of those names, pids counting from 101.
function exported.hostile()
  local file = shop.empty()
  for index, comm in ipairs(exported.HOSTILE) do
    file:comm { pid = 100 + index, comm = comm }
    file:sample { pid = 100 + index, time = 5e9 + index, ip = shop.READ, callchain = {} }
  end
  return shop.open(file)
end

--- Returns the path of a new file with this extension.
function exported.path(view, extension, options)
  local path = shell.temp_path("export." .. extension)
  assert(view:export(path, options))
  return path
end

--- The objects of the view's NDJSON.
function exported.objects(view, options)
  local objects = {}
  for line in io.lines(exported.path(view, "ndjson", options)) do
    objects[#objects + 1] = cjson.decode(line)
  end
  return objects
end

--- Whether a text is valid UTF-8 with no control characters but line ends.
function exported.is_harmless(text)
  local _, _, status = shell.run({ "iconv", "-f", "UTF-8", "-t", "UTF-8" }, { stdin = text })
  return status == 0 and not text:find "[%z\1-\9\11-\31\127]"
end

--- The rows that DuckDB gives for a query.
function exported.query(sql)
  local duckdb = require("spec.support.need").tool "duckdb"
  return cjson.decode((shell.check { duckdb, "-json", "-c", sql }))
end

return exported
