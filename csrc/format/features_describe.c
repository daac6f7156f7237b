// The layouts are those of perf.data-file-format.txt, of simpleperf's record_file_format.h and of
// hiperf's perf_file_format.h.
//
// A decoder is run first without values, to see whether its section is sound.
#include "format/describe.h"
#include "format/features.h"
#include "format/layout.h"

#include <inttypes.h>

enum {
    FEATURE_SIMPLEPERF = 128,
    FEATURE_META_INFO,
    FEATURE_HIPERF = 192,
    FEATURE_HIPERF_END = 198
};

#define PAIRS(key) LIST(key, 4, STRING("name"), STRING("value"))

typedef void feature_decoder(const struct catalog *catalog, struct cursor *bytes,
                             perfclock_values *values);

static void begin(perfclock_values *values, perfclock_value_kind kind, const char *key) {
    if (values) values_add(values, kind, key, 0);
}

static void end(perfclock_values *values) {
    if (values) values_end(values);
}

static void decode_build_ids(const struct catalog *catalog, struct cursor *bytes,
                             perfclock_values *values) {
    (void)catalog;
    struct recorded_build_id entry;
    begin(values, PERFCLOCK_VALUE_LIST, "build_ids");
    while (feature_next_build_id(bytes, &entry)) {
        if (!values) continue;
        values_begin_table(values, NULL);
        build_id_describe(&entry, values);
        values_end(values);
    }
    end(values);
}

// hiperf writes the whole command as one string, where perf has a count and the words.
static void decode_command(const struct catalog *catalog, struct cursor *bytes,
                           perfclock_values *values) {
    bool hiperf = false;
    for (unsigned feature = FEATURE_HIPERF; feature < FEATURE_HIPERF_END; feature++)
        hiperf |= catalog_has(catalog, feature);
    const struct member *words = LAYOUT(LIST("command", 4, STRING(NULL)));
    const struct member *line = LAYOUT(LIST("command", 0, STRING(NULL)));
    layout_describe(hiperf ? line : words, bytes, values);
}

// simpleperf leaves out the count.
static void decode_trace_index(const struct catalog *catalog, struct cursor *bytes,
                               perfclock_values *values) {
    uint32_t count_size = catalog_has(catalog, FEATURE_META_INFO) ? 0 : 8;
    layout_describe(LAYOUT(LIST("auxtrace", count_size, U64("offset"), U64("size"))), bytes,
                    values);
}

// A list with no count of its own: it has an item for each CPU.
static void decode_each_cpu(const struct catalog *catalog, const char *key,
                            const struct member *item, struct cursor *bytes,
                            perfclock_values *values) {
    struct cursor counts = catalog->features[FEATURE_NRCPUS];
    begin(values, PERFCLOCK_VALUE_LIST, key);
    for (uint32_t count = cursor_u32(&counts); count && !bytes->overrun; count--)
        layout_describe(item, bytes, values);
    end(values);
}

// It has grown twice: by the core and socket of each CPU, and by dies.
static void decode_topology(const struct catalog *catalog, struct cursor *bytes,
                            perfclock_values *values) {
    begin(values, PERFCLOCK_VALUE_TABLE, "topology");
    layout_describe(LAYOUT(LIST("sockets", 4, STRING(NULL)), LIST("cores", 4, STRING(NULL))), bytes,
                    values);
    if (cursor_left(bytes) && catalog_has(catalog, FEATURE_NRCPUS)) {
        decode_each_cpu(catalog, "cpus", LAYOUT(TABLE(NULL, S32("core"), S32("socket"))), bytes,
                        values);
        if (cursor_left(bytes) >= 8) { // less is a pipe's padding
            layout_describe(LAYOUT(LIST("dies", 4, STRING(NULL))), bytes, values);
            decode_each_cpu(catalog, "die_of_cpu", LAYOUT(S32(NULL)), bytes, values);
        }
    }
    end(values);
}

