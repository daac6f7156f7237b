#include "output/firefox.h"

#include "format/private_record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NS_PER_US = 1000, DEFAULT_INTERVAL_NS = 1000000, GAPS_FOR_MEDIAN = 1024 };

perfclock_firefox *perfclock_firefox_new(void) {
    perfclock_firefox *firefox = calloc(1, sizeof *firefox);
    if (!firefox || profile_start(&firefox->profile, STACKS_BY_FUNCTION)) return firefox;
    perfclock_firefox_free(firefox);
    return NULL;
}

void perfclock_firefox_free(perfclock_firefox *firefox) {
    if (!firefox) return;
    profile_free(&firefox->profile);
    ARRAY_EACH (thread, &firefox->threads) free(thread->samples.items);
    free(firefox->threads.items);
    free(firefox->markers.items);
    free(firefox);
}

// Hybrid processors name their own PMU in the upper half of `config`.
bool firefox_tells_cpu(const perfclock_event *event) {
    const struct perf_event_attr *attr = &event->attr->fields;
    uint32_t config = (uint32_t)attr->config;
    return event->counts_ns ||
           (attr->type == PERF_TYPE_HARDWARE &&
            (config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_REF_CPU_CYCLES));
}

// A row without a time stays with the one before.
static int64_t firefox_place(perfclock_firefox *firefox, const perfclock_row *row) {
    if (UNLIKELY(!firefox->started) && time_is_real(row->time_ns)) {
        firefox->started = true;
        firefox->on_wall = row->has & PERFCLOCK_HAS_WALL;
        firefox->earliest_ns = INT64_MAX;
    }
    if (firefox->on_wall ? !(row->has & PERFCLOCK_HAS_WALL) : !time_is_real(row->time_ns))
        return firefox->previous_ns;
    firefox->previous_ns = firefox->on_wall ? row->wall_ns : (int64_t)row->time_ns;
    firefox->earliest_ns = MIN(firefox->earliest_ns, firefox->previous_ns);
    return firefox->previous_ns;
}

// A clock event's period is CPU time. For another this is the time since the previous sample, which
// firefox_settle caps. Fractions of a microsecond carry over.
static uint32_t take_cpu_us(struct firefox_thread *thread, const perfclock_row *row) {
    uint64_t gap_ns = row->time_ns - thread->previous_ns, before_us = thread->cpu_ns / NS_PER_US;
    thread->previous_ns = row->time_ns;
    if (!row->tid) return 0; // the idle task
    thread->cpu_ns += row->event->counts_ns ? row->period : gap_ns;
    return (uint32_t)MIN(thread->cpu_ns / NS_PER_US - before_us, UINT32_MAX);
}

static bool add_sample(perfclock_firefox *firefox, const perfclock_row *row, uint32_t node) {
    const struct profile_track *track = profile_track(&firefox->profile, row);
    if (UNLIKELY(!track)) return false;
    size_t index = (size_t)(track - firefox->profile.tracks.items);
    while (UNLIKELY(index >= firefox->threads.count))
        if (!ARRAY_PUSH(&firefox->threads, (struct firefox_thread){0})) return false;
    struct firefox_thread *thread = &firefox->threads.items[index];
    struct firefox_sample sample = {firefox_place(firefox, row), node, take_cpu_us(thread, row)};
    size_t count = thread->samples.count;
    thread->unordered |= count && sample.at_ns < thread->samples.items[count - 1].at_ns;
    return ARRAY_PUSH(&thread->samples, sample);
}

static bool add_marker(perfclock_firefox *firefox, const perfclock_row *row) {
    struct record record = row_record(row);
    struct private_record ours;
    char loss[64];
    struct text text = {loss, 0};
    if (row->type == RECORD_LOST)
        text.length = (size_t)snprintf(loss, sizeof loss, "%" PRIu64 " records were lost",
                                       record_word(&record, RECORD_HEADER_SIZE + 8));
    else if (private_record_parse(record_from(&record, 0), &ours) == PRIVATE_MARK)
        text = ours.mark.text;
    struct firefox_marker marker = {firefox_place(firefox, row),
                                    profile_name(&firefox->profile, text.start, text.length),
                                    row->type == RECORD_LOST};
    return marker.text && ARRAY_PUSH(&firefox->markers, marker);
}

