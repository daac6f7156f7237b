#include "capture/event.h"

#include "base/cursor.h"
#include "clock/snapshot.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert((int)PERFCLOCK_CLOCK_PERF == (int)CLOCK_ID_PERF, "two names of one clock");

// The general registers, by their bits in asm/perf_regs.h.
#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff0fff) // the kernel refuses ds, es, fs and gs
#elif defined(__aarch64__)
#define USER_REGISTERS UINT64_C(0x1ffffffff)
#else
#define USER_REGISTERS 0
#endif

static struct perf_event_attr common_attr(const struct event_settings *settings) {
    bool named_clock = settings->clock != PERFCLOCK_CLOCK_PERF;
    return (struct perf_event_attr){
        .size = PERF_ATTR_SIZE_VER7, // the largest that perf 6.1 reads
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       (settings->identified ? PERF_SAMPLE_IDENTIFIER : 0),
        .read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST,
        .disabled = 1,
        .enable_on_exec = settings->from_exec,
        .inherit = 1,
        .sample_id_all = 1,
        .use_clockid = named_clock,
        .clockid = named_clock ? settings->clock : 0,
    };
}

// Given PERF_SAMPLE_PERIOD, the kernel samples every occurrence of an event that it counts in
// software, whatever the period. Readers then take the period from the attr.
static bool period_field_defeats_period(const perfclock_event_request *event) {
    return !event->freq && event->sample_period > 1 && !event_is_timer(event->type, event->config);
}

static void attr_ask_stacks(struct perf_event_attr *attr, const perfclock_event_request *event) {
    if (event->stacks == PERFCLOCK_STACKS_NONE) return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->sample_max_stack = event->sample_max_stack;
    // Recent kernels want privilege for the kernel's part, even of an event that cannot have one.
    attr->exclude_callchain_kernel = event->exclude_kernel;
    if (event->stacks != PERFCLOCK_STACKS_DWARF) return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = USER_REGISTERS;
    attr->sample_stack_user = event->sample_stack_user;
    attr->exclude_callchain_user = 1;
}

struct perf_event_attr event_attr(const perfclock_event_request *event,
                                  const struct event_settings *settings) {
    struct perf_event_attr attr = common_attr(settings);
    attr.type = event->type;
    attr.config = event->config;
    attr.config1 = event->config1;
    attr.config2 = event->config2;
    attr.bp_type = event->bp_type;
    attr.sample_period = event->sample_period;
    attr.freq = event->freq;
    attr.inherit = event->inherit;
    attr.pinned = event->pinned;
    attr.exclusive = event->exclusive;
    attr.precise_ip = event->precise_ip;
    attr.exclude_user = event->exclude_user;
    attr.exclude_kernel = event->exclude_kernel;
    attr.exclude_hv = event->exclude_hv;
    attr.exclude_idle = event->exclude_idle;
    attr.exclude_host = event->exclude_host;
    attr.exclude_guest = event->exclude_guest;
    // A follower runs whenever its leader does.
    if (event->follower) attr.disabled = attr.enable_on_exec = 0;
    if (!period_field_defeats_period(event)) attr.sample_type |= PERF_SAMPLE_PERIOD;
    if (event->type == PERF_TYPE_TRACEPOINT) attr.sample_type |= PERF_SAMPLE_RAW;
    if (settings->addresses) attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
    if (event->reads_group) {
        attr.sample_type |= PERF_SAMPLE_READ;
        attr.read_format |= PERF_FORMAT_GROUP;
    }
    attr_ask_stacks(&attr, event);
    return attr;
}

struct perf_event_attr event_attr_silent(const struct event_settings *settings) {
    struct perf_event_attr attr = common_attr(settings);
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.exclude_kernel = attr.exclude_hv = 1;
    return attr;
}

void event_attr_track_names(struct perf_event_attr *attr, bool data_mappings) {
    attr->mmap = attr->mmap2 = attr->build_id = 1;
    attr->comm = attr->comm_exec = attr->task = 1;
    attr->mmap_data = data_mappings;
}

static bool raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max) return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

int event_open(struct perf_event_attr *attr, pid_t tid, int cpu, int leader) {
    for (;;) {
        long opened = syscall(SYS_perf_event_open, attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
        if (opened >= 0) return (int)opened;
        if (errno == EINVAL && (attr->read_format & PERF_FORMAT_LOST))
            attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
        else if (errno == EINVAL && attr->build_id)
            attr->build_id = 0;
        else if (errno != EMFILE || !raise_descriptor_limit())
            return -1;
    }
}

uint64_t event_read_lost(int descriptor, const struct perf_event_attr *attr) {
    bool only_counts = attr->read_format & PERF_FORMAT_GROUP && !attr->sample_period;
    if (only_counts || !(attr->read_format & PERF_FORMAT_LOST)) return 0;
    // { value, id, lost }, or for a group their number and then those of each, the leader first.
    uint64_t words[KIB(16) / sizeof(uint64_t)];
    size_t place = attr->read_format & PERF_FORMAT_GROUP ? 3 : 2;
    ssize_t size = read(descriptor, words, sizeof words);
    return size > (ssize_t)(place * sizeof *words) ? words[place] : 0;
}

int perfclock_event_probe(const perfclock_event_request *event, int32_t clock, int32_t cpu) {
    struct perf_event_attr attr = event_attr(event, &(struct event_settings){.clock = clock});
    attr.disabled = 1;
    int descriptor = event_open(&attr, cpu < 0 ? 0 : -1, cpu, -1);
    if (descriptor < 0) return errno;
    close(descriptor);
    return 0;
}
