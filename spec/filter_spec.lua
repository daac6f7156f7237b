local builder = require "spec.support.builder"
local ffi = require "ffi"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"
local shop = require "spec.support.shop"

-- The positions, from 1, of the samples of shop.build() that a view has.
local function positions(view)
  local found = {}
  view:each(function(sample)
    found[#found + 1] = math.floor(sample.elapsed * 10 + 1.5)
  end)
  return found
end

describe("a filter #portable", function()
  local rec = shop.open()

  for _, case in ipairs {
    { "a pid", { pid = 10 }, { 1, 2, 3, 5 } },
    { "a list", { tid = { 11, 20 } }, { 2, 4 } },
    { "an empty list", { comm = {} }, {} },
    { "two keys", { pid = 10, cpu = 0 }, { 1, 3, 5 } },
    { "a whole name", { comm = "nginx" }, { 1, 3, 5 } },
    { "wildcards", { comm = "n?inx*" }, { 1, 2, 3, 5 } },
    { "a quoted wildcard", { comm = "a\\*b" }, { 4 } },
    { "a name that the kernel cut", { comm = "nginx-worker-pool-7" }, { 2 } },
    { "an event's name", { event = "page-*" }, { 3, 6 } },
    { "an event's label", { event = "cpu-clock:u" }, { 1, 2, 4, 5 } },
    { "a symbol", { sym = "do_read" }, { 1, 4 } },
    { "brackets, which are plain", { sym = "[unknown]" }, { 3, 6 } },
    { "a base name", { dso = "libcart.so" }, { 3 } },
    { "a path", { dso = "/opt/*" }, { 3 } },
    { "a caller", { calls = "do_syscall" }, { 1, 2, 5 } },
    { "resolved", { resolved = true }, { 1, 2, 4, 5 } },
    { "unresolved", { resolved = false }, { 3, 6 } },
    { "a host", { host = "elsewhere" }, {} },
    { "an exception", { except = { pid = 10, cpu = 0 } }, { 2, 4, 6 } },
    { "an exception's exception", { except = { pid = 10, except = { tid = 11 } } }, { 2, 4, 6 } },
    { "an empty exception", { except = {} }, { 1, 2, 3, 4, 5, 6 } },
    { "event times, half-open", { time_from = 5.1, time_to = 5.3 }, { 2, 3 } },
    { "nanoseconds", { time_from = ffi.new("int64_t", 5.1e9 + 1), time_to = "5400ms" }, { 3, 4 } },
    { "times of day", { from = "14:03:07.2", to = "+200ms" }, { 3, 4 } },
    { "all but a window", { except = { from = "14:03:07.1", to = "14:03:07.5" } }, { 1, 6 } },
  } do
    it("selects by " .. case[1], function()
      assert.same(case[3], positions(rec:where(case[2])))
      assert.equal(#case[3], rec:count(case[2]))
    end)
  end

  it("finds a function without its version, but not its stub", function()
    local file, lines = shop.empty(), { "ffffffff81000000 T _text" }
    file:comm { pid = 1, comm = "lock@V1" }
    local names = { "lock", "lock@@GLIBC_2.2.5", "lock@V1", "lock@plt", "locked@@V1", "lock@a/b" }
    for index, name in ipairs(names) do
      local address = ("ffffffff810000%d0"):format(index)
      local ip = "0x" .. address
      lines[index + 1] = address .. " T " .. name
      local callchain = { builder.KERNEL, ip }
      file:sample { time = 4.9e9 + index * 1e8, pid = 1, ip = ip, callchain = callchain }
    end
    local kallsyms = table.concat(lines, "\n") .. "\nffffffff81000300 T _etext\n"
    local options = { kallsyms = shell.write(shell.temp_path(), kallsyms), quiet = true }
    local view = assert(perfclock.open(file:write(), options))
    for pattern, expected in pairs {
      ["lock"] = { 1, 2, 3 },
      ["*ed"] = { 5 },
      ["lock@V1"] = { 3 },
      ["lock@"] = {},
      ["lock@plt"] = { 4 },
    } do
      assert.same(expected, positions(view:where { sym = pattern }), pattern)
      assert.same(expected, positions(view:where { calls = pattern }), pattern)
    end
    assert.equal(0, view:count { comm = "lock" })
  end)

  it("intersects with those before it, and leaves them as they were", function()
    local early = rec:where { time_to = 5.45, comm = "nginx*" }
    assert.same({ 3, 5 }, positions(early:where({ from = "14:03:07.15" }):where { cpu = 0 }))
    assert.same({ 1, 2, 3, 5 }, positions(early))
  end)

  it("hides a loss only by time, and other records not by code", function()
    local wanted = { type = { "lost", "comm" }, pid = 10, sym = "do_read" }
    assert.same(
      { "comm 10", "comm 11", "lost 20" },
      shop.texts(rec:records(wanted), "{type} {tid}")
    )
    assert.same({}, shop.texts(rec:records { type = "lost", time_from = 5.3 }, "{type}"))
    assert.same(
      { "lost" },
      shop.texts(rec:records { type = "lost", except = { pid = 20 } }, "{type}")
    )
  end)

  it("refuses what it cannot mean, with the way out", function()
    local plain = builder.new()
    plain:event { sample = "ip tid time" }
    plain = shop.open(plain:sample { time = 1 })
    for message, call in pairs {
      ["did you mean 'comm'"] = { rec, { com = "nginx" } },
      ["no event 'cycles'; the recording has cpu-clock, page-faults"] = {
        rec,
        { event = "cycles" },
      },
      ["'pid' takes whole numbers, not 'nginx'"] = { rec, { pid = "nginx" } },
      ["'comm' takes names"] = { rec, { comm = 7 } },
      ["reversed"] = { rec, { time_from = 6, time_to = 5 } },
      ["needs a tracepoint"] = { rec, { fields = { id = 1 } } },
      ["record with --sample-cpu"] = { plain, { cpu = 0 } },
      ["record with -g"] = { plain, { calls = "main" } },
      ["-k"] = { plain, { from = "14:03:07" } },
    } do
      assert.error_matches(function()
        call[1]:where(call[2])
      end, message, 1, true)
    end
  end)
end)

describe("windows #portable", function()
  -- Processes that fork, rename themselves and map over their own mappings, on CPUs whose records
  -- are written in turn. Returns the file, and what each sample should read as, in time order.
  local function churn(seed, options)
    math.randomseed(seed)
    local file, expected = shop.empty(options), {}
    local processes, pending = { { pid = 10, comm = "init", pages = {} } }, { {}, {}, {} }
    file:comm { pid = 10, comm = "init" }
    for step = 1, 12000 do
      local process, choice = processes[math.random(#processes)], math.random(100)
      local cpu, page = math.random(3), math.random(40)
      local method, values = "sample", { time = 5e9 + step * 1000, pid = process.pid, cpu = cpu }
      if choice == 1 then
        local child = { pid = 10 + step, comm = process.comm, pages = {} }
        for index, path in pairs(process.pages) do
          child.pages[index] = path
        end
        processes[#processes + 1] = child
        method, values.pid, values.ppid = "fork", child.pid, process.pid
      elseif choice == 2 then
        process.comm = "name" .. step
        method, values.comm = "comm", process.comm
      elseif choice < 7 then
        local size = math.random(12)
        method, values.start, values.size, values.path =
          "mmap2", page * 4096, size * 4096, "/no/" .. step
        for index = page, page + size - 1 do
          process.pages[index] = values.path
        end
      else
        values.ip, values.callchain = page * 4096 + math.random(0, 1) * 4095, {}
        local text = ("%d %d %s %s"):format(
          values.time,
          process.pid,
          process.comm,
          process.pages[page] or "[unknown]"
        )
        expected[#expected + 1] = { time = values.time, text = text }
      end
      table.insert(pending[cpu], { method, values })
      if step % 3000 == 0 then
        for _, records in ipairs(pending) do
          for _, record in ipairs(records) do
            file[record[1]](file, record[2])
          end
        end
        file:round()
        pending = { {}, {}, {} }
      end
    end
    return file, expected
  end

  for seed, options in ipairs { {}, { compress = 81 }, { order = "big", layout = "pipe" } } do
    it(
      "give each sample the name and mapping of its moment, in any order #threads, seed " .. seed,
      function()
        local file, expected = churn(seed, options)
        local rec = shop.open(file)
        for round = 1, 60 do
          local first = round == 1 and 1 or math.random(#expected)
          local last =
            math.min(#expected, first + (round % 20 == 1 and #expected or math.random(0, 150)))
          local texts = {}
          for index = first, last do
            texts[#texts + 1] = expected[index].text
          end
          local window = {
            time_from = ffi.new("int64_t", expected[first].time),
            time_to = ffi.new("int64_t", expected[last].time + 1),
          }
          local found = shop.texts(rec:samples(window), "{time_ns} {pid} {comm} {dso}")
          assert.equal(table.concat(texts, "\n"), table.concat(found, "\n"))
        end
      end
    )
  end
end)
