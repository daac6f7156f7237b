// The features that reading itself depends on. Layouts: perf.data-file-format.txt.
#pragma once

#include "base/warnings.h"
#include "format/catalog.h"

// A string as features hold them: a 32-bit size, then padded text.
static inline struct text cursor_sized_text(struct cursor *cursor) {
    return cursor_text(cursor, cursor_u32(cursor));
}

// The text of a feature that is one string; `start` is NULL if it is absent, empty or broken.
struct text feature_text(const struct catalog *catalog, unsigned feature);

// Whether feature 3 is the clock reference proposed in 2010, rather than a host name.
bool feature_is_legacy_reference(const struct catalog *catalog);

// Gives each attr that has no label the one in EVENT_DESC. False if that is broken.
bool feature_label_attrs(struct catalog *catalog);

struct recorded_build_id {
    struct text path;
    uint8_t size, bytes[20];
    bool guest; // of a virtual machine's, so the path is not one of the host's
};

// Reads one entry of the BUILD_ID feature, or a BUILD_ID record: they are laid out alike. False at
// the end, with `overrun` set if an entry was broken.
bool feature_next_build_id(struct cursor *entries, struct recorded_build_id *entry);

struct clock_data {
    uint32_t version; // only 1 is known; the rest means nothing otherwise
    int32_t clock_id;
    uint64_t wall_ns, event_ns;
};

// False if the feature is absent or too short.
bool feature_clock_data(const struct catalog *catalog, struct clock_data *data);
