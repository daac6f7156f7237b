#include "stream/symbols.h"

#include "format/embedded_symbols.h"
#include "stream/frames.h"
#include "stream/recording.h"

#include <stdlib.h>
#include <time.h>

// ---- Briefing the library ----

// The times of files are compared with the recording's only if a clock gave those, not a guess.
static bool has_measured_times(const perfclock_recording *recording) {
    const char *source = perfclock_recording_clock_source(recording);
    return strcmp(source, "anchor") != 0 && strcmp(source, "header") != 0;
}

// Copying a file moves its mtime, so the last record bounds that, with time for perf to finish.
static int64_t finished_at_ns(perfclock_recording *recording) {
    if (recording->is_stream) return 0;
    int64_t last_ns, offset_ns = recording->reference.offset_ns;
    bool known = has_measured_times(recording) && time_is_real(recording->survey.greatest_key) &&
                 !recording->survey.packed &&
                 perfclock_recording_to_wall(recording, recording->survey.greatest_key, &last_ns) &&
                 !__builtin_sub_overflow(last_ns, offset_ns, &last_ns) &&
                 !__builtin_add_overflow(last_ns, 10 * NS_PER_SECOND, &last_ns);
    return known ? MIN(last_ns, recording->modified_ns) : recording->modified_ns;
}

static struct embedded *begin_embedded(struct library *library, const struct embedded_file *file) {
    uint64_t bias = file->lowest_address - (file->has_offset ? file->lowest_offset : 0);
    switch (file->type) {
    case EMBEDDED_ELF:
        return library_embed(library, file->path,
                             file->has_offset ? EMBEDDED_IN_FILE : EMBEDDED_IN_MAPPING, bias);
    case EMBEDDED_DEX: return library_embed(library, file->path, EMBEDDED_IN_FILE, 0);
    case EMBEDDED_MODULE:
        if (file->has_offset) return library_embed(library, file->path, EMBEDDED_IN_MAPPING, bias);
        break;
    default: break;
    }
    return library_embed(library, file->path, EMBEDDED_ABSOLUTE, 0);
}

static void embed_symbols(perfclock_recording *recording, unsigned number) {
    struct cursor feature = recording->catalog.features[number];
    for (struct embedded_file file; embedded_next_file(&feature, number, &file);) {
        struct embedded *embedded = begin_embedded(recording->library, &file);
        struct embedded_symbol symbol;
        while (embedded && embedded_next_symbol(&file, &symbol))
            if (!embedded_add(embedded, symbol.start, symbol.size, symbol.name)) return;
    }
    if (feature.overrun)
        warnings_add(&recording->warnings, "the symbols that simpleperf embedded are damaged");
}

void recording_brief_library(perfclock_recording *recording) {
    if (!has_measured_times(recording))
        library_describe_origin(recording->library, NULL, NULL, NULL,
                                recording->is_stream ? INT64_MAX : recording->modified_ns);
    library_describe_times(recording->library, finished_at_ns(recording),
                           perfclock_recording_clock_id(recording) == CLOCK_MONOTONIC);
    embed_symbols(recording, FEATURE_SIMPLEPERF_FILE);
    embed_symbols(recording, FEATURE_SIMPLEPERF_FILE2);
}

// ---- What lacks symbols ----

struct perfclock_census {
    struct map unresolved; // an object, or NULL for none -> how many samples
    bool failed;
};

perfclock_census *perfclock_census_new(void) {
    return calloc(1, sizeof(perfclock_census));
}

void perfclock_census_free(perfclock_census *census) {
    if (census) map_free(&census->unresolved);
    free(census);
}

void perfclock_census_add(perfclock_census *census, const perfclock_batch *batch) {
    for (const perfclock_row *row = batch->rows; row < batch->rows + batch->count; row++) {
        const perfclock_frame *frame =
            row->has & PERFCLOCK_HAS_IP ? perfclock_row_frame(row) : NULL;
        if (!frame || frame->resolved) continue;
        struct map_slot *slot = map_insert(&census->unresolved, (uintptr_t)frame->code.object, 0);
        if (slot) slot->number++;
        census->failed |= !slot;
    }
}

void perfclock_census_report(const perfclock_census *census, perfclock_values *report) {
    report->failed |= census->failed;
    values_begin_list(report, NULL);
    MAP_EACH (slot, &census->unresolved) {
        const struct object *object = (const struct object *)(uintptr_t)slot->first;
        const char *reason =
            object ? object_problem(object) : "nothing was recorded as mapped there";
        values_begin_table(report, NULL);
        values_string(report, "dso", object ? object_name(object)->text : "[unknown]");
        values_unsigned(report, "samples", slot->number);
        values_string(report, "reason", reason ? reason : "no symbol covers these addresses");
        values_end(report);
    }
    values_end(report);
}

// ---- Archives ----

void perfclock_batch_load_objects(const perfclock_batch *batch) {
    for (const perfclock_row *row = batch->rows; row < batch->rows + batch->count; row++) {
        uint32_t count;
        if (row->has & PERFCLOCK_HAS_IP) perfclock_row_frame(row);
        perfclock_row_stack(row, &count);
    }
}

bool perfclock_recording_archive(perfclock_recording *recording, const char *folder,
                                 perfclock_values *report, perfclock_error *error) {
    return library_archive(recording->library, folder, report, error);
}
