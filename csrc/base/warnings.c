#include "base/warnings.h"

#include <stdarg.h>
#include <stdio.h>

void warnings_add(struct warnings *warnings, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&warnings->lock);
    bool full = warnings->count >= WARNINGS_LIMIT - 1;
    const perfclock_name *name =
        names_intern_string(&warnings->texts, full ? "further warnings were left out" : text);
    if (name && name->id > warnings->count) warnings->items[warnings->count++] = name;
    pthread_mutex_unlock(&warnings->lock);
}

const char *warnings_get(struct warnings *warnings, uint32_t index) {
    pthread_mutex_lock(&warnings->lock);
    const char *text = index < warnings->count ? warnings->items[index]->text : NULL;
    pthread_mutex_unlock(&warnings->lock);
    return text;
}

void warnings_free(struct warnings *warnings) {
    names_free(&warnings->texts);
}
