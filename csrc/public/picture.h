// ---- Where an export goes ----

// A file that takes the place of a path only once it is whole.
typedef struct perfclock_destination perfclock_destination;

// A private file is for its owner alone. Any other gets the permissions of the file that it
// replaces, or the usual ones. A pipe or a device is written to as it is.
perfclock_destination *perfclock_destination_open(const char *path, bool is_private,
                                                  perfclock_error *error);
// The path to write to meanwhile.
const char *perfclock_destination_path(const perfclock_destination *destination);
bool perfclock_destination_publish(perfclock_destination *destination, perfclock_error *error);
// Removes a file that was never published.
void perfclock_destination_close(perfclock_destination *destination);
// Whether two paths lead to one regular file.
bool perfclock_same_file(const char *path, const char *other);

// ---- A group's member ----

// Whether an event has no samples of its own, but is read in those of its group's leader.
bool perfclock_event_is_only_read(const perfclock_event *event);
// The rows within `scan`, where a sample that reads the member's counter has become the member's,
// with the counter's change as its period. `feed` must begin at the recording's start. It is taken
// over, also when this fails.
perfclock_feed *perfclock_feed_member(perfclock_feed *feed, const perfclock_event *member,
                                      const perfclock_scan *scan, perfclock_error *error);

// ---- Flame graphs ----

// Stacks and their weights. Its calls fail only when out of memory, unless they say otherwise.
typedef struct perfclock_flame perfclock_flame;

// Each stack begins with a frame for each key: HOST, COMM, PID, TID or CPU. `by_object` keeps
// functions of one name in different objects apart.
perfclock_flame *perfclock_flame_new(const perfclock_key *keys, uint32_t count, bool by_object);
void perfclock_flame_free(perfclock_flame *flame);
// Makes it weigh the nanoseconds that threads were blocked, rather than samples' periods. It is
// then given every row of the inputs' recordings.
bool perfclock_flame_count_blocked(perfclock_flame *flame, const perfclock_input *inputs,
                                   uint32_t count);
bool perfclock_flame_add(perfclock_flame *flame, const perfclock_batch *batch);
// Call it once, before any of what follows.
bool perfclock_flame_finish(perfclock_flame *flame);

// How many samples or waits it holds.
uint64_t perfclock_flame_count(const perfclock_flame *flame);
// Writes "outer;inner weight" lines to a FILE. On failure, errno says why.
bool perfclock_flame_print_folded(const perfclock_flame *flame, void *file);

enum { PERFCLOCK_TINT_LABEL, PERFCLOCK_TINT_USER, PERFCLOCK_TINT_KERNEL, PERFCLOCK_TINT_UNKNOWN };
enum { PERFCLOCK_SHADES = 8 };

// A function has the same in every picture.
typedef struct perfclock_tint {
    uint8_t kind, shade;
} perfclock_tint;

typedef struct perfclock_box {
    const perfclock_name *symbol, *object; // a label has no object, and the root neither
    uint64_t start, weight, count;
    uint32_t depth;
    perfclock_tint tint;
} perfclock_box;

// The root, and all that have this share of its weight, parents first. They last as the flame does.
const perfclock_box *perfclock_flame_boxes(perfclock_flame *flame, double least_share,
                                           uint32_t *count);

// ---- The page ----

// What the page needs of every sample and every state of a thread.
typedef struct perfclock_page perfclock_page;

// The flame must be new, and outlive the page, as must the inputs. With `states` it is given every
// row of the inputs' recordings, and otherwise the view's records. NULL when out of memory.
perfclock_page *perfclock_page_new(perfclock_flame *flame, const perfclock_input *inputs,
                                   uint32_t count, bool by_wall, bool states);
void perfclock_page_free(perfclock_page *page);
bool perfclock_page_add(perfclock_page *page, const perfclock_batch *batch);

// Times are on the wall clock, or without `by_wall` on the event clock.
typedef struct perfclock_page_totals {
    int64_t from_ns, to_ns; // half-open, around all that it holds; equal if that is nothing
    uint64_t samples;
    uint64_t untimed; // samples that were left out, since they have no such time
} perfclock_page_totals;

bool perfclock_page_finish(perfclock_page *page, perfclock_page_totals *totals);
// Writes a JSON object to a FILE, with times counted from `origin_ns`. On failure, errno says why.
bool perfclock_page_print(perfclock_page *page, int64_t origin_ns, void *file);

// A text as a JSON string that is safe inside a page, in 6 * length + 3 bytes. Returns its length,
// or 0 when out of memory.
size_t perfclock_page_quote(const char *text, size_t length, char *out);
