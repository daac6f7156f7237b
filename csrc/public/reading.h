// ---- Recordings ----
//
// A recording, and all that comes from it, belongs to one thread of the program's.

typedef struct perfclock_recording perfclock_recording;

typedef struct perfclock_open_options {
    const char *symfs, *kallsyms, *vmlinux; // or NULL
    bool demangle, inline_frames;
    int64_t offset_ns; // added to wall times
} perfclock_open_options;

// Opens a file, a directory, a FIFO or "-". Of a pipe it reads the first records, which describe
// it.
perfclock_recording *perfclock_recording_open(const char *path,
                                              const perfclock_open_options *options,
                                              perfclock_error *error);
// Releases threads and descriptors. Rows that were kept can still be decoded. Close feeds first.
void perfclock_recording_close(perfclock_recording *recording);
// The memory goes when the recording's last feed does.
void perfclock_recording_free(perfclock_recording *recording);

// Says that symbols will be wanted, so that the kernel's can be read beside the decoding.
void perfclock_recording_expect_symbols(perfclock_recording *recording);
// Whether that reading is still going on.
bool perfclock_recording_awaits_symbols(const perfclock_recording *recording);
// If both are of the running kernel, its symbols are read once for the two, which must then belong
// to one thread. Says whether they are. They may be the same.
bool perfclock_recording_share_symbols(perfclock_recording *recording, perfclock_recording *lender);
// Whether a path leads to a file that the recording is read from, which must then not be written.
bool perfclock_recording_reads(const perfclock_recording *recording, const char *path);
// Whether it can be read only once, being a pipe or a capture.
bool perfclock_recording_is_stream(const perfclock_recording *recording);
const perfclock_name *perfclock_recording_host(const perfclock_recording *recording);    // or NULL
const char *perfclock_recording_warning(perfclock_recording *recording, uint32_t index); // or NULL

// Scans a file, the first time. What follows needs this done; opening a feed does it too.
bool perfclock_recording_survey(perfclock_recording *recording, perfclock_error *error);

// A shorter time before the first sample or after the last is only a recorder starting or stopping.
enum { PERFCLOCK_LEAST_LULL_NS = 100000000 };

typedef struct perfclock_totals {
    uint64_t samples, lost;
    uint64_t first_sample_ns, last_sample_ns; // on the event clock; 0 if no sample has a time
    // What it covers, which is more where its threads slept: from when it began, if it says, or
    // else from its first sample or context switch. 0 if there is no such time.
    uint64_t began_ns, last_record_ns;
    bool ended;    // false while a stream may have more
    bool complete; // it ended where it should
} perfclock_totals;

// Of a whole file, or of what a stream has sent so far.
bool perfclock_recording_totals(perfclock_recording *recording, perfclock_totals *totals,
                                perfclock_error *error);

// What an event records, or a row holds.
enum {
    PERFCLOCK_HAS_TIME = 1 << 0,
    PERFCLOCK_HAS_ELAPSED = 1 << 1, // the time is a real reading, not zero
    PERFCLOCK_HAS_WALL = 1 << 2,
    PERFCLOCK_HAS_TASK = 1 << 3, // pid and tid
    PERFCLOCK_HAS_CPU = 1 << 4,
    PERFCLOCK_HAS_IP = 1 << 5,
    PERFCLOCK_HAS_PERIOD = 1 << 6,
    PERFCLOCK_HAS_ADDR = 1 << 7,
    PERFCLOCK_HAS_WEIGHT = 1 << 8,
    PERFCLOCK_HAS_STACK = 1 << 9,
};

typedef struct perfclock_event {
    const perfclock_name *name;  // without modifiers, unless another event's would be the same
    const perfclock_name *label; // as perf prints it
    const char *unit;            // of its period, or NULL
    uint64_t fixed_period;       // of samples that carry none; 1 if it is not known
    uint32_t index;
    uint16_t has;
    bool counts_ns; // it is a clock event
    bool silent;    // it only carries other records, and has no samples
    bool is_plain;  // its samples carry only a row's fields, a call chain and raw data
    bool defers;    // the user part of its call chains comes in later records
    const struct attr *attr;
    const struct tracepoint *tracepoint; // or NULL
    perfclock_recording *recording;
} perfclock_event;

