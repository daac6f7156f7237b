-- Stock perf: makes real recordings, and says what is in them.
local need = require "spec.support.need"
local shell = require "spec.support.shell"

local perf = {}

--- Runs perf, free of the user's settings and cached symbols, and raises if it fails.
--- Options and results are those of `shell.check`.
function perf.run(arguments, options)
  need.tool "perf"
  local isolated = { "env", "PERF_CONFIG=/dev/null", "DEBUGINFOD_URLS=", "perf" }
  -- A cache would hard-link system libraries, and removing it would mark them as changed.
  local cache = { "--buildid-dir", "/dev/null" }
  return shell.check(shell.join(isolated, cache, arguments), options)
end

local may_lock_memory

-- A ring that holds a whole workload's records loses none, however long perf is kept from it.
local function ample_ring(flags)
  if may_lock_memory == nil then
    local trial = { "perf", "record", "-NB", "--no-bpf-event", "-e", "dummy:u", "-m", "16M", "-o" }
    may_lock_memory = select(3, shell.run(shell.join(trial, { shell.temp_path(), "true" }))) == 0
  end
  return may_lock_memory and { "-m", shell.line(flags):find "dwarf" and "16M" or "4M" } or {}
end

local recordings = {}

--- Records `command` with `perf record FLAGS`, once a run for the same arguments, so do not change
--- the file. Returns its path, and what the command printed.
function perf.record(flags, command)
  local arguments = shell.join(flags, { "--" }, command)
  local key = shell.line(arguments)
  if not recordings[key] then
    -- Recent kernels refuse stacks to the unprivileged unless they leave out the kernel's part.
    local reach = not need.events() and { "--user-callchains" } or {}
    local path = shell.temp_path "perf.data"
    local record = { "record", "-q", "--no-bpf-event", "-N", "-o", path }
    recordings[key] = { path, (perf.run(shell.join(record, reach, ample_ring(flags), arguments))) }
  end
  return unpack(recordings[key])
end

--- The text of `perf script --no-inline FLAGS`. Times of day are in `zone`, by default UTC.
function perf.script(path, flags, zone)
  local arguments = shell.join({ "script", "--no-inline", "-i", path }, flags)
  return (perf.run(arguments, { env = { TZ = zone or "UTC" } }))
end

local function parse_frame(text)
  local ip, place, dso = text:match "^%s*(%x+) (.-) %((.*)%)$"
  if not ip then return nil end
  local sym, offset = place:match "^(.*)%+0x(%x+)$"
  offset = offset and tonumber(offset, 16)
  return { ip = "0x" .. ip, sym = sym or place, offset = offset, dso = dso }
end

local function parse_heading(line, timed)
  local tod = timed and "(%S+ %S+) +" or "()"
  local pattern = "^%s*(.-) +(%-?%d+)/(%-?%d+) +" .. tod .. "(%d+%.%d+): +(%d+) +(%S+): ?(.*)$"
  local comm, pid, tid, day, time, period, event, rest = line:match(pattern)
  assert(comm, "cannot parse this line of perf script: " .. line)
  local sample = parse_frame(rest) or { stack = {} }
  sample.comm, sample.pid, sample.tid = comm, tonumber(pid), tonumber(tid)
  sample.tod, sample.time = timed and day or nil, time
  sample.period, sample.event = tonumber(period), event
  return sample
end

--- The samples that perf reads from a file: `comm`, `pid`, `tid`, `period`, `event` (with its
--- modifiers), `time` (text, nine decimals), `tod` ("2027-01-02 14:03:07.250113042" in `zone`, if
--- recorded with -k), and either a `stack` of frames or one frame's fields: `ip`, `sym`, `offset`,
--- `dso`. Within a stack perf gives a user-space `ip` as an offset into its file. `flags` go
--- to `perf script`.
function perf.samples(path, zone, flags)
  local timed = perf.script(path, { "--header-only" }):find "\n# reference time:" ~= nil
  local fields = "comm,pid,tid,time,period,event,ip,sym,symoff,dso" .. (timed and ",tod" or "")
  local text = perf.script(path, shell.join({ "--ns", "-F", fields }, flags), zone)
  local samples = {}
  for _, line in ipairs(shell.lines(text)) do
    if line:sub(1, 1) == "\t" then
      table.insert(samples[#samples].stack, (assert(parse_frame(line), line)))
    elseif line ~= "" then
      samples[#samples + 1] = parse_heading(line, timed)
    end
  end
  return samples
end

return perf
