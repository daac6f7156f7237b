// The names are those of `perf list`, by the numbers in <linux/perf_event.h>.
#include "format/event_name.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

static const char *const hardware_names[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};

static const char *const software_names[] = {
    "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
    "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
};

static void append_cache_name(uint64_t config, struct buffer *out) {
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const accesses[] = {"loads", "stores", "prefetches"};
    static const char *const misses[] = {"load-misses", "store-misses", "prefetch-misses"};
    uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8);
    uint8_t result = (uint8_t)(config >> 16);
    if (cache >= LENGTH_OF(caches))
        buffer_append_string(out, "unknown-ext-hardware-cache-type");
    else if (operation >= LENGTH_OF(accesses))
        buffer_append_string(out, "unknown-ext-hardware-cache-op");
    else if (result > PERF_COUNT_HW_CACHE_RESULT_MISS)
        buffer_append_string(out, "unknown-ext-hardware-cache-result");
    else
        buffer_printf(out, "%s-%s", caches[cache], (result ? misses : accesses)[operation]);
}

// The letters say what is counted, so they appear only when something is left out.
static void append_modifiers(const struct perf_event_attr *fields, struct buffer *out) {
    size_t start = out->length;
    buffer_append_byte(out, ':');
    bool some_levels = fields->exclude_kernel || fields->exclude_user || fields->exclude_hv;
    if (some_levels && !fields->exclude_kernel) buffer_append_byte(out, 'k');
    if (some_levels && !fields->exclude_user) buffer_append_byte(out, 'u');
    if (some_levels && !fields->exclude_hv) buffer_append_byte(out, 'h');
    buffer_repeat(out, 'p', fields->precise_ip);
    // perf shows these two when leaving out guests goes together with having any other modifier.
    if (fields->exclude_host || fields->exclude_guest == (some_levels || fields->precise_ip)) {
        if (!fields->exclude_host) buffer_append_byte(out, 'H');
        if (!fields->exclude_guest) buffer_append_byte(out, 'G');
    }
    if (out->length == start + 1) out->length = start;
}

void event_name_append(const struct attr *attr, struct buffer *out) {
    const struct perf_event_attr *fields = &attr->fields;
    uint64_t config = fields->config;
    uint32_t generic = (uint32_t)config; // the upper half picks a PMU on a hybrid machine
    switch (fields->type) {
    case PERF_TYPE_HARDWARE:
        buffer_append_string(out, generic < LENGTH_OF(hardware_names) ? hardware_names[generic]
                                                                      : "unknown-hardware");
        break;
    case PERF_TYPE_SOFTWARE:
        buffer_append_string(out, config < LENGTH_OF(software_names) ? software_names[config]
                                                                     : "unknown-software");
        break;
    case PERF_TYPE_HW_CACHE: append_cache_name(config, out); break;
    case PERF_TYPE_RAW: buffer_printf(out, "raw 0x%" PRIx64, config); break;
    case PERF_TYPE_BREAKPOINT:
        buffer_printf(out, "mem:0x%" PRIx64 ":%s%s%s", (uint64_t)fields->bp_addr,
                      fields->bp_type & HW_BREAKPOINT_R ? "r" : "",
                      fields->bp_type & HW_BREAKPOINT_W ? "w" : "",
                      fields->bp_type & HW_BREAKPOINT_X ? "x" : "");
        break;
    case PERF_TYPE_TRACEPOINT: buffer_append_string(out, "unknown tracepoint"); return;
    default: buffer_printf(out, "unknown attr type: %" PRIu32, fields->type); return;
    }
    append_modifiers(fields, out);
}
