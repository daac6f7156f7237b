#include "format/reader.h"

#include "base/system.h"
#include "base/text.h"
#include "format/private_record.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#define READ_SIZE KIB(128)
// Compressed data may unpack to this many bytes for each of its own, after a first allowance. The
// largest stack dumps of a program that spins on one instruction come to about 4,700.
#define UNPACKED_RATIO_LIMIT 16384
#define UNPACKED_ALLOWANCE MIB(16)

void reader_free(struct reader *reader) {
    buffer_free(&reader->outer.bytes);
    buffer_free(&reader->inner.bytes);
    ZSTD_freeDCtx(reader->zstd);
}

enum reader_step reader_fail(const struct reader *reader, const char *cause,
                             perfclock_error *error) {
    error_set(error, "is damaged at byte %" PRIu64 ": %s", reader->record_offset, cause);
    return READER_FAILED;
}

void reader_seek(struct reader *reader, uint64_t offset) {
    reader->outer.rest.at = reader->outer.rest.end;
    reader->input.offset = offset;
    reader->ended = false;
}

// Moves what is left to the front, and returns room for READ_SIZE more bytes.
static char *window_make_room(struct reader_window *window, bool swapped) {
    size_t left = cursor_left(&window->rest);
    if (left && window->rest.at != (uint8_t *)window->bytes.data)
        memmove(window->bytes.data, window->rest.at, left);
    window->bytes.length = left;
    char *room = buffer_reserve(&window->bytes, READ_SIZE);
    window->rest = cursor_over(window->bytes.data, left, swapped);
    return room;
}

enum window_front { FRONT_WHOLE, FRONT_PARTIAL, FRONT_NONSENSE, FRONT_TOO_LONG };

static const char too_long[] = "a record is longer than the limit of 256 MiB";

static enum window_front window_peek(const struct reader_window *window, struct record *record) {
    size_t left = cursor_left(&window->rest);
    *record = record_peek(window->rest);
    if (left < RECORD_HEADER_SIZE) return FRONT_PARTIAL;
    if (!record->type || record->type > UINT16_MAX || record->size < RECORD_HEADER_SIZE)
        return FRONT_NONSENSE;
    if (record->size > RECORD_SIZE_LIMIT) return FRONT_TOO_LONG;
    return record->size <= left ? FRONT_WHOLE : FRONT_PARTIAL;
}

static ssize_t read_input(const struct reader_input *input, char *room) {
    if (input->seekable) {
        size_t size = MIN(READ_SIZE, input->end - MIN(input->offset, input->end));
        return file_read_at(input->descriptor, room, size, input->offset);
    }
    return read(input->descriptor, room, READ_SIZE);
}

// Adds to the outer window, less any hardware trace that is being stepped over.
static enum reader_step outer_fill(struct reader *reader, bool wait, perfclock_error *error) {
    struct reader_input *input = &reader->input;
    struct pollfd readable = {.fd = input->descriptor, .events = POLLIN};
    if (!input->seekable && poll(&readable, 1, wait ? -1 : 0) <= 0) return READER_WOULD_WAIT;
    if (input->seekable) {
        uint64_t skipped = MIN(reader->skip, input->end - MIN(input->offset, input->end));
        input->offset += skipped;
        reader->skip -= skipped;
    }
    char *room = window_make_room(&reader->outer, input->swapped);
    ssize_t got = room ? read_input(input, room) : -1;
    if (got < 0 && (errno == EINTR || errno == EAGAIN)) return READER_WOULD_WAIT;
    if (got < 0) return error_set(error, "cannot be read: %m"), READER_FAILED;
    reader->ended = got == 0;
    input->offset += (uint64_t)got;
    reader->outer.rest.end += got;
    return READER_RECORD;
}

static void outer_skip(struct reader *reader) {
    uint64_t skipped = MIN(reader->skip, cursor_left(&reader->outer.rest));
    cursor_take(&reader->outer.rest, skipped);
    reader->skip -= skipped;
}

