-- Commands, files and scratch folders.
local shell = {}

local scratch, scratch_count = nil, 0

--- One word for sh, whatever it holds.
function shell.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

--- The items of several lists in one new list; a nil adds nothing.
function shell.join(...)
  local joined = {}
  for i = 1, select("#", ...) do
    for _, item in ipairs(select(i, ...) or {}) do
      joined[#joined + 1] = item
    end
  end
  return joined
end

--- An argument list as a line for sh.
function shell.line(arguments)
  local words = {}
  for i, argument in ipairs(arguments) do
    words[i] = shell.quote(argument)
  end
  return table.concat(words, " ")
end

function shell.read(path)
  local file = assert(io.open(path, "rb"))
  local bytes = file:read "*a"
  file:close()
  return bytes
end

--- Returns `path`.
function shell.write(path, bytes)
  local file = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  assert(file:close())
  return path
end

function shell.exists(path)
  local file = io.open(path)
  return file ~= nil and file:close()
end

--- The lines of a text, without their ends.
function shell.lines(text)
  local lines = {}
  for line in text:gsub("[^\n]$", "%0\n"):gmatch "([^\n]*)\n" do
    lines[#lines + 1] = line
  end
  return lines
end

local function scratch_folder()
  if not scratch then
    local pipe = assert(io.popen "mktemp -d -t perfclock.XXXXXX")
    scratch = assert(pipe:read "*l", "mktemp made no folder")
    pipe:close()
  end
  return scratch
end

--- A path that nothing has yet, ending in `name`. Whatever is put there goes when the run ends.
function shell.temp_path(name)
  scratch_count = scratch_count + 1
  return ("%s/%d-%s"):format(scratch_folder(), scratch_count, name or "file")
end

--- A new empty folder, which goes when the run ends.
function shell.temp_dir()
  local path = shell.temp_path "folder"
  shell.check { "mkdir", path }
  return path
end

function shell.remove_scratch()
  if scratch then os.execute("rm -rf " .. shell.quote(scratch)) end
  scratch = nil
end

local function environment(changes)
  local unset, set = {}, {}
  for name, value in pairs(changes or {}) do
    table.insert(value and set or unset, value and name .. "=" .. value or "-u" .. name)
  end
  return shell.join({ "env" }, unset, set)
end

--- Runs an argument list, or a line for sh, and returns standard output, standard error and status.
--- Options: `cwd`; `stdin`, the bytes to feed it; `env`, where false unsets a name; and `timeout`
--- in seconds (300), after which the status is 124.
function shell.run(command, options)
  options = options or {}
  if type(command) == "string" then command = { "sh", "-c", command } end
  local limit = { "timeout", "--foreground", "--kill-after=5", options.timeout or 300 }
  local output, errors = shell.temp_path "stdout", shell.temp_path "stderr"
  local input = options.stdin and shell.write(shell.temp_path "stdin", options.stdin)
  local pipe = assert(
    io.popen(
      ("{ cd %s && %s; } <%s >%s 2>%s; echo $?"):format(
        shell.quote(options.cwd or "."),
        shell.line(shell.join(limit, environment(options.env), command)),
        shell.quote(input or "/dev/null"),
        shell.quote(output),
        shell.quote(errors)
      )
    )
  )
  local status = pipe:read "*n"
  pipe:close()
  local stdout, stderr = shell.read(output), shell.read(errors)
  os.remove(output)
  os.remove(errors)
  return stdout, stderr, status
end

--- Like `run`, but raises unless the status is 0. Returns standard output and standard error.
function shell.check(command, options)
  local stdout, stderr, status = shell.run(command, options)
  if status ~= 0 then
    local line = type(command) == "string" and command or shell.line(command)
    error(("%s ended with status %d:\n%s%s"):format(line, status, stdout:sub(-2000), stderr), 2)
  end
  return stdout, stderr
end

--- The path of a program on PATH, or nil.
function shell.which(program)
  return shell.run("command -v " .. shell.quote(program)):match "[^\n]+"
end

return shell
