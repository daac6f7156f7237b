// What scripts call each type of record.
#pragma once

#include <stdint.h>

// The record's `type` in Lua, or NULL if it is unknown. Types that differ only in their layout,
// such as MMAP and MMAP2, share a name.
const char *record_name(uint32_t type);
