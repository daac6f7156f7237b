#include "stream/events.h"

#include "format/event_name.h"
#include "format/features.h"
#include "format/tracepoint.h"
#include "stream/recording.h"

static const char modifier_letters[] = "ukhIGHpPSDWebR";

static bool is_modifiers(const char *text) {
    return *text && !text[strspn(text, modifier_letters)];
}

// The length of a label without its modifiers: "cycles:u", "cpu/event=0x3c/u", "sched:wakeup:k".
// Terms that only say how to sample go too, as in "cpu-clock/period=1000/".
static size_t label_stem(const perfclock_name *label, const struct attr *attr) {
    const char *text = label->text, *terms = strchr(text, '/');
    if (terms && attr->fields.type != PERF_TYPE_BREAKPOINT) {
        const char *last = strrchr(text, '/');
        bool generic = attr->fields.type <= PERF_TYPE_HW_CACHE && !strstr(terms, "config=");
        if (generic && terms[1 + strcspn(terms + 1, "=,/")] == '=') return (size_t)(terms - text);
        bool modified = last != terms && is_modifiers(last + 1 + (last[1] == ':'));
        return modified ? (size_t)(last + 1 - text) : label->length;
    }
    const char *colon = strrchr(text, ':');
    bool part_of_name = attr->fields.type == PERF_TYPE_TRACEPOINT && colon == strchr(text, ':');
    return colon && !part_of_name && is_modifiers(colon + 1) ? (size_t)(colon - text)
                                                             : label->length;
}

static const perfclock_name *event_label(perfclock_recording *recording,
                                         const perfclock_event *event) {
    const struct attr *attr = event->attr;
    const char *label = attr->label;
    if (!label && event->tracepoint) label = event->tracepoint->name;
    if (!label && attr->fields.type == PERF_TYPE_TRACEPOINT)
        label = map_get(&recording->catalog.event_types, attr->fields.config, 0);
    if (label) return names_intern_string(&recording->names, label);
    struct buffer made = {0};
    event_name_append(attr, &made);
    const perfclock_name *name = names_intern_string(&recording->names, buffer_string(&made));
    buffer_free(&made);
    return name;
}

static uint16_t attr_has(const struct attr *attr) {
    static const struct {
        uint64_t bits;
        uint16_t has;
    } fields[] = {
        {PERF_SAMPLE_TIME, PERFCLOCK_HAS_TIME},
        {PERF_SAMPLE_TID, PERFCLOCK_HAS_TASK},
        {PERF_SAMPLE_CPU, PERFCLOCK_HAS_CPU},
        {PERF_SAMPLE_IP, PERFCLOCK_HAS_IP},
        {PERF_SAMPLE_PERIOD, PERFCLOCK_HAS_PERIOD},
        {PERF_SAMPLE_ADDR, PERFCLOCK_HAS_ADDR},
        {PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, PERFCLOCK_HAS_WEIGHT},
        {PERF_SAMPLE_CALLCHAIN, PERFCLOCK_HAS_STACK},
    };
    uint16_t has = !attr->fields.freq && attr->fields.sample_period ? PERFCLOCK_HAS_PERIOD : 0;
    for (size_t index = 0; index < LENGTH_OF(fields); index++)
        if (attr_samples(attr, fields[index].bits)) has |= fields[index].has;
    return has;
}

static bool is_software(const struct attr *attr, uint64_t config) {
    return attr->fields.type == PERF_TYPE_SOFTWARE && attr->fields.config == config;
}

static bool events_add(perfclock_recording *recording, const struct attr *attr) {
    struct catalog *catalog = &recording->catalog;
    perfclock_event *event = arena_allocate(&catalog->arena, sizeof *event);
    if (!event) return false;
    *event = (perfclock_event){
        .index = attr->index, .has = attr_has(attr), .attr = attr, .recording = recording};
    event->fixed_period = attr->fields.freq ? 1 : MAX(attr->fields.sample_period, 1);
    event->counts_ns =
        is_software(attr, PERF_COUNT_SW_CPU_CLOCK) || is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
    event->unit = event->counts_ns ? "ns" : attr->unit;
    event->silent = is_software(attr, PERF_COUNT_SW_DUMMY);
    event->is_plain = !(attr->tail & ~(uint64_t)(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW));
    event->defers = attr_flag(attr, ATTR_FLAG_DEFER_CALLCHAIN);
    if (attr->fields.type == PERF_TYPE_TRACEPOINT) {
        if (!recording->tracepoints && catalog_has(catalog, FEATURE_TRACING_DATA))
            recording->tracepoints =
                tracepoints_parse(catalog->features[FEATURE_TRACING_DATA], &recording->warnings);
        if (recording->tracepoints)
            event->tracepoint = tracepoints_find(recording->tracepoints, attr->fields.config);
    }
    event->label = event_label(recording, event);
    if (!event->label) return false;
    event->name =
        names_intern(&recording->names, event->label->text, label_stem(event->label, attr));
    return event->name && ARRAY_PUSH(&recording->events, event);
}

// New events whose names would be the same as another's go by their labels.
static bool events_tell_apart(perfclock_recording *recording, size_t first_new) {
    struct map uses = {0};
    bool counted = true;
    ARRAY_EACH (event, &recording->events) {
        struct map_slot *slot = map_insert(&uses, (*event)->name->id, 0);
        if (slot) slot->number++;
        counted = counted && slot;
    }
    for (size_t index = first_new; counted && index < recording->events.count; index++) {
        perfclock_event *event = recording->events.items[index];
        if (map_find(&uses, event->name->id, 0)->number > 1) event->name = event->label;
    }
    map_free(&uses);
    return counted;
}

bool events_update(perfclock_recording *recording, perfclock_error *error) {
    struct catalog *catalog = &recording->catalog;
    size_t first_new = recording->events.count;
    if (!first_new && !feature_label_attrs(catalog))
        warnings_add(&recording->warnings,
                     "the header's event_desc section is broken, and was skipped");
    while (recording->events.count < catalog->attrs.count)
        if (!events_add(recording, catalog->attrs.items[recording->events.count]))
            return error_out_of_memory(error);
    return events_tell_apart(recording, first_new) || error_out_of_memory(error);
}
