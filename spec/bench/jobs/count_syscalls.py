# The handlers have the parameters that `perf script -g python` gives them.
calls, failures = {}, {}


def raw_syscalls__sys_enter(event, context, cpu, secs, nsecs, pid, comm, stack, id, args, sample):
    calls[id] = calls.get(id, 0) + 1


def raw_syscalls__sys_exit(event, context, cpu, secs, nsecs, pid, comm, stack, id, ret, sample):
    if ret < 0:
        failures[id] = failures.get(id, 0) + 1


def trace_end():
    print("\n".join(sorted(f"{id} {count} {failures.get(id, 0)}" for id, count in calls.items())))
