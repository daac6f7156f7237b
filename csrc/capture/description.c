#include "capture/description.h"

#include "format/encode.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static void set_text(struct prologue *prologue, enum feature feature, const char *text) {
    encode_sized_text(prologue_feature(prologue, feature), text);
}

// The first processor is described at the start of a file that is slow to read whole.
static void describe_processor(struct prologue *prologue) {
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) return;
    char line[256];
    while (fgets(line, sizeof line, file) && *line != '\n') {
        line[strcspn(line, "\n")] = '\0';
        const char *model = machine_field(line, "model name");
        if (!*model) continue;
        set_text(prologue, FEATURE_CPUDESC, model);
        break;
    }
    fclose(file);
}

static void describe_machine(struct prologue *prologue, const perfclock_capture_request *request) {
    struct utsname system;
    uname(&system);
    set_text(prologue, FEATURE_HOSTNAME, system.nodename);
    set_text(prologue, FEATURE_OSRELEASE, system.release);
    set_text(prologue, FEATURE_ARCH, system.machine);
    struct buffer *counts = prologue_feature(prologue, FEATURE_NRCPUS);
    encode_u32(counts, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
    encode_u32(counts, request->online_cpus.count);
    encode_u64(prologue_feature(prologue, FEATURE_TOTAL_MEM),
               (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() >> 10);
    describe_processor(prologue);
}

static void describe_recorder(struct prologue *prologue, const perfclock_capture_request *request) {
    char version[64];
    snprintf(version, sizeof version, "perfclock %s", perfclock_version());
    set_text(prologue, FEATURE_VERSION, version);
    uint32_t count = 0;
    while (request->command_line[count]) count++;
    struct buffer *words = prologue_feature(prologue, FEATURE_CMDLINE);
    encode_u32(words, count);
    for (uint32_t index = 0; index < count; index++)
        encode_sized_text(words, request->command_line[index]);
    struct timespec resolution;
    if (request->clock != PERFCLOCK_CLOCK_PERF && clock_getres(request->clock, &resolution) == 0)
        encode_u64(prologue_feature(prologue, FEATURE_CLOCKID), (uint64_t)resolution.tv_nsec);
}

// How many events are in the group that this one leads.
static uint32_t group_size(const perfclock_capture_request *request, uint32_t leader) {
    if (request->events[leader].follower) return 0;
    uint32_t end = leader + 1;
    while (end < request->event_count && request->events[end].follower) end++;
    return end - leader;
}

static void describe_groups(struct prologue *prologue, const perfclock_capture_request *request) {
    uint32_t count = 0;
    for (uint32_t index = 0; index < request->event_count; index++)
        count += group_size(request, index) > 1;
    if (!count) return;
    struct buffer *groups = prologue_feature(prologue, FEATURE_GROUP_DESC);
    encode_u32(groups, count);
    for (uint32_t index = 0; index < request->event_count; index++) {
        if (group_size(request, index) < 2) continue;
        const char *name = request->events[index].group_name;
        encode_sized_text(groups, name ? name : "{anon_group}");
        encode_u32(groups, index);
        encode_u32(groups, group_size(request, index));
    }
}

// Appends a file of tracefs after its size, which takes 64 bits if `wide` and otherwise 32.
static bool add_traced_file(struct buffer *out, bool wide, const char *folder, const char *name) {
    struct buffer text = {0};
    bool found = machine_read(&text, "%s/%s", folder, name);
    size_t size = found ? text.length : 0;
    if (wide)
        encode_u64(out, size);
    else
        encode_u32(out, (uint32_t)size);
    buffer_append(out, text.data, size);
    buffer_free(&text);
    return found;
}

// As a subsystem of its own, holding one event.
static bool add_tracepoint(struct buffer *out, const char *tracefs, const char *tracepoint,
                           perfclock_error *error) {
    char format[PATH_MAX];
    snprintf(format, sizeof format, "events/%s/format", tracepoint);
    buffer_append(out, tracepoint, strcspn(tracepoint, "/"));
    buffer_append_byte(out, 0);
    encode_u32(out, 1);
    return add_traced_file(out, true, tracefs, format) ||
           error_set(error, "cannot read %s/%s: %m", tracefs, format);
}

// The layout is that of trace-cmd.dat.v6(5), up to the end of the command lines.
static bool describe_tracepoints(struct prologue *prologue,
                                 const perfclock_capture_request *request, perfclock_error *error) {
    static const char signature[] = "\027\010\104tracing0.6";
    uint32_t count = 0;
    for (uint32_t index = 0; index < request->event_count; index++)
        count += request->events[index].tracepoint != NULL;
    if (!count) return true;
    struct buffer *out = prologue_feature(prologue, FEATURE_TRACING_DATA);
    buffer_append(out, signature, sizeof signature);
    buffer_append_byte(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    buffer_append_byte(out, sizeof(long));
    encode_u32(out, (uint32_t)getpagesize());
    buffer_append(out, "header_page", sizeof "header_page");
    add_traced_file(out, true, request->tracefs, "events/header_page");
    buffer_append(out, "header_event", sizeof "header_event");
    add_traced_file(out, true, request->tracefs, "events/header_event");
    encode_u32(out, 0); // ftrace's own events
    encode_u32(out, count);
    for (uint32_t index = 0; index < request->event_count; index++) {
        const char *tracepoint = request->events[index].tracepoint;
        if (tracepoint && !add_tracepoint(out, request->tracefs, tracepoint, error)) return false;
    }
    encode_u32(out, 0); // kernel symbols
    add_traced_file(out, false, request->tracefs, "printk_formats");
    encode_u64(out, 0); // command lines
    return true;
}

bool description_build(struct prologue *prologue, const perfclock_capture_request *request,
                       const struct event_set *events, perfclock_error *error) {
    for (uint32_t index = 0; index < request->event_count; index++) {
        struct perf_event_attr attr = event_set_shown_attr(events, index);
        event_set_list_ids(events, index,
                           prologue_add_event(prologue, &attr, request->events[index].name));
    }
    describe_machine(prologue, request);
    describe_recorder(prologue, request);
    describe_groups(prologue, request);
    return describe_tracepoints(prologue, request, error) &&
           (!prologue_failed(prologue) || error_out_of_memory(error));
}
