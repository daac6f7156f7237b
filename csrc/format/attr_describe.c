// The names are those of `struct perf_event_attr` in <linux/perf_event.h>.
#include "format/describe.h"
#include "format/layout.h"

// Its bit fields in order, but for precise_ip, which is a number.
static const char *const flag_names[] = {
    "disabled",
    "inherit",
    "pinned",
    "exclusive",
    "exclude_user",
    "exclude_kernel",
    "exclude_hv",
    "exclude_idle",
    "mmap",
    "comm",
    "freq",
    "inherit_stat",
    "enable_on_exec",
    "task",
    "watermark",
    NULL,
    NULL,
    "mmap_data",
    "sample_id_all",
    "exclude_host",
    "exclude_guest",
    "exclude_callchain_kernel",
    "exclude_callchain_user",
    "mmap2",
    "comm_exec",
    "use_clockid",
    "context_switch",
    "write_backward",
    "namespaces",
    "ksymbol",
    "bpf_event",
    "aux_output",
    "cgroup",
    "text_poke",
    "build_id",
    "inherit_thread",
    "remove_on_exec",
    "sigtrap",
    "defer_callchain",
    "defer_output",
};

static const struct member *const members = LAYOUT(
    U32("type"), U32("size"), U64("config"), PADDING(8), U64("sample_type"), U64("read_format"),
    PADDING(12), U32("bp_type"), U64("config1"), U64("config2"), U64("branch_sample_type"),
    U64("sample_regs_user"), U32("sample_stack_user"), PADDING(4), U64("sample_regs_intr"),
    U32("aux_watermark"), U16("sample_max_stack"), PADDING(2), U32("aux_sample_size"),
    U32("aux_action"), U64("sig_data"), U64("config3"), U64("config4"));

void attr_describe(const struct attr *attr, perfclock_values *values) {
    const struct perf_event_attr *fields = &attr->fields;
    struct cursor bytes = cursor_over(attr->words, sizeof attr->words, false);
    layout_describe(members, &bytes, values);
    for (unsigned position = 0; position < LENGTH_OF(flag_names); position++)
        if (flag_names[position])
            values_boolean(values, flag_names[position], attr_flag(attr, position));
    values_unsigned(values, "precise_ip", fields->precise_ip);
    values_unsigned(values, fields->freq ? "sample_freq" : "sample_period", fields->sample_period);
    values_unsigned(values, fields->watermark ? "wakeup_watermark" : "wakeup_events",
                    fields->wakeup_events);
    if (fields->use_clockid) values_signed(values, "clockid", fields->clockid);
    if (fields->type == PERF_TYPE_BREAKPOINT) {
        values_address(values, "bp_addr", fields->bp_addr);
        values_unsigned(values, "bp_len", fields->bp_len);
    }
}
