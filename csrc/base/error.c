#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set(perfclock_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool error_out_of_memory(perfclock_error *error) {
    return error_set(error, "out of memory");
}
