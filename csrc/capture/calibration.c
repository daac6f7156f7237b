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

// The time of the newest record, which ends with it.
static int64_t probe_newest_time(const struct perf_event_mmap_page *page, uint64_t head) {
    struct cursor ring =
        cursor_over((const char *)page + page->data_offset, page->data_size, false);
    ring = cursor_ahead(ring, head - sizeof(uint64_t));
    return (int64_t)cursor_u64(&ring);
}

// Each attempt confines the offset to an interval. The answer is what all of them have in common.
static bool probe_measure(const struct perf_event_mmap_page *page, struct event_clock *result) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    int64_t low = INT64_MIN, high = INT64_MAX;
    uint64_t seen = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int64_t before = clock_now(result->base);
        prctl(PR_SET_NAME, name);
        int64_t after = clock_now(result->base);
        uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
        if (head == seen) return false;
        seen = head;
        int64_t time = probe_newest_time(page, head);
        // No overlap means that a clock was set, or differs between two processors: start again.
        bool overlaps = time - after <= high && time - before >= low;
        low = overlaps ? MAX(low, time - after) : time - after;
        high = overlaps ? MIN(high, time - before) : time - before;
    }
    result->offset_ns = low + (high - low) / 2;
    result->error_ns = (uint64_t)(high - low) / 2 + 1;
    return low <= high;
}

bool calibration_measure(clockid_t id, clockid_t base, struct event_clock *result,
                         perfclock_error *error) {
    *result = (struct event_clock){.base = base};
    size_t size = 2 * (size_t)getpagesize();
    int probe = probe_open(id);
    void *page =
        probe < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, probe, 0);
    int failure = page == MAP_FAILED ? errno : probe_measure(page, result) ? 0 : ENODATA;
    if (page != MAP_FAILED) munmap(page, size);
    if (probe >= 0) close(probe);
    errno = failure;
    return !failure || error_set(error, "cannot measure the kernel's event clock: %m");
}
