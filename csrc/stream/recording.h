// An open recording: what is known about it as a whole, and what all passes over it share.
//
// A decoding thread reads the catalog, the events and the clock, which a file's survey has settled
// by then, and adds to the names, the warnings and the library, which are locked. A stream changes
// as it is read, so it is decoded on the program's thread.
#pragma once

#include "base/names.h"
#include "base/warnings.h"
#include "format/catalog.h"
#include "stream/reference.h"
#include "stream/survey.h"

struct record_source;

struct perfclock_recording {
    uint32_t shares; // the program's, and one for each feed
    char *path;      // as messages name it
    struct names names;
    struct warnings warnings;
    struct catalog catalog;

    ARRAY(struct part) parts; // a file's records; a directory has several, and a stream none
    struct order *stream;     // a stream's records, until a feed takes them over
    int stream_descriptor;    // ours to close, or -1
    bool is_stream, closed;
    int64_t modified_ns; // the file's mtime, or 0
    struct survey survey;
    bool surveyed;
    unsigned windows;              // how many passes have begun at a time other than the start
    struct seek_index *seek_index; // once they are several

    ARRAY(perfclock_event *) events; // one for each attr
    struct tracepoints *tracepoints;
    const perfclock_name *host;
    struct reference reference;
    struct library *library;
    struct frames *frames;
};

// A recording with no input yet.
perfclock_recording *recording_new(const char *path, const perfclock_open_options *options,
                                   perfclock_error *error);
// Makes it a stream, and reads until it has described itself. Takes the source over, even if NULL.
bool recording_start_stream(perfclock_recording *recording, struct record_source *source,
                            perfclock_error *error);
// Takes from the catalog what does not need a survey: the host, and what finds symbols.
void recording_describe(perfclock_recording *recording);
// Puts the path before the phrase that the error holds. Returns false.
bool recording_blame(const perfclock_recording *recording, perfclock_error *error);
