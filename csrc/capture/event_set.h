// The open events of a capture, and their rings. Starts as all zeros.
//
// Each CPU has a ring for samples and one for names, so that a flood of samples cannot crowd out
// the records that explain them. Names and context switches come from silent events of our own.
#pragma once

#include "base/error.h"
#include "capture/event.h"
#include "capture/machine.h"
#include "capture/ring.h"

struct event_set {
    struct event_settings settings;
    uint32_t requested;                  // how many of the attrs were asked for; ours follow
    ARRAY(struct perf_event_attr) attrs; // as the kernel took them
    ARRAY(struct ring) rings;            // those without writers are gone once the set is open
    task_list processes;                 // that were running already, and so need describing
};

// Opens the events, switched off, on the request's targets, or else on `child`.
bool event_set_open(struct event_set *set, const perfclock_capture_request *request, pid_t child,
                    perfclock_refusal *refusal, perfclock_error *error);
// Switches the events that write to rings of one kind.
void event_set_switch(const struct event_set *set, enum piece_kind kind, bool on);
// How many lost records the kernel has counted for this ring but not yet reported in it. Recent
// kernels also count the ticks that a late timer skipped, which never were records; those that can
// be told apart are added to `skipped` instead.
uint64_t event_set_unreported_losses(const struct event_set *set, const struct ring *ring,
                                     uint64_t *skipped);
// Appends the 64-bit ids by which records refer to an event. Our own events count as the first.
void event_set_list_ids(const struct event_set *set, uint32_t event, struct buffer *ids);
// The attr to show for an event: the first one also asks for what our own events deliver.
struct perf_event_attr event_set_shown_attr(const struct event_set *set, uint32_t event);
bool event_set_samples_kernel(const struct event_set *set);
void event_set_close(struct event_set *set);
