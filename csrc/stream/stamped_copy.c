// A copy of a recording with a clock reference written in. Every other byte that it holds stays as
// it is, in its own byte order.
#include "base/system.h"
#include "format/output_file.h"
#include "stream/recording.h"

#include <stdio.h>

enum { SECTION_SIZE = 16, BITMAP_OFFSET = 72 };

struct copier {
    const perfclock_recording *recording;
    const struct part *part;
    struct output_file output;
    struct buffer payload; // of the CLOCK_DATA feature
    perfclock_error *error;
};

// Appends an integer of `size` bytes in the recording's byte order.
static void put(const struct copier *copier, struct buffer *out, uint64_t value, size_t size) {
    bool big_endian = copier->recording->catalog.swapped == (BYTE_ORDER == LITTLE_ENDIAN);
    for (size_t index = 0; index < size; index++)
        buffer_append_byte(out, (char)(value >> 8 * (big_endian ? size - 1 - index : index)));
}

static bool emit(struct copier *copier, const void *bytes, size_t size) {
    return file_write(copier->output.descriptor, bytes, size) ||
           error_set(copier->error, "cannot write to %s: %m", copier->output.name);
}

static bool emit_buffer(struct copier *copier, const struct buffer *buffer) {
    return buffer->failed ? error_out_of_memory(copier->error)
                          : emit(copier, buffer->data, buffer->length);
}

static bool load(struct copier *copier, void *bytes, size_t size, uint64_t offset) {
    ssize_t got = file_read_at(copier->part->input.descriptor, bytes, size, offset);
    if (got < 0) return error_set(copier->error, "%s cannot be read: %m", copier->recording->path);
    return (size_t)got == size ||
           error_set(copier->error, "%s shrank while it was read", copier->recording->path);
}

static bool copy_range(struct copier *copier, uint64_t offset, uint64_t end) {
    char block[KIB(64)];
    for (; offset < end; offset += sizeof block) {
        size_t size = MIN(end - offset, sizeof block);
        if (!load(copier, block, size, offset) || !emit(copier, block, size)) return false;
    }
    return true;
}

// In pipe format, the feature is a record. Of two that are alike the first stands.
static bool stamp_pipe(struct copier *copier) {
    struct buffer record = {0};
    put(copier, &record, RECORD_FEATURE, 4);
    put(copier, &record, 0, 2);
    put(copier, &record, RECORD_HEADER_SIZE + 8 + copier->payload.length, 2);
    put(copier, &record, FEATURE_CLOCK_DATA, 8);
    bool done = copy_range(copier, 0, PIPE_HEADER_SIZE) && emit_buffer(copier, &record) &&
                emit_buffer(copier, &copier->payload) &&
                copy_range(copier, PIPE_HEADER_SIZE, copier->part->input.end);
    buffer_free(&record);
    return done;
}

// The table of features, which follows the records.
struct table {
    size_t count, place; // of the sections, and of CLOCK_DATA's among them
    bool has_place;      // it is there already
};

// Sets the feature's bit, which is in the bitmap's fuller first half: see take_bitmap in header.c.
static struct table mark_feature(const struct copier *copier, uint8_t *bitmap) {
    bool swapped = copier->recording->catalog.swapped;
    struct cursor words = cursor_over(bitmap, FEATURE_COUNT / 8, swapped);
    uint32_t halves[FEATURE_COUNT / 32], bit = 1U << FEATURE_CLOCK_DATA;
    struct table table = {0};
    for (size_t index = 0; index < LENGTH_OF(halves); index++)
        table.count += (size_t)__builtin_popcount(halves[index] = cursor_u32(&words));
    size_t half = swapped == (BYTE_ORDER == LITTLE_ENDIAN) &&
                  __builtin_popcount(halves[0]) <= __builtin_popcount(halves[1]);
    table.place = (size_t)__builtin_popcount(halves[half] & (bit - 1));
    table.has_place = halves[half] & bit;
    uint32_t marked = swapped ? __builtin_bswap32(halves[half] | bit) : halves[half] | bit;
    memcpy(bitmap + half * sizeof marked, &marked, sizeof marked);
    return table;
}

