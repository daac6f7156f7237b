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
