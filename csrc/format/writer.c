#include "format/writer.h"

#include "base/system.h"
#include "format/encode.h"
#include "format/output_file.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

// Between the last two steps of a commit a record overhangs the data section. perf copes only if
// that section starts a page or more into the file, and pages can be this large.
#define DATA_ALIGNMENT KIB(64)
#define FILE_MAGIC UINT64_C(0x32454c4946524550) // "PERFILE2" when little-endian
// Smaller additions are gathered, and larger ones written from where they are.
#define GATHER_LIMIT KIB(32)
// What one COMPRESSED record holds: it fits even if it does not shrink.
#define PACK_UNIT KIB(60)

enum { DATA_SIZE_OFFSET = 48, RECORD_SIZE_OFFSET = 6, RATIO_OFFSET = 12, COMPRESSION_ZSTD = 1 };

struct writer {
    struct output_file file;
    int failure;            // the first errno
    struct buffer gathered; // goes at `written`
    uint64_t written;
    uint64_t data_offset;
    uint64_t committed;      // where the table of the latest commit ends
    uint64_t closing_offset; // of that commit's last record, which the table follows; or 0
    struct buffer table;     // the features' offsets and sizes
    uint64_t feature_offsets[FEATURE_KNOWN_END];
    struct buffer recap;
    ZSTD_CCtx *zstd;
    uint64_t unpacked, packed;
};

// ---- Bytes ----

static void writer_fail(struct writer *writer, int number) {
    if (!writer->failure) writer->failure = number;
}

static void write_now(struct writer *writer, const void *bytes, size_t size) {
    if (writer->failure) return;
    if (file_write(writer->file.descriptor, bytes, size))
        writer->written += size;
    else
        writer_fail(writer, errno);
}

static void flush(struct writer *writer) {
    if (writer->gathered.failed || writer->recap.failed) writer_fail(writer, ENOMEM);
    write_now(writer, writer->gathered.data, writer->gathered.length);
    writer->gathered.length = 0;
}

static void put(struct writer *writer, const void *bytes, size_t size) {
    if (size < GATHER_LIMIT) buffer_append(&writer->gathered, bytes, size);
    if (size >= GATHER_LIMIT || writer->gathered.length >= 4 * GATHER_LIMIT) flush(writer);
    if (size >= GATHER_LIMIT) write_now(writer, bytes, size);
}

static void patch(struct writer *writer, uint64_t offset, const void *bytes, size_t size) {
    if (!writer->failure && pwrite(writer->file.descriptor, bytes, size, (off_t)offset) < 0)
        writer_fail(writer, errno);
}

uint64_t writer_size(const struct writer *writer) {
    return writer->written + writer->gathered.length;
}

// ---- The start of the file ----

static void encode_section(struct buffer *out, uint64_t offset, uint64_t size) {
    encode_u64(out, offset);
    encode_u64(out, size);
}

// Appends the payloads, and lists them in the table and the bitmap.
static void lay_features(struct writer *writer, const struct prologue *prologue, uint64_t *bitmap) {
    struct buffer *out = &writer->gathered;
    for (unsigned feature = FEATURE_TRACING_DATA; feature < FEATURE_COUNT; feature++) {
        const struct buffer *payload = &prologue->features[feature];
        size_t start = out->length;
        if (feature == FEATURE_EVENT_DESC)
            prologue_write_event_descriptions(prologue, out);
        else if (payload->data)
            buffer_append(out, payload->data, payload->length);
        else
            continue;
        if (feature < FEATURE_KNOWN_END) writer->feature_offsets[feature] = start;
        encode_section(&writer->table, start, out->length - start);
        bitmap[feature / 64] |= UINT64_C(1) << feature % 64;
        encode_padding(out, 0, 8);
    }
}

