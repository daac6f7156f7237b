// Files of bare ELF notes, such as /sys/kernel/notes.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Copies the GNU build id, or its first `limit` bytes, and returns how many; 0 if there is none.
size_t notes_read_build_id(const char *path, uint8_t *bytes, size_t limit);
