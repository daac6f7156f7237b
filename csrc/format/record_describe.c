// The kernel's layouts are in <linux/perf_event.h>, the recorder's in libperf's <perf/event.h>, and
// simpleperf's in its record.h.
#include "format/counters.h"
#include "format/describe.h"
#include "format/features.h"
#include "format/layout.h"
#include "format/private_record.h"
#include "format/task_record.h"

#include <sys/mman.h>

#define THROTTLE LAYOUT(PADDING(8), U64("id"), U64("stream_id"))
#define FORK LAYOUT(PADDING(4), S32("parent_pid"), PADDING(4), S32("parent_tid"))

// The records that need no more than a layout, and the leading members of some others.
static const struct {
    uint32_t type;
    const struct member *layout;
} layouts[] = {
    {RECORD_SWITCH_CPU_WIDE, LAYOUT(S32("other_pid"), S32("other_tid"))},
    {RECORD_LOST, LAYOUT(U64("id"), U64("count"))},
    {RECORD_LOST_SAMPLES, LAYOUT(U64("count"))},
    {RECORD_COMM, LAYOUT(PADDING(8), TEXT("name", 0))},
    {RECORD_FORK, FORK},
    {RECORD_EXIT, FORK},
    {RECORD_THROTTLE, THROTTLE},
    {RECORD_UNTHROTTLE, THROTTLE},
    {RECORD_AUX, LAYOUT(U64("offset"), U64("size"))},
    {RECORD_CGROUP, LAYOUT(U64("id"), TEXT("path", 0))},
    {RECORD_TEXT_POKE, LAYOUT(ADDRESS("address"))},
    {RECORD_AUX_OUTPUT_HW_ID, LAYOUT(U64("hardware_id"))},
    {RECORD_CALLCHAIN_DEFERRED, LAYOUT(U64("cookie"), LIST("addresses", 8, ADDRESS(NULL)))},
    {RECORD_EVENT_TYPE, LAYOUT(U64("config"), TEXT("name", 0))},
    {RECORD_TRACING_DATA, LAYOUT(U32("size"))},
    {RECORD_ID_INDEX, LAYOUT(LIST("ids", 8, U64("id"), U64("index"), S64("cpu"), S64("tid")))},
    {RECORD_AUXTRACE_INFO, LAYOUT(U32("kind"), PADDING(4), LIST("words", 0, U64(NULL)))},
    {RECORD_AUXTRACE, LAYOUT(U64("size"), U64("offset"), U64("reference"), U32("index"),
                             S32("trace_tid"), S32("trace_cpu"))},
    {RECORD_AUXTRACE_ERROR,
     LAYOUT(U32("kind"), U32("code"), S32("trace_cpu"), S32("trace_pid"), S32("trace_tid"))},
    {RECORD_THREAD_MAP, LAYOUT(LIST("threads", 8, S64("tid"), TEXT("comm", 16)))},
    {RECORD_STAT_CONFIG, LAYOUT(LIST("terms", 8, U64("tag"), U64("value")))},
    {RECORD_STAT, LAYOUT(U64("id"), U32("cpu_index"), U32("thread_index"), U64("value"),
                         U64("time_enabled"), U64("time_running"))},
    {RECORD_STAT_ROUND, LAYOUT(U64("kind"), U64("interval"))},
    {RECORD_TIME_CONV,
     LAYOUT(U64("time_shift"), U64("time_mult"), U64("time_zero"), OPTIONAL, U64("time_cycles"),
            U64("time_mask"), BOOLEAN("cap_user_time_zero"), BOOLEAN("cap_user_time_short"))},
    {RECORD_FEATURE, LAYOUT(U64("feature"))},
    {RECORD_BPF_METADATA,
     LAYOUT(TEXT("name", 16), LIST("entries", 8, TEXT("key", 64), TEXT("value", 256)))},
    {RECORD_SCHEDSTAT_CPU,
     LAYOUT(U64("timestamp"), U32("of_cpu"), U16("version"), PADDING(2), U32("yld_count"),
            U32("array_exp"), U32("sched_count"), U32("sched_goidle"), U32("ttwu_count"),
            U32("ttwu_local"), U64("rq_cpu_time"), U64("run_delay"), U64("pcount"))},
    {RECORD_SCHEDSTAT_DOMAIN, LAYOUT(U64("timestamp"), U32("of_cpu"), U16("version"), U16("domain"),
                                     LIST("counts", 0, U32(NULL)))},
    {RECORD_SIMPLEPERF_KERNEL_SYMBOL, LAYOUT(STRING("kallsyms"))},
    {RECORD_SIMPLEPERF_DSO, LAYOUT(U64("kind"), U64("id"), ADDRESS("address"), TEXT("path", 0))},
    {RECORD_SIMPLEPERF_SYMBOL,
     LAYOUT(ADDRESS("address"), U64("size"), U64("dso_id"), TEXT("name", 0))},
    {RECORD_SIMPLEPERF_EVENT_ID, LAYOUT(LIST("ids", 8, U64("index"), U64("id")))},
    {RECORD_SIMPLEPERF_TRACING_DATA, LAYOUT(U32("size"))},
    {RECORD_SIMPLEPERF_DEBUG, LAYOUT(U64("timestamp"), TEXT("text", 0))},
};

