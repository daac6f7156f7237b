// ---- A recording's clock ----
//
// These need the recording surveyed.

const char *perfclock_recording_clock_source(const perfclock_recording *recording);
// The POSIX id of the event clock, or -1 for the kernel's own.
int32_t perfclock_recording_clock_id(const perfclock_recording *recording);
// False if there is no reference.
bool perfclock_recording_to_wall(const perfclock_recording *recording, uint64_t time_ns,
                                 int64_t *wall_ns);
bool perfclock_recording_to_event(const perfclock_recording *recording, int64_t wall_ns,
                                  uint64_t *time_ns);
