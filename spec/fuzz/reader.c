// Reads an input as a file and as a pipe, and asks for everything that a script could.
#include "perfclock.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))

// Compression lets a small input hold millions of rows, and the later ones show nothing new.
enum { ROW_LIMIT = 200, TEXT_ROOM = 64 };

struct writers {
    perfclock_line *line;
    perfclock_script *script;
    FILE *sink;
};

static perfclock_error error;
static perfclock_values *values;
static volatile size_t touched;

// libtraceevent drops a token now and then when it gives up on a format.
const char *__lsan_default_suppressions(void) {
    return "leak:tep_parse_format\n";
}

static void touch(const char *text, size_t length) {
    for (size_t at = 0; at < length; at++) touched += (size_t)text[at];
}

static void touch_text(const char *text) {
    if (text) touched += strlen(text);
}

// Reads the tree as Lua would, which relies on its being balanced, and clears it.
static void walk_values(void) {
    uint32_t count;
    int depth = 0;
    const perfclock_value *nodes = perfclock_values_get(values, &count);
    for (uint32_t index = 0; nodes && index < count; index++) {
        const perfclock_value *node = &nodes[index];
        touch_text(node->key);
        if (node->kind == PERFCLOCK_VALUE_TEXT) touch(node->text, node->number);
        depth += node->kind == PERFCLOCK_VALUE_TABLE || node->kind == PERFCLOCK_VALUE_LIST;
        depth -= node->kind == PERFCLOCK_VALUE_END;
        assert(depth >= 0);
    }
    assert(depth == 0);
    perfclock_values_clear(values);
}

static perfclock_line *line_of(perfclock_zone *zone, const char *const *keys) {
    perfclock_line *line = perfclock_line_new(zone, false);
    for (unsigned index = 0; keys[index]; index++) {
        perfclock_style style = {.width = index % 3 * 9, .precision = index % 4 ? -1 : 6};
        if (!index) style.time_format = "%F %T.%6N %Z";
        bool known = perfclock_line_add_field(line, keys[index], &style, &error);
        assert(known);
    }
    return line;
}

static perfclock_line *line_of_everything(perfclock_zone *zone) {
    static const char *const row_keys[] = {
        "when",        "wall",          "time",     "elapsed",    "when",
        "cpu_seconds", "wall_ns",       "time_ns",  "elapsed_ns", "period",
        "weight",      "addr",          "stack",    "pid",        "tid",
        "cpu",         "type",          "event",    "comm",       "host",
        "ip",          "sym",           "offset",   "dso",        "fields",
        "fields.item", "fields.prices", "counters", "branches",   "regs",
        "data_src",    "text",          "count",    NULL};
    static const char *const frame_keys[] = {
        "when", "frame.ip", "frame.sym", "frame.offset", "frame.dso", "frame.inlined", NULL};
    perfclock_line *line = line_of(zone, row_keys);
    perfclock_line_set_stack(line, line_of(zone, frame_keys));
    return line;
}

// With every field. A pass that prints a tracepoint forks, which is slow here, so one in four does.
static perfclock_script *script_of(perfclock_zone *zone, size_t variety) {
    perfclock_script_options options = {.records = UINT32_MAX,
                                        .name_width = 9,
                                        .max_stack = 127,
                                        .stacks = variety & 1,
                                        .since_previous = variety & 2};
    for (size_t type = 0; type < LENGTH_OF(options.fields); type++)
        options.fields[type] = variety & 12 ? ~(uint32_t)PERFCLOCK_SCRIPT_TRACE : UINT32_MAX;
    return perfclock_script_new(zone, &options);
}

static void inspect_sample(const perfclock_row *row) {
    const char *detail;
    for (uint32_t index = 0; (detail = perfclock_sample_detail_name(index)); index++)
        perfclock_row_detail(row, detail, values);
    perfclock_other_clock clocks[PERFCLOCK_OTHER_CLOCKS];
    for (uint32_t count = perfclock_row_clocks(row, clocks); count--;)
        touch_text(clocks[count].name);
    uint32_t depth, line;
    const perfclock_frame *const *stack = perfclock_row_stack(row, &depth);
    for (uint32_t index = 0; stack && index < depth; index++)
        perfclock_code_source(&stack[index]->code, &line);
}

static void inspect_clock(perfclock_recording *recording, const perfclock_totals *totals) {
    const perfclock_clock *clock = perfclock_recording_clock(recording);
    int64_t wall_ns;
    uint64_t time_ns;
    if (clock) perfclock_clock_error(clock, totals->first_sample_ns, totals->last_record_ns);
    if (perfclock_recording_to_wall(recording, totals->last_record_ns, &wall_ns))
        perfclock_recording_to_event(recording, wall_ns, &time_ns);
    perfclock_recording_start(recording);
}

