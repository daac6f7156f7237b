// pprof's gzipped profile.proto: https://github.com/google/pprof/blob/main/proto/profile.proto
//
// A location's id is its frame's index among the stacks, and a string's index is its name's id.
#include "base/text.h"
#include "output/line.h"
#include "output/profile.h"
#include "output/protobuf.h"
#include "query/members.h"
#include "query/thread_states.h"
#include "symbol/object.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_DEFAULT_TYPE = 14 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
// clang-format on

enum { GZIP_WINDOW_BITS = 15 + 16, GZIP_MEMORY_LEVEL = 8 };

// The samples of one track that have one stack.
struct tally {
    uint32_t track, node;
    uint64_t samples, period;
};

struct perfclock_pprof {
    struct profile profile;
    bool lines;
    const perfclock_input *inputs; // or NULL
    struct members members;
    ARRAY(struct tally) tallies;
    struct map by_stack; // (track, node) -> a tally's index + 1

    // For writing.
    struct map mappings, functions; // what tells them apart -> id
    struct buffer out, labels, scratch;
    z_stream gzip;
    FILE *file;
    int failure; // the first errno
};

perfclock_pprof *perfclock_pprof_new(const perfclock_input *inputs, bool lines) {
    perfclock_pprof *pprof = calloc(1, sizeof *pprof);
    if (!pprof) return NULL;
    pprof->lines = lines;
    pprof->inputs = inputs;
    if (profile_start(&pprof->profile, STACKS_BY_ADDRESS)) return pprof;
    perfclock_pprof_free(pprof);
    return NULL;
}

void perfclock_pprof_free(perfclock_pprof *pprof) {
    if (!pprof) return;
    profile_free(&pprof->profile);
    members_free(&pprof->members);
    free(pprof->tallies.items);
    map_free(&pprof->by_stack);
    map_free(&pprof->mappings);
    map_free(&pprof->functions);
    buffer_free(&pprof->out);
    buffer_free(&pprof->labels);
    buffer_free(&pprof->scratch);
    free(pprof);
}

static bool count_sample(perfclock_pprof *pprof, const perfclock_row *row, uint32_t node) {
    const struct profile_track *found = profile_track(&pprof->profile, row);
    if (UNLIKELY(!found)) return false;
    uint32_t track = (uint32_t)(found - pprof->profile.tracks.items);
    struct map_slot *slot = map_insert(&pprof->by_stack, track, node);
    if (UNLIKELY(!slot)) return false;
    if (!slot->number) {
        if (!ARRAY_PUSH(&pprof->tallies, (struct tally){track, node, 0, 0})) return false;
        slot->number = pprof->tallies.count;
    }
    pprof->tallies.items[slot->number - 1].samples++;
    pprof->tallies.items[slot->number - 1].period += row->period;
    return true;
}

static void count_samples(perfclock_pprof *pprof, const perfclock_row *rows, size_t count) {
    uint32_t nodes[PROFILE_ROWS];
    profile_nodes(&pprof->profile, rows, count, nodes);
    for (size_t index = 0; index < count; index++) {
        const struct profile_track *track = profile_track(&pprof->profile, &rows[index]);
        if (track)
            map_prefetch(&pprof->by_stack, (uint64_t)(track - pprof->profile.tracks.items),
                         nodes[index]);
    }
    for (size_t index = 0; index < count; index++)
        pprof->profile.stacks->failed |= !count_sample(pprof, &rows[index], nodes[index]);
}

static bool count_if_selected(perfclock_pprof *pprof, const perfclock_row *row) {
    bool selected = input_selects(&pprof->inputs[row->origin], row);
    if (selected) count_samples(pprof, row, 1);
    return selected;
}

// Counts a sample, or each member's share of it. Returns whether the view has any of them.
static bool select_sample(perfclock_pprof *pprof, const perfclock_row *row) {
    if (!perfclock_event_reads_counters(row->event)) return count_if_selected(pprof, row);
    bool any = false;
    members_begin(&pprof->members, row);
    for (perfclock_row share; members_next(&pprof->members, &share);)
        any |= count_if_selected(pprof, &share);
    pprof->profile.stacks->failed |= pprof->members.failed;
    return any;
}

uint32_t perfclock_pprof_add(perfclock_pprof *pprof, const perfclock_batch *batch) {
    if (!pprof->inputs) {
        for (uint32_t done = 0; done < batch->count; done += PROFILE_ROWS)
            count_samples(pprof, batch->rows + done, MIN(batch->count - done, PROFILE_ROWS));
        return batch->count;
    }
    uint32_t taken = 0;
    for (const perfclock_row *row = batch->rows; row < batch->rows + batch->count; row++)
        taken += row_is_sample(row) && select_sample(pprof, row);
    return taken;
}