// A bitmap of memory blocks, as text such as "0-15,32".
static void decode_blocks(struct cursor *bytes, perfclock_values *values) {
    uint64_t size = cursor_u64(bytes), word = 0, first = 0;
    struct cursor words = cursor_slice(bytes, size / 64 + (size % 64 != 0), 8);
    if (!values || bytes->overrun) return;
    struct buffer text = {0};
    bool within = false;
    for (uint64_t block = 0; block <= size; block++, word >>= 1) {
        if (block % 64 == 0) word = cursor_u64(&words);
        bool set = block < size && word & 1;
        if (set && !within)
            buffer_printf(&text, "%s%" PRIu64, text.length ? "," : "", first = block);
        if (!set && within && block - 1 > first) buffer_printf(&text, "-%" PRIu64, block - 1);
        within = set;
    }
    values_string(values, "blocks", buffer_string(&text));
    values->failed |= text.failed;
    buffer_free(&text);
}

static void decode_memory_nodes(const struct catalog *catalog, struct cursor *bytes,
                                perfclock_values *values) {
    (void)catalog;
    layout_describe(LAYOUT(PADDING(8), U64("memory_block_size")), bytes, values);
    begin(values, PERFCLOCK_VALUE_LIST, "memory_nodes");
    for (uint64_t count = cursor_u64(bytes); count && !bytes->overrun; count--) {
        begin(values, PERFCLOCK_VALUE_TABLE, NULL);
        layout_describe(LAYOUT(U64("node"), PADDING(8)), bytes, values);
        decode_blocks(bytes, values);
        end(values);
    }
    end(values);
}

// In a `struct bpf_prog_info` here, what would be a pointer is an offset into the arrays.
static void describe_bpf_program(struct cursor info, struct cursor arrays,
                                 perfclock_values *values) {
    values_begin_table(values, NULL);
    layout_describe(
        LAYOUT(U32("kind"), U32("id"), BYTES("tag", 8), PADDING(48), TEXT("name", 16), PADDING(24)),
        &info, values);
    uint32_t count = cursor_u32(&info);
    cursor_take(&info, 4);
    struct cursor addresses = cursor_ahead(arrays, cursor_u64(&info));
    struct cursor sizes = cursor_ahead(arrays, cursor_u64(&info));
    values_begin_list(values, "functions");
    for (; count && cursor_left(&addresses) >= 8; count--) {
        values_begin_table(values, NULL);
        values_address(values, "address", cursor_u64(&addresses));
        values_unsigned(values, "size", cursor_u32(&sizes));
        values_end(values);
    }
    values_end(values);
    values_end(values);
}

// Each is two sizes, a mask of the arrays that follow, a `struct bpf_prog_info` and those arrays.
static void decode_bpf_programs(const struct catalog *catalog, struct cursor *bytes,
                                perfclock_values *values) {
    (void)catalog;
    begin(values, PERFCLOCK_VALUE_LIST, "bpf_programs");
    for (uint32_t count = cursor_u32(bytes); count && !bytes->overrun; count--) {
        uint32_t info_size = cursor_u32(bytes), arrays_size = cursor_u32(bytes);
        cursor_take(bytes, 8);
        struct cursor info = cursor_slice(bytes, info_size, 1);
        struct cursor arrays = cursor_slice(bytes, arrays_size, 1);
        if (values) describe_bpf_program(info, arrays, values);
    }
    end(values);
}

void features_describe_events(const struct catalog *catalog, perfclock_values *values) {
    struct cursor section = catalog->features[FEATURE_EVENT_DESC], *bytes = &section;
    uint32_t count = cursor_u32(bytes), attr_size = cursor_u32(bytes);
    for (; count && !bytes->overrun; count--) {
        struct attr attr;
        if (!attr_read(&attr, cursor_slice(bytes, attr_size, 1), catalog->old_magic)) break;
        uint32_t id_count = cursor_u32(bytes);
        struct text name = cursor_sized_text(bytes);
        struct cursor ids = cursor_slice(bytes, id_count, 8);
        if (bytes->overrun) break;
        values_begin_table(values, NULL);
        values_text(values, "name", name);
        layout_describe(LAYOUT(LIST("ids", 0, U64(NULL))), &ids, values);
        attr_describe(&attr, values);
        values_end(values);
    }
}

// The domains have had names since version 17 of /proc/schedstat.
static void decode_domains(const struct catalog *catalog, struct cursor *bytes,
                           perfclock_values *values) {
    (void)catalog;
    const struct member *named = LAYOUT(
        LIST("scheduler_domains", 0, U32("cpu"),
             LIST("domains", 4, U32("domain"), STRING("name"), STRING("mask"), STRING("cpus"))));
    const struct member *unnamed =
        LAYOUT(LIST("scheduler_domains", 0, U32("cpu"),
                    LIST("domains", 4, U32("domain"), STRING("mask"), STRING("cpus"))));
    uint32_t version = cursor_u32(bytes);
    cursor_take(bytes, 4);
    layout_describe(version >= 17 ? named : unnamed, bytes, values);
}