// Writes the table with the new section in it. That makes it cover the start of what followed it,
// so those payloads are repeated at the end of the file, after the new one.
static bool copy_features(struct copier *copier, struct table table) {
    uint8_t bytes[FEATURE_COUNT * SECTION_SIZE];
    uint64_t start = copier->part->input.end, old_end = start + table.count * SECTION_SIZE;
    uint64_t new_end = old_end + (table.has_place ? 0 : SECTION_SIZE);
    uint64_t tail = MAX(copier->part->file_size, new_end), next = tail + copier->payload.length;
    if (!load(copier, bytes, table.count * SECTION_SIZE, start)) return false;
    struct cursor old =
        cursor_over(bytes, table.count * SECTION_SIZE, copier->recording->catalog.swapped);
    struct buffer sections = {0};
    struct {
        uint64_t offset, end;
    } moved[FEATURE_COUNT];
    size_t moved_count = 0;
    for (size_t index = 0; index < table.count + !table.has_place; index++) {
        uint64_t offset = tail, size = copier->payload.length;
        if (index == table.place) {
            cursor_take(&old, table.has_place ? SECTION_SIZE : 0);
        } else {
            offset = cursor_u64(&old);
            size = cursor_u64(&old);
            if (offset >= old_end && offset < new_end && size <= tail - offset) {
                moved[moved_count].offset = offset;
                moved[moved_count++].end = offset + size;
                offset = next;
                next += size;
            }
        }
        put(copier, &sections, offset, 8);
        put(copier, &sections, size, 8);
    }
    bool done = emit_buffer(copier, &sections) && copy_range(copier, new_end, tail) &&
                emit_buffer(copier, &copier->payload);
    for (size_t index = 0; done && index < moved_count; index++)
        done = copy_range(copier, moved[index].offset, moved[index].end);
    buffer_free(&sections);
    return done;
}

static bool stamp_file(struct copier *copier) {
    const char *path = copier->recording->path;
    uint8_t header[FILE_HEADER_SIZE];
    if (!load(copier, header, sizeof header, 0)) return false;
    struct cursor size_field = cursor_over(header + 8, 8, copier->recording->catalog.swapped);
    if (cursor_u64(&size_field) < sizeof header || copier->part->ending != ENDING_CLEAN)
        return error_set(copier->error,
                         "%s has no whole table of features to add to; `perfclock export -o "
                         "OUT.data` writes a sound copy",
                         path);
    struct table table = mark_feature(copier, header + BITMAP_OFFSET);
    return emit(copier, header, sizeof header) &&
           copy_range(copier, sizeof header, copier->part->input.end) &&
           copy_features(copier, table);
}

static bool copy_part(struct copier *copier, size_t index, const char *path) {
    copier->part = &copier->recording->parts.items[index];
    bool done = output_file_open(&copier->output, path, copier->error);
    if (done && index > 0) done = copy_range(copier, 0, copier->part->input.end);
    if (done && index == 0)
        done = copier->recording->catalog.is_pipe ? stamp_pipe(copier) : stamp_file(copier);
    done = done && output_file_publish(&copier->output, copier->error);
    output_file_close(&copier->output);
    return done;
}

// The header goes last, so that a copy that failed is not taken for a recording.
static bool copy_directory(struct copier *copier, const char *folder) {
    if (mkdir(folder, 0700) != 0)
        return error_set(copier->error, "cannot create the directory %s: %m", folder);
    char path[PATH_MAX + 32];
    for (size_t index = copier->recording->parts.count; index-- > 0;) {
        snprintf(path, sizeof path, index ? "%s/data.%zu" : "%s/data", folder, index - 1);
        if (!copy_part(copier, index, path)) return false;
    }
    return true;
}

bool perfclock_recording_stamp(perfclock_recording *recording, const char *path, const char *source,
                               const perfclock_clock_pair *pair, perfclock_error *error) {
    if (recording->is_stream || recording->closed)
        return error_set(error, "%s is not a file that is open; save it first", recording->path);
    struct copier copier = {.recording = recording, .error = error};
    char name[STAMP_SOURCE_SIZE] = "";
    strncpy(name, source, sizeof name - 1);
    put(&copier, &copier.payload, 1, 4); // CLOCK_DATA's version
    put(&copier, &copier.payload, (uint64_t)perfclock_recording_clock_id(recording), 4);
    put(&copier, &copier.payload, (uint64_t)pair->to_ns, 8);
    put(&copier, &copier.payload, pair->from_ns, 8);
    buffer_append_string(&copier.payload, STAMP_MAGIC);
    buffer_append(&copier.payload, name, sizeof name);
    put(&copier, &copier.payload, pair->error_ns, 8);
    bool done =
        recording->parts.count > 1 ? copy_directory(&copier, path) : copy_part(&copier, 0, path);
    buffer_free(&copier.payload);
    return done;
}
