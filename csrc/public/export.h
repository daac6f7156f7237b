// ---- Listings: a line of NDJSON or CSV for each sample ----

typedef struct perfclock_listing perfclock_listing;

typedef struct perfclock_listing_options {
    bool csv;
    bool frames; // a stack is a list of objects rather than of names
    bool lines;  // and these have `file` and `line`
} perfclock_listing_options;

// The zone must outlive it. NULL when out of memory.
perfclock_listing *perfclock_listing_new(perfclock_zone *zone,
                                         const perfclock_listing_options *options);
void perfclock_listing_free(perfclock_listing *listing);
// Gives CSV the columns that only some events have. Call it for each before anything is printed.
void perfclock_listing_expect(perfclock_listing *listing, const perfclock_event *event);
// These two write to a FILE. On failure, errno says why.
bool perfclock_listing_print_heading(perfclock_listing *listing, void *file);
bool perfclock_listing_print(perfclock_listing *listing, const perfclock_batch *batch, void *file);

// ---- Profiles for other viewers ----
//
// Each gathers the rows of one pass, and is then written to a FILE once, while their recordings
// live. `new` gives NULL when out of memory. When `write` fails, errno says why.

typedef struct perfclock_pprof perfclock_pprof;

// With `lines`, it has source files and lines. `inputs` is as for perfclock_tally_new.
perfclock_pprof *perfclock_pprof_new(const perfclock_input *inputs, bool lines);
void perfclock_pprof_free(perfclock_pprof *pprof);
// Returns how many samples it took.
uint32_t perfclock_pprof_add(perfclock_pprof *pprof, const perfclock_batch *batch);
// `start_wall_ns` is 0 if it is not known.
bool perfclock_pprof_write(perfclock_pprof *pprof, int64_t start_wall_ns, int64_t duration_ns,
                           void *file);

typedef struct perfclock_firefox perfclock_firefox;

perfclock_firefox *perfclock_firefox_new(void);
void perfclock_firefox_free(perfclock_firefox *firefox);
// Takes samples, marks and losses, and returns how many samples there were.
uint32_t perfclock_firefox_add(perfclock_firefox *firefox, const perfclock_batch *batch);
bool perfclock_firefox_write(perfclock_firefox *firefox, const char *title, void *file);

// ---- Slices: part of a recording as a perf.data ----

typedef struct perfclock_slice perfclock_slice;

// Begins a file for the rows of one PERFCLOCK_WANT_STATE pass over `input`, which must outlive it.
// "-" is standard output. `compression` is a zstd level, or 0.
perfclock_slice *perfclock_slice_open(const perfclock_input *input, const char *path,
                                      int compression, perfclock_error *error);
// Removes a file that was not finished.
void perfclock_slice_close(perfclock_slice *slice);
// Takes the rows of an earlier pass that is just the same, so that the slice can leave out the
// processes that it does not need. False when out of memory.
bool perfclock_slice_preview(perfclock_slice *slice, const perfclock_batch *batch);
bool perfclock_slice_add(perfclock_slice *slice, const perfclock_batch *batch,
                         perfclock_error *error);
// Writes out what has been added.
bool perfclock_slice_flush(perfclock_slice *slice, perfclock_error *error);
// Puts the file in its place, and returns how many samples it has.
int64_t perfclock_slice_finish(perfclock_slice *slice, perfclock_error *error);
