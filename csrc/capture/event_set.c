#include "capture/event_set.h"

#include "format/encode.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define DEFAULT_SAMPLE_RING MIB(4)
#define DEFAULT_NAME_RING MIB(1)
#define SMALL_NAME_RING KIB(64)
// Early enough to leave the drain thread most of the ring as slack, late enough to write in bulk.
#define LARGEST_WAKEUP KIB(512)

enum { ATTACH_ATTEMPTS = 3, EVERY_TASK = -1 };

struct opening {
    struct event_set *set;
    const perfclock_capture_request *request;
    perfclock_refusal *refusal;
    perfclock_error *error;
    task_list sampled; // threads, or just EVERY_TASK
    task_list named;   // those, and their siblings, which share their mappings
};

static bool ids_have(perfclock_ids ids, int32_t id) {
    for (uint32_t index = 0; index < ids.count; index++)
        if (ids.items[index] == id) return true;
    return false;
}

static size_t wanted_ring_size(const perfclock_capture_request *request) {
    return request->ring_pages ? request->ring_pages * (size_t)getpagesize() : DEFAULT_SAMPLE_RING;
}

// The kernel fixes a ring's wake-up mark from the attr, so a change of size takes a new opening.
static bool prepare_attrs(struct event_set *set, const perfclock_capture_request *request,
                          size_t sample_ring, size_t name_ring) {
    bool fits = true, data_mappings = request->addresses;
    set->attrs.count = 0;
    for (uint32_t index = 0; index < request->event_count; index++) {
        fits &= ARRAY_PUSH(&set->attrs, event_attr(&request->events[index], &set->settings));
        // perf's unwinder finds call-frame information through them.
        data_mappings |= request->events[index].stacks == PERFCLOCK_STACKS_DWARF;
    }
    struct perf_event_attr names = event_attr_silent(&set->settings), switches = names;
    event_attr_track_names(&names, data_mappings);
    switches.context_switch = 1;
    names.inherit = switches.inherit = false;
    for (uint32_t index = 0; index < request->event_count; index++)
        if (request->events[index].inherit) names.inherit = switches.inherit = true;
    fits &= ARRAY_PUSH(&set->attrs, names);
    if (request->switches) fits &= ARRAY_PUSH(&set->attrs, switches);
    ARRAY_EACH (attr, &set->attrs) {
        attr->watermark = 1;
        attr->wakeup_watermark =
            attr->mmap ? MIN(name_ring, SMALL_NAME_RING) / 4 : MIN(sample_ring / 4, LARGEST_WAKEUP);
    }
    return fits;
}

static bool add_process(struct opening *opening, pid_t tid, const char *kind, bool whole) {
    pid_t pid = machine_process_of(tid);
    if (!pid) return error_set(opening->error, "there is no %s %d", kind, tid);
    bool fits = true;
    if (!task_list_has(&opening->set->processes, pid)) {
        fits = ARRAY_PUSH(&opening->set->processes, pid) &&
               machine_list_threads(pid, &opening->named) &&
               (!whole || machine_list_threads(pid, &opening->sampled));
    }
    if (!whole && !task_list_has(&opening->sampled, tid))
        fits &= ARRAY_PUSH(&opening->sampled, tid);
    return fits || error_out_of_memory(opening->error);
}

static bool list_targets(struct opening *opening, pid_t child) {
    const perfclock_capture_request *request = opening->request;
    opening->sampled.count = opening->named.count = opening->set->processes.count = 0;
    for (uint32_t index = 0; index < request->pids.count; index++)
        if (!add_process(opening, request->pids.items[index], "process", true)) return false;
    for (uint32_t index = 0; index < request->tids.count; index++)
        if (!add_process(opening, request->tids.items[index], "thread", false)) return false;
    if (opening->set->processes.count) return true;
    pid_t target = request->every_task ? EVERY_TASK : child;
    return (ARRAY_PUSH(&opening->sampled, target) && ARRAY_PUSH(&opening->named, target)) ||
           error_out_of_memory(opening->error);
}

// A thread that appeared while events were being opened may have inherited all, some or none.
static bool threads_appeared(const struct opening *opening) {
    task_list now = {0};
    ARRAY_EACH (pid, &opening->set->processes) machine_list_threads(*pid, &now);
    // Both lists are in order of creation within each process.
    size_t known = 0;
    ARRAY_EACH (tid, &opening->named) known += known < now.count && now.items[known] == *tid;
    free(now.items);
    return known < now.count;
}

static bool refuse(struct opening *opening, uint32_t event, pid_t tid) {
    const perfclock_capture_request *request = opening->request;
    if (errno == EMFILE || errno == ENFILE) {
        size_t needed =
            opening->named.count * request->online_cpus.count +
            opening->sampled.count * request->cpus.count * (opening->set->attrs.count - 1);
        return error_set(opening->error,
                         "too many open files: these events need %zu descriptors, one for each "
                         "thread and CPU; raise `ulimit -n`, or record fewer threads or events",
                         needed);
    }
    event = event < request->event_count ? event : 0;
    *opening->refusal = (perfclock_refusal){errno, (int32_t)event, tid};
    return error_set(opening->error, "cannot open the event '%s': %m", request->events[event].name);
}

