// The text that perf prints for a tracepoint's sample.
#pragma once

#include "format/print_plan.h"

// For the tracepoints of one recording, on one thread. Starts as all zeros but for the first two.
struct trace_printer {
    // The kernel function that covers an address, or NULL.
    const perfclock_name *(*find_function)(void *context, uint64_t address, uint64_t *offset);
    void *context;
    struct map plans;   // tracepoint -> its first step
    struct map strings; // a kernel address -> the constant text there
    bool strings_read;
    struct arena arena;
};

// Text from the recording is made safe to show.
void trace_printer_append(struct trace_printer *printer, const struct tracepoint *tracepoint,
                          const struct cursor *raw, struct buffer *out);
void trace_printer_free(struct trace_printer *printer);

// Appends what a field holds as %pI4, %pM, %pU and their kin show it.
void print_pointee(const char *extension, struct cursor bytes, struct buffer *out);
