// The layout is `struct perf_file_header` in perf.data-file-format.txt: magic, its own size, the
// stride of the attrs, three sections (attrs, data, event types) and a bitmap of features.
#include "format/header.h"

#include "base/system.h"
#include "base/text.h"

#include <inttypes.h>

enum { MAGIC_SIZE = 8, HEADER_SIZE_WITHOUT_FEATURES = 72, SECTION_SIZE = 16, EVENT_TYPE_SIZE = 72 };
#define HEADER_PART_LIMIT MIB(1024)

struct section {
    uint64_t offset, size;
};

struct header_reader {
    struct catalog *catalog;
    int descriptor;
    uint64_t file_size;
    uint64_t budget; // sections do not overlap, so together they are no larger than the file
    struct warnings *warnings;
    perfclock_error *error;
};

static bool is_header_size(uint64_t size) {
    return size == PIPE_HEADER_SIZE || (size >= HEADER_SIZE_WITHOUT_FEATURES && size <= 4096);
}

static bool refuse_foreign(const char *start, size_t size, perfclock_error *error) {
    static const struct {
        const char *magic, *what;
    } wrappers[] = {
        {"\x1f\x8b", "compressed with gzip"},  {"\x28\xb5\x2f\xfd", "compressed with zstd"},
        {"\xfd\x37zXZ", "compressed with xz"}, {"BZh", "compressed with bzip2"},
        {"PK\3\4", "a zip archive"},
    };
    for (size_t index = 0; index < LENGTH_OF(wrappers); index++) {
        size_t length = strlen(wrappers[index].magic);
        if (size >= length && memcmp(start, wrappers[index].magic, length) == 0)
            return error_set(error, "is %s; unpack it first", wrappers[index].what);
    }
    if (text_looks_plain(start, size))
        return error_set(error, "is a text file, not a perf.data recording");
    return error_set(error, "is not a perf.data recording: it does not begin with PERFILE2");
}

bool header_identify(struct catalog *catalog, const void *start, size_t size,
                     perfclock_error *error) {
    static const char *const magics[] = {"PERFILE2", "2ELIFREP", "PERFFILE", "ELIFFREP"};
    if (!size) return error_set(error, "is empty");
    size_t index = 0;
    while (index < LENGTH_OF(magics) && memcmp(start, magics[index], MIN(size, MAGIC_SIZE)) != 0)
        index++;
    if (index == LENGTH_OF(magics)) return refuse_foreign(start, size, error);
    if (size < PIPE_HEADER_SIZE) return error_set(error, "is cut off within its header");

    // The old magic does not tell the byte order, but the size that follows it always does.
    struct cursor cursor = cursor_ahead(cursor_over(start, size, false), MAGIC_SIZE);
    uint64_t header_size = cursor_u64(&cursor);
    catalog->old_magic = index >= 2;
    catalog->swapped = !is_header_size(header_size);
    if (catalog->swapped) header_size = __builtin_bswap64(header_size);
    catalog->is_pipe = header_size == PIPE_HEADER_SIZE;
    return is_header_size(header_size) || error_set(error, "has a damaged header");
}

static struct section take_section(struct cursor *cursor) {
    uint64_t offset = cursor_u64(cursor);
    return (struct section){offset, cursor_u64(cursor)};
}

static bool section_is_inside(const struct header_reader *reader, struct section section) {
    return section.offset <= reader->file_size &&
           section.size <= reader->file_size - section.offset;
}

// Whether a section can be read, in which case it is charged to the budget.
static bool section_claim(struct header_reader *reader, struct section section) {
    if (!section_is_inside(reader, section) ||
        section.size > MIN(reader->budget, HEADER_PART_LIMIT))
        return false;
    reader->budget -= section.size;
    return true;
}

static bool section_read(struct header_reader *reader, struct section section, void *to) {
    if (!to) return error_out_of_memory(reader->error);
    ssize_t got = file_read_at(reader->descriptor, to, section.size, section.offset);
    if (got < 0) return error_set(reader->error, "cannot be read: %m");
    return (uint64_t)got == section.size || error_set(reader->error, "shrank while it was read");
}

static bool section_load(struct header_reader *reader, struct section section, const char *what,
                         struct cursor *contents) {
    if (section.size && !section_claim(reader, section))
        return error_set(reader->error, "is cut off or damaged: its %s lie beyond its end", what);
    void *bytes = arena_allocate(&reader->catalog->arena, section.size);
    *contents = cursor_over(bytes, bytes ? section.size : 0, reader->catalog->swapped);
    return section_read(reader, section, bytes);
}

// Each attr is followed, at the end of its stride, by the section that holds its ids.
static bool read_attrs(struct header_reader *reader, struct section section, uint64_t stride) {
    if (stride < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || section.size < stride)
        return error_set(reader->error, "has a damaged header: it describes no events");
    struct cursor attrs = {0}, ids = {0};
    if (!section_load(reader, section, "events", &attrs)) return false;
    while (cursor_left(&attrs) >= stride) {
        struct cursor bytes = cursor_slice(&attrs, stride - SECTION_SIZE, 1);
        perfclock_error cause;
        struct attr *attr = catalog_add_attr(reader->catalog, &bytes, &cause);
        if (!attr) return error_set(reader->error, "cannot be read: %s", cause.message);
        if (!section_load(reader, take_section(&attrs), "event ids", &ids) ||
            !catalog_add_ids(reader->catalog, attr, ids, reader->error))
            return false;
    }
    return true;
}

