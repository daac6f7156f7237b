// Part of a recording as a perf.data. Records are copied in time order, and the slice reads as if
// the recording had begun and ended with its window.
#include "format/embedded_symbols.h"
#include "format/encode.h"
#include "format/features.h"
#include "format/task_record.h"
#include "output/slice_clock.h"
#include "query/thread_states.h"
#include "stream/row.h"

#include <stdlib.h>
#include <sys/stat.h>

struct birth {
    int32_t pid, parent_pid;
};

struct perfclock_slice {
    perfclock_recording *recording;
    perfclock_input in_time, in_filters; // the view's window alone, and its filters alone
    bool whole;                          // the window is all of time
    bool entered;                        // a row has been in the window
    bool inside;                         // the latest with a time was
    size_t event_count;                  // in the header
    struct writer *writer;
    struct slice_clock clock;
    struct buffer run;   // the kernel's records that are yet to go to the writer
    struct survey tally; // of what was written
    uint64_t inside_ns;  // of the latest row in the window
    // Records from after the window. They are needed only if the wall clock goes back into it.
    struct buffer later;

    // What a preview found: the processes whose names and mappings are needed.
    bool previewed;
    struct map processes;
    ARRAY(struct birth) births;
};

// ---- The header ----

static bool check_writable(const perfclock_recording *recording, perfclock_error *error) {
    const char *obstacle = recording->catalog.swapped ? "is in the other byte order" : NULL;
    ARRAY_EACH (attr, &recording->catalog.attrs)
        if ((*attr)->has_extra_clock)
            obstacle = "has a second clock in a layout that perf never had";
    return !obstacle ||
           error_set(error,
                     "%s %s, so its records cannot go into a .data; export .ndjson or .csv instead",
                     recording->path, obstacle);
}

static bool describe_events(perfclock_recording *recording, struct prologue *prologue) {
    for (uint32_t index = 0; index < recording->events.count; index++) {
        const perfclock_event *event = recording->events.items[index];
        prologue_add_event(prologue, &event->attr->fields, event->label->text);
    }
    if (prologue_failed(prologue)) return false;
    MAP_EACH (slot, &recording->catalog.attr_by_id) {
        const struct attr *attr = slot->pointer;
        if (attr->index < prologue->events.count)
            encode_u64(&prologue->events.items[attr->index].ids, slot->first);
    }
    return true;
}