// ---- Bytes and strings ----

static void pprof_flush(perfclock_pprof *pprof, int mode) {
    if (!pprof->failure && pprof->out.failed) pprof->failure = ENOMEM;
    z_stream *gzip = &pprof->gzip;
    gzip->next_in = (Bytef *)pprof->out.data;
    gzip->avail_in = (uInt)pprof->out.length;
    pprof->out.length = 0;
    for (bool more = true; more && !pprof->failure; more = !gzip->avail_out) {
        Bytef packed[KIB(32)];
        gzip->next_out = packed;
        gzip->avail_out = sizeof packed;
        deflate(gzip, mode);
        size_t size = sizeof packed - gzip->avail_out;
        if (fwrite(packed, 1, size, pprof->file) != size) pprof->failure = errno;
    }
}

// Ends a message at the top level.
static void pprof_end(perfclock_pprof *pprof, size_t start) {
    protobuf_end(&pprof->out, start);
    if (pprof->out.length >= OUTPUT_FLUSH_SIZE) pprof_flush(pprof, Z_NO_FLUSH);
}

static uint32_t string_of(perfclock_pprof *pprof, const char *text) {
    const perfclock_name *name = *text ? profile_name(&pprof->profile, text, strlen(text)) : NULL;
    return name ? name->id : 0;
}

// The text is made printable, since pprof prints it as it is.
static void write_strings(perfclock_pprof *pprof) {
    const struct map *names = &pprof->profile.stacks->names.by_hash;
    const perfclock_name **by_id = calloc(names->count + 1, sizeof(const perfclock_name *));
    pprof->out.failed |= !by_id;
    if (!by_id) return;
    MAP_EACH (slot, names) {
        const perfclock_name *name = slot->pointer;
        if (name) by_id[name->id] = name;
    }
    for (size_t id = 0; id <= names->count; id++) {
        size_t start = protobuf_begin(&pprof->out, PROFILE_STRING);
        if (by_id[id]) text_append_name(&pprof->out, by_id[id]);
        pprof_end(pprof, start);
    }
    free(by_id);
}

// A ValueType (name, unit), a Label (key, text) or a Line (function, number).
static void write_pair(struct buffer *out, unsigned field, uint64_t first, uint64_t second) {
    size_t start = protobuf_begin(out, field);
    protobuf_number(out, 1, first);
    protobuf_number(out, 2, second);
    protobuf_end(out, start);
}

// ---- What the values are ----

// Each event has two values of its own: its samples, and the sum of their periods. A lone clock
// event has the names of Go's CPU profiles, which other tools look for.
static void write_types(perfclock_pprof *pprof) {
    const struct profile *profile = &pprof->profile;
    uint32_t count = string_of(pprof, "count"), nanoseconds = string_of(pprof, "nanoseconds");
    bool alone = profile->events.count <= 1;
    if (alone) write_pair(&pprof->out, PROFILE_SAMPLE_TYPE, string_of(pprof, "samples"), count);
    const struct profile_event *foremost = profile->events.items;
    ARRAY_EACH (event, &profile->events)
        if (event->first.index < foremost->first.index) foremost = event;
    ARRAY_EACH (event, &profile->events) {
        const perfclock_event *recorded = &event->first;
        uint32_t name = alone && recorded->counts_ns ? string_of(pprof, "cpu") : event->name->id;
        uint32_t unit = recorded->counts_ns ? nanoseconds : count;
        pprof->scratch.length = 0;
        buffer_printf(&pprof->scratch, "%s_samples", event->name->text);
        if (!alone)
            write_pair(&pprof->out, PROFILE_SAMPLE_TYPE,
                       string_of(pprof, buffer_string(&pprof->scratch)), count);
        write_pair(&pprof->out, PROFILE_SAMPLE_TYPE, name, unit);
        if (event != foremost) continue;
        protobuf_number(&pprof->out, PROFILE_DEFAULT_TYPE, name);
        write_pair(&pprof->out, PROFILE_PERIOD_TYPE, name, unit);
        uint64_t samples = 0, period = 0;
        ARRAY_EACH (tally, &pprof->tallies) {
            if (&profile->events.items[profile->tracks.items[tally->track].event] != event)
                continue;
            samples += tally->samples;
            period += tally->period;
        }
        protobuf_number(&pprof->out, PROFILE_PERIOD, period / MAX(samples, 1));
    }
}

