// ---- Symbols ----

// Counts the samples that have no symbol, by object. The recordings must outlive it.
typedef struct perfclock_census perfclock_census;
perfclock_census *perfclock_census_new(void);
void perfclock_census_free(perfclock_census *census);
void perfclock_census_add(perfclock_census *census, const perfclock_batch *batch);
// Adds a list of `dso`, `samples` and `reason`, in no order.
void perfclock_census_report(const perfclock_census *census, perfclock_values *report);

// Looks up every frame of some samples, which loads the objects that they need.
void perfclock_batch_load_objects(const perfclock_batch *batch);
// Copies the files of all loaded objects into a folder for `symfs`, and adds a list of `dso`,
// `path` and `bytes`.
bool perfclock_recording_archive(perfclock_recording *recording, const char *folder,
                                 perfclock_values *report, perfclock_error *error);
