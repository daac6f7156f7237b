-- `make bench-interfaces`: times every way to read a recording on each kind of input, with no peer.
local measure = require "spec.bench.measure"
local shell = require "spec.support.shell"

local INPUTS = { "small", "stacks", "flood", "build", "node", "jvm", "threads", "mappings" }
local SCRIPT = "spec/bench/jobs/interface.lua"
local LOG_LINES = 100000

-- Writes a log that spans the recording, and prints its number of samples and its middle.
local PREPARE = [[
  local rec = assert(require("perfclock").open(arg[1], { quiet = true }))
  local log, from, lines = assert(io.open(arg[2], "w")), rec.span.from.wall, tonumber(arg[3])
  for line = 1, lines do
    local wall = from + rec.span.seconds * line / lines
    local stamp = os.date("%Y-%m-%d %H:%M:%S", math.floor(wall))
    log:write(("%s.%06d INFO request %d served\n"):format(stamp, wall % 1 * 1e6, line))
  end
  log:close()
  print(rec:count(), rec:moment(from + rec.span.seconds / 2).when)
]]

local COMMANDS = {
  "info",
  "timehist",
  "timehist --log LOG",
  "script",
  "top",
  "top --by comm,dso",
  "histogram",
  "threads",
  "at MIDDLE --window 100ms",
  "export --format folded -o -",
  "export --format svg -o -",
  "export --format html -o -",
  "export --format pb.gz -o -",
  "export --format json -o -",
  "export --format ndjson -o -",
  "export --format csv -o -",
  "export --format data -o -",
}

local function prepare(bench, name)
  local input = { path = bench.input(name .. ".data"), LOG = shell.temp_path "app.log" }
  local script = shell.write(shell.temp_path "prepare.lua", PREPARE)
  local facts = shell.check { "luajit", script, input.path, input.LOG, LOG_LINES }
  input.samples, input.MIDDLE = facts:match "(%d+)%s+(%S+)"
  return input
end

local function list_jobs()
  local jobs = {}
  for _, name in ipairs(shell.lines(shell.check { "luajit", SCRIPT })) do
    jobs[#jobs + 1] = {
      name = name,
      command = function(input)
        return { "luajit", SCRIPT, name, input.path, input.LOG }
      end,
    }
  end
  for _, line in ipairs(COMMANDS) do
    jobs[#jobs + 1] = {
      name = line:gsub(" %-o %-", ""):gsub(" %u+.*", ""),
      command = function(input)
        local words = { "perfclock" }
        for word in line:gmatch "%S+" do
          words[#words + 1] = word:find "^%u+$" and input[word] or word
        end
        return shell.join(words, { input.path })
      end,
    }
  end
  return jobs
end

-- The least of the runs. A job that the input cannot serve, such as stacks without any, has a dash.
local function cell(command, runs)
  local least, peak = math.huge, 0
  for _ = 1, runs do
    local ran, seconds, mebibytes = pcall(measure.run, command, "/dev/null")
    if not ran then return "-" end
    least, peak = math.min(least, seconds), math.max(peak, mebibytes)
  end
  return ("%.0f (%.0f)"):format(least * 1000, peak)
end

local function print_row(name, inputs, text_of)
  io.write(("%-24s"):format(name))
  for _, input in ipairs(inputs) do
    io.write(("%12s"):format(text_of(input)))
  end
  io.write "\n"
end

return function(bench, options)
  local inputs = {}
  for index, name in ipairs(INPUTS) do
    inputs[index] = prepare(bench, name)
    inputs[index].name = name
  end
  for _, heading in ipairs { "name", "samples" } do
    print_row(heading == "name" and "ms (MiB)" or heading, inputs, function(input)
      return input[heading]
    end)
  end
  for _, job in ipairs(list_jobs()) do
    if job.name:find(options.only) then
      print_row(job.name, inputs, function(input)
        return cell(job.command(input), options.runs)
      end)
    end
  end
end
