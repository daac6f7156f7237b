#include "query/scheduling.h"

#include "format/sample.h"
#include "format/tracepoint.h"
#include "stream/recording.h"
#include "stream/row.h"

// `prev_state` has a bit for each way to sleep. The mark of a preemption lies above these.
enum { TASK_SLEEPING_BITS = 0xff, TASK_UNINTERRUPTIBLE = 2 };

static const perfclock_field *field_of(const perfclock_event *event, const char *name) {
    return tracepoint_field(event->tracepoint, (struct text){name, strlen(name)});
}

struct scheduling_plan scheduling_plan(const perfclock_event *event) {
    const struct perf_event_attr *attr = &event->attr->fields;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
        return (struct scheduling_plan){.kind = SCHEDULING_COUNTED_SWITCH};
    const char *name = event->tracepoint ? event->tracepoint->name : "";
    if (!strcmp(name, "sched:sched_switch")) {
        struct scheduling_plan plan = {SCHEDULING_SWITCH, field_of(event, "prev_pid"),
                                       field_of(event, "next_pid"), field_of(event, "prev_state")};
        if (plan.thread && plan.next_thread && plan.state) return plan;
    } else if (!strcmp(name, "sched:sched_waking") || !strcmp(name, "sched:sched_wakeup") ||
               !strcmp(name, "sched:sched_wakeup_new")) {
        struct scheduling_plan plan = {SCHEDULING_WAKE, .thread = field_of(event, "pid")};
        if (plan.thread) return plan;
    }
    return (struct scheduling_plan){.kind = SCHEDULING_NONE};
}

struct scheduling scheduling_read(const struct scheduling_plan *plan, const perfclock_row *row) {
    if (!plan->thread) return (struct scheduling){.kind = plan->kind};
    struct record record = row_record(row);
    struct cursor raw = sample_raw(row->event->attr, &record);
    perfclock_value thread, next = {0}, state = {0};
    if (!field_read(plan->thread, raw, &thread) ||
        (plan->kind == SCHEDULING_SWITCH &&
         !(field_read(plan->next_thread, raw, &next) && field_read(plan->state, raw, &state))))
        return (struct scheduling){.kind = SCHEDULING_NONE};
    return (struct scheduling){plan->kind, (int32_t)thread.number, (int32_t)next.number,
                               !(state.number & TASK_SLEEPING_BITS),
                               state.number & TASK_UNINTERRUPTIBLE};
}

// Whether a sample's CPU last had another thread, or its thread another CPU.
static bool changes_places(struct map *partners, const perfclock_row *row) {
    if (!(row->has & PERFCLOCK_HAS_CPU) || !(row->has & PERFCLOCK_HAS_TASK)) return false;
    uint64_t pair[] = {(uint32_t)row->cpu, (uint32_t)row->tid};
    for (unsigned side = 0; side < (row->tid > 0 ? 2 : 1); side++) { // each CPU has a thread 0
        struct map_slot *slot = map_insert(partners, pair[side], side);
        if (!slot || (slot->number && slot->number != pair[!side] + 1)) return true;
        slot->number = pair[!side] + 1;
    }
    return false;
}

// If the file cannot be read, the pass that follows says so.
bool scheduling_was_stripped(perfclock_recording *recording) {
    perfclock_error error;
    perfclock_scan all = {PERFCLOCK_WANT_STATE, 0, UINT64_MAX, INT64_MIN, INT64_MAX, true};
    perfclock_feed *feed =
        recording->is_stream ? NULL : perfclock_feed_open(recording, &all, &error);
    struct map partners = {0};
    bool switched = false, changed = false;
    for (perfclock_batch *batch;
         feed && !switched && (batch = perfclock_feed_next(feed, 0, &error));)
        for (const perfclock_row *row = batch->rows; row < batch->rows + batch->count; row++) {
            switched |= row->type == RECORD_SWITCH || row->type == RECORD_SWITCH_CPU_WIDE;
            changed = changed || (row_is_sample(row) && changes_places(&partners, row));
        }
    perfclock_feed_close(feed);
    map_free(&partners);
    return changed && !switched;
}

uint32_t perfclock_recording_scheduling(perfclock_recording *recording) {
    uint32_t flags = 0;
    const perfclock_event *event;
    for (uint32_t index = 0; (event = perfclock_recording_event(recording, index)); index++) {
        enum scheduling_kind kind = scheduling_plan(event).kind;
        if (event->attr->fields.context_switch || kind == SCHEDULING_SWITCH)
            flags |= PERFCLOCK_RECORDED_SWITCHES;
        if (kind == SCHEDULING_WAKE)
            flags |= PERFCLOCK_RECORDED_WAKES;
        else if (kind != SCHEDULING_NONE && event->has & PERFCLOCK_HAS_STACK)
            flags |= PERFCLOCK_RECORDED_SWITCH_STACKS;
    }
    return flags;
}

bool perfclock_event_is_scheduling(const perfclock_event *event) {
    return scheduling_plan(event).kind != SCHEDULING_NONE;
}
