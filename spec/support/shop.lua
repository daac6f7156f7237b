-- A small made-up recording whose every value is known: two processes, two events and a clock
-- reference. Kernel addresses are named by a kallsyms file, so no binary is needed.
local builder = require "spec.support.builder"
local perfclock = require "perfclock"
local shell = require "spec.support.shell"

local shop = {
  -- At 5 s on the event clock it is 2027-01-02T14:03:07Z.
  WALL_AT_5_SECONDS = "1798898587000000000",
  READ = "0xffffffff81000010",
  WRITE = "0xffffffff81000120",
  SYSCALL = "0xffffffff81000230",
}

function shop.kallsyms()
  return shell.write(
    shell.temp_path "kallsyms",
    "ffffffff81000000 T _text\nffffffff81000008 T do_read\nffffffff81000100 T do_write\n"
      .. "ffffffff81000200 T do_syscall\nffffffff81000300 T _etext\n"
  )
end

--- A builder with the reference, the kernel and the events `clock` and `faults`, but no samples.
function shop.empty(options)
  local file = builder.new(options)
  file.clock = file:event {
    name = "cpu-clock:u",
    sample = "identifier ip tid time cpu period callchain",
    clockid = 1,
  }
  file.faults = file:event {
    name = "page-faults",
    config = 2,
    sample = "identifier ip tid time addr cpu",
    period = 1,
    clockid = 1,
  }
  file:feature("clock_data", { time = 5e9, wall = shop.WALL_AT_5_SECONDS })
  local text = "0xffffffff81000000"
  file:mmap {
    pid = -1,
    tid = 0,
    start = text,
    size = 0x300,
    offset = text,
    path = "[kernel.kallsyms]_text",
  }
  return file
end

--- Six samples, a tenth of a second apart from 5 s on, with a loss after the third:
---   1  cpu-clock    cpu 0  nginx 10/10            do_read < do_syscall
---   2  cpu-clock    cpu 1  nginx-worker-po 10/11  do_write < do_syscall
---   3  page-faults  cpu 0  nginx 10/10            an unknown address in /opt/shop/libcart.so
---   4  cpu-clock    cpu 1  "a*b" 20/20            do_read
---   5  cpu-clock    cpu 0  nginx 10/10            do_write < do_syscall
---   6  page-faults  cpu 1  a thread with no name, 30/30, at an address that nothing maps
function shop.build(options)
  local file = shop.empty(options)
  file:comm({ pid = 10, comm = "nginx" }):comm { pid = 20, comm = "a*b" }
  file:comm { pid = 10, tid = 11, comm = "nginx-worker-po" }
  file:mmap2 { pid = 10, start = 0x400000, size = 0x1000, path = "/opt/shop/libcart.so" }
  local function tick(time, cpu, pid, tid, ip, caller)
    local callchain = { builder.KERNEL, ip, caller }
    file:sample {
      time = time,
      cpu = cpu,
      pid = pid,
      tid = tid,
      ip = ip,
      period = 250000,
      callchain = callchain,
    }
  end
  tick(5.0e9, 0, 10, 10, shop.READ, shop.SYSCALL)
  tick(5.1e9, 1, 10, 11, shop.WRITE, shop.SYSCALL)
  file:sample { event = file.faults, time = 5.2e9, pid = 10, ip = 0x400010, addr = 0x7000 }
  file:lost { time = 5.25e9, pid = 20, count = 3 }
  tick(5.3e9, 1, 20, 20, shop.READ)
  tick(5.4e9, 0, 10, 10, shop.WRITE, shop.SYSCALL)
  file:sample { event = file.faults, time = 5.5e9, cpu = 1, pid = 30, ip = 0x10, addr = 0 }
  return file
end

--- Opens a builder's file, by default `shop.build()`, quietly and in UTC.
function shop.open(file, options)
  options = options or {}
  options.tz, options.kallsyms, options.quiet = options.tz or "UTC", shop.kallsyms(), true
  return assert(perfclock.open((file or shop.build()):write(), options))
end

--- The results of a template for each item of a loop.
function shop.texts(loop, template)
  local texts = {}
  for item in loop do
    texts[#texts + 1] = item:format(template)
  end
  return texts
end

return shop