// NULL past the last.
const perfclock_event *perfclock_recording_event(perfclock_recording *recording, uint32_t index);

// ---- Rows ----

// A row's type is its record's, but for these.
enum {
    PERFCLOCK_ROW_SAMPLE = 9,
    PERFCLOCK_ROW_MARK = 65533,
    PERFCLOCK_ROW_SNAPSHOT = 65534,
    PERFCLOCK_ROW_LOST_TOTAL = 65535, // perf's closing sum, which repeats its LOST records
};

// One record, with the state that was in force at its moment.
typedef struct perfclock_row {
    uint64_t time_ns;
    int64_t wall_ns;
    int64_t elapsed_ns; // since the first sample
    uint64_t ip;
    uint64_t period; // 1 if it was not recorded
    const perfclock_event *event;
    const perfclock_name *comm; // or NULL
    const struct space *space;  // of a sample; NULL in other rows
    const uint8_t *record;      // and after it, a sample's deferred call chain if it has one
    uint32_t size;              // of those bytes
    int32_t pid, tid, cpu;
    uint16_t type, misc;
    uint16_t has;
    uint16_t origin; // which input of a merge it came from
} perfclock_row;

// Each is 0 unless the row has it.
uint64_t perfclock_row_addr(const perfclock_row *row);
uint64_t perfclock_row_weight(const perfclock_row *row);

// Writes "0x..." into 32 bytes, without a NUL, and returns its length.
size_t perfclock_address_text(uint64_t address, char *out);

// The same in decimal.
size_t perfclock_integer_text(int64_t value, char *out);

// ---- Feeds ----

// One pass over rows, in time order.
typedef struct perfclock_feed perfclock_feed;

typedef struct perfclock_batch {
    perfclock_row *rows;
    uint32_t count;
} perfclock_batch;

typedef enum perfclock_wanted {
    PERFCLOCK_WANT_SAMPLES,
    PERFCLOCK_WANT_RECORDS, // samples and other records, all subject to windows and filters
    PERFCLOCK_WANT_STATE,   // the same samples, and every other record up to the window's end
} perfclock_wanted;

// Which rows a feed gives. Both windows include both their ends; one that is as wide as its type
// also lets through rows that have no such time.
typedef struct perfclock_scan {
    perfclock_wanted wanted;
    uint64_t first_ns, last_ns;
    int64_t first_wall_ns, last_wall_ns;
    bool ahead; // decode a long file on a second thread
} perfclock_scan;

perfclock_feed *perfclock_feed_open(perfclock_recording *recording, const perfclock_scan *scan,
                                    perfclock_error *error);
// One order by wall time. It takes the feeds over, also when it fails. `elapsed_ns` counts from
// `start_wall_ns`, or if that is 0, from the first sample that passes. With `ahead`, a long merge
// runs on a second thread.
perfclock_feed *perfclock_feed_merge(perfclock_feed **feeds, uint32_t count, int64_t start_wall_ns,
                                     bool ahead, perfclock_error *error);
// The same samples, in no order: those that need the kernel's symbols come late. Takes the feed
// over.
perfclock_feed *perfclock_feed_kernel_last(perfclock_feed *feed, perfclock_error *error);
void perfclock_feed_close(perfclock_feed *feed);

// The next rows, valid until the next call; possibly none, if a stream stayed quiet for
// `timeout_ms` or a signal came. NULL at the end, where the error's message is empty unless it is a
// failure.
perfclock_batch *perfclock_feed_next(perfclock_feed *feed, int timeout_ms, perfclock_error *error);

// Copies a batch, with its records, into perfclock_batch_size bytes that begin with the rows. These
// stay valid while the recording and the returned hold do. NULL when out of memory.
typedef struct perfclock_hold perfclock_hold;
size_t perfclock_batch_size(const perfclock_batch *batch);
perfclock_hold *perfclock_batch_copy(const perfclock_batch *batch, void *copy);
void perfclock_hold_free(perfclock_hold *hold);

