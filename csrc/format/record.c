#include "format/record.h"

uint64_t record_unusual_size(struct record record, struct cursor after_header) {
    if (record.type > RECORD_SIMPLEPERF_START && record.type < RECORD_SIMPLEPERF_END)
        return record.size | (uint64_t)record.misc << 16;
    // perf puts tracing data after a short record; old simpleperf puts it inside a long one.
    if (record.type == RECORD_TRACING_DATA && record.size >= RECORD_PEEK_SIZE && record.size <= 16)
        return record.size + cursor_u32(&after_header);
    return record.size;
}
