// ---- Summaries ----

// What a view selects of one recording. Its pointers are borrowed.
typedef struct perfclock_input {
    perfclock_recording *recording;
    perfclock_scan window;
    perfclock_filter **filters;
    uint32_t filter_count;
    uint64_t from_ns, to_ns; // if its rows are only a portion of a capture's, which; otherwise 0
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
// Whether its samples are switches or wake-ups.
bool perfclock_event_is_scheduling(const perfclock_event *event);

// ---- Buckets of time ----
//
// A bucket begins when the zone's clocks show, or skip, a multiple of the step. With a NULL zone,
// times are multiples themselves.

int64_t perfclock_bucket_start(perfclock_zone *zone, int64_t step_ns, int64_t time_ns);
// The start of the next one.
int64_t perfclock_bucket_end(perfclock_zone *zone, int64_t step_ns, int64_t time_ns);

// ---- Tallies ----

// Samples counted by their event and some keys. It serves any view, and goes by the text of names.
typedef struct perfclock_tally perfclock_tally;

enum { PERFCLOCK_TALLY_KEYS = 16 };

// One key's value, and a link to the values of other keys.
typedef struct perfclock_cell {
    uint32_t rest; // another cell, or 0
    uint8_t key;   // from 1, in the order in which they were added; 0 is the event
    int8_t kind;   // a perfclock_value_kind, or -1 for a value that was not recorded
    union {
        uint64_t number;
        const perfclock_name *name;
    };
} perfclock_cell;

typedef struct perfclock_group {
    uint32_t event;                       // its cell
    uint32_t sample_keys, frame_keys;     // a chain of cells each
    uint32_t serial;                      // in the order of their first samples
    uint64_t samples, period;             // of the samples that were taken here
    uint64_t idle_samples;                // those of them that a clock took of an idle CPU
    uint64_t total_samples, total_period; // with those that have it further out on their stack
    uint64_t counted;                     // the last sample that the totals include
} perfclock_group;

// With `inputs`, which must outlive it, it takes all rows of their recordings and selects for
// itself; only then do the members of a group count as events. Without `walks_stacks`, totals are
// of the samples' own addresses. These fail only when out of memory.
perfclock_tally *perfclock_tally_new(const perfclock_input *inputs, bool walks_stacks);
void perfclock_tally_free(perfclock_tally *tally);
// The names of the keys; NULL past the last.
const char *perfclock_tally_key(uint32_t index);
// `key` is one of those, or "fields." and a name. There may be PERFCLOCK_TALLY_KEYS.
bool perfclock_tally_add_key(perfclock_tally *tally, const char *key);
// Adds a key: the start of a sample's bucket of wall time, or with a NULL zone, of event time.
void perfclock_tally_add_buckets(perfclock_tally *tally, perfclock_zone *zone, int64_t step_ns);
bool perfclock_tally_add(perfclock_tally *tally, const perfclock_batch *batch);
// Ends the counting, and gives the groups, heaviest first.
const perfclock_group *perfclock_tally_finish(perfclock_tally *tally, bool by_total,
                                              uint32_t *count);
const perfclock_cell *perfclock_tally_cells(const perfclock_tally *tally);

// Whether an event's samples carry counters, whose changes are then their periods.
bool perfclock_event_reads_counters(const perfclock_event *event);

// ---- Threads ----

// The time that each thread spent in each state. It is fed as query/thread_states.h says.
typedef struct perfclock_threads perfclock_threads;

// One wait, on the event clock and regardless of the window. An end that was not seen is 0.
typedef struct perfclock_wait {
    uint64_t began_ns, ended_ns;
    uint64_t inside_ns; // how much of it lies in the window; 0 if there is no wait
    uint32_t stack;
    bool uninterruptible;
} perfclock_wait;

typedef struct perfclock_thread {
    const perfclock_name *comm; // its last, or NULL
    int32_t pid, tid;
    uint16_t origin;
    bool listed; // it has some time in the view
    uint64_t state_ns[PERFCLOCK_STATES];
    perfclock_wait longest;
} perfclock_thread;

// The time that a thread ran on one CPU, or was blocked in one stack.
typedef struct perfclock_stay {
    uint32_t thread;
    uint32_t place; // the CPU, or the stack, which is 0 if none was recorded
    bool blocked;
    uint64_t count, total_ns;
} perfclock_stay;

typedef struct perfclock_thread_totals {
    const perfclock_thread *threads;
    const perfclock_stay *stays;
    uint32_t thread_count, stay_count;
} perfclock_thread_totals;

typedef struct perfclock_stack_frame {
    const perfclock_name *symbol, *object;
    bool kernel;
    uint32_t caller; // the rest of the stack, or 0
} perfclock_stack_frame;

// These fail only when out of memory. The inputs must outlive it.
perfclock_threads *perfclock_threads_new(const perfclock_input *inputs, uint32_t count);
void perfclock_threads_free(perfclock_threads *threads);
bool perfclock_threads_add(perfclock_threads *threads, const perfclock_batch *batch);
bool perfclock_threads_finish(perfclock_threads *threads, perfclock_thread_totals *totals);
// After the finish: the two ends of an input's window, on its event clock.
void perfclock_threads_window(const perfclock_threads *threads, uint32_t origin, uint64_t *ends_ns);
// The innermost frame of a stack other than 0.
void perfclock_threads_frame(const perfclock_threads *threads, uint32_t stack,
                             perfclock_stack_frame *frame);
