-- `make bench`: times perfclock and a peer in turn on each row, once both give the same answer.
--
-- Every file in rows/ returns `{ inputs = {...}, rows = {...} }`.
--
-- `inputs` maps a name to `function(path, bench)`, which writes that input to `path`. Any row may
-- use it. `bench` has `seed`, `seconds`, `folder` and `input(name)`, which gives another's path.
--
-- A row has:
--   name, target   What is timed, and how many times faster than the peer it should be.
--   input          The name of its input, if it has one.
--   ours, peer     `function(path, bench)`, giving an argument list or a line for sh. Either may
--                  call spec.support.need, and the row is then skipped with the reason.
--   peer_name      For the table.
--   agree          `function(our_output, peer_output, bench)`, given two paths, which raises unless
--                  the answers are the same. By default every line must be equal.
--   memory         The most MiB that our side may keep resident: 64 by default, or false.
local agreement = require "spec.bench.agreement"
local argparse = require "argparse"
local build = require "spec.support.build"
local measure = require "spec.bench.measure"
local shell = require "spec.support.shell"

local LAYOUT = "%-34s %-22s %9s %9s %7s %7s %8s  %s"

local function parse_options()
  local parser = argparse("make bench", "Times perfclock against its peers.")
  parser:option("--only", "Run the rows whose names match this Lua pattern.", "")
  parser:option("--seed", "Chooses the program that is recorded.", "1"):convert(tonumber)
  parser:option("--seconds", "The length of each recording.", "10"):convert(tonumber)
  parser:option("--runs", "Timed runs of each side; the median counts.", "3"):convert(tonumber)
  parser:option("--inputs", "A folder of inputs to use before recording any.")
  parser:flag("--interfaces", "Instead, time every interface on each kind of input.")
  return parser:parse()
end

local function load_rows()
  local rows, makers = {}, {}
  for _, path in ipairs(shell.lines(shell.check "ls spec/bench/rows/*.lua")) do
    local declared = dofile(path)
    rows = shell.join(rows, declared.rows)
    for name, maker in pairs(declared.inputs or {}) do
      assert(not makers[name], ("%s declares the input %s again"):format(path, name))
      makers[name] = maker
    end
  end
  return rows, makers
end

local function new_bench(options, makers)
  local bench = { seed = options.seed, seconds = options.seconds }
  bench.folder = ("%s/bench/seed-%s-for-%ss"):format(build.folder, bench.seed, bench.seconds)
  shell.check { "mkdir", "-p", bench.folder }

  function bench.input(name)
    local given = options.inputs and options.inputs .. "/" .. name
    if given and shell.exists(given) then return given end
    local path = bench.folder .. "/" .. name
    if not shell.exists(path) then
      io.stderr:write("making ", name, "\n")
      os.remove(path .. ".part")
      assert(makers[name], "no file in spec/bench/rows declares " .. name)(path .. ".part", bench)
      assert(os.rename(path .. ".part", path))
    end
    return path
  end
  return bench
end

local function median(values)
  table.sort(values)
  return (values[math.floor((#values + 1) / 2)] + values[math.ceil((#values + 1) / 2)]) / 2
end

-- Also warms the page cache for the timed runs.
local function check_agreement(row, ours, peer, bench)
  local our_output, peer_output = bench.folder .. "/ours.out", bench.folder .. "/peer.out"
  measure.run(ours, our_output)
  measure.run(peer, peer_output)
  local agree = row.agree or agreement.equal_lines
  measure.apart(agree, our_output, peer_output, bench)
  os.remove(our_output)
  os.remove(peer_output)
end

local function run_row(row, bench, runs)
  local input = row.input and bench.input(row.input)
  local ours, peer = row.ours(input, bench), row.peer(input, bench)
  check_agreement(row, ours, peer, bench)

  local our_times, peer_times, peak = {}, {}, 0
  for run = 1, runs do
    local seconds, mebibytes = measure.run(ours, "/dev/null")
    our_times[run], peak = seconds, math.max(peak, mebibytes)
    peer_times[run] = measure.run(peer, "/dev/null")
  end
  local our_time, peer_time = median(our_times), median(peer_times)
  local ratio, memory = peer_time / our_time, row.memory == nil and 64 or row.memory
  local verdict = ratio >= row.target and "met" or "SHORT"
  if memory and peak > memory then verdict = ("%s, OVER %d MiB"):format(verdict, memory) end
  return LAYOUT:format(
    row.name,
    row.peer_name,
    ("%.3f s"):format(our_time),
    ("%.3f s"):format(peer_time),
    (ratio < 2 and "%.2fx" or "%.1fx"):format(ratio),
    ("%.2gx"):format(row.target),
    ("%.0f MiB"):format(peak),
    verdict
  )
end

local options = parse_options()
local rows, makers = load_rows()
local bench = new_bench(options, makers)
local chosen, failed = 0, 0

io.stdout:setvbuf "line"
if options.interfaces then
  require "spec.bench.interfaces"(bench, options)
  return shell.remove_scratch()
end
print(LAYOUT:format("job", "peer", "ours", "peer", "ratio", "target", "resident", "target is"))
for _, row in ipairs(rows) do
  if row.name:find(options.only) then
    chosen = chosen + 1
    local ran, result = pcall(run_row, row, bench, options.runs)
    if ran then
      print(result)
    elseif type(result) == "table" then
      print(("%-34s %-22s skipped: %s"):format(row.name, row.peer_name, result.skipped))
    else
      failed = failed + 1
      print(("%-34s %-22s FAILED: %s"):format(row.name, row.peer_name, result))
    end
  end
end
shell.remove_scratch()
if chosen == 0 then io.stderr:write("no row's name matches ", options.only, "\n") end
os.exit((chosen == 0 or failed > 0) and 1 or 0)