// ---- Filters ----

// Clauses that must all hold. A clause holds if the row has any of its values.
typedef struct perfclock_filter perfclock_filter;

typedef enum perfclock_key {
    PERFCLOCK_KEY_TIME, // these two take the first and the last time, as two numbers
    PERFCLOCK_KEY_WALL,
    PERFCLOCK_KEY_HOST,
    PERFCLOCK_KEY_PID,
    PERFCLOCK_KEY_TID,
    PERFCLOCK_KEY_CPU,
    PERFCLOCK_KEY_COMM,
    PERFCLOCK_KEY_EVENT,
    PERFCLOCK_KEY_FIELD,
    PERFCLOCK_KEY_RESOLVED, // takes 0 or 1
    PERFCLOCK_KEY_SYM,
    PERFCLOCK_KEY_DSO,
    PERFCLOCK_KEY_CALLS,
    PERFCLOCK_KEY_EXCEPT,
} perfclock_key;

// A filter serves one recording. Building one fails only when out of memory.
perfclock_filter *perfclock_filter_new(void);
void perfclock_filter_free(perfclock_filter *filter);
// Begins a clause. `field` names the tracepoint field of a PERFCLOCK_KEY_FIELD.
bool perfclock_filter_add_clause(perfclock_filter *filter, perfclock_key key, const char *field);
// Adds a clause that holds where `other` does not, and shares `other`.
bool perfclock_filter_add_exception(perfclock_filter *filter, perfclock_filter *other);
// False if no sample of the event can pass.
bool perfclock_filter_admits(perfclock_filter *filter, const perfclock_event *event);
bool perfclock_filter_add_number(perfclock_filter *filter, uint64_t number);
bool perfclock_filter_add_pattern(perfclock_filter *filter, const char *pattern);

// Whether the whole text matches: `*` is any run, `?` any character, and `\` makes the next plain.
bool perfclock_pattern_matches(const char *pattern, const char *text, size_t length);

// The rows of a feed that pass. It takes the feed over, also when it fails, and shares the filter.
perfclock_feed *perfclock_feed_filter(perfclock_feed *feed, perfclock_filter *filter,
                                      perfclock_wanted wanted, perfclock_error *error);

// ---- Text ----

// A line of text for each row, built of literals and fields. It serves one view.
typedef struct perfclock_line perfclock_line;

typedef struct perfclock_style {
    char align, fill;        // '<', '>', '^', or 0 for the field's usual; ' ' or another
    uint16_t width;          // in characters
    int16_t precision;       // decimals of seconds, or characters of text; -1 for all
    const char *time_format; // for `when`, or NULL
} perfclock_style;

// The zone must outlive the line.
perfclock_line *perfclock_line_new(perfclock_zone *zone, bool hide_unresolved);
void perfclock_line_free(perfclock_line *line);
bool perfclock_line_add_text(perfclock_line *line, const char *text, size_t length,
                             perfclock_error *error);
// `key` is a field as Lua names it, such as "comm", "frame.sym" or "fields.next_pid". A line with a
// frame's field in it is repeated for each frame.
bool perfclock_line_add_field(perfclock_line *line, const char *key, const perfclock_style *style,
                              perfclock_error *error);
// The keys that are not decoded from a row's bytes; NULL past the last.
const char *perfclock_line_key(uint32_t index);
// Makes `below`, which it takes over, follow the line of each sample that has a stack, and an empty
// line follow that.
void perfclock_line_set_stack(perfclock_line *line, perfclock_line *below);

// The text for one row, valid until the line is next used; NULL when out of memory.
const char *perfclock_line_format(perfclock_line *line, const perfclock_row *row, size_t *length);
// Works out the text for the rows that were sampled in user space, and writes nothing, so that
// their addresses are known when they are printed. False once it would forget more than it learnt.
bool perfclock_line_rehearse(perfclock_line *line, const perfclock_row *rows, uint32_t count);
// Writes the text for some rows to a FILE. On failure, errno says why.
bool perfclock_line_print(perfclock_line *line, const perfclock_row *rows, uint32_t count,
                          void *file);
