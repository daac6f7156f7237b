#include "stream/recording.h"

#include "format/describe.h"
#include "format/features.h"
#include "format/tracepoint.h"
#include "stream/events.h"
#include "stream/frames.h"
#include "stream/order.h"
#include "stream/seek_index.h"
#include "symbol/library.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONG_SURVEY MIB(16)

perfclock_recording *recording_new(const char *path, const perfclock_open_options *options,
                                   perfclock_error *error) {
    perfclock_recording *recording = calloc(1, sizeof *recording);
    if (!recording) return error_out_of_memory(error), NULL;
    struct library_options finding = {.symfs = options->symfs,
                                      .kallsyms = options->kallsyms,
                                      .vmlinux = options->vmlinux,
                                      .demangle = options->demangle};
    recording->shares = 1;
    recording->stream_descriptor = -1;
    recording->reference.offset_ns = options->offset_ns;
    recording->path = strdup(path);
    recording->library = library_new(&recording->names, &recording->warnings, &finding);
    recording->frames = frames_new(recording, options);
    if (recording->path && recording->library && recording->frames) return recording;
    perfclock_recording_free(recording);
    return error_out_of_memory(error), NULL;
}

void perfclock_recording_close(perfclock_recording *recording) {
    if (!recording || recording->closed) return;
    recording->closed = true;
    order_free(recording->stream);
    recording->stream = NULL;
    seek_index_close(recording->seek_index);
    ARRAY_EACH (part, &recording->parts) close(part->input.descriptor);
    if (recording->stream_descriptor >= 0) close(recording->stream_descriptor);
    if (recording->library) library_rest(recording->library);
}

void perfclock_recording_free(perfclock_recording *recording) {
    if (!recording || !share_drop(&recording->shares)) return;
    perfclock_recording_close(recording);
    seek_index_free(recording->seek_index);
    frames_free(recording->frames);
    library_free(recording->library);
    reference_free(&recording->reference);
    tracepoints_free(recording->tracepoints);
    ARRAY_EACH (part, &recording->parts) free(part->extents.items);
    free(recording->parts.items);
    free(recording->events.items);
    catalog_free(&recording->catalog);
    warnings_free(&recording->warnings);
    names_free(&recording->names);
    free(recording->path);
    free(recording);
}

bool recording_blame(const perfclock_recording *recording, perfclock_error *error) {
    perfclock_error phrase = *error;
    return error_set(error, "%s %s", recording->path, phrase.message);
}

static const perfclock_name *feature_name(perfclock_recording *recording, unsigned feature) {
    struct text text = feature_text(&recording->catalog, feature);
    return text.start ? names_intern(&recording->names, text.start, text.length) : NULL;
}

static const char *text_of(const perfclock_name *name) {
    return name ? name->text : NULL;
}

void recording_describe(perfclock_recording *recording) {
    features_check(&recording->catalog, &recording->warnings);
    recording->host = feature_name(recording, FEATURE_HOSTNAME);
    library_describe_origin(recording->library, text_of(feature_name(recording, FEATURE_OSRELEASE)),
                            text_of(feature_name(recording, FEATURE_ARCH)),
                            text_of(recording->host), 0);
    survey_declare_build_ids(recording, recording->catalog.features[FEATURE_BUILD_ID]);
}

// Draws the conclusions that wait for a file's survey, or for the start of a stream.
static bool recording_settle(perfclock_recording *recording, perfclock_error *error) {
    if (!recording->catalog.attrs.count) {
        if (recording->survey.failed)
            *error = recording->survey.failure;
        else
            error_set(error, "ends before it describes any event");
        return recording_blame(recording, error);
    }
    if (recording->catalog.is_pipe) recording_describe(recording);
    if (!events_update(recording, error) || !reference_settle(recording, error)) return false;
    library_describe_origin(recording->library, NULL, NULL, NULL, reference_start(recording));
    recording->surveyed = true;
    return true;
}

bool recording_start_stream(perfclock_recording *recording, struct record_source *source,
                            perfclock_error *error) {
    recording->is_stream = recording->catalog.is_pipe = true;
    recording->stream = order_new(&recording->catalog);
    if (!order_add_source(recording->stream, source)) return error_out_of_memory(error);
    while (!recording->survey.described && !order_sources_ended(recording->stream))
        order_pull(recording->stream, -1);
    return recording_settle(recording, error);
}

// Scripts read a tracepoint for its fields, and seldom for its address.
static bool samples_code(const perfclock_recording *recording) {
    bool code = false;
    ARRAY_EACH (attr, &recording->catalog.attrs)
        code |= attr_samples(*attr, PERF_SAMPLE_CALLCHAIN) || !attr_samples(*attr, PERF_SAMPLE_RAW);
    return code;
}

bool perfclock_recording_survey(perfclock_recording *recording, perfclock_error *error) {
    if (recording->surveyed) return true;
    if (recording->closed) return error_set(error, "%s is closed", recording->path);
    // The second core is idle during a long survey, so it starts on what a script may ask for next.
    bool guess = recording->parts.items->input.end >= LONG_SURVEY && samples_code(recording) &&
                 !library_is_prefetching(recording->library);
    if (guess) perfclock_recording_expect_symbols(recording);
    survey_file(recording);
    if (guess) library_pause_prefetch(recording->library);
    return recording_settle(recording, error);
}

bool perfclock_recording_totals(perfclock_recording *recording, perfclock_totals *totals,
                                perfclock_error *error) {
    if (!perfclock_recording_survey(recording, error)) return false;
    if (recording->survey.packed && recording->closed)
        return error_set(error, "%s is closed", recording->path);
    survey_unpack(recording);
    *totals = survey_totals(&recording->survey);
    return true;
}

void perfclock_recording_expect_symbols(perfclock_recording *recording) {
    bool kernel = false;
    ARRAY_EACH (attr, &recording->catalog.attrs) kernel |= !(*attr)->fields.exclude_kernel;
    if (kernel && !recording->closed) library_prefetch_kernel(recording->library);
}

bool perfclock_recording_share_symbols(perfclock_recording *recording,
                                       perfclock_recording *lender) {
    return library_share_kernel(recording->library, lender->library);
}

bool perfclock_recording_awaits_symbols(const perfclock_recording *recording) {
    return library_is_prefetching(recording->library);
}

bool perfclock_recording_reads(const perfclock_recording *recording, const char *path) {
    struct stat named, own;
    if (recording->closed || stat(path, &named) != 0) return false;
    ARRAY_EACH (part, &recording->parts)
        if (fstat(part->input.descriptor, &own) == 0 && own.st_dev == named.st_dev &&
            own.st_ino == named.st_ino)
            return true;
    return false;
}

bool perfclock_recording_is_stream(const perfclock_recording *recording) {
    return recording->is_stream;
}

const perfclock_name *perfclock_recording_host(const perfclock_recording *recording) {
    return recording->host;
}

const char *perfclock_recording_warning(perfclock_recording *recording, uint32_t index) {
    return warnings_get(&recording->warnings, index);
}

const perfclock_event *perfclock_recording_event(perfclock_recording *recording, uint32_t index) {
    return index < recording->events.count ? recording->events.items[index] : NULL;
}
