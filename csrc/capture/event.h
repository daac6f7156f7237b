// From a requested event to the attr that the kernel takes.
#pragma once

#include "perfclock.h"

#include <linux/perf_event.h>
#include <sys/types.h>

// What all the events of one capture have in common.
struct event_settings {
    int32_t clock;
    bool addresses;
    bool identified; // records start or end with their event's id: there are several events
    bool from_exec;  // the events start when their task next runs a program
};

struct perf_event_attr event_attr(const perfclock_event_request *event,
                                  const struct event_settings *settings);
// An event that never samples, to carry other records.
struct perf_event_attr event_attr_silent(const struct event_settings *settings);
// Asks for the records that name tasks and their mappings.
void event_attr_track_names(struct perf_event_attr *attr, bool data_mappings);

// Whether a timer drives the event, rather than something that is counted.
static inline bool event_is_timer(uint32_t type, uint64_t config) {
    return type == PERF_TYPE_SOFTWARE && config <= PERF_COUNT_SW_TASK_CLOCK;
}

// Returns a descriptor, or -1 and errno. What an older kernel does not know, exact loss counts
// (before 6.0) and build ids (before 5.12), is taken out of `attr`.
int event_open(struct perf_event_attr *attr, pid_t tid, int cpu, int leader);
// How many of its records the kernel had no room for; 0 if it cannot tell.
uint64_t event_read_lost(int descriptor, const struct perf_event_attr *attr);