// Opens one event into a ring. `*descriptor` holds its leader's, and receives its own, or -1 if the
// thread has gone.
static bool open_writer(struct opening *opening, struct ring *ring, uint32_t event, pid_t tid,
                        int *descriptor) {
    *descriptor = event_open(&opening->set->attrs.items[event], tid, ring->cpu, *descriptor);
    if (*descriptor < 0) return errno == ESRCH || refuse(opening, event, tid);
    if (!ARRAY_PUSH(&ring->writers, (struct ring_writer){*descriptor, event})) {
        close(*descriptor);
        return error_out_of_memory(opening->error);
    }
    if (event >= opening->set->requested) return true;
    const perfclock_event_request *asked = &opening->request->events[event];
    if (!asked->filter || ioctl(*descriptor, PERF_EVENT_IOC_SET_FILTER, asked->filter) == 0)
        return true;
    return error_set(opening->error,
                     "the kernel refuses the filter '%s' for the event '%s' (%m); it can use the "
                     "fields in %s/events/%s/format",
                     asked->filter, asked->name, opening->request->tracefs, asked->tracepoint);
}

static bool open_sample_writers(struct opening *opening, struct ring *ring, pid_t tid) {
    const perfclock_capture_request *request = opening->request;
    int leader = -1;
    for (uint32_t event = 0; event < request->event_count; event++) {
        const perfclock_event_request *asked = &request->events[event];
        if (!asked->follower) leader = -1;
        bool absent = asked->cpus.count && !ids_have(asked->cpus, ring->cpu);
        if (absent || (asked->follower && leader < 0)) continue;
        int descriptor = leader;
        if (!open_writer(opening, ring, event, tid, &descriptor)) return false;
        if (!asked->follower) leader = descriptor;
    }
    return !request->switches ||
           open_writer(opening, ring, request->event_count + 1, tid, &(int){-1});
}

static bool open_ring(struct opening *opening, enum piece_kind kind, int cpu) {
    struct event_set *set = opening->set;
    struct ring ring = {.kind = kind, .cpu = cpu};
    bool opened = true;
    ARRAY_EACH (tid, kind == PIECE_SAMPLES ? &opening->sampled : &opening->named) {
        opened = kind == PIECE_SAMPLES
                     ? open_sample_writers(opening, &ring, *tid)
                     : open_writer(opening, &ring, set->requested, *tid, &(int){-1});
        if (!opened) break;
    }
    if (opened && ring.writers.count) {
        if (ARRAY_PUSH(&set->rings, ring)) return true;
        opened = error_out_of_memory(opening->error);
    }
    ring_close(&ring);
    return opened;
}

static void close_rings(struct event_set *set) {
    ARRAY_EACH (ring, &set->rings) ring_close(ring);
    set->rings.count = 0;
}

static bool open_rings(struct opening *opening) {
    const perfclock_capture_request *request = opening->request;
    for (uint32_t index = 0; index < request->cpus.count; index++)
        if (!open_ring(opening, PIECE_SAMPLES, request->cpus.items[index])) return false;
    if (!opening->set->rings.count)
        return error_set(opening->error, "there is nothing to record: the target has ended, or "
                                         "the events do not exist on the chosen CPUs");
    // A task may be named, or map a file, on a CPU where it is not sampled.
    for (uint32_t index = 0; index < request->online_cpus.count; index++)
        if (!open_ring(opening, PIECE_NAMES, request->online_cpus.items[index])) return false;
    return true;
}

static bool attach(struct opening *opening, pid_t child) {
    for (int attempt = 1;; attempt++) {
        if (!list_targets(opening, child) || !open_rings(opening)) return false;
        if (attempt == ATTACH_ATTEMPTS || !threads_appeared(opening)) return true;
        close_rings(opening->set);
    }
}

static bool map_rings(struct event_set *set, size_t sample_ring, size_t name_ring) {
    ARRAY_EACH (ring, &set->rings)
        if (!ring_map(ring, ring->kind == PIECE_SAMPLES ? sample_ring : name_ring)) return false;
    return true;
}

// Halves whichever kind of ring can best spare it. False if neither can.
static bool shrink(size_t *sample_ring, size_t *name_ring, bool sample_ring_chosen) {
    size_t page = (size_t)getpagesize();
    bool samples_can = !sample_ring_chosen && *sample_ring > page;
    bool names_first = *name_ring > MAX(*sample_ring / 16, MAX(SMALL_NAME_RING, page));
    if (samples_can && !names_first && *sample_ring >= *name_ring)
        *sample_ring /= 2;
    else if (*name_ring > page)
        *name_ring /= 2;
    else
        return false;
    return true;
}

