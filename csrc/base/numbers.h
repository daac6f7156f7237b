// Small arithmetic that every part needs.
#pragma once

#include <stdint.h>
#include <sys/param.h> // MIN, MAX

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// For the few functions that run for every record, and that the compiler would otherwise call.
#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Starts to load memory into the processor's cache. Without the empty statement, gcc takes a
// function that only does this for one without effect, and drops calls to it.
ALWAYS_INLINE void prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

// The same for memory that is about to be written, and that another core may have read last.
ALWAYS_INLINE void prefetch_to_write(const void *address) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw (%0)" : : "r"(address)); // gcc would want a flag for the builtin
#else
    __builtin_prefetch(address, 1);
#endif
}

#define NS_PER_SECOND INT64_C(1000000000)
#define KIB(count) ((size_t)(count) << 10)
#define MIB(count) ((size_t)(count) << 20)

// -1, 0 or 1, as qsort wants.
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

// How many items of an array that is sorted by a member have it below a value.
#define PARTITION_POINT(items, count, member, value)                                               \
    __extension__({                                                                                \
        size_t low_ = 0, high_ = (count);                                                          \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            if ((items)[middle_].member < (value))                                                 \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

// `unit` is a power of two.
static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return (value + unit - 1) & ~(unit - 1);
}

// Mixes two words so that all bits of the result depend on both.
static inline uint64_t hash_pair(uint64_t first, uint64_t second) {
    uint64_t mixed = (first ^ (second * UINT64_C(0xbf58476d1ce4e5b9)));
    __uint128_t product = (__uint128_t)mixed * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Counts of who shares an object, from any thread. Dropping says whether that was the last one.
static inline void share_add(uint32_t *count) {
    __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

static inline int share_drop(uint32_t *count) {
    return __atomic_sub_fetch(count, 1, __ATOMIC_ACQ_REL) == 0;
}
