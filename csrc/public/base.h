// ---- Basics ----

// The release that this core was built from. The Lua module refuses any but its own.
const char *perfclock_version(void);

// One sentence that says what failed, where, and what to do.
typedef struct perfclock_error {
    char message[1024];
} perfclock_error;

// An interned string, which lives as long as its recording. Within one recording, equal texts are
// the same name.
typedef struct perfclock_name {
    uint32_t id; // from 1, without gaps
    uint32_t length;
    bool printable; // valid UTF-8 without control characters
    char text[];    // NUL-terminated
} perfclock_name;

typedef enum perfclock_value_kind {
    PERFCLOCK_VALUE_UNSIGNED,
    PERFCLOCK_VALUE_SIGNED,
    PERFCLOCK_VALUE_ADDRESS, // shown as "0x..."
    PERFCLOCK_VALUE_BOOLEAN,
    PERFCLOCK_VALUE_TEXT,
    PERFCLOCK_VALUE_TABLE, // keyed members follow, up to the matching END
    PERFCLOCK_VALUE_LIST,  // members without keys follow, up to the matching END
    PERFCLOCK_VALUE_END,
} perfclock_value_kind;

// One node of a decoded structure. A whole tree is an array of these, in document order.
typedef struct perfclock_value {
    perfclock_value_kind kind;
    const char *key; // NULL in a list
    const char *text;
    uint64_t number; // the length, for text
} perfclock_value;

// A reusable place for the core to put a tree of values.
typedef struct perfclock_values perfclock_values;
perfclock_values *perfclock_values_new(void);
void perfclock_values_free(perfclock_values *values);
void perfclock_values_clear(perfclock_values *values);
// The nodes, valid until the next change; NULL if memory ran out while they were added.
const perfclock_value *perfclock_values_get(const perfclock_values *values, uint32_t *count);

// Copies text with control characters and invalid UTF-8 written as \xNN, or with `controls` false,
// only the latter. `out` has room for 4 * length + 1 bytes. Returns the new length.
size_t perfclock_text_escape(const char *text, size_t length, bool controls, char *out);

// Ignores SIGINT, except that while it is allowed, each one goes to the handler that there was.
void perfclock_interrupt_take_over(void);
void perfclock_interrupt_allow(bool allowed);
// Says that the program is responsive. Without that, a second SIGINT ends it.
void perfclock_interrupt_answer(void);
