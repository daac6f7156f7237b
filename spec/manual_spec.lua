-- Runs every `lua` and `sh` example in the manual. A page's examples run in order, in one folder,
-- and its shell examples share their variables.
local build = require "spec.support.build"
local need = require "spec.support.need"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"

-- An example that matches one of these patterns is not run, and is reported as pending.
local SKIPPED = {
  {
    "it records the whole system, or processes that are not ours",
    "record[^\n|]* %-%a*[aCpt]",
    "perf record\n",
    "perf record[^\n|]* %-%a+\n",
    "record[^\n|]* %-%-all%-cpus",
    "record[^\n|]* %-%-cpu ",
    "record[^\n|]* %-%-[pt]id",
    "%f[%w_]all%s*=%s*true",
    "%f[%w_]cpus%s*=",
  },
  { "it builds or installs", "\nsudo ", "\nmake%f[%s]", "\nluarocks ", "\ngit clone " },
  { "it needs other machines, or their files", "%f[%w]ssh ", "%f[%w]scp ", "run%-fleet " },
}

local LOG = [[
2027-01-02 14:03:06.900 INFO order 61 took 2 ms
2027-01-02 14:03:07.250 WARN order 62 is slow
2027-01-02 14:03:07.600 INFO order 63 took 2 ms
]]

--- Why an example cannot run here, if it cannot. The scripts that it names count as part of it.
local function reason_to_skip(source)
  local text = "\n" .. source:gsub("\\\n", " ")
  for path in source:gmatch "examples/[%w_]+%.lua" do
    text = text .. shell.read(path)
  end
  for _, rule in ipairs(SKIPPED) do
    for index = 2, #rule do
      if text:find(rule[index]) then return rule[1] end
    end
  end
end

local function examples_of(page)
  local examples, open = {}, nil
  for number, line in ipairs(shell.lines(shell.read(page))) do
    local language = line:match "^%s*```(%a*)%s*$"
    if open and language then
      open = nil
    elseif open then
      open.source = open.source .. line .. "\n"
    elseif language then
      open = { language = language, line = number, source = "" }
      if language == "lua" or language == "sh" then examples[#examples + 1] = open end
    end
  end
  return examples
end

-- perf's cache would hard-link system libraries, which marks them as changed for other specs.
local NO_CACHE = shell.write(shell.temp_path "perfconfig", "[record]\nbuild-id = no-cache\n")
local ENVIRONMENT = { TZ = "Europe/Berlin", PERF_CONFIG = NO_CACHE }
local prepared

--- The files that examples name. The recording is of the tutorial's program, under the name nginx,
--- moved so that one of its samples falls just after the moment that the manual speaks of.
local function prepare()
  local folder = shell.temp_dir()
  shell.write(folder .. "/app.log", LOG)
  local script = [[
    ln -s "$1/examples" examples
    cc -g -pthread -o nginx examples/checkout.c
    perfclock record -q -e cpu-clock -F 999 -g --offcpu -o now.data -- ./nginx >/dev/null
    time=$(perfclock timehist now.data -e cpu-clock --from start+850ms --format {time} | sed -n 1p)
    perfclock stamp now.data --anchor "$time=2027-01-02 14:03:07.251" -o perf.data
    for name in web db before after; do cp perf.data $name.data; done
  ]]
  shell.check({ "sh", "-ec", script, "sh", build.root }, { cwd = folder, env = ENVIRONMENT })
  return folder
end

local function new_folder()
  prepared = prepared or prepare()
  local folder = shell.temp_path "page"
  shell.check { "cp", "-a", prepared, folder }
  return folder
end

-- Ending on SIGPIPE, as the command before a `head` does, is no failure.
local SHELL_FRAME = [[
test ! -e .variables || . ./.variables
trap 'status=$?; test $status = 141 || exit $status' ERR
set -a -o pipefail
%s
export -p >.variables
]]

local function run(example, folder)
  local options = { cwd = folder, env = ENVIRONMENT }
  if example.language == "lua" then return build.lua(example.source, {}, options) end
  return shell.run({ "bash", "-c", SHELL_FRAME:format(example.source) }, options)
end

--- The tutorial takes its slowest order for the one that waited for the reloader. Where the machine
--- held up another for longer, `slow` becomes a line from the end of the reloader's work.
local function aim_at_the_reloader(folder)
  local slow = shell.check({ "bash", "-c", '. ./.variables; echo "$slow"' }, { cwd = folder })
  assert.matches(slow, shell.read(folder .. "/orders.log"), 1, true)
  local rec = assert(perfclock.open(folder .. "/perf.data", { tz = ENVIRONMENT.TZ, quiet = true }))
  local last = table.remove(rec:where({ comm = "reloader", sym = "sort_prices" }):head(math.huge))
  local late = rec:moment(slow).wall - last.wall
  if late > -0.002 and late < 0.2 then return end
  local line = last:format "{when:%F %T.%3N} " .. slow:match "%u+ order[^\n]*"
  local variables = shell.read(folder .. "/.variables")
  shell.write(folder .. "/.variables", ("%sexport slow=%s\n"):format(variables, shell.quote(line)))
end

for _, page in ipairs(shell.lines(shell.check "find README.md doc -name '*.md' | sort")) do
  describe(page, function()
    local folder
    for _, example in ipairs(examples_of(page)) do
      it(("runs its example at line %d"):format(example.line), function()
        local reason = reason_to_skip(example.source)
        need.that(not reason, reason)
        local privileged = example.source:find "perf record[^\n]* %-g"
          or example.source:find "%-%-stacks"
        need.that(need.events() or not privileged, "its stacks need leave to sample the kernel")
        folder = folder or new_folder()
        local _, errors, status = run(example, folder)
        assert(status == 0, ("status %d from\n%s%s"):format(status, example.source, errors))
        assert.not_matches("no samples match", errors)
        if example.source:find "^slow=" then aim_at_the_reloader(folder) end
      end)
    end
  end)
end

describe("the prompt's help", function()
  it("has examples that run", function()
    need.events()
    local help, script = require "perfclock.repl.help", {}
    for topic in pairs(help.topics()) do
      for example in help.text(topic):gmatch "\n  (%S[^\n]*)" do
        script[#script + 1] = 'rec = perfclock.open "perf.data"\n' .. example
      end
    end
    assert.is_true(#script > 20)
    local options = { cwd = new_folder(), env = ENVIRONMENT, stdin = table.concat(script, "\n") }
    shell.check({ build.command, "repl" }, options)
  end)
end)

describe("the manual's runner", function()
  it("never records the whole system", function()
    for _, source in ipairs {
      "perfclock record -a -g sleep 1",
      "perf record -ag -- sleep 1",
      "perf record -g\n",
      "perf record -g \\\n -C 0 sleep 1",
      "perfclock.live { all = true }",
    } do
      assert.matches("whole system", reason_to_skip(source))
    end
  end)

  it("notices a failure anywhere in an example", function()
    local example = { language = "sh", source = "false | cat\ntrue" }
    assert.equal(1, select(3, run(example, shell.temp_dir())))
  end)
end)
