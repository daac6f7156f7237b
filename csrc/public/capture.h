// ---- Capture ----

typedef enum perfclock_stacks {
    PERFCLOCK_STACKS_NONE,
    PERFCLOCK_STACKS_FP,
    PERFCLOCK_STACKS_DWARF,
} perfclock_stacks;

// A list of process, thread or CPU numbers.
typedef struct perfclock_ids {
    const int32_t *items;
    uint32_t count;
} perfclock_ids;

// One event to sample. Fields without a comment are those of perf_event_attr.
typedef struct perfclock_event_request {
    const char *name;
    const char *tracepoint; // its folder, as "sched/sched_switch", or NULL
    const char *filter;     // a tracepoint filter, or NULL
    const char *group_name; // on the leader of a group, or NULL
    perfclock_ids cpus;     // the only ones that its PMU has; none means no such limit
    bool follower;          // in the group of the event before it
    bool reads_group;       // its samples carry the counts of its group
    perfclock_stacks stacks;
    uint32_t type, bp_type, sample_stack_user;
    uint64_t config, config1, config2, sample_period;
    uint16_t sample_max_stack;
    uint8_t precise_ip;
    bool freq, inherit, pinned, exclusive;
    bool exclude_user, exclude_kernel, exclude_hv, exclude_idle, exclude_host, exclude_guest;
} perfclock_event_request;

enum { PERFCLOCK_CLOCK_PERF = -1 }; // the kernel's default event clock

// Tries to open the event on this thread, or on `cpu` for every task if that is not negative.
// Returns 0, or the errno of the refusal.
int perfclock_event_probe(const perfclock_event_request *event, int32_t clock, int32_t cpu);

// Adds, as texts, the paths that match a shell pattern, in order.
void perfclock_paths_find(const char *pattern, perfclock_values *paths);
// Mounts tracefs there. Returns 0, or an errno.
int perfclock_tracefs_mount(const char *path);

// A further clock to read at each snapshot: a PTP device if `name` is a path, the processor's
// counter if it is "tsc", and otherwise the POSIX clock `id`.
typedef struct perfclock_clock_request {
    const char *name;
    int32_t id;
} perfclock_clock_request;

// What to capture. Nothing in it is used after perfclock_capture_start returns.
typedef struct perfclock_capture_request {
    const perfclock_event_request *events;
    uint32_t event_count;
    const char *tracefs; // where it is mounted, if an event is a tracepoint
    bool addresses, switches;

    // The capture ends with `command`, which is its target unless there is another.
    const char *const *command; // ends with NULL; may be NULL
    perfclock_ids pids, tids;
    bool every_task;
    perfclock_ids online_cpus, cpus; // `cpus` are those to sample on
    int64_t duration_ns;             // 0: no limit
    bool stops_on_signal;            // SIGINT and SIGTERM
    bool counts_save_signals;        // SIGUSR2

    int32_t clock; // a POSIX clock, or PERFCLOCK_CLOCK_PERF
    const perfclock_clock_request *clocks;
    uint32_t clock_count;

    uint32_t ring_pages;             // a power of two; 0: the default, or as much of it as fits
    const char *output;              // a path, "-" for standard output, or NULL
    bool output_is_read_back;        // so it must be a regular file
    int32_t compression;             // a zstd level, or 0
    const char *const *command_line; // for the file's header; ends with NULL
    uint64_t queue_bytes;            // how much may wait for a reader; 0: there is no reader
    int64_t keep_ns;                 // how far back the flight recorder goes
    uint64_t keep_bytes;             // 0: no flight recorder
} perfclock_capture_request;

// The kernel's refusal to open an event, for a caller that can explain it further.
typedef struct perfclock_refusal {
    int32_t number; // an errno; 0 if the start failed for another reason
    int32_t event;  // an index into the request's events
    int32_t tid;    // the target; -1 for every task
} perfclock_refusal;

typedef struct perfclock_capture_progress {
    uint64_t samples, lost;
    uint64_t bytes;        // in the output
    int64_t elapsed_ns;    // since the start
    uint32_t save_signals; // how many have come
    int32_t pid;           // the command's, or 0
    int32_t status;        // its exit status, or 128 plus a signal; -1 while unknown
    bool ended;
    bool timed_out; // the command was ended because the duration was over
} perfclock_capture_progress;

typedef struct perfclock_capture perfclock_capture;

// Opens the events, runs the command and starts the drain thread. A failure leaves nothing behind,
// and no file changed.
perfclock_capture *perfclock_capture_start(const perfclock_capture_request *request,
                                           perfclock_refusal *refusal, perfclock_error *error);
// Waits until the capture has ended, a signal has come or the time is up.
void perfclock_capture_wait(perfclock_capture *capture, int32_t timeout_ms);
void perfclock_capture_read_progress(perfclock_capture *capture,
                                     perfclock_capture_progress *progress);
// The warning at `index`, counting from 0, or NULL.
const char *perfclock_capture_warning(perfclock_capture *capture, uint32_t index);
// Readable when the reader has something to take. Valid until perfclock_capture_stop.
int perfclock_capture_descriptor(perfclock_capture *capture);
bool perfclock_capture_mark(perfclock_capture *capture, const char *text, size_t length,
                            perfclock_error *error);
// Writes what the flight recorder holds, up to now, as a complete recording.
bool perfclock_capture_save(perfclock_capture *capture, const char *path, perfclock_error *error);
// The same, uncompressed, to a file in memory. Returns its descriptor for the caller to close.
int perfclock_capture_save_in_memory(perfclock_capture *capture, perfclock_error *error);
// Ends the capture, and its command if that still runs. False if something, such as a full disk,
// had ended it early. Harmless twice.
bool perfclock_capture_stop(perfclock_capture *capture, perfclock_error *error);
void perfclock_capture_free(perfclock_capture *capture);

// ---- Reading a capture ----

// The capture as a stream. Call it once, and free the capture only after the last use of a feed.
perfclock_recording *perfclock_capture_read(perfclock_capture *capture,
                                            const perfclock_open_options *options,
                                            perfclock_error *error);
// Makes the descriptor readable, for a reader that has stopped short of what there is.
void perfclock_capture_remind(perfclock_capture *capture);

// Rows taken from a stream, which can be read again and again while their recording lives.
typedef struct perfclock_portion perfclock_portion;

// Starts as all zeros.
typedef struct perfclock_portion_facts {
    uint64_t samples, lost;
    uint64_t first_ns; // of the earliest row, or 0
    uint64_t last_ns;  // up to which the stream has been read
    uint64_t memory;   // in bytes
    bool has_news;     // it holds more than clock snapshots
    bool full, ended;
} perfclock_portion_facts;

perfclock_portion *perfclock_portion_new(void);
void perfclock_portion_free(perfclock_portion *portion);
// Adds what the feed has now, having waited for it at most `timeout_ms`.
bool perfclock_portion_extend(perfclock_portion *portion, perfclock_feed *feed, int timeout_ms,
                              perfclock_portion_facts *facts, perfclock_error *error);
perfclock_feed *perfclock_portion_read(perfclock_portion *portion, const perfclock_scan *scan,
                                       perfclock_error *error);
