// ---- Summaries ----

// What a view selects of one recording. Its pointers are borrowed.
typedef struct perfclock_input {
    perfclock_recording *recording;
    perfclock_scan window;
    perfclock_filter **filters;
    uint32_t filter_count;
} perfclock_input;

typedef enum perfclock_state {
    PERFCLOCK_STATE_RUNNING,
    PERFCLOCK_STATE_RUNNABLE,  // woken, and waiting for a CPU
    PERFCLOCK_STATE_PREEMPTED, // taken off its CPU with work left
    PERFCLOCK_STATE_BLOCKED,
    PERFCLOCK_STATE_UNKNOWN,
    PERFCLOCK_STATES,
} perfclock_state;

enum {
    PERFCLOCK_RECORDED_SWITCHES = 1 << 0,
    PERFCLOCK_RECORDED_SWITCH_STACKS = 1 << 1,
    PERFCLOCK_RECORDED_WAKES = 1 << 2,
};

// What a recording's events tell of the scheduler.
uint32_t perfclock_recording_scheduling(perfclock_recording *recording);
