// ---- Details ----

typedef enum perfclock_field_kind {
    PERFCLOCK_FIELD_INTEGER,
    PERFCLOCK_FIELD_POINTER,
    PERFCLOCK_FIELD_TEXT,
    PERFCLOCK_FIELD_ARRAY, // of integers
    PERFCLOCK_FIELD_POINTER_ARRAY,
} perfclock_field_kind;

// Where the bytes of a text or an array are.
typedef enum perfclock_field_place {
    PERFCLOCK_PLACE_FIXED,    // at the field's offset
    PERFCLOCK_PLACE_REST,     // from there to the end of the raw data
    PERFCLOCK_PLACE_DYNAMIC,  // the field holds their length and offset: __data_loc
    PERFCLOCK_PLACE_RELATIVE, // the same, counted from the field's end: __rel_loc
} perfclock_field_place;

// One field of a tracepoint's raw data.
typedef struct perfclock_field {
    const char *name;
    uint32_t offset, size;
    perfclock_field_kind kind;
    perfclock_field_place place;
    uint8_t width; // of the integer, or of each element: 1, 2, 4 or 8
    bool is_signed;
} perfclock_field;

// ---- The text of perf script ----

// What -F names, as bits.
enum {
    PERFCLOCK_SCRIPT_COMM = 1 << 0,
    PERFCLOCK_SCRIPT_PID = 1 << 1,
    PERFCLOCK_SCRIPT_TID = 1 << 2,
    PERFCLOCK_SCRIPT_CPU = 1 << 3,
    PERFCLOCK_SCRIPT_MISC = 1 << 4,
    PERFCLOCK_SCRIPT_TOD = 1 << 5,
    PERFCLOCK_SCRIPT_TIME = 1 << 6,
    PERFCLOCK_SCRIPT_PERIOD = 1 << 7,
    PERFCLOCK_SCRIPT_EVENT = 1 << 8,
    PERFCLOCK_SCRIPT_FLAGS = 1 << 9,
    PERFCLOCK_SCRIPT_TRACE = 1 << 10,
    PERFCLOCK_SCRIPT_ADDR = 1 << 11,
    PERFCLOCK_SCRIPT_DATA_SRC = 1 << 12,
    PERFCLOCK_SCRIPT_WEIGHT = 1 << 13,
    PERFCLOCK_SCRIPT_INS_LAT = 1 << 14,
    PERFCLOCK_SCRIPT_IP = 1 << 15,
    PERFCLOCK_SCRIPT_SYM = 1 << 16,
    PERFCLOCK_SCRIPT_SYMOFF = 1 << 17,
    PERFCLOCK_SCRIPT_DSO = 1 << 18,
    PERFCLOCK_SCRIPT_SRCLINE = 1 << 19,
    PERFCLOCK_SCRIPT_IREGS = 1 << 20,
    PERFCLOCK_SCRIPT_UREGS = 1 << 21,
    PERFCLOCK_SCRIPT_BRSTACK = 1 << 22,
    PERFCLOCK_SCRIPT_BRSTACKSYM = 1 << 23,
    PERFCLOCK_SCRIPT_BRSTACKOFF = 1 << 24,
    PERFCLOCK_SCRIPT_BPF_OUTPUT = 1 << 25,
    PERFCLOCK_SCRIPT_PHYS_ADDR = 1 << 26,
    PERFCLOCK_SCRIPT_DATA_PAGE_SIZE = 1 << 27,
    PERFCLOCK_SCRIPT_CODE_PAGE_SIZE = 1 << 28,
    PERFCLOCK_SCRIPT_EMPTY = 1 << 29, // any that has no text: the sample still gets its line
};

// The types of attr up to the breakpoint's, then all others together.
enum { PERFCLOCK_SCRIPT_TYPES = 7 };

typedef struct perfclock_script_options {
    uint32_t fields[PERFCLOCK_SCRIPT_TYPES];
    uint32_t records; // a bit for each type of the kernel's that is shown, besides samples
    uint32_t name_width;
    uint32_t max_stack;
    bool stacks, nanoseconds;
    bool since_first, since_previous; // what times count from
} perfclock_script_options;

// Prints rows as perf script does. It serves one pass.
typedef struct perfclock_script perfclock_script;

// NULL when out of memory. The zone must outlive it.
perfclock_script *perfclock_script_new(perfclock_zone *zone,
                                       const perfclock_script_options *options);
void perfclock_script_free(perfclock_script *script);
// As perfclock_line_rehearse, for samples.
bool perfclock_script_rehearse(perfclock_script *script, const perfclock_row *rows, uint32_t count);
// Writes to a FILE. On failure, errno says why.
bool perfclock_script_print(perfclock_script *script, const perfclock_row *rows, uint32_t count,
                            void *file);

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

// A sample's raw data, if it is in this machine's byte order and has at least `size` bytes; or
// NULL.
const uint8_t *perfclock_row_raw(const perfclock_row *row, uint32_t size);
// The length of the text in one of a tracepoint's fields, which lasts as long as the row; -1 if it
// lies beyond the raw data.
int32_t perfclock_row_field_text(const perfclock_row *row, uint32_t index, const char **text);
