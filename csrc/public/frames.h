// ---- Frames ----

// All that is needed to find a frame's source line later. It is valid as long as the recording is.
typedef struct perfclock_code {
    struct object *object; // or NULL
    uint64_t address;      // as the object's own tables have it
    uint32_t depth;        // how many inlined functions lie further in
} perfclock_code;

typedef struct perfclock_frame {
    uint64_t ip;
    uint64_t offset;                       // into the symbol
    uint64_t object_offset;                // the address as perf script prints it in a call chain
    const perfclock_name *symbol, *object; // "[unknown]" rather than NULL
    const struct perfclock_frame *outer;   // the function that this one was inlined into, or NULL
    perfclock_code code;
    bool resolved, mapped; // whether the symbol, and the object, are known
    bool kernel;
    bool truncated; // it is no function, but marks where a stack was cut short
    bool changes;   // the same address may have another frame at another time
} perfclock_frame;

// Frames are valid until the next of these calls on the same recording; their names stay.

// The frame of a sample's own address.
const perfclock_frame *perfclock_row_frame(const perfclock_row *row);
// The id of that frame's symbol, with less waiting for memory. `rows_left` counts this row and
// those that follow it in its batch.
uint32_t perfclock_row_symbol_id(const perfclock_row *row, uint32_t rows_left);
// A sample's frames, innermost first; NULL if it has no stack.
const perfclock_frame *const *perfclock_row_stack(const perfclock_row *row, uint32_t *count);

// The source file of some code, and its line; NULL if that is not known.
const perfclock_name *perfclock_code_source(const perfclock_code *code, uint32_t *line);

// Gives each frame of one recording a number from 1 on. At a limit they start again.
typedef struct perfclock_frame_numbers perfclock_frame_numbers;

typedef struct perfclock_numbered_stack {
    const int32_t *numbers;
    int32_t count;
    // The frames that got their numbers just now, from `first_new` on. Do not follow their `outer`.
    const perfclock_frame *new_frames;
    int32_t first_new, new_count;
} perfclock_numbered_stack;

perfclock_frame_numbers *perfclock_frame_numbers_new(void);
void perfclock_frame_numbers_free(perfclock_frame_numbers *numbers);
// False if the row has no stack, or memory ran out.
bool perfclock_frame_numbers_of(perfclock_frame_numbers *numbers, const perfclock_row *row,
                                perfclock_numbered_stack *stack);