// ---- Code ----

// The id for a key, and whether it is new; 0 when out of memory.
static uint64_t id_of(perfclock_pprof *pprof, struct map *ids, uint64_t first, uint64_t second,
                      bool *is_new) {
    struct map_slot *slot = map_insert(ids, first, second);
    pprof->out.failed |= !slot;
    *is_new = slot && !slot->number;
    if (*is_new) slot->number = ids->count;
    return slot ? slot->number : 0;
}

// Claiming functions for every mapping keeps pprof from naming addresses by whatever file is at
// that path now.
static uint64_t write_mapping(perfclock_pprof *pprof, const struct stack_frame *frame) {
    const struct mapping *mapping = &frame->mapping;
    if (!mapping->object) return 0;
    bool is_new;
    uint64_t place = hash_pair(hash_pair(mapping->start, mapping->end), mapping->file_offset);
    uint64_t id = id_of(pprof, &pprof->mappings, (uintptr_t)mapping->object, place, &is_new);
    if (!is_new) return id;
    struct buffer *out = &pprof->out;
    size_t start = protobuf_begin(out, PROFILE_MAPPING);
    protobuf_number(out, MAPPING_ID, id);
    protobuf_number(out, MAPPING_START, mapping->start);
    protobuf_number(out, MAPPING_LIMIT, mapping->end);
    protobuf_number(out, MAPPING_OFFSET, mapping->file_offset);
    protobuf_number(out, MAPPING_FILE, frame->object->id);
    struct build_id_text build_id = build_id_text(&mapping->object->build_id);
    protobuf_number(out, MAPPING_BUILD_ID, string_of(pprof, build_id.digits));
    protobuf_number(out, MAPPING_HAS_FUNCTIONS, true);
    protobuf_number(out, MAPPING_HAS_FILES, pprof->lines);
    protobuf_number(out, MAPPING_HAS_LINES, pprof->lines);
    pprof_end(pprof, start);
    return id;
}

// pprof takes the first mapping for the program's.
static void write_main_mapping(perfclock_pprof *pprof) {
    ARRAY_EACH (frame, &pprof->profile.stacks->frames) {
        if (!frame->mapping.object || frame->kernel) continue;
        if (frame->object->text[0] != '/' || strstr(frame->object->text, ".so")) continue;
        write_mapping(pprof, frame);
        return;
    }
}

// Adds a frame's line to `scratch`, and writes its function if that is new.
static void write_line(perfclock_pprof *pprof, const struct stack_frame *frame) {
    uint32_t line = 0;
    const perfclock_name *source = pprof->lines ? perfclock_code_source(&frame->code, &line) : NULL;
    uint32_t file = source ? string_of(pprof, source->text) : 0;
    bool is_new;
    uint64_t names = (uint64_t)frame->object->id << 32 | frame->symbol->id;
    uint64_t id = id_of(pprof, &pprof->functions, names, file, &is_new);
    write_pair(&pprof->scratch, LOCATION_LINE, id, line);
    if (!is_new) return;
    size_t start = protobuf_begin(&pprof->out, PROFILE_FUNCTION);
    protobuf_number(&pprof->out, FUNCTION_ID, id);
    protobuf_number(&pprof->out, FUNCTION_NAME, frame->symbol->id);
    protobuf_number(&pprof->out, FUNCTION_FILE, file);
    pprof_end(pprof, start);
}

// A location holds a node's frame and those that it is inlined into. An address without a symbol
// has no line, so that pprof shows its object.
static void write_location(perfclock_pprof *pprof, uint32_t node) {
    const struct stacks *stacks = pprof->profile.stacks;
    const struct stack_frame *innermost = stacks_frame(stacks, node);
    uint64_t mapping = write_mapping(pprof, innermost);
    pprof->scratch.length = 0;
    for (bool more = innermost->resolved; more; node = stacks->nodes.items[node].parent) {
        write_line(pprof, stacks_frame(stacks, node));
        more = stacks_frame(stacks, node)->inlined;
    }
    struct buffer *out = &pprof->out;
    size_t start = protobuf_begin(out, PROFILE_LOCATION);
    protobuf_number(out, LOCATION_ID, (uint64_t)(innermost - stacks->frames.items));
    protobuf_number(out, LOCATION_MAPPING, mapping);
    protobuf_number(out, LOCATION_ADDRESS, innermost->ip);
    buffer_append(out, pprof->scratch.data, pprof->scratch.length);
    pprof_end(pprof, start);
}

