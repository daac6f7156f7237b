# Without their last parameter, perf does not build its dictionary of each sample for the handlers.
calls, failures = {}, {}


def raw_syscalls__sys_enter(event, context, cpu, seconds, nanoseconds, pid, comm, stack, id, args):
    calls[id] = calls.get(id, 0) + 1


def raw_syscalls__sys_exit(event, context, cpu, seconds, nanoseconds, pid, comm, stack, id, ret):
    if ret < 0:
        failures[id] = failures.get(id, 0) + 1


def trace_end():
    print("\n".join(sorted(f"{id} {count} {failures.get(id, 0)}" for id, count in calls.items())))