// Names and values in turn, each ending with a NUL.
static void decode_meta_info(const struct catalog *catalog, struct cursor *bytes,
                             perfclock_values *values) {
    (void)catalog;
    begin(values, PERFCLOCK_VALUE_TABLE, "simpleperf");
    while (cursor_left(bytes)) {
        struct text pair[2];
        for (int index = 0; index < 2; index++) {
            struct cursor ahead = *bytes;
            pair[index] = cursor_text(&ahead, cursor_left(&ahead));
            cursor_take(bytes, pair[index].length + 1);
        }
        if (values) values_text(values, values_keep(values, pair[0]), pair[1]);
    }
    end(values);
}

// A feature with neither a layout nor a decoder is only listed: other parts read it, or it is bulk.
static const struct {
    const char *name;
    const struct member *layout;
    feature_decoder *decode;
} features[FEATURE_COUNT] = {
    [FEATURE_TRACING_DATA] = {"tracing_data", NULL, NULL},
    [FEATURE_BUILD_ID] = {"build_id", NULL, decode_build_ids},
    [FEATURE_HOSTNAME] = {"hostname", LAYOUT(STRING("host")), NULL},
    [FEATURE_OSRELEASE] = {"osrelease", LAYOUT(STRING("kernel")), NULL},
    [FEATURE_VERSION] = {"version", LAYOUT(STRING("perf_version")), NULL},
    [FEATURE_ARCH] = {"arch", LAYOUT(STRING("arch")), NULL},
    [FEATURE_NRCPUS] = {"nrcpus", LAYOUT(U32("cpus_available"), U32("cpus")), NULL},
    [FEATURE_CPUDESC] = {"cpudesc", LAYOUT(STRING("cpu_description")), NULL},
    [FEATURE_CPUID] = {"cpuid", LAYOUT(STRING("cpu_id")), NULL},
    [FEATURE_TOTAL_MEM] = {"total_mem", LAYOUT(U64("memory_kib")), NULL},
    [FEATURE_CMDLINE] = {"cmdline", NULL, decode_command},
    [FEATURE_EVENT_DESC] = {"event_desc", NULL, NULL},
    [FEATURE_CPU_TOPOLOGY] = {"cpu_topology", NULL, decode_topology},
    [FEATURE_NUMA_TOPOLOGY] = {"numa_topology",
                               LAYOUT(LIST("numa_nodes", 4, U32("node"), U64("memory_kib"),
                                           U64("free_kib"), STRING("cpus"))),
                               NULL},
    [FEATURE_BRANCH_STACK] = {"branch_stack", LAYOUT(PRESENT("branch_stack")), NULL},
    [FEATURE_PMU_MAPPINGS] = {"pmu_mappings", LAYOUT(LIST("pmus", 4, U32("type"), STRING("name"))),
                              NULL},
    [FEATURE_GROUP_DESC] = {"group_desc",
                            LAYOUT(
                                LIST("groups", 4, STRING("name"), U32("leader"), U32("members"))),
                            NULL},
    [FEATURE_AUXTRACE] = {"auxtrace", NULL, decode_trace_index},
    [FEATURE_STAT] = {"stat", LAYOUT(PRESENT("stat")), NULL},
    [FEATURE_CACHE] = {"cache",
                       LAYOUT(PADDING(4),
                              LIST("caches", 4, U32("level"), U32("line_size"), U32("sets"),
                                   U32("ways"), STRING("kind"), STRING("size"), STRING("cpus"))),
                       NULL},
    [FEATURE_SAMPLE_TIME] = {"sample_time", LAYOUT(U64("first_sample_ns"), U64("last_sample_ns")),
                             NULL},
    [FEATURE_MEM_TOPOLOGY] = {"mem_topology", NULL, decode_memory_nodes},
    [FEATURE_CLOCKID] = {"clockid", LAYOUT(U64("clock_resolution_ns")), NULL},
    [FEATURE_DIR_FORMAT] = {"dir_format", LAYOUT(U64("directory_version")), NULL},
    [FEATURE_BPF_PROG_INFO] = {"bpf_prog_info", NULL, decode_bpf_programs},
    [FEATURE_BPF_BTF] = {"bpf_btf", LAYOUT(LIST("bpf_types", 4, U32("id"), BLOB("size", 4))), NULL},
    [FEATURE_COMPRESSED] = {"compressed",
                            LAYOUT(TABLE("compression", U32("version"), U32("kind"), U32("level"),
                                         U32("ratio"), U32("ring_size"))),
                            NULL},
    [FEATURE_CPU_PMU_CAPS] = {"cpu_pmu_caps", LAYOUT(PAIRS("cpu_capabilities")), NULL},
    [FEATURE_CLOCK_DATA] = {"clock_data",
                            LAYOUT(TABLE("clock_data", U32("version"), S32("clockid"),
                                         U64("wall_ns"), U64("time_ns"))),
                            NULL},
    [FEATURE_HYBRID_TOPOLOGY] = {"hybrid_topology",
                                 LAYOUT(LIST("hybrid_pmus", 4, STRING("name"), STRING("cpus"))),
                                 NULL},
    [FEATURE_PMU_CAPS] = {"pmu_caps",
                          LAYOUT(
                              LIST("pmu_capabilities", 4, PAIRS("capabilities"), STRING("name"))),
                          NULL},
    [FEATURE_CPU_DOMAIN_INFO] = {"cpu_domain_info", NULL, decode_domains},
    [FEATURE_E_MACHINE] = {"e_machine", LAYOUT(U32("elf_machine"), OPTIONAL, U32("elf_flags")),
                           NULL},
    [FEATURE_CLN_SIZE] = {"cln_size", LAYOUT(U32("cache_line_size")), NULL},

    [FEATURE_SIMPLEPERF] = {"file", NULL, NULL},
    {"meta_info", NULL, decode_meta_info},
    {"debug_unwind", NULL, NULL},
    {"debug_unwind_file", NULL, NULL},
    {"file2", NULL, NULL},
    {"etm_branch_list", NULL, NULL},
    {"init_map", NULL, NULL},

    [FEATURE_HIPERF] = {"hiperf_files_symbol", NULL, NULL},
    {"hiperf_workloader_cmd", LAYOUT(STRING("workload")), NULL},
    {"hiperf_record_time", LAYOUT(STRING("record_time")), NULL},
    {"hiperf_cpu_off", LAYOUT(PRESENT("offcpu")), NULL},
    {"hiperf_hm_devhost", NULL, NULL},
    {"hiperf_stack_table", NULL, NULL},
};