static void describe_mmap(const struct record *record, struct cursor body,
                          perfclock_values *values) {
    struct mmap_record mmap;
    if (!mmap_record_parse(record, body, &mmap)) return;
    values_address(values, "address", mmap.start);
    values_unsigned(values, "size", mmap.size);
    values_unsigned(values, "offset", mmap.file_offset);
    values_text(values, "path", mmap.path);
    values_boolean(values, "executable", mmap.executable);
    if (record->type == RECORD_MMAP) return;
    char letters[] = {mmap.protection & PROT_READ ? 'r' : '-',
                      mmap.protection & PROT_WRITE ? 'w' : '-',
                      mmap.protection & PROT_EXEC ? 'x' : '-', mmap.flags & MAP_SHARED ? 's' : 'p'};
    values_text(values, "protection", (struct text){letters, sizeof letters});
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        values_hexadecimal(values, "build_id",
                           cursor_over(mmap.build_id, mmap.build_id_size, false));
        return;
    }
    values_unsigned(values, "major", mmap.major);
    values_unsigned(values, "minor", mmap.minor);
    values_unsigned(values, "inode", mmap.inode);
    values_unsigned(values, "generation", mmap.generation);
}

static void describe_namespaces(struct cursor body, perfclock_values *values) {
    static const char *const kinds[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    cursor_take(&body, 8);
    struct cursor links = cursor_slice(&body, cursor_u64(&body), 16);
    values_begin_table(values, "namespaces");
    for (size_t index = 0; index < LENGTH_OF(kinds) && cursor_left(&links); index++)
        layout_describe(LAYOUT(TABLE(kinds[index], U64("device"), U64("inode"))), &links, values);
    values_end(values);
}

static void describe_ksymbol(struct cursor body, perfclock_values *values) {
    static const char *const kinds[] = {"unknown", "bpf", "out_of_line"};
    struct ksymbol_record ksymbol;
    if (!ksymbol_record_parse(body, &ksymbol)) return;
    values_address(values, "address", ksymbol.address);
    values_unsigned(values, "size", ksymbol.size);
    values_choice(values, "kind", ksymbol.kind, kinds, LENGTH_OF(kinds));
    values_boolean(values, "removed", ksymbol.removed);
    values_text(values, "name", ksymbol.name);
}

static void describe_bpf_event(struct cursor body, perfclock_values *values) {
    static const char *const kinds[] = {"unknown", "load", "unload"};
    values_choice(values, "kind", cursor_u16(&body), kinds, LENGTH_OF(kinds));
    layout_describe(LAYOUT(U16("flags"), U32("id"), BYTES("tag", 8)), &body, values);
}

static void describe_poked_bytes(struct cursor rest, perfclock_values *values) {
    uint16_t old_size = cursor_u16(&rest), new_size = cursor_u16(&rest);
    values_hexadecimal(values, "old_bytes", cursor_slice(&rest, old_size, 1));
    values_hexadecimal(values, "new_bytes", cursor_slice(&rest, new_size, 1));
}

static void describe_trace_error(struct cursor rest, perfclock_values *values) {
    bool has_time = cursor_u32(&rest);
    layout_describe(LAYOUT(ADDRESS("address")), &rest, values);
    if (has_time) layout_describe(LAYOUT(U64("timestamp")), &rest, values);
    layout_describe(LAYOUT(TEXT("text", 0)), &rest, values);
}

static void describe_cpu_mask(struct cursor body, perfclock_values *values) {
    unsigned count = cursor_u16(&body), bits = cursor_u16(&body) == 4 ? 32 : 64;
    if (bits == 64) cursor_take(&body, 4);
    for (uint64_t word = 0; word < count && cursor_left(&body); word++)
        for (uint64_t mask = bits == 64 ? cursor_u64(&body) : cursor_u32(&body); mask;
             mask &= mask - 1)
            values_unsigned(values, NULL, word * bits + (unsigned)__builtin_ctzll(mask));
}

// A list, a mask or a range. -1 stands for any CPU.
static void describe_cpus(struct cursor body, perfclock_values *values) {
    enum { AS_LIST, AS_MASK, AS_RANGE };
    unsigned encoding = cursor_u16(&body);
    values_begin_list(values, "cpus");
    if (encoding == AS_LIST) {
        struct cursor cpus = cursor_slice(&body, cursor_u16(&body), 2);
        while (cursor_left(&cpus)) values_signed(values, NULL, (int16_t)cursor_u16(&cpus));
    } else if (encoding == AS_MASK) {
        describe_cpu_mask(body, values);
    } else if (encoding == AS_RANGE) {
        if (cursor_u8(&body)) values_signed(values, NULL, -1);
        cursor_take(&body, 1);
        unsigned first = cursor_u16(&body), last = cursor_u16(&body);
        for (unsigned cpu = first; cpu <= last && !body.overrun; cpu++)
            values_unsigned(values, NULL, cpu);
    }
    values_end(values);
}

static void describe_attr(const struct catalog *catalog, struct cursor body,
                          perfclock_values *values) {
    struct attr attr;
    size_t size = attr_read(&attr, body, catalog->old_magic);
    if (!size) return;
    values_begin_table(values, "attr");
    attr_describe(&attr, values);
    values_end(values);
    cursor_take(&body, size);
    layout_describe(LAYOUT(LIST("ids", 0, U64(NULL))), &body, values);
}

void build_id_describe(const struct recorded_build_id *entry, perfclock_values *values) {
    values_text(values, "path", entry->path);
    values_hexadecimal(values, "build_id", cursor_over(entry->bytes, entry->size, false));
    values_boolean(values, "guest", entry->guest);
}

static void describe_event_update(const struct record *record, struct cursor body,
                                  perfclock_values *values) {
    static const char *const kinds[] = {"unit", "scale", "name", "cpus"};
    struct private_record ours;
    if (private_record_parse(record_from(record, 0), &ours) == PRIVATE_MARK) {
        values_text(values, "text", ours.mark.text);
        return;
    }
    uint64_t kind = cursor_u64(&body);
    values_choice(values, "kind", kind, kinds, LENGTH_OF(kinds));
    values_unsigned(values, "id", cursor_u64(&body));
    if (kind == UPDATE_CPUS) describe_cpus(body, values);
    if (kind == UPDATE_UNIT || kind == UPDATE_NAME)
        layout_describe(LAYOUT(TEXT(kinds[kind], 0)), &body, values);
}

void record_describe(const struct catalog *catalog, const struct attr *attr,
                     const struct record *record, perfclock_values *values) {
    static const char *const aux_flags[] = {"truncated", "overwrite", "partial", "collision"};
    struct cursor rest = record_body(record, attr), whole = record_from(record, 0);
    struct recorded_build_id build_id;
    for (size_t index = 0; index < LENGTH_OF(layouts); index++)
        if (layouts[index].type == record->type)
            layout_describe(layouts[index].layout, &rest, values);

    switch (record->type) {
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        values_boolean(values, "out", record->misc & PERF_RECORD_MISC_SWITCH_OUT);
        values_boolean(values, "preempted", record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
        break;
    case RECORD_MMAP:
    case RECORD_MMAP2: describe_mmap(record, rest, values); break;
    case RECORD_COMM:
        values_boolean(values, "exec", record->misc & PERF_RECORD_MISC_COMM_EXEC);
        break;
    case RECORD_READ:
        if (attr) counters_describe(catalog, attr, cursor_ahead(rest, 8), "counters", values);
        break;
    case RECORD_AUX:
        values_flags(values, cursor_u64(&rest), aux_flags, LENGTH_OF(aux_flags));
        break;
    case RECORD_NAMESPACES: describe_namespaces(rest, values); break;
    case RECORD_KSYMBOL: describe_ksymbol(rest, values); break;
    case RECORD_BPF_EVENT: describe_bpf_event(rest, values); break;
    case RECORD_TEXT_POKE: describe_poked_bytes(rest, values); break;
    case RECORD_ATTR: describe_attr(catalog, rest, values); break;
    case RECORD_BUILD_ID:
        if (feature_next_build_id(&whole, &build_id)) build_id_describe(&build_id, values);
        break;
    case RECORD_AUXTRACE_ERROR: describe_trace_error(rest, values); break;
    case RECORD_CPU_MAP: describe_cpus(rest, values); break;
    case RECORD_EVENT_UPDATE: describe_event_update(record, rest, values); break;
    default: break;
    }
}