static void lay_file_start(struct writer *writer, const struct prologue *prologue) {
    struct buffer *out = &writer->gathered, header = {0};
    buffer_repeat(out, 0, FILE_HEADER_SIZE);
    ARRAY_EACH (event, &prologue->events) buffer_append(out, event->ids.data, event->ids.length);
    uint64_t attrs_offset = out->length, ids_offset = FILE_HEADER_SIZE;
    ARRAY_EACH (event, &prologue->events) {
        buffer_append(out, &event->attr, event->attr.size);
        encode_section(out, ids_offset, event->ids.length);
        ids_offset += event->ids.length;
    }
    uint64_t attrs_size = out->length - attrs_offset, bitmap[FEATURE_COUNT / 64] = {0};
    lay_features(writer, prologue, bitmap);
    writer->data_offset = round_up(out->length, DATA_ALIGNMENT);
    buffer_repeat(out, 0, writer->data_offset - out->length);

    encode_u64(&header, FILE_MAGIC);
    encode_u64(&header, FILE_HEADER_SIZE);
    encode_u64(&header, PERF_ATTR_SIZE_VER7 + 2 * sizeof(uint64_t));
    encode_section(&header, attrs_offset, attrs_size);
    encode_section(&header, writer->data_offset, 0);
    encode_section(&header, 0, 0);
    buffer_append(&header, bitmap, sizeof bitmap);
    out->failed |= header.failed || writer->table.failed;
    if (!out->failed) memcpy(out->data, header.data, FILE_HEADER_SIZE);
    buffer_free(&header);
}

static void lay_start(struct writer *writer, const struct prologue *given, int compression) {
    // A shallow copy, with the two features that only the writer knows. Finishing completes them.
    struct prologue prologue = *given;
    uint64_t sample_times[2] = {0};
    uint32_t packing[] = {0, COMPRESSION_ZSTD, (uint32_t)compression, 1, 2 * PACK_UNIT};
    prologue.features[FEATURE_COMPRESSED] =
        (struct buffer){.data = compression ? (char *)packing : NULL, .length = sizeof packing};
    if (writer->file.is_stream) {
        encode_u64(&writer->gathered, FILE_MAGIC);
        encode_u64(&writer->gathered, PIPE_HEADER_SIZE);
        prologue_write_records(&prologue, &writer->gathered);
        return;
    }
    if (prologue.features[FEATURE_SAMPLE_TIME].length != sizeof sample_times)
        prologue.features[FEATURE_SAMPLE_TIME] =
            (struct buffer){.data = (char *)sample_times, .length = sizeof sample_times};
    lay_file_start(writer, &prologue);
}

static bool writer_begin(struct writer *writer, const char *path, const struct prologue *prologue,
                         int compression, perfclock_error *error) {
    if (!output_file_open(&writer->file, path, error)) return false;
    if (prologue_failed(prologue)) return error_out_of_memory(error);
    if (compression) {
        writer->zstd = ZSTD_createCCtx();
        if (!writer->zstd) return error_out_of_memory(error);
        ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, compression);
    }
    lay_start(writer, prologue, compression);
    return !writer->gathered.failed || error_out_of_memory(error);
}

struct writer *writer_open(const char *path, const struct prologue *prologue, int compression,
                           perfclock_error *error) {
    struct writer *writer = calloc(1, sizeof *writer);
    if (!writer) return error_out_of_memory(error), NULL;
    if (writer_begin(writer, path, prologue, compression, error)) return writer;
    writer_close(writer);
    return NULL;
}

// ---- Records ----

// The records of a file form one zstd stream, flushed at the end of each.
static void pack(struct writer *writer, const void *bytes, size_t size) {
    char *room = buffer_reserve(&writer->gathered, UINT16_MAX);
    if (!room) return;
    ZSTD_inBuffer input = {bytes, size, 0};
    ZSTD_outBuffer output = {room, UINT16_MAX, RECORD_HEADER_SIZE};
    if (ZSTD_compressStream2(writer->zstd, &output, &input, ZSTD_e_flush) != 0)
        writer_fail(writer, ENOMEM);
    memcpy(room, &(struct perf_event_header){RECORD_COMPRESSED, 0, (uint16_t)output.pos},
           RECORD_HEADER_SIZE);
    writer->gathered.length += output.pos;
    writer->unpacked += size;
    writer->packed += output.pos;
    if (writer->gathered.length >= GATHER_LIMIT) flush(writer);
}

void writer_add(struct writer *writer, const void *bytes, size_t size) {
    if (!writer->zstd) put(writer, bytes, size);
    for (size_t done = 0; writer->zstd && done < size && !writer->failure; done += PACK_UNIT)
        pack(writer, (const char *)bytes + done, MIN(size - done, PACK_UNIT));
}

