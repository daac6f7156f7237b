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
