// ---- What else a row holds ----

// The `type` that scripts see, such as "sample" or "switch"; "unknown" for one that is not known.
const char *perfclock_row_type_name(uint32_t type);
// The name of each thing that perfclock_row_detail can find in a sample; NULL past the last.
const char *perfclock_sample_detail_name(uint32_t index);
// Adds one value or subtree: a part of a sample, such as "fields" or "regs", or a field of another
// record. False if the row has no such thing.
bool perfclock_row_detail(const perfclock_row *row, const char *name, perfclock_values *values);
// Adds a table of all the fields of a record that is no sample.
void perfclock_row_describe(const perfclock_row *row, perfclock_values *values);

// These add one table each.
void perfclock_recording_describe(perfclock_recording *recording, perfclock_values *values);
void perfclock_event_describe_attr(const perfclock_event *event, perfclock_values *values);
// A tracepoint's own fields and then the common ones; NULL past the last.
const perfclock_field *perfclock_event_field(const perfclock_event *event, uint32_t index);
// How many are its own.
uint32_t perfclock_event_field_count(const perfclock_event *event);
// Adds a table of what `perf script --header` shows beyond the features. It needs no survey.
void perfclock_recording_describe_file(const perfclock_recording *recording,
                                       perfclock_values *values);

// One value of a tracepoint's field, ready for Lua.
typedef struct perfclock_slot {
    double number;    // if it is an integer and `length` is 0
    const char *text; // or "0x...", for a pointer and for an integer that a double cannot hold
    uint32_t length;
    char room[36];
} perfclock_slot;

// Fills a slot for each of the tracepoint's own fields, and for each element of those that are
// arrays, which must have fixed sizes. Text lasts as long as the row. False unless all are there.
bool perfclock_row_fill_slots(const perfclock_row *row, perfclock_slot *slots);
