// Counts signals for as long as some capture watches for them, and then puts back what handled them
// before. Signals belong to the process, so this state does too.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum signal_meaning {
    SIGNAL_STOP, // SIGINT and SIGTERM
    SIGNAL_SAVE, // SIGUSR2
};

// Starts as all zeros.
struct signal_watch {
    bool active;
    enum signal_meaning meaning;
    uint32_t start;
};

void signal_watch_begin(struct signal_watch *watch, enum signal_meaning meaning);
// How many came since it began; 0 once it has ended.
uint32_t signal_watch_count(const struct signal_watch *watch);
// Harmless twice.
void signal_watch_end(struct signal_watch *watch);
