// Version 49 of the Firefox Profiler's processed format, which the profiler upgrades as it loads:
// src/types/profile.js and docs-developer/CHANGELOG-formats.md in firefox-devtools/profiler.
//
// Every thread has tables of its own, and each table is an object of columns.
#include "base/text.h"
#include "output/firefox.h"
#include "output/line.h"

#include <errno.h>
#include <stdlib.h>

enum { NS_PER_MS = 1000000, NS_PER_US = 1000 };
enum { CATEGORY_OTHER, CATEGORY_USER, CATEGORY_KERNEL };

// Numbers, from 0, those of the profile's things that one thread uses.
struct numbering {
    uint32_t *local; // by the profile's index: the number + 1, or 0
    ARRAY(uint32_t) used;
};

struct page {
    perfclock_firefox *firefox;
    const struct stacks *stacks;
    int64_t start_ns;
    struct numbering nodes, frames;
    struct numbering resources; // by a library's number
    ARRAY(uint32_t) chain;
    uint32_t *library_of; // by frame: the number + 1, or 0
    ARRAY(const perfclock_name *) libraries;
    struct map leaders; // (host, pid) -> the index + 1 of the process's main track
    struct map uses;    // tid -> how many tracks have had it
    struct buffer out;
    void *file;
    int failure; // the first errno
};

// ---- Text ----

static void put(struct page *page, const char *text) {
    buffer_append_string(&page->out, text);
}

static void page_flush(struct page *page) {
    if (!page->failure && !output_flush(&page->out, page->file)) page->failure = errno;
    page->out.length = 0;
}

// Room for a number, after a comma unless it is the first of its column.
static inline char *cell(struct page *page, size_t index) {
    if (UNLIKELY(page->out.length >= OUTPUT_FLUSH_SIZE)) page_flush(page);
    char *room = buffer_reserve(&page->out, (size_t)2 * TEXT_NUMBER_ROOM);
    if (room && index) *room++ = ',';
    return room;
}

// A negative number is null.
static inline void put_number(struct page *page, size_t index, int64_t number) {
    char *room = cell(page, index);
    if (room)
        buffer_commit(&page->out, number < 0 ? mempcpy(room, "null", 4)
                                             : text_unsigned(room, (uint64_t)number));
}

static inline void put_milliseconds(struct page *page, size_t index, uint64_t ns) {
    char *room = cell(page, index);
    if (!room) return;
    room = text_unsigned(room, ns / NS_PER_MS);
    *room++ = '.';
    buffer_commit(&page->out, text_nine_digits(room, (uint32_t)(ns % NS_PER_MS) * 1000) - 3);
}

static inline void put_time(struct page *page, size_t index, int64_t at_ns) {
    put_milliseconds(page, index, (uint64_t)MAX(at_ns, page->start_ns) - (uint64_t)page->start_ns);
}

static void put_name(struct page *page, const perfclock_name *name) {
    text_append_json(&page->out, name->text, name->length);
}

// Writes `count` cells, each by a statement that may use `index`.
#define COLUMN(page, key, count, statement)                                                        \
    do {                                                                                           \
        put(page, ",\"" key "\":[");                                                               \
        for (size_t index = 0; index < (count); index++) statement;                                \
        put(page, "]");                                                                            \
    } while (0)

// Columns that have one value throughout. `keys` ends with NULL.
static void put_constants(struct page *page, size_t count, const char *value,
                          const char *const *keys) {
    size_t length = strlen(value);
    for (; *keys; keys++) {
        buffer_printf(&page->out, ",\"%s\":[", *keys);
        for (size_t index = 0; index < count; index++) {
            char *room = cell(page, index);
            if (room) buffer_commit(&page->out, mempcpy(room, value, length));
        }
        put(page, "]");
    }
}
#define CONSTANTS(page, count, value, ...)                                                         \
    put_constants(page, count, value, (const char *const[]){__VA_ARGS__, NULL})

static void begin_table(struct page *page, const char *key, size_t length) {
    buffer_printf(&page->out, ",\"%s\":{\"length\":%zu", key, length);
}

// ---- A thread's share of the call tree ----

static void number(struct page *page, struct numbering *numbering, uint32_t index) {
    if (numbering->local[index]) return;
    if (ARRAY_PUSH(&numbering->used, index))
        numbering->local[index] = (uint32_t)numbering->used.count;
    else
        page->out.failed = true;
}

// -1 for what has no number.
static inline int64_t number_of(const struct numbering *numbering, uint32_t index) {
    return (int64_t)numbering->local[index] - 1;
}

static void numbering_reset(struct numbering *numbering) {
    ARRAY_EACH (index, &numbering->used) numbering->local[*index] = 0;
    numbering->used.count = 0;
}

