// Interned strings. Starts as all zeros, and may be used from several threads.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "perfclock.h"

#include <pthread.h>

struct names {
    pthread_mutex_t lock;
    struct map by_hash; // (hash, how many other texts had that hash before) -> name
    struct arena arena;
};

// The name for this text, which lives until names_free; NULL when out of memory.
const perfclock_name *names_intern(struct names *names, const char *text, size_t length);
const perfclock_name *names_intern_string(struct names *names, const char *string);
void names_free(struct names *names);

uint64_t hash_bytes(const void *bytes, size_t size);