// Returns whether the section is sound.
static bool feature_decode(const struct catalog *catalog, unsigned feature,
                           perfclock_values *values) {
    struct cursor bytes = catalog->features[feature];
    if (feature == FEATURE_HOSTNAME && feature_is_legacy_reference(catalog)) return true;
    // A recorder that could not find something out leaves its section empty.
    const struct member *layout = features[feature].layout;
    if (!cursor_left(&bytes) && !(layout && layout->kind == MEMBER_TRUE)) return true;
    if (layout) layout_describe(layout, &bytes, values);
    if (features[feature].decode) features[feature].decode(catalog, &bytes, values);
    return !bytes.overrun;
}

static bool feature_check(const struct catalog *catalog, unsigned feature,
                          struct warnings *warnings) {
    if (!catalog_has(catalog, feature) || !features[feature].name) return false;
    if (feature_decode(catalog, feature, NULL)) return true;
    warnings_add(warnings, "the header's %s section is broken, and was skipped",
                 features[feature].name);
    return false;
}

void features_check(const struct catalog *catalog, struct warnings *warnings) {
    unsigned unknown = 0;
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        feature_check(catalog, feature, warnings);
        unknown += catalog_has(catalog, feature) && !features[feature].name;
    }
    if (unknown)
        warnings_add(warnings, "skipped %u header section%s of an unknown kind", unknown,
                     unknown == 1 ? "" : "s");
}

void features_describe(const struct catalog *catalog, struct warnings *warnings,
                       perfclock_values *values) {
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++)
        if (feature_check(catalog, feature, warnings)) feature_decode(catalog, feature, values);
    values_begin_list(values, "features");
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!catalog_has(catalog, feature)) continue;
        if (features[feature].name)
            values_string(values, NULL, features[feature].name);
        else
            values_unsigned(values, NULL, feature);
    }
    values_end(values);
}