static void inspect_row(const perfclock_row *row, const struct writers *writers) {
    perfclock_line_print(writers->line, row, 1, writers->sink);
    perfclock_script_print(writers->script, row, 1, writers->sink);
    touch((const char *)row->record, row->size);
    touch_text(perfclock_row_type_name(row->type));
    if (row->type == PERFCLOCK_ROW_SAMPLE)
        inspect_sample(row);
    else
        perfclock_row_describe(row, values);
    walk_values();
}

static void inspect_recording(perfclock_recording *recording) {
    perfclock_recording_describe(recording, values);
    perfclock_recording_describe_file(recording, values);
    const perfclock_event *event;
    for (uint32_t index = 0;
         index < ROW_LIMIT && (event = perfclock_recording_event(recording, index)); index++) {
        touch(event->name->text, event->name->length);
        touch_text(event->unit);
        perfclock_event_describe_attr(event, values);
        for (uint32_t field = 0; perfclock_event_field(event, field); field++)
            touch_text(perfclock_event_field(event, field)->name);
    }
    walk_values();
}

// Inspects a copy of the batch, as scripts get one.
static void inspect_batch(const perfclock_batch *batch, const struct writers *writers) {
    perfclock_row *rows = malloc(perfclock_batch_size(batch));
    perfclock_hold *hold = perfclock_batch_copy(batch, rows);
    for (uint32_t index = 0; index < batch->count && index < ROW_LIMIT; index++)
        inspect_row(&rows[index], writers);
    perfclock_hold_free(hold);
    free(rows);
}

// Returns how many samples a pass gives, or -1 if it does not reach the end.
static int64_t read_rows(perfclock_recording *recording, perfclock_scan scan,
                         const struct writers *writers) {
    perfclock_feed *feed = perfclock_feed_open(recording, &scan, &error);
    int64_t samples = 0, rows = 0;
    for (const perfclock_batch *batch; feed && (batch = perfclock_feed_next(feed, -1, &error));) {
        if (writers && rows < ROW_LIMIT) inspect_batch(batch, writers);
        for (uint32_t index = 0; index < batch->count; index++)
            samples += batch->rows[index].type == PERFCLOCK_ROW_SAMPLE;
        rows += batch->count;
    }
    perfclock_feed_close(feed);
    assert(!strstr(error.message, "shrank") && !strstr(error.message, "out of memory"));
    return feed && !error.message[0] ? samples : -1;
}

static void read_recording(int descriptor, size_t size, perfclock_zone *zone) {
    static const perfclock_open_options options = {
        .symfs = "spec/fixtures/symfs", .demangle = true, .inline_frames = true};
    char path[TEXT_ROOM];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    perfclock_recording *recording = perfclock_recording_open(path, &options, &error);
    close(descriptor);
    if (!recording) return;

    perfclock_scan scan = {PERFCLOCK_WANT_RECORDS, 0, UINT64_MAX, INT64_MIN, INT64_MAX, false};
    struct writers writers = {line_of_everything(zone), script_of(zone, size),
                              fopen("/dev/null", "w")};
    int64_t samples = read_rows(recording, scan, &writers);
    perfclock_line_free(writers.line);
    perfclock_script_free(writers.script);
    fclose(writers.sink);
    perfclock_totals totals;
    if (perfclock_recording_totals(recording, &totals, &error)) {
        // The scan of a file and a pass over it are two readings of the same bytes.
        assert(samples < 0 ? !totals.complete : totals.samples == (uint64_t)samples);
        inspect_recording(recording);
        inspect_clock(recording, &totals);
        scan.wanted = PERFCLOCK_WANT_SAMPLES;
        scan.first_ns = totals.last_sample_ns;
        scan.first_wall_ns = 1;
        read_rows(recording, scan, NULL);
    }
    perfclock_recording_free(recording);
}

static int file_of(const uint8_t *bytes, size_t size) {
    int file = memfd_create("input", 0);
    ssize_t written = write(file, bytes, size);
    assert(written == (ssize_t)size);
    return file;
}

// The pipe holds all the bytes, so nothing has to feed it while it is read.
static int pipe_of(const uint8_t *bytes, size_t size) {
    int ends[2];
    bool filled = pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], bytes, size) == (ssize_t)size;
    assert(filled);
    close(ends[1]);
    return ends[0];
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    enum { PIPE_CAPACITY = 65536, PIPE_HEADER_SIZE = 16 };
    perfclock_zone *zone = perfclock_zone_new("+05:45", &error);
    values = perfclock_values_new();
    read_recording(file_of(bytes, size), size, zone);
    // What is not in pipe format is copied to a file and read from there, which shows nothing new.
    if (size >= PIPE_HEADER_SIZE && size <= PIPE_CAPACITY &&
        bytes[8] + bytes[15] == PIPE_HEADER_SIZE)
        read_recording(pipe_of(bytes, size), size, zone);
    perfclock_values_free(values);
    perfclock_zone_free(zone);
    return 0;
}