static bool is_compressed(const struct record *record) {
    return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

// All compressed records of an input are pieces of one zstd stream, and a record inside it may
// straddle two of them.
static void unpacking_start(struct reader *reader, const struct record *record) {
    reader->packed = record_body(record, NULL);
    if (record->type == RECORD_COMPRESSED2) {
        uint64_t size = cursor_u64(&reader->packed);
        reader->packed = cursor_slice(&reader->packed, MIN(size, cursor_left(&reader->packed)), 1);
    }
    reader->packed_total += cursor_left(&reader->packed);
    reader->unpacking = true;
}

// Adds to the inner window, and stops unpacking when the compressed record has given all that it
// can.
static enum reader_step inner_fill(struct reader *reader, perfclock_error *error) {
    if (!reader->zstd) reader->zstd = ZSTD_createDCtx();
    ZSTD_outBuffer out = {window_make_room(&reader->inner, reader->input.swapped), READ_SIZE, 0};
    if (!reader->zstd || !out.dst) return error_set(error, "cannot be read: %m"), READER_FAILED;
    ZSTD_inBuffer in = {reader->packed.at, cursor_left(&reader->packed), 0};
    size_t result = ZSTD_decompressStream(reader->zstd, &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return reader_fail(reader, "its zstd window is larger than the limit of 128 MiB", error);
    if (ZSTD_isError(result)) return reader_fail(reader, ZSTD_getErrorName(result), error);
    cursor_take(&reader->packed, in.pos);
    reader->inner.rest.end += out.pos;
    reader->unpacked_total += out.pos;
    reader->unpacking = out.pos || cursor_left(&reader->packed);
    if (reader->unpacked_total <= UNPACKED_ALLOWANCE + UNPACKED_RATIO_LIMIT * reader->packed_total)
        return READER_RECORD;
    error_set(error, "unpacks to more than the limit of %d bytes for each compressed byte",
              UNPACKED_RATIO_LIMIT);
    return READER_FAILED;
}

static bool is_blank(const struct cursor *bytes) {
    return !*bytes->at && memcmp(bytes->at, bytes->at + 1, cursor_left(bytes) - 1) == 0;
}

// Bytes that are no record are damage, unless the input has nothing more but their like: text that
// the recorder printed, or the zeros that a crash leaves at the end of a file.
static enum reader_step outer_nonsense(struct reader *reader, bool wait, perfclock_error *error) {
    struct cursor *rest = &reader->outer.rest;
    bool blank = is_blank(rest);
    if (!reader->input.open_ended ||
        !(blank || text_looks_plain((const char *)rest->at, cursor_left(rest))))
        return reader_fail(reader, "no record begins there", error);
    if (reader->ended) return blank ? READER_CUT : READER_STRAY_TEXT;
    // The first few are enough to bring the next bytes back here.
    rest->end = rest->at + RECORD_HEADER_SIZE;
    reader->past_records = true;
    return outer_fill(reader, wait, error);
}

// Decides what the end of the input means. READER_RECORD says that there is more to try after all.
static enum reader_step outer_end(struct reader *reader, struct record *partial,
                                  perfclock_error *error) {
    struct reader_input *input = &reader->input;
    size_t left = cursor_left(&reader->outer.rest);
    if (input->seekable && input->offset < input->end && !reader->overhangs)
        return error_set(error, "shrank while it was read"), READER_FAILED;
    if (!left && !reader->skip)
        return reader->cut || cursor_left(&reader->inner.rest) ? READER_CUT : READER_END;
    if (!input->open_ended) {
        if (private_record_parse(reader->outer.rest, &(struct private_record){0}) == PRIVATE_NONE)
            return reader_fail(reader, "a record reaches beyond the end of the data", error);
        // Our recorder was killed in a commit, just after growing its closing record.
        input->end += partial->size - left;
        input->open_ended = reader->overhangs = true;
        reader->ended = false;
        return READER_RECORD;
    }
    if (left > 1 && text_looks_plain((const char *)partial->bytes, left)) return READER_STRAY_TEXT;
    if (!input->unpack || !is_compressed(partial)) return READER_CUT;
    partial->size = left;
    cursor_take(&reader->outer.rest, left);
    unpacking_start(reader, partial);
    reader->cut = reader->past_records = true;
    return READER_RECORD;
}

// The next record that is not inside another, or with `*taken` false, progress towards it.
static enum reader_step outer_step(struct reader *reader, struct record *record, bool wait,
                                   bool *taken, perfclock_error *error) {
    outer_skip(reader);
    if (!reader->past_records)
        reader->record_offset = reader->input.offset - cursor_left(&reader->outer.rest);
    enum window_front front = window_peek(&reader->outer, record);
    if (front == FRONT_NONSENSE) return outer_nonsense(reader, wait, error);
    if (front == FRONT_TOO_LONG) return reader_fail(reader, too_long, error);
    if (front == FRONT_PARTIAL)
        return reader->ended ? outer_end(reader, record, error) : outer_fill(reader, wait, error);

    cursor_take(&reader->outer.rest, record->size);
    if (record->type == RECORD_AUXTRACE) {
        // The trace lies after the record. Stepping over what is here keeps the quick path right.
        reader->skip = record_word(record, RECORD_HEADER_SIZE);
        outer_skip(reader);
    }
    *taken = !reader->input.unpack || !is_compressed(record);
    if (!*taken) unpacking_start(reader, record);
    return READER_RECORD;
}

static enum reader_step inner_step(struct reader *reader, struct record *record, bool *taken,
                                   perfclock_error *error) {
    enum window_front front = window_peek(&reader->inner, record);
    if (front == FRONT_NONSENSE) return reader_fail(reader, "it unpacks to no record", error);
    if (front == FRONT_TOO_LONG) return reader_fail(reader, too_long, error);
    if (front == FRONT_PARTIAL) return inner_fill(reader, error);
    cursor_take(&reader->inner.rest, record->size);
    *taken = true;
    return READER_RECORD;
}

enum reader_step reader_next_slowly(struct reader *reader, struct record *record, bool wait,
                                    perfclock_error *error) {
    enum reader_step step = READER_RECORD;
    for (bool taken = false; step == READER_RECORD && !taken;)
        step = reader->unpacking ? inner_step(reader, record, &taken, error)
                                 : outer_step(reader, record, wait, &taken, error);
    return step;
}
