// The header of a perf.data file or pipe.
#pragma once

#include "base/warnings.h"
#include "format/catalog.h"

// Where the records of a file lie.
struct data_section {
    uint64_t offset, size;
    bool unfinished; // the header was never completed, so the records run to the end of the file
    bool cut;        // the file ends before its records or its features do
    bool has_parts;  // it heads a directory, whose other files hold the samples
};

// Sets the catalog's byte order and format from the first PIPE_HEADER_SIZE bytes, or the fewer that
// there are. Errors here are phrases to follow the path, such as "is empty".
bool header_identify(struct catalog *catalog, const void *start, size_t size,
                     perfclock_error *error);

// Reads the attrs and features of an identified file that is not in pipe format. A broken feature
// costs only a warning.
bool header_read(struct catalog *catalog, int descriptor, uint64_t file_size,
                 struct data_section *data, struct warnings *warnings, perfclock_error *error);
