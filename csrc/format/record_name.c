#include "format/record_name.h"

#include "base/numbers.h"
#include "format/abi.h"

#include <stddef.h>

static const char *const perf_names[RECORD_RECORDER_END] = {
    [RECORD_MMAP] = "mmap",
    [RECORD_LOST] = "lost",
    [RECORD_COMM] = "comm",
    [RECORD_EXIT] = "exit",
    [RECORD_THROTTLE] = "throttle",
    [RECORD_UNTHROTTLE] = "unthrottle",
    [RECORD_FORK] = "fork",
    [RECORD_READ] = "read",
    [RECORD_SAMPLE] = "sample",
    [RECORD_MMAP2] = "mmap",
    [RECORD_AUX] = "aux",
    [RECORD_ITRACE_START] = "itrace_start",
    [RECORD_LOST_SAMPLES] = "lost",
    [RECORD_SWITCH] = "switch",
    [RECORD_SWITCH_CPU_WIDE] = "switch",
    [RECORD_NAMESPACES] = "namespaces",
    [RECORD_KSYMBOL] = "ksymbol",
    [RECORD_BPF_EVENT] = "bpf_event",
    [RECORD_CGROUP] = "cgroup",
    [RECORD_TEXT_POKE] = "text_poke",
    [RECORD_AUX_OUTPUT_HW_ID] = "aux_output_hw_id",
    [RECORD_CALLCHAIN_DEFERRED] = "callchain_deferred",
    [RECORD_ATTR] = "attr",
    [RECORD_EVENT_TYPE] = "event_type",
    [RECORD_TRACING_DATA] = "tracing_data",
    [RECORD_BUILD_ID] = "build_id",
    [RECORD_FINISHED_ROUND] = "finished_round",
    [RECORD_ID_INDEX] = "id_index",
    [RECORD_AUXTRACE_INFO] = "auxtrace_info",
    [RECORD_AUXTRACE] = "auxtrace",
    [RECORD_AUXTRACE_ERROR] = "auxtrace_error",
    [RECORD_THREAD_MAP] = "thread_map",
    [RECORD_CPU_MAP] = "cpu_map",
    [RECORD_STAT_CONFIG] = "stat_config",
    [RECORD_STAT] = "stat",
    [RECORD_STAT_ROUND] = "stat_round",
    [RECORD_EVENT_UPDATE] = "event_update",
    [RECORD_TIME_CONV] = "time_conv",
    [RECORD_FEATURE] = "feature",
    [RECORD_COMPRESSED] = "compressed",
    [RECORD_FINISHED_INIT] = "finished_init",
    [RECORD_COMPRESSED2] = "compressed",
    [RECORD_BPF_METADATA] = "bpf_metadata",
    [RECORD_SCHEDSTAT_CPU] = "schedstat_cpu",
    [RECORD_SCHEDSTAT_DOMAIN] = "schedstat_domain",
};

// From RECORD_SIMPLEPERF_KERNEL_SYMBOL on.
static const char *const simpleperf_names[] = {
    "kernel_symbol", "dso",       "symbol",           "split",        "split_end",
    "event_id",      "callchain", "unwinding_result", "tracing_data", "debug",
};

const char *record_name(uint32_t type) {
    if (type < LENGTH_OF(perf_names)) return perf_names[type];
    uint32_t index = type - RECORD_SIMPLEPERF_KERNEL_SYMBOL;
    return index < LENGTH_OF(simpleperf_names) ? simpleperf_names[index] : NULL;
}