static void remember_snapshot(struct writer *writer, struct private_record record) {
    if (record.kind != PRIVATE_SNAPSHOT || writer->file.is_stream) return;
    record.kind = PRIVATE_RECAP;
    private_record_write(&writer->recap, &record);
}

void writer_add_plain(struct writer *writer, const void *bytes, size_t size) {
    struct cursor records = cursor_over(bytes, size, false);
    for (struct record record; record_next(&records, &record);) {
        struct private_record parsed;
        if (private_record_parse(record_from(&record, 0), &parsed))
            remember_snapshot(writer, parsed);
    }
    put(writer, bytes, size);
}

void writer_add_private(struct writer *writer, const struct private_record *record) {
    remember_snapshot(writer, *record);
    private_record_write(&writer->gathered, record);
}

void writer_end_round(struct writer *writer) {
    encode_record_end(&writer->gathered,
                      encode_record_begin(&writer->gathered, RECORD_FINISHED_ROUND, 0));
}

// ---- Commits ----

// The table must lie where the data ends, so the old one stays valid until one write moves the end.
static void move_table(struct writer *writer, uint64_t closing_offset) {
    uint64_t data_size = writer_size(writer) - writer->data_offset;
    buffer_append(&writer->gathered, writer->table.data, writer->table.length);
    flush(writer);
    if (writer->closing_offset) {
        uint16_t swallowing = (uint16_t)(writer->committed - writer->closing_offset);
        patch(writer, writer->closing_offset + RECORD_SIZE_OFFSET, &swallowing, sizeof swallowing);
    }
    patch(writer, DATA_SIZE_OFFSET, &data_size, sizeof data_size);
    if (writer->failure) return;
    writer->closing_offset = closing_offset;
    writer->committed = writer->written;
}

static bool conclude(struct writer *writer, uint64_t closing_offset, perfclock_error *error) {
    if (writer->file.is_stream)
        flush(writer);
    else
        move_table(writer, closing_offset);
    if (!writer->failure) return true;
    if (writer->committed && ftruncate(writer->file.descriptor, (off_t)writer->committed) == 0)
        writer->written = writer->committed;
    errno = writer->failure;
    return error_set(error, "cannot write to %s: %m", writer->file.name);
}

bool writer_commit(struct writer *writer, perfclock_error *error) {
    uint64_t closing_offset = writer_size(writer);
    writer_add_private(writer, &(struct private_record){.kind = PRIVATE_COMMIT});
    return conclude(writer, closing_offset, error);
}

static void add_summary(struct writer *writer, const struct private_summary *totals) {
    struct private_record record = {
        .kind = PRIVATE_SUMMARY, .time_ns = totals->last_sample_ns, .summary = *totals};
    put(writer, writer->recap.data, writer->recap.length);
    record.summary.recap_size = writer->recap.length;
    record.summary.offset = writer_size(writer) - writer->data_offset;
    writer_add_private(writer, &record);
}

bool writer_finish(struct writer *writer, const struct private_summary *totals,
                   perfclock_error *error) {
    if (totals)
        add_summary(writer, totals);
    else
        writer_end_round(writer); // perf refuses a file without records
    if (!conclude(writer, 0, error)) return false;
    const uint64_t *offsets = writer->feature_offsets;
    if (totals && offsets[FEATURE_SAMPLE_TIME]) {
        uint64_t times[] = {totals->first_sample_ns, totals->last_sample_ns};
        patch(writer, offsets[FEATURE_SAMPLE_TIME], times, sizeof times);
    }
    if (writer->packed && offsets[FEATURE_COMPRESSED]) {
        uint32_t ratio = (uint32_t)((writer->unpacked + writer->packed / 2) / writer->packed);
        patch(writer, offsets[FEATURE_COMPRESSED] + RATIO_OFFSET, &ratio, sizeof ratio);
    }
    return true;
}

bool writer_publish(struct writer *writer, perfclock_error *error) {
    return output_file_publish(&writer->file, error);
}

bool writer_is_stream(const struct writer *writer) {
    return writer->file.is_stream;
}

int writer_descriptor(const struct writer *writer) {
    return writer->file.descriptor;
}

void writer_close(struct writer *writer) {
    if (!writer) return;
    output_file_close(&writer->file);
    buffer_free(&writer->gathered);
    buffer_free(&writer->table);
    buffer_free(&writer->recap);
    ZSTD_freeCCtx(writer->zstd);
    free(writer);
}
