-- Made-up recordings of the scheduler, written as scripts. Times are milliseconds after 14:03:07.
local builder = require "spec.support.builder"
local shop = require "spec.support.shop"

local schedule = {}

local function format(name, id, fields)
  local lines = { "name: " .. name, "ID: " .. id, "format:" }
  lines[4] = "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
  for index, field in ipairs(fields) do
    lines[#lines + 1] = ("\tfield:int %s;\toffset:%d;\tsize:4;\tsigned:1;"):format(field, 4 * index)
  end
  return table.concat(lines, "\n") .. '\n\nprint fmt: ""\n'
end

local STACKED = "identifier ip tid time cpu period callchain"
local SLEEP_STATES = { R = 0, ["R+"] = 256, S = 1, D = 2 }

local verbs = {}

function verbs.tick(file, values, place)
  values.ip, values.period = shop[place or "READ"], 1e6
  file:sample(values)
end

verbs["in"] = function(file, values)
  file:switch(values)
end

--- With a place, the context-switches event first records the stack.
function verbs.block(file, values, place)
  if place then
    local ip = shop[place]
    local stack =
      { event = file.switches, ip = ip, callchain = { builder.KERNEL, ip, shop.SYSCALL } }
    stack.pid, stack.tid, stack.time, stack.cpu = values.pid, values.tid, values.time, values.cpu
    file:sample(stack)
  end
  values.out = true
  file:switch(values)
end

function verbs.preempt(file, values)
  values.out, values.preempted = true, true
  file:switch(values)
end

function verbs.name(file, values, comm)
  values.comm = comm
  file:comm(values)
end

function verbs.fork(file, values)
  file:fork(values)
end

function verbs.exit(file, values)
  file:exit(values)
end

function verbs.lose(file, values)
  values.count = 9
  file:lost(values)
end

function verbs.wake(file, values, woken)
  values.event, values.raw = file.waking, file:pack("u32 u32", 2, tonumber(woken))
  file:sample(values)
end

--- sched_switch: the state that it leaves in, the next thread, and its own id outside a namespace.
function verbs.trace(file, values, state, next_id, own_id)
  local previous = tonumber(own_id) or values.tid
  values.event = file.traced
  values.raw = file:pack("u32 u32 u32 u32", 1, previous, SLEEP_STATES[state], tonumber(next_id))
  file:sample(values)
end

--- A builder from lines of "MILLISECONDS TID[@CPU] VERB ARGUMENTS", with ";" or a newline between.
--- All threads are of process 10. "-" for a time is before the recording. Options are the
--- builder's, and `records = false` for a recording without switch records.
function schedule.build(script, options)
  local file = shop.empty(options)
  file.clock.options.context_switch = not (options and options.records == false)
  file.switches =
    file:event { name = "context-switches", config = 3, sample = STACKED, clockid = 1 }
  if script:find "trace" then
    local text = format("sched_switch", 1, { "prev_pid", "prev_state", "next_pid" })
    file.traced = file:tracepoint { system = "sched", format = text, clockid = 1 }
  end
  if script:find "wake" then
    local text = format("sched_waking", 2, { "pid" })
    file.waking = file:tracepoint { system = "sched", format = text, clockid = 1 }
  end
  for ms, tid, cpu, verb, rest in script:gmatch "([%d.-]+) (%d+)@?(%d*) (%a+)([^;\n]*)" do
    local time = ms == "-" and 0 or 5e9 + ms * 1e6
    local values = { time = time, pid = 10, tid = tonumber(tid), cpu = tonumber(cpu) or 0 }
    local word = rest:gmatch "%S+"
    local first = word()
    local second = first and word()
    verbs[verb](file, values, first, second, second and word())
  end
  return file
end

return schedule