// A parent must come before its children.
static void number_stack(struct page *page, uint32_t node) {
    const struct stack_node *nodes = page->stacks->nodes.items;
    for (; node != STACKS_ROOT && !page->nodes.local[node]; node = nodes[node].parent)
        page->out.failed |= !ARRAY_PUSH(&page->chain, node);
    while (page->chain.count) {
        node = page->chain.items[--page->chain.count];
        number(page, &page->nodes, node);
        number(page, &page->frames, nodes[node].frame);
        uint32_t library = page->library_of[nodes[node].frame];
        if (library) number(page, &page->resources, library);
    }
}

static int category_of(const struct stack_frame *frame) {
    return frame->kernel ? CATEGORY_KERNEL : CATEGORY_USER;
}

static void write_stacks(struct page *page) {
    const struct stack_node *nodes = page->stacks->nodes.items;
    const uint32_t *used = page->nodes.used.items;
    size_t count = page->nodes.used.count;
    begin_table(page, "stackTable", count);
    COLUMN(page, "prefix", count,
           put_number(page, index, number_of(&page->nodes, nodes[used[index]].parent)));
    COLUMN(page, "frame", count,
           put_number(page, index, number_of(&page->frames, nodes[used[index]].frame)));
    COLUMN(page, "category", count,
           put_number(page, index, category_of(stacks_frame(page->stacks, used[index]))));
    CONSTANTS(page, count, "0", "subcategory");
    put(page, "}");
}

// Frame N is of function N, whose name is string N.
static void write_frames(struct page *page) {
    const uint32_t *used = page->frames.used.items;
    size_t count = page->frames.used.count;
    begin_table(page, "frameTable", count);
    COLUMN(page, "func", count, put_number(page, index, (int64_t)index));
    COLUMN(page, "category", count,
           put_number(page, index, category_of(&page->stacks->frames.items[used[index]])));
    CONSTANTS(page, count, "-1", "address");
    CONSTANTS(page, count, "0", "subcategory", "inlineDepth");
    CONSTANTS(page, count, "null", "nativeSymbol", "innerWindowID", "implementation", "line",
              "column");
    put(page, "}");

    begin_table(page, "funcTable", count);
    COLUMN(page, "name", count, put_number(page, index, (int64_t)index));
    COLUMN(page, "resource", count,
           buffer_printf(&page->out, index ? ",%d" : "%d",
                         (int)number_of(&page->resources, page->library_of[used[index]])));
    CONSTANTS(page, count, "false", "isJS", "relevantForJS");
    CONSTANTS(page, count, "null", "fileName", "lineNumber", "columnNumber");
    put(page, "}");
}

static void put_base_name(struct page *page, const perfclock_name *path) {
    const char *slash = strrchr(path->text, '/'), *base = slash ? slash + 1 : path->text;
    text_append_json(&page->out, base, strlen(base));
}

// The strings are the functions' names, the resources', and those of the two kinds of marker.
static void write_resources_and_strings(struct page *page) {
    const uint32_t *used = page->resources.used.items;
    size_t count = page->resources.used.count, functions = page->frames.used.count;
    begin_table(page, "resourceTable", count);
    COLUMN(page, "lib", count, put_number(page, index, used[index] - 1));
    COLUMN(page, "name", count, put_number(page, index, (int64_t)(functions + index)));
    CONSTANTS(page, count, "null", "host");
    CONSTANTS(page, count, "1", "type"); // a library
    put(page, "},\"stringArray\":[");
    ARRAY_EACH (frame, &page->frames.used) {
        put_name(page, page->stacks->frames.items[*frame].symbol);
        put(page, ",");
    }
    for (size_t index = 0; index < count; index++) {
        put_base_name(page, page->libraries.items[used[index] - 1]);
        put(page, ",");
    }
    put(page, "\"mark\",\"lost\"]");
}

// ---- A thread ----

static void write_samples(struct page *page, const struct firefox_thread *thread, bool tells_cpu) {
    const struct firefox_sample *samples = thread->samples.items;
    size_t count = thread->samples.count;
    begin_table(page, "samples", count);
    put(page, ",\"weightType\":\"samples\"");
    CONSTANTS(page, count, "1", "weight");
    COLUMN(page, "stack", count,
           put_number(page, index, number_of(&page->nodes, samples[index].node)));
    COLUMN(page, "time", count, put_time(page, index, samples[index].at_ns));
    if (tells_cpu)
        COLUMN(page, "threadCPUDelta", count, put_number(page, index, samples[index].cpu_us));
    put(page, "}");
}

