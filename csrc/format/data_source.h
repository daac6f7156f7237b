// Where a sampled memory access was served: `union perf_mem_data_src` in <linux/perf_event.h>.
#pragma once

#include "base/values.h"

// Adds the members of `s.data_src`, leaving out what the processor did not say.
void data_source_describe(uint64_t word, perfclock_values *values);
// Appends what `perf script` shows: "|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK N/A".
void data_source_append(uint64_t word, struct buffer *out);
