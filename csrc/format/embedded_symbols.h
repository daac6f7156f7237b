// The symbol tables that simpleperf puts in a recording: its features "file" and "file2", described
// in its record_file_format.h and record_file.proto.
#pragma once

#include "base/cursor.h"

enum { FEATURE_SIMPLEPERF_FILE = 128, FEATURE_SIMPLEPERF_FILE2 = 132 };

enum embedded_file_type {
    EMBEDDED_KERNEL,
    EMBEDDED_MODULE,
    EMBEDDED_ELF,
    EMBEDDED_DEX,
    EMBEDDED_SYMBOL_MAP,
};

struct embedded_file {
    struct text path;
    uint64_t type;
    uint64_t lowest_address; // of its code, as its symbols count
    uint64_t lowest_offset;  // where that is in the file, or in a loaded module
    bool has_offset;         // old versions leave it out

    bool is_message; // of protocol buffers, as in "file2"
    struct cursor symbols;
};

struct embedded_symbol {
    uint64_t start, size;
    struct text name;
};

// Each is false at the end. `overrun` is then set on the feature if an entry was broken.
bool embedded_next_file(struct cursor *feature, unsigned number, struct embedded_file *file);
bool embedded_next_symbol(struct embedded_file *file, struct embedded_symbol *symbol);
