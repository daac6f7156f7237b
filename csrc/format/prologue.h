// What a recording that is to be written says about itself: its events and its features. Starts as
// all zeros. Everything is in this machine's byte order; the layouts are those of
// tools/perf/Documentation/perf.data-file-format.txt.
//
// Nothing here reports a failed allocation; prologue_failed does, once.
#pragma once

#include "base/buffer.h"
#include "format/features.h"

struct prologue_event {
    struct perf_event_attr attr;
    struct buffer name;
    struct buffer ids; // 64 bits each
};

struct prologue {
    ARRAY(struct prologue_event) events;
    struct buffer features[FEATURE_COUNT]; // payloads; `data` is NULL for one that is absent
    bool failed;
};

// Returns the buffer for its ids, which holds until the next call. The attr is cut or padded to
// 128 bytes, the most that perf 6.1 reads. The EVENT_DESC feature is made from the events.
struct buffer *prologue_add_event(struct prologue *prologue, const struct perf_event_attr *attr,
                                  const char *name);
// Makes a feature present and empty, and returns the buffer for its payload.
struct buffer *prologue_feature(struct prologue *prologue, enum feature feature);
void prologue_set_clock_data(struct prologue *prologue, const struct clock_data *data);
bool prologue_failed(const struct prologue *prologue);
void prologue_free(struct prologue *prologue);

// Appends a string as features hold them: a 32-bit size, then padded text.
void encode_sized_text(struct buffer *out, const char *text);
// Appends the payload of the EVENT_DESC feature.
void prologue_write_event_descriptions(const struct prologue *prologue, struct buffer *out);
// Appends the records with which pipe format begins, after its 16-byte header.
void prologue_write_records(const struct prologue *prologue, struct buffer *out);
