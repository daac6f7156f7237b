#include "perfclock.h"

const char *perfclock_version(void) {
    return "0.1.0";
}