// Adds the samples that the rows begin with, or some of them, and returns how many.
static uint32_t add_samples(perfclock_firefox *firefox, const perfclock_row *rows, uint32_t count) {
    uint32_t run = 0, nodes[PROFILE_ROWS];
    while (run < MIN(count, PROFILE_ROWS) && row_is_sample(&rows[run])) run++;
    profile_nodes(&firefox->profile, rows, run, nodes);
    for (uint32_t index = 0; index < run; index++)
        firefox->profile.stacks->failed |= !add_sample(firefox, &rows[index], nodes[index]);
    return run;
}

uint32_t perfclock_firefox_add(perfclock_firefox *firefox, const perfclock_batch *batch) {
    uint32_t samples = 0;
    for (uint32_t done = 0; done < batch->count;) {
        const perfclock_row *row = &batch->rows[done];
        uint32_t run = row_is_sample(row) ? add_samples(firefox, row, batch->count - done) : 0;
        if (row->type == PERFCLOCK_ROW_MARK || row->type == RECORD_LOST)
            firefox->profile.stacks->failed |= !add_marker(firefox, row);
        samples += run;
        done += MAX(run, 1);
    }
    return samples;
}

// ---- Settling ----

static int compare_times(const void *left, const void *right) {
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

// Of gaps from all through the thread; 0 if it has none.
static uint64_t median_gap(const struct firefox_thread *thread) {
    int64_t gaps[GAPS_FOR_MEDIAN];
    const struct firefox_sample *samples = thread->samples.items;
    size_t count = 0, stride = thread->samples.count / GAPS_FOR_MEDIAN + 1;
    for (size_t index = 1; index < thread->samples.count; index += stride)
        gaps[count++] = (int64_t)((uint64_t)samples[index].at_ns - samples[index - 1].at_ns);
    qsort(gaps, count, sizeof *gaps, compare_times);
    return count ? (uint64_t)gaps[count / 2] : 0;
}

// How often a thread is sampled while it runs.
static uint64_t interval_of(const struct firefox_thread *thread, const perfclock_event *event) {
    const struct perf_event_attr *attr = &event->attr->fields;
    uint64_t interval_ns = attr->freq         ? NS_PER_SECOND / MAX(attr->sample_freq, 1)
                           : event->counts_ns ? attr->sample_period
                                              : median_gap(thread);
    return interval_ns ? interval_ns : DEFAULT_INTERVAL_NS;
}

uint64_t firefox_settle(perfclock_firefox *firefox) {
    const struct profile *profile = &firefox->profile;
    uint64_t usual_ns = DEFAULT_INTERVAL_NS, best = 0;
    for (size_t index = 0; index < firefox->threads.count; index++) {
        struct firefox_thread *thread = &firefox->threads.items[index];
        const perfclock_event *event =
            &profile->events.items[profile->tracks.items[index].event].first;
        if (thread->unordered)
            qsort(thread->samples.items, thread->samples.count, sizeof *thread->samples.items,
                  compare_times);
        uint64_t interval_ns = interval_of(thread, event);
        if (!event->counts_ns)
            ARRAY_EACH (sample, &thread->samples)
                sample->cpu_us = (uint32_t)MIN(sample->cpu_us, interval_ns / NS_PER_US);
        // The busiest thread decides, and one that tells CPU time before any other.
        uint64_t rank = (uint64_t)firefox_tells_cpu(event) << 63 | thread->samples.count;
        if (rank > best) usual_ns = interval_ns;
        best = MAX(best, rank);
    }
    return usual_ns;
}
