// Cuts a file or a pipe into records, in the order in which they were written, and unpacks those
// that are compressed.
#pragma once

#include "base/buffer.h"
#include "format/record.h"

enum reader_step {
    READER_RECORD,
    READER_WOULD_WAIT, // a pipe has nothing more yet
    READER_END,
    READER_STRAY_TEXT, // the end, but for some text after the last record of a pipe
    READER_CUT,        // the end, in the middle of a record
    READER_FAILED,
};

struct reader_input {
    int descriptor;
    bool seekable;
    bool swapped;
    bool open_ended; // nothing says where the records end, so the last may be cut short
    bool unpack;     // otherwise compressed records are delivered as they are
    uint64_t offset; // of the first record
    uint64_t end;    // of the records, if seekable
};

// Bytes that were read or unpacked, and how far records have been taken from them.
struct reader_window {
    struct buffer bytes;
    struct cursor rest;
};

// Starts as all zeros but for `input`.
struct reader {
    struct reader_input input; // whose offset moves on, to just after the outer window
    struct reader_window outer, inner;
    uint64_t skip;     // how much of a hardware trace is still to be stepped over
    bool ended;        // the input has no more bytes
    bool cut;          // and stopped within a compressed record
    bool past_records; // so `record_offset` stays where the last of them ended
    bool overhangs;    // the last record goes on past the data, and perhaps past the file
    struct ZSTD_DCtx_s *zstd;
    struct cursor packed; // what is left of the compressed record being unpacked
    bool unpacking;
    uint64_t packed_total, unpacked_total;
    // In the input: of the latest record or fault, or of what it was packed in.
    uint64_t record_offset;
};

enum reader_step reader_next_slowly(struct reader *reader, struct record *record, bool wait,
                                    perfclock_error *error);

// What is in memory after the latest record. A caller may take whole records of the kernel's from
// its front.
ALWAYS_INLINE struct cursor *reader_rest(struct reader *reader) {
    return reader->unpacking ? &reader->inner.rest : &reader->outer.rest;
}

// Gives the next record, whose bytes last until the next call. Without `wait`, a pipe is read only
// if that will not block. An error is a phrase to follow the path.
ALWAYS_INLINE enum reader_step reader_next(struct reader *reader, struct record *record, bool wait,
                                           perfclock_error *error) {
    struct cursor *rest = reader_rest(reader);
    struct record next = record_peek(*rest);
    if (LIKELY(next.type - 1 < RECORD_ATTR && next.size >= RECORD_HEADER_SIZE &&
               next.size <= cursor_left(rest))) {
        if (!reader->unpacking) reader->record_offset = reader->input.offset - cursor_left(rest);
        rest->at += next.size;
        *record = next;
        return READER_RECORD;
    }
    struct record slow;
    enum reader_step step = reader_next_slowly(reader, &slow, wait, error);
    *record = slow;
    return step;
}

// Goes on from a later record of a file that is not being unpacked.
void reader_seek(struct reader *reader, uint64_t offset);
// Sets the error for damage in the latest record, and returns READER_FAILED.
enum reader_step reader_fail(const struct reader *reader, const char *cause,
                             perfclock_error *error);
void reader_free(struct reader *reader);