static void put_marker_data(struct page *page, size_t index) {
    put(page, index ? ",{\"type\":\"Note\",\"text\":" : "{\"type\":\"Note\",\"text\":");
    put_name(page, page->firefox->markers.items[index].text);
    put(page, "}");
}

static void write_markers(struct page *page, size_t count) {
    const struct firefox_marker *markers = page->firefox->markers.items;
    int64_t first_name = (int64_t)(page->frames.used.count + page->resources.used.count);
    begin_table(page, "markers", count);
    COLUMN(page, "name", count, put_number(page, index, first_name + markers[index].is_loss));
    COLUMN(page, "startTime", count, put_time(page, index, markers[index].at_ns));
    COLUMN(page, "data", count, put_marker_data(page, index));
    CONSTANTS(page, count, "null", "endTime");
    CONSTANTS(page, count, "0", "phase", "category"); // an instant
    put(page, "}");
}

// Writes the thread's name as a JSON string, with what else tells it from others.
static void put_title(struct page *page, const struct profile_track *track, bool with_event) {
    const struct profile *profile = &page->firefox->profile;
    struct buffer title = {0};
    buffer_append_string(&title, track->comm ? track->comm->text : "[unknown]");
    if (with_event && profile->events.count > 1)
        buffer_printf(&title, " (%s)", profile->events.items[track->event].name->text);
    if (!with_event && profile->many_hosts && track->host)
        buffer_printf(&title, " on %s", track->host->text);
    page->out.failed |= title.failed;
    text_append_json(&page->out, title.data, title.length);
    buffer_free(&title);
}

// The profiler wants ids that differ: a pid has its host's number after it, and a tid that is
// repeated a count.
static void write_identity(struct page *page, const struct profile_track *track) {
    const struct profile *profile = &page->firefox->profile;
    const struct map_slot *slot =
        map_find(&page->leaders, (uintptr_t)track->host, (uint32_t)track->pid);
    const struct profile_track *leader = &profile->tracks.items[slot->number - 1];
    struct map_slot *uses = map_insert(&page->uses, (uint32_t)track->tid, 0);
    page->out.failed |= !uses;
    unsigned repeat = uses ? (unsigned)uses->number++ : 0;
    put(page, "{\"name\":");
    put_title(page, track, true);
    put(page, ",\"processName\":");
    put_title(page, leader, false);
    buffer_printf(&page->out, ",\"isMainThread\":%s,\"pid\":\"%d",
                  track == leader && track->tid == track->pid ? "true" : "false", track->pid);
    if (profile->many_hosts && track->host) buffer_printf(&page->out, ".%u", track->host->id);
    buffer_printf(&page->out, "\",\"tid\":\"%d", track->tid);
    if (repeat) buffer_printf(&page->out, ".%u", repeat);
    put(page, "\",\"processType\":\"default\",\"processStartupTime\":0,"
              "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
              "\"pausedRanges\":[],\"nativeSymbols\":{\"length\":0,\"libIndex\":[],"
              "\"address\":[],\"name\":[],\"functionSize\":[]}");
}

static void write_thread(struct page *page, size_t index, bool with_markers) {
    const struct profile *profile = &page->firefox->profile;
    const struct profile_track *track = &profile->tracks.items[index];
    const struct firefox_thread *thread = &page->firefox->threads.items[index];
    numbering_reset(&page->nodes);
    numbering_reset(&page->frames);
    numbering_reset(&page->resources);
    ARRAY_EACH (sample, &thread->samples) number_stack(page, sample->node);
    write_identity(page, track);
    put(page, with_markers ? ",\"showMarkersInTimeline\":true" : "");
    write_samples(page, thread, firefox_tells_cpu(&profile->events.items[track->event].first));
    write_markers(page, with_markers ? page->firefox->markers.count : 0);
    write_stacks(page);
    write_frames(page);
    write_resources_and_strings(page);
    put(page, "}");
}

// ---- The whole ----

static void write_meta(struct page *page, const char *title, uint64_t interval_ns) {
    put(page, "{\"meta\":{\"version\":24,\"preprocessedProfileVersion\":49,\"product\":");
    text_append_json(&page->out, title, strlen(title));
    put(page, ",\"interval\":");
    put_milliseconds(page, 0, interval_ns);
    put(page, ",\"startTime\":");
    put_milliseconds(page, 0, page->firefox->on_wall ? (uint64_t)MAX(page->start_ns, 0) : 0);
    put(page,
        ",\"processType\":0,\"stackwalk\":1,\"debug\":false,\"symbolicated\":true,"
        "\"symbolicationNotSupported\":true,\"usesOnlyOneStackType\":true,"
        "\"doesNotUseFrameImplementation\":true,\"sourceCodeIsNotOnSearchfox\":true,"
        "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"\u00b5s\"},"
        "\"extensions\":{\"length\":0,\"baseURL\":[],\"id\":[],\"name\":[]},\"categories\":["
        "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
        "{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
        "{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]}],"
        "\"markerSchema\":[{\"name\":\"Note\",\"chartLabel\":\"{marker.data.text}\","
        "\"tooltipLabel\":\"{marker.data.text}\",\"tableLabel\":\"{marker.data.text}\","
        "\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],\"data\":["
        "{\"key\":\"text\",\"label\":\"Text\",\"format\":\"string\",\"searchable\":true}]}]}");
}