static bool read_event_types(struct header_reader *reader, struct section section) {
    struct cursor entries = {0};
    if (!section_load(reader, section, "event types", &entries))
        warnings_add(reader->warnings, "the table of event types is broken, and was skipped");
    while (cursor_left(&entries) >= EVENT_TYPE_SIZE) {
        struct cursor entry = cursor_slice(&entries, 1, EVENT_TYPE_SIZE);
        if (!catalog_add_event_type(reader->catalog, entry, reader->error)) return false;
    }
    return true;
}

// The bitmap is an array of the recorder's `long`, whose width matters on a big-endian machine and
// is not recorded. Nearly all features are numbered from 3 to 31, and none from 35 to 63, so it is
// plain which half of the first word comes first.
static void take_bitmap(struct cursor *header, uint64_t words[FEATURE_COUNT / 64]) {
    for (size_t index = 0; index < FEATURE_COUNT / 64; index++) words[index] = cursor_u64(header);
    uint32_t high = (uint32_t)(words[0] >> 32), low = (uint32_t)words[0];
    bool narrow = !low || __builtin_popcount(high >> 3) > __builtin_popcount(low >> 3);
    if (!narrow || !is_big_endian(header->swapped)) return;
    for (size_t index = 0; index < FEATURE_COUNT / 64; index++)
        words[index] = words[index] << 32 | words[index] >> 32;
}

// The table has a section for each bit that is set, and lies right after the data.
static bool read_features(struct header_reader *reader, const uint64_t *bitmap,
                          struct data_section *data) {
    uint8_t bytes[FEATURE_COUNT * SECTION_SIZE];
    ssize_t got = file_read_at(reader->descriptor, bytes, sizeof bytes, data->offset + data->size);
    if (got < 0) return error_set(reader->error, "cannot be read: %m");
    struct cursor table = cursor_over(bytes, (size_t)got, reader->catalog->swapped);
    // Features that reach beyond the file mean a cut, unless a later one shows that it goes on.
    unsigned beyond = 0;
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!(bitmap[feature / 64] >> feature % 64 & 1)) continue;
        struct section section = take_section(&table);
        if (table.overrun || !section_claim(reader, section)) {
            if (!beyond) beyond = feature + 1;
            continue;
        }
        if (beyond && section.size)
            warnings_add(reader->warnings, "feature %u lies outside the file, and was skipped",
                         beyond - 1);
        if (section.size) beyond = 0;
        void *payload = catalog_add_feature(reader->catalog, feature, section.size);
        if (!section_read(reader, section, payload)) return false;
    }
    data->cut = beyond;
    return true;
}

// A recorder sets the size of the data only when it stops. With no records it is zero as well, but
// then a table of features follows at once, and its first word is an offset, not a record header.
static bool is_unfinished(const struct header_reader *reader, const struct data_section *data) {
    if (data->size) return false;
    uint8_t bytes[SECTION_SIZE] = {0};
    file_read_at(reader->descriptor, bytes, sizeof bytes, data->offset);
    struct cursor cursor = cursor_over(bytes, sizeof bytes, reader->catalog->swapped);
    struct section first = take_section(&cursor);
    return first.offset <= data->offset || !section_is_inside(reader, first);
}

bool header_read(struct catalog *catalog, int descriptor, uint64_t file_size,
                 struct data_section *data, struct warnings *warnings, perfclock_error *error) {
    struct header_reader reader = {catalog, descriptor, file_size, file_size, warnings, error};
    uint8_t bytes[FILE_HEADER_SIZE];
    ssize_t got = file_read_at(descriptor, bytes, sizeof bytes, 0);
    if (got < 0) return error_set(error, "cannot be read: %m");
    struct cursor header = cursor_over(bytes, (size_t)got, catalog->swapped);
    cursor_take(&header, MAGIC_SIZE);
    uint64_t header_size = cursor_u64(&header), stride = cursor_u64(&header);
    struct section attrs = take_section(&header), records = take_section(&header);
    struct section event_types = take_section(&header);
    uint64_t bitmap[FEATURE_COUNT / 64] = {0};
    if (header_size >= FILE_HEADER_SIZE) take_bitmap(&header, bitmap);
    if (header.overrun) return error_set(error, "is cut off within its header");
    if (records.offset < header_size)
        return error_set(error, "has a damaged header: its records would begin inside it");
    if (!read_attrs(&reader, attrs, stride) || !read_event_types(&reader, event_types))
        return false;

    *data = (struct data_section){records.offset, records.size,
                                  .has_parts = bitmap[0] >> FEATURE_DIR_FORMAT & 1};
    data->unfinished = is_unfinished(&reader, data);
    data->cut = !section_is_inside(&reader, records);
    if (!data->unfinished && !data->cut) return read_features(&reader, bitmap, data);
    data->offset = MIN(data->offset, file_size);
    data->size = file_size - data->offset;
    return true;
}
