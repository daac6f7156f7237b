#include "query/scheduling.h"

#include "format/sample.h"
#include "format/tracepoint.h"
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