// Also numbers them.
static void write_libraries(struct page *page) {
    struct map numbers = {0};
    put(page, ",\"libs\":[");
    for (size_t index = 0; index < page->stacks->frames.count; index++) {
        const struct stack_frame *frame = &page->stacks->frames.items[index];
        if (!frame->mapping.object) continue;
        struct map_slot *slot = map_insert(&numbers, frame->object->id, 0);
        if (slot && !slot->number && ARRAY_PUSH(&page->libraries, frame->object)) {
            slot->number = page->libraries.count;
            put(page, slot->number > 1 ? ",{\"name\":" : "{\"name\":");
            put_base_name(page, frame->object);
            put(page, ",\"debugName\":");
            put_base_name(page, frame->object);
            put(page, ",\"path\":");
            put_name(page, frame->object);
            put(page, ",\"debugPath\":\"\",\"breakpadId\":\"\",\"codeId\":null,\"arch\":null}");
        }
        page->library_of[index] = slot ? (uint32_t)slot->number : 0;
        page->out.failed |= !page->library_of[index];
    }
    put(page, "]");
    map_free(&numbers);
}

// The profiler hides all but one of a process's main threads, so only the busiest track of the
// first thread is called that. A process goes by its name, or else by its busiest track's.
static uint64_t track_rank(const perfclock_firefox *firefox, size_t index) {
    const struct profile_track *track = &firefox->profile.tracks.items[index];
    return (uint64_t)(track->pid == track->tid) << 63 | firefox->threads.items[index].samples.count;
}

static bool find_leaders(struct page *page) {
    const perfclock_firefox *firefox = page->firefox;
    for (size_t index = 0; index < firefox->threads.count; index++) {
        const struct profile_track *track = &firefox->profile.tracks.items[index];
        struct map_slot *slot =
            map_insert(&page->leaders, (uintptr_t)track->host, (uint32_t)track->pid);
        if (!slot) return false;
        if (!slot->number || track_rank(firefox, index) > track_rank(firefox, slot->number - 1))
            slot->number = index + 1;
    }
    return true;
}

static void write_page(struct page *page, const char *title) {
    const struct firefox_thread *threads = page->firefox->threads.items;
    size_t count = page->firefox->threads.count, busiest = 0;
    for (size_t index = 0; index < count; index++)
        if (threads[index].samples.count > threads[busiest].samples.count) busiest = index;
    write_meta(page, title, firefox_settle(page->firefox));
    write_libraries(page);
    put(page, ",\"pages\":[],\"counters\":[],\"threads\":[");
    for (size_t index = 0; index < count && !page->failure; index++) {
        put(page, index ? "," : "");
        write_thread(page, index, index == busiest);
    }
    put(page, "]}\n");
    page_flush(page);
}

bool perfclock_firefox_write(perfclock_firefox *firefox, const char *title, void *file) {
    struct stacks *stacks = firefox->profile.stacks;
    stacks_seal(stacks);
    size_t nodes = stacks->nodes.count, frames = stacks->frames.count;
    uint32_t *tables = calloc(nodes + 3 * frames, sizeof *tables);
    struct page page = {firefox, stacks, .file = file, .failure = ENOMEM};
    // A double holds the start, in milliseconds, to about a quarter of a microsecond.
    page.start_ns = firefox->earliest_ns - firefox->earliest_ns % NS_PER_US;
    if (tables && !stacks->failed && find_leaders(&page)) {
        page.nodes.local = tables;
        page.frames.local = tables + nodes;
        page.resources.local = tables + nodes + frames;
        page.library_of = tables + nodes + 2 * frames;
        page.failure = 0;
        write_page(&page, title);
    }
    free(tables);
    free(page.nodes.used.items);
    free(page.frames.used.items);
    free(page.resources.used.items);
    free(page.chain.items);
    free(page.libraries.items);
    map_free(&page.leaders);
    map_free(&page.uses);
    buffer_free(&page.out);
    errno = page.failure;
    return !page.failure;
}