static int compare_ids(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

// Those that describe the old file's layout or contents are left out, or made anew.
static bool feature_carries_over(const struct catalog *catalog, unsigned feature, bool to_pipe) {
    switch (feature) {
    case FEATURE_EVENT_DESC:
    case FEATURE_AUXTRACE:
    case FEATURE_STAT:
    case FEATURE_SAMPLE_TIME:
    case FEATURE_DIR_FORMAT:
    case FEATURE_COMPRESSED:
    case FEATURE_CLOCK_DATA: return false;
    case FEATURE_HOSTNAME: return !feature_is_legacy_reference(catalog);
    // In a pipe, perf gives up at a feature that is newer than itself.
    default: return !to_pipe || feature <= FEATURE_PMU_CAPS;
    }
}

static bool leads_to_pipe(const char *path) {
    struct stat status;
    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static bool describe(perfclock_slice *slice, bool to_pipe, struct prologue *prologue,
                     perfclock_error *error) {
    perfclock_recording *recording = slice->recording;
    const struct catalog *catalog = &recording->catalog;
    if (to_pipe && (catalog_has(catalog, FEATURE_SIMPLEPERF_FILE) ||
                    catalog_has(catalog, FEATURE_SIMPLEPERF_FILE2)))
        return error_set(error, "%s holds symbols that a pipe cannot carry; export to a file",
                         recording->path);
    if (!describe_events(recording, prologue)) return error_out_of_memory(error);
    // perf finds a CPU's id by its place in the list, and the kernel hands them out in order.
    ARRAY_EACH (event, &prologue->events)
        if (event->ids.length) qsort(event->ids.data, event->ids.length / 8, 8, compare_ids);
    slice->event_count = prologue->events.count;
    for (unsigned feature = FEATURE_TRACING_DATA; feature < FEATURE_COUNT; feature++)
        if (catalog_has(catalog, feature) && feature_carries_over(catalog, feature, to_pipe))
            buffer_append(prologue_feature(prologue, feature), catalog->features[feature].at,
                          cursor_left(&catalog->features[feature]));
    slice_clock_describe(recording, &slice->in_time.window, prologue);
    return true;
}

perfclock_slice *perfclock_slice_open(const perfclock_input *input, const char *path,
                                      int compression, perfclock_error *error) {
    perfclock_recording *recording = input->recording;
    if (!check_writable(recording, error)) return NULL;
    perfclock_slice *slice = calloc(1, sizeof *slice);
    if (!slice) return error_out_of_memory(error), NULL;
    const perfclock_scan *window = &input->window;
    slice->recording = recording;
    slice->in_time = slice->in_filters = *input;
    slice->in_time.filter_count = 0;
    slice->in_filters.window = (perfclock_scan){
        .last_ns = UINT64_MAX, .first_wall_ns = INT64_MIN, .last_wall_ns = INT64_MAX};
    slice->whole = !window->first_ns && window->last_ns == UINT64_MAX &&
                   window->first_wall_ns == INT64_MIN && window->last_wall_ns == INT64_MAX;
    struct prologue prologue = {0};
    if (describe(slice, leads_to_pipe(path), &prologue, error))
        slice->writer = writer_open(path, &prologue, compression, error);
    prologue_free(&prologue);
    if (!slice->writer) return free(slice), NULL;
    slice->clock = (struct slice_clock){.recording = recording, .writer = slice->writer};
    slice_clock_begin(&slice->clock);
    return slice;
}

void perfclock_slice_close(perfclock_slice *slice) {
    if (!slice) return;
    writer_close(slice->writer);
    buffer_free(&slice->later);
    map_free(&slice->processes);
    free(slice->births.items);
    buffer_free(&slice->run);
    free(slice);
}

// ---- Which records it has ----

enum role {
    ROLE_NONE,    // it frames the old file, is in the new header, or would stop perf
    ROLE_PROCESS, // it describes the process whose pid it begins with
    ROLE_CONTEXT, // later samples may need it, whatever its time and thread
    ROLE_MOMENT,  // it belongs if the view has it
};

static enum role role_of(const perfclock_slice *slice, const perfclock_row *row) {
    switch (row->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2: return row_mode(row) == PERF_RECORD_MISC_USER ? ROLE_PROCESS : ROLE_CONTEXT;
    case RECORD_COMM:
    case RECORD_FORK:
    case RECORD_EXIT:
    case RECORD_NAMESPACES: return ROLE_PROCESS;
    case RECORD_KSYMBOL:
    case RECORD_BPF_EVENT:
    case RECORD_CGROUP:
    case RECORD_BUILD_ID:
    case RECORD_THREAD_MAP:
    case RECORD_CPU_MAP:
    case RECORD_EVENT_UPDATE:
    case RECORD_TIME_CONV: return ROLE_CONTEXT;
    case RECORD_ID_INDEX: return slice->recording->catalog.old_magic ? ROLE_NONE : ROLE_CONTEXT;
    case PERFCLOCK_ROW_LOST_TOTAL: return slice->whole ? ROLE_CONTEXT : ROLE_NONE;
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
    case RECORD_THROTTLE:
    case RECORD_UNTHROTTLE:
    case RECORD_READ:
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
    case RECORD_TEXT_POKE:
    case PERFCLOCK_ROW_MARK: return ROLE_MOMENT;
    default: return ROLE_NONE; // also a deferred call chain, which its sample's row has
    }
}

// A record without a time goes with its neighbours.
static bool is_in_window(const perfclock_slice *slice, const perfclock_row *row) {
    if (slice->whole || !time_is_real(row->time_ns)) return slice->whole || slice->inside;
    return input_selects(&slice->in_time, row);
}

// ---- Which processes it has ----

static bool preview_row(perfclock_slice *slice, const perfclock_row *row) {
    if (!row_is_sample(row)) {
        struct record record = row_record(row);
        struct fork_record fork;
        if (row->type == RECORD_FORK && !(row->misc & PERF_RECORD_MISC_FORK_EXEC) &&
            fork_record_parse(record_body(&record, row->event->attr), &fork) &&
            fork.pid != fork.parent_pid &&
            !ARRAY_PUSH(&slice->births, (struct birth){fork.pid, fork.parent_pid}))
            return false;
        // Filters on code let every process's mappings through, which is no reason to keep them.
        if (slice->in_filters.filter_count && role_of(slice, row) != ROLE_MOMENT) return true;
        if (!is_in_window(slice, row) || !input_selects(&slice->in_filters, row)) return true;
    }
    return map_insert(&slice->processes, (uint32_t)row->pid, 0);
}

bool perfclock_slice_preview(perfclock_slice *slice, const perfclock_batch *batch) {
    slice->previewed = true;
    for (uint32_t index = 0; index < batch->count; index++)
        if (!preview_row(slice, &batch->rows[index])) return false;
    return true;
}

// A process inherits its name and its mappings. Going backwards finds the parents' parents too.
static bool add_ancestors(perfclock_slice *slice) {
    while (slice->births.count) {
        const struct birth *birth = &slice->births.items[--slice->births.count];
        if (map_find(&slice->processes, (uint32_t)birth->pid, 0) &&
            !map_insert(&slice->processes, (uint32_t)birth->parent_pid, 0))
            return false;
    }
    return true;
}

static bool has_process_of(const perfclock_slice *slice, const perfclock_row *row) {
    struct record record = row_record(row);
    struct cursor body = record_from(&record, RECORD_HEADER_SIZE);
    return !slice->previewed || map_find(&slice->processes, cursor_u32(&body), 0);
}

// ---- Writing them ----

static void end_run(perfclock_slice *slice) {
    if (slice->run.length) writer_add(slice->writer, slice->run.data, slice->run.length);
    slice->run.length = 0;
}

static inline void copy_row(perfclock_slice *slice, const perfclock_row *row) {
    struct record record = row_record(row);
    perfclock_error unreachable; // the record has been through a survey before
    survey_record(slice->recording, &slice->tally, &record, &unreachable);
    if (LIKELY(record.type < RECORD_ATTR))
        return buffer_append(&slice->run, row->record, row->size);
    end_run(slice);
    writer_add_plain(slice->writer, row->record, row->size);
}

// What was so before the window is stamped zero, as a recorder stamps what it finds already there.
// With its own time it would say that the slice began then.
static void copy_context(perfclock_slice *slice, const perfclock_row *row) {
    struct record record = row_record(row);
    const struct attr *attr = row->event->attr;
    bool timed = record_has_trailer(&record, attr) && time_is_real(row->time_ns);
    if (slice->inside || !timed) return copy_row(slice, row);
    if (slice->entered) return buffer_append(&slice->later, row->record, row->size);
    buffer_append(&slice->run, row->record, row->size);
    if (!slice->run.failed)
        memset(slice->run.data + slice->run.length - attr->trailer.time, 0, sizeof(uint64_t));
}

static void enter_window(perfclock_slice *slice) {
    slice->run.failed |= slice->later.failed;
    buffer_append(&slice->run, slice->later.data, slice->later.length);
    slice->later.length = 0;
    end_run(slice);
    if (slice->entered) slice_clock_leave(&slice->clock, slice->inside_ns);
    slice_clock_enter(&slice->clock);
    slice->entered = slice->inside = true;
}

static void add_other(perfclock_slice *slice, const perfclock_row *row) {
    bool inside = is_in_window(slice, row);
    if (inside && !slice->inside) enter_window(slice);
    slice->inside = inside;
    enum role role = role_of(slice, row);
    if (row->type == PERFCLOCK_ROW_SNAPSHOT) {
        struct record record = row_record(row);
        end_run(slice);
        slice_clock_add(&slice->clock, &record, inside);
    } else if (role == ROLE_CONTEXT || (role == ROLE_PROCESS && has_process_of(slice, row))) {
        copy_context(slice, row);
    } else if (role == ROLE_MOMENT && inside && input_selects(&slice->in_filters, row)) {
        copy_row(slice, row);
    }
}

bool perfclock_slice_add(perfclock_slice *slice, const perfclock_batch *batch,
                         perfclock_error *error) {
    if (!add_ancestors(slice)) return error_out_of_memory(error);
    for (const perfclock_row *row = batch->rows; row < batch->rows + batch->count; row++) {
        if (UNLIKELY(row->event->index >= slice->event_count))
            return error_set(error,
                             "%s announces an event late; save it to a file, and export that",
                             slice->recording->path);
        if (LIKELY(row_is_sample(row))) {
            if (UNLIKELY(!slice->inside)) enter_window(slice);
            copy_row(slice, row);
        } else {
            add_other(slice, row);
        }
        if (slice->inside && time_is_real(row->time_ns)) slice->inside_ns = row->time_ns;
    }
    if (slice->run.failed) return error_out_of_memory(error);
    end_run(slice);
    if (slice->entered) writer_end_round(slice->writer);
    return true;
}

bool perfclock_slice_flush(perfclock_slice *slice, perfclock_error *error) {
    return writer_commit(slice->writer, error);
}

int64_t perfclock_slice_finish(perfclock_slice *slice, perfclock_error *error) {
    if (!slice->entered) enter_window(slice);
    if (slice->run.failed) return error_out_of_memory(error), -1;
    slice_clock_finish(&slice->clock, &slice->in_time.window, slice->inside_ns);
    perfclock_totals totals = survey_totals(&slice->tally);
    struct private_summary summary = {.samples = totals.samples,
                                      .lost = totals.lost,
                                      .first_sample_ns = totals.first_sample_ns,
                                      .last_sample_ns = totals.last_sample_ns};
    bool done =
        writer_finish(slice->writer, &summary, error) && writer_publish(slice->writer, error);
    return done ? (int64_t)totals.samples : -1;
}
