#include "capture/machine.h"

#include "base/system.h"
#include "base/values.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>

char *machine_read(struct buffer *text, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    text->length = 0;
    if (!file_load(path, MIB(1024), text)) return NULL;
    buffer_string(text);
    return text->failed ? NULL : text->data;
}

const char *machine_field(const char *text, const char *label) {
    size_t length = strlen(label);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, label, length) == 0) return line + length + strspn(line + length, " \t:");
    }
    return "";
}

static bool list_numbered_entries(const char *path, task_list *numbers) {
    DIR *folder = opendir(path);
    if (!folder) return errno != ENOMEM;
    bool fits = true;
    for (struct dirent *entry; fits && (entry = readdir(folder));) {
        pid_t number = (pid_t)strtol(entry->d_name, NULL, 10);
        if (number > 0) fits = ARRAY_PUSH(numbers, number);
    }
    closedir(folder);
    return fits;
}

bool machine_list_processes(task_list *pids) {
    return list_numbered_entries("/proc", pids);
}

bool machine_list_threads(pid_t pid, task_list *tids) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return list_numbered_entries(path, tids);
}

static pid_t status_number(pid_t tid, const char *label) {
    struct buffer text = {0};
    const char *status = machine_read(&text, "/proc/%d/status", tid);
    pid_t number = (pid_t)strtol(machine_field(status, label), NULL, 10);
    buffer_free(&text);
    return number;
}

pid_t machine_process_of(pid_t tid) {
    return status_number(tid, "Tgid");
}

pid_t machine_parent_of(pid_t tid) {
    return status_number(tid, "PPid");
}

bool task_list_has(const task_list *list, pid_t id) {
    ARRAY_EACH (item, list)
        if (*item == id) return true;
    return false;
}

void perfclock_paths_find(const char *pattern, perfclock_values *paths) {
    glob_t found;
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t index = 0; index < found.gl_pathc; index++)
            values_string(paths, NULL, found.gl_pathv[index]);
    globfree(&found);
}

int perfclock_tracefs_mount(const char *path) {
    return mount("nodev", path, "tracefs", 0, NULL) == 0 ? 0 : errno;
}