static bool refuse_rings(perfclock_error *error, size_t size) {
    struct rlimit limit = {0};
    if (errno != EPERM)
        return error_set(error, "cannot map a ring of %zu KiB for each CPU: %m", size >> 10);
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return error_set(error,
                     "a ring of %zu KiB for each CPU exceeds the limit on locked memory; ask for "
                     "a smaller ring (-m), or raise `ulimit -l` (now %zu KiB) or the sysctl "
                     "kernel.perf_event_mlock_kb",
                     size >> 10, (size_t)limit.rlim_cur >> 10);
}

static bool open_and_map(struct opening *opening, pid_t child) {
    struct event_set *set = opening->set;
    size_t sample_ring = wanted_ring_size(opening->request), name_ring = DEFAULT_NAME_RING;
    for (bool shrunk = true; shrunk;) {
        close_rings(set);
        if (!prepare_attrs(set, opening->request, sample_ring, name_ring))
            return error_out_of_memory(opening->error);
        if (!attach(opening, child)) return false;
        for (shrunk = false; !map_rings(set, sample_ring, name_ring); shrunk = true) {
            if ((errno != EPERM && errno != ENOMEM) ||
                !shrink(&sample_ring, &name_ring, opening->request->ring_pages))
                return refuse_rings(opening->error, sample_ring);
            ARRAY_EACH (ring, &set->rings) ring_unmap(ring);
        }
        // Rings that are still large enough for their wake-up marks can stay as they are.
        shrunk &= sample_ring < 4 * LARGEST_WAKEUP || name_ring < SMALL_NAME_RING;
    }
    ARRAY_EACH (ring, &set->rings)
        if (!ring_join_writers(ring))
            return error_set(opening->error, "these events cannot share a ring: %m");
    return true;
}

bool event_set_open(struct event_set *set, const perfclock_capture_request *request, pid_t child,
                    perfclock_refusal *refusal, perfclock_error *error) {
    set->requested = request->event_count;
    set->settings = (struct event_settings){
        .clock = request->clock,
        .addresses = request->addresses,
        .identified = request->event_count > 1,
        .from_exec = !request->every_task && !request->pids.count && !request->tids.count,
    };
    struct opening opening = {.set = set, .request = request, .refusal = refusal, .error = error};
    bool opened = open_and_map(&opening, child);
    free(opening.sampled.items);
    free(opening.named.items);
    return opened;
}

void event_set_switch(const struct event_set *set, enum piece_kind kind, bool on) {
    ARRAY_EACH (ring, &set->rings) {
        if (ring->kind != kind) continue;
        ARRAY_EACH (writer, &ring->writers)
            ioctl(writer->descriptor, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

uint64_t event_set_unreported_losses(const struct event_set *set, const struct ring *ring,
                                     uint64_t *skipped) {
    uint64_t of_timers = 0, of_others = 0;
    ARRAY_EACH (writer, &ring->writers) {
        const struct perf_event_attr *attr = &set->attrs.items[writer->event];
        *(event_is_timer(attr->type, attr->config) ? &of_timers : &of_others) +=
            event_read_lost(writer->descriptor, attr);
    }
    uint64_t unreported = of_timers + of_others - MIN(of_timers + of_others, ring->lost_reported);
    uint64_t ticks = ring_may_have_overflowed(ring) ? 0 : MIN(of_timers, unreported);
    *skipped += ticks;
    return unreported - ticks;
}

void event_set_list_ids(const struct event_set *set, uint32_t event, struct buffer *ids) {
    ARRAY_EACH (ring, &set->rings) {
        ARRAY_EACH (writer, &ring->writers) {
            uint64_t id = 0;
            if ((writer->event < set->requested ? writer->event : 0) == event &&
                ioctl(writer->descriptor, PERF_EVENT_IOC_ID, &id) == 0)
                encode_u64(ids, id);
        }
    }
}

struct perf_event_attr event_set_shown_attr(const struct event_set *set, uint32_t event) {
    struct perf_event_attr attr = set->attrs.items[event];
    if (event > 0) return attr;
    const struct perf_event_attr *names = &set->attrs.items[set->requested];
    event_attr_track_names(&attr, names->mmap_data);
    attr.build_id = names->build_id;
    attr.context_switch = set->attrs.count > set->requested + 1;
    return attr;
}

bool event_set_samples_kernel(const struct event_set *set) {
    ARRAY_EACH (attr, &set->attrs)
        if (!attr->exclude_kernel) return true;
    return false;
}

void event_set_close(struct event_set *set) {
    close_rings(set);
    free(set->rings.items);
    free(set->attrs.items);
    free(set->processes.items);
    *set = (struct event_set){.settings = set->settings};
}