// Returns for each frame whether it is a location, being the innermost at its address; NULL when
// out of memory.
static bool *write_locations(perfclock_pprof *pprof) {
    const struct stacks *stacks = pprof->profile.stacks;
    bool *written = calloc(stacks->frames.count, sizeof *written);
    for (uint32_t node = STACKS_ROOT + 1; written && node < stacks->nodes.count; node++) {
        uint32_t frame = stacks->nodes.items[node].frame;
        if (written[frame] || stacks->frames.items[frame].code.depth) continue;
        written[frame] = true;
        write_location(pprof, node);
    }
    return written;
}

// ---- Samples ----

// Ids are text, because pprof takes a numeric label for a quantity.
static void encode_labels(perfclock_pprof *pprof, const struct profile_track *track) {
    struct buffer *out = &pprof->labels;
    if (track->comm) write_pair(out, SAMPLE_LABEL, string_of(pprof, "comm"), track->comm->id);
    if (track->host) write_pair(out, SAMPLE_LABEL, string_of(pprof, "host"), track->host->id);
    const int32_t ids[] = {track->pid, track->tid};
    for (size_t index = 0; index < LENGTH_OF(ids) && ids[index] != -1; index++) {
        char digits[TEXT_NUMBER_ROOM];
        *text_signed(digits, ids[index]) = '\0';
        write_pair(out, SAMPLE_LABEL, string_of(pprof, index ? "tid" : "pid"),
                   string_of(pprof, digits));
    }
}

static void write_sample(perfclock_pprof *pprof, const struct tally *tally, const bool *is_location,
                         const size_t *label_ends) {
    const struct profile *profile = &pprof->profile;
    const struct stack_node *nodes = profile->stacks->nodes.items;
    struct buffer *out = &pprof->out;
    size_t start = protobuf_begin(out, PROFILE_SAMPLE);
    size_t list = protobuf_begin(out, SAMPLE_LOCATIONS);
    for (uint32_t node = tally->node; node != STACKS_ROOT; node = nodes[node].parent)
        if (is_location[nodes[node].frame]) protobuf_varint(out, nodes[node].frame);
    protobuf_end(out, list);

    size_t event = profile->tracks.items[tally->track].event;
    list = protobuf_begin(out, SAMPLE_VALUES);
    if (event) buffer_repeat(out, 0, 2 * event);
    protobuf_varint(out, tally->samples);
    protobuf_varint(out, tally->period);
    buffer_repeat(out, 0, 2 * (profile->events.count - 1 - event));
    protobuf_end(out, list);

    size_t first = label_ends[tally->track], end = label_ends[tally->track + 1];
    if (end > first) buffer_append(out, pprof->labels.data + first, end - first);
    pprof_end(pprof, start);
}

static void write_samples(perfclock_pprof *pprof) {
    const struct profile *profile = &pprof->profile;
    bool *is_location = write_locations(pprof);
    size_t *label_ends = calloc(profile->tracks.count + 1, sizeof *label_ends);
    for (size_t track = 0; label_ends && track < profile->tracks.count; track++) {
        encode_labels(pprof, &profile->tracks.items[track]);
        label_ends[track + 1] = pprof->labels.length;
    }
    if (is_location && label_ends && !pprof->labels.failed)
        ARRAY_EACH (tally, &pprof->tallies) write_sample(pprof, tally, is_location, label_ends);
    else
        pprof->out.failed = true;
    free(is_location);
    free(label_ends);
}

bool perfclock_pprof_write(perfclock_pprof *pprof, int64_t start_wall_ns, int64_t duration_ns,
                           void *file) {
    if (pprof->profile.stacks->failed ||
        deflateInit2(&pprof->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return errno = ENOMEM, false;
    pprof->file = file;
    stacks_seal(pprof->profile.stacks);
    map_free(&pprof->by_stack);
    protobuf_number(&pprof->out, PROFILE_TIME, (uint64_t)start_wall_ns);
    protobuf_number(&pprof->out, PROFILE_DURATION, (uint64_t)duration_ns);
    write_types(pprof);
    write_main_mapping(pprof);
    write_samples(pprof);
    write_strings(pprof);
    pprof->out.failed |= pprof->profile.stacks->failed || pprof->scratch.failed;
    pprof_flush(pprof, Z_FINISH);
    deflateEnd(&pprof->gzip);
    errno = pprof->failure;
    return !pprof->failure;
}
