#include "capture/calibration.h"

#include "base/cursor.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// Few enough that their records fit in one page, which therefore never wraps.
enum { ATTEMPTS = 32 };

static int probe_open(clockid_t id) {
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER3,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .comm = 1,
        .sample_id_all = 1,
        .use_clockid = id != CLOCK_ID_PERF,
        .clockid = id != CLOCK_ID_PERF ? id : 0,
    };
    return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

// The kernel stamps one record for each probe in turn, so the outer two bracket the middle one.
enum { EARLY_WALL, MEASURED, LATE_WALL, PROBES };

struct probe {
    int descriptor;
    struct perf_event_mmap_page *page;
    uint64_t seen;
};

struct interval {
    int64_t low, high;
};

// The time of a new record, which ends with it; 0 if there is none.
static int64_t probe_take_time(struct probe *probe) {
    const struct perf_event_mmap_page *page = probe->page;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    if (head == probe->seen) return 0;
    probe->seen = head;
    struct cursor ring =
        cursor_over((const char *)page + page->data_offset, page->data_size, false);
    ring = cursor_ahead(ring, head - sizeof(uint64_t));
    return (int64_t)cursor_u64(&ring);
}

// What two intervals have in common. If that is nothing, a clock was set or differs between two
// processors, and the second stands.
static struct interval narrow(struct interval doubted, struct interval trusted) {
    struct interval common = {MAX(doubted.low, trusted.low), MIN(doubted.high, trusted.high)};
    return common.low <= common.high ? common : trusted;
}

// Confines the offset by the length of a system call, and more closely by way of the wall clock,
// which no namespace shifts.
static bool attempt(struct probe *probes, clockid_t base, const char *name,
                    struct interval *offset) {
    int64_t first = clock_now(base), wall = clock_now(CLOCK_REALTIME), before = clock_now(base);
    prctl(PR_SET_NAME, name);
    int64_t after = clock_now(base), times[PROBES];
    for (size_t index = 0; index < PROBES; index++)
        if (!(times[index] = probe_take_time(&probes[index]))) return false;
    int64_t time = times[MEASURED];
    int64_t early = MIN(times[EARLY_WALL], times[LATE_WALL]) - wall;
    int64_t late = MAX(times[EARLY_WALL], times[LATE_WALL]) - wall;
    *offset = narrow((struct interval){time - late - before, time - early - first},
                     (struct interval){time - after, time - before});
    return true;
}

static bool measure(struct probe *probes, struct event_clock *result) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    struct interval known = {INT64_MIN, INT64_MAX}, latest;
    for (int count = 0; count < ATTEMPTS; count++) {
        if (!attempt(probes, result->base, name, &latest)) return false;
        known = narrow(known, latest);
    }
    result->offset_ns = known.low + (known.high - known.low) / 2;
    result->error_ns = (uint64_t)(known.high - known.low) / 2 + 1;
    return known.low <= known.high;
}

bool calibration_measure(clockid_t id, clockid_t base, struct event_clock *result,
                         perfclock_error *error) {
    *result = (struct event_clock){.base = base};
    size_t size = 2 * (size_t)getpagesize(), count = 0;
    struct probe probes[PROBES];
    int failure = 0;
    for (; !failure && count < PROBES; count++) {
        int descriptor = probe_open(count == MEASURED ? id : CLOCK_REALTIME);
        void *page = descriptor < 0
                         ? MAP_FAILED
                         : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        if (page == MAP_FAILED) failure = errno;
        probes[count] = (struct probe){descriptor, page, 0};
    }
    if (!failure && !measure(probes, result)) failure = ENODATA;
    while (count--) {
        if (probes[count].page != MAP_FAILED) munmap(probes[count].page, size);
        if (probes[count].descriptor >= 0) close(probes[count].descriptor);
    }
    errno = failure;
    return !failure || error_set(error, "cannot measure the kernel's event clock: %m");
}
