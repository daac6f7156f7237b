#include "capture/synthesis.h"

#include "base/notes.h"
#include "base/system.h"
#include "capture/machine.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define KERNEL_HALF (UINT64_C(1) << 63)

static struct text text_of(const char *string) {
    return (struct text){string, strlen(string)};
}

static void set_build_id(struct mmap_record *mmap, const void *bytes, ssize_t size) {
    if (size <= 0 || (size_t)size > sizeof mmap->build_id) return;
    mmap->build_id_size = (uint8_t)size;
    memcpy(mmap->build_id, bytes, (size_t)size);
}

// ---- Processes ----

// The very file that is mapped, even if its path now leads to another.
static int open_mapped_file(const struct mmap_record *mmap) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mmap->pid, mmap->start,
             mmap->start + mmap->size);
    int descriptor = file_open_regular(path, NULL);
    if (descriptor >= 0) return descriptor;
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/root%s", mmap->pid, mmap->path.start);
    if (stat(path, &status) != 0 || status.st_ino != mmap->inode) return -1;
    return file_open_regular(path, NULL);
}

static void read_build_id(struct mmap_record *mmap) {
    int descriptor = open_mapped_file(mmap);
    if (descriptor < 0) return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    set_build_id(mmap, bytes, size);
    elf_end(elf);
    close(descriptor);
}

static void find_build_id(struct synthesis *synthesis, struct mmap_record *mmap) {
    struct map_slot *slot =
        map_insert(&synthesis->build_ids, makedev(mmap->major, mmap->minor), mmap->inode);
    const struct mmap_record *known = slot ? slot->pointer : NULL;
    if (known) {
        set_build_id(mmap, known->build_id, known->build_id_size);
        return;
    }
    read_build_id(mmap);
    if (slot) slot->pointer = arena_copy(&synthesis->arena, mmap, sizeof *mmap);
}

// A line of /proc/PID/maps, as proc(5) describes it.
static void add_mapping(struct synthesis *synthesis, pid_t pid, const char *line) {
    struct mmap_record mmap = {.pid = pid, .tid = pid};
    uint64_t end;
    char access[5];
    int path_offset = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &mmap.start,
               &end, access, &mmap.file_offset, &mmap.major, &mmap.minor, &mmap.inode,
               &path_offset) != 7)
        return;
    mmap.executable = access[2] == 'x';
    if (!mmap.executable && !synthesis->data_mappings) return;
    mmap.size = end - mmap.start;
    mmap.protection = (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0) |
                      (mmap.executable ? PROT_EXEC : 0);
    mmap.flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    mmap.path = text_of(line[path_offset] ? line + path_offset : "//anon");
    if (mmap.inode && mmap.executable) find_build_id(synthesis, &mmap);
    mmap_record_write(synthesis->out, &synthesis->stamp, &mmap);
}

bool synthesis_add_process(struct synthesis *synthesis, pid_t pid) {
    struct buffer text = {0};
    task_list tids = {0};
    synthesis->out->failed |= !machine_list_threads(pid, &tids);
    ARRAY_EACH (tid, &tids) {
        if (!machine_read(&text, "/proc/%d/task/%d/comm", pid, *tid) || !text.length) continue;
        struct comm_record comm = {pid, *tid, {text.data, MIN(text.length - 1, COMM_LIMIT)}, false};
        comm_record_write(synthesis->out, &synthesis->stamp, &comm);
    }
    // A first thread that has ended shows no mappings, while the last one does.
    char *maps = machine_read(&text, "/proc/%d/maps", pid);
    bool permitted = maps || errno != EACCES;
    if (maps && !*maps && tids.count > 1)
        maps = machine_read(&text, "/proc/%d/maps", tids.items[tids.count - 1]);
    for (char *line; (line = strsep(&maps, "\n"));) add_mapping(synthesis, pid, line);
    free(tids.items);
    buffer_free(&text);
    return permitted;
}

// ---- The kernel ----

static void read_build_id_notes(const char *path, struct mmap_record *mmap) {
    mmap->build_id_size = (uint8_t)notes_read_build_id(path, mmap->build_id, sizeof mmap->build_id);
}

// The address of _text or _stext, which are among the first of a slow file's lines; 0 if hidden.
static uint64_t find_kernel_start(char name[8]) {
    FILE *symbols = fopen("/proc/kallsyms", "re");
    uint64_t address = 0;
    char line[640];
    while (symbols && fgets(line, sizeof line, symbols)) {
        const char *symbol = strrchr(line, ' ');
        if (!symbol || (strcmp(symbol, " _text\n") != 0 && strcmp(symbol, " _stext\n") != 0))
            continue;
        address = strtoull(line, NULL, 16);
        sscanf(symbol, "%7s", name);
        break;
    }
    if (symbols) fclose(symbols);
    return address;
}

static struct mmap_record kernel_mapping(uint64_t start, uint64_t size, const char *path) {
    return (struct mmap_record){.pid = KERNEL_PID,
                                .start = start,
                                .size = size,
                                .protection = PROT_READ | PROT_EXEC,
                                .executable = true,
                                .path = text_of(path)};
}

// Appends the loaded modules, and returns where the first one after `kernel_start` begins.
static uint64_t add_modules(const struct record_stamp *stamp, uint64_t kernel_start,
                            struct buffer *out) {
    struct buffer text = {0};
    uint64_t next = UINT64_MAX, start, size;
    char *modules = machine_read(&text, "/proc/modules"), name[64], path[128];
    for (char *line; (line = strsep(&modules, "\n"));) {
        if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &size, &start) != 3 ||
            !start)
            continue;
        if (start > kernel_start) next = MIN(next, start);
        struct mmap_record module = kernel_mapping(start, size, "");
        snprintf(path, sizeof path, "/sys/module/%s/notes/.note.gnu.build-id", name);
        read_build_id_notes(path, &module);
        snprintf(path, sizeof path, "[%s]", name);
        module.path = text_of(path);
        mmap_record_write(out, stamp, &module);
    }
    buffer_free(&text);
    return next;
}

// By perf's convention the name ends with a symbol, and the file offset is that symbol's address.
void synthesis_add_kernel(struct synthesis *synthesis) {
    char symbol[8] = "_text", path[32];
    uint64_t address = find_kernel_start(symbol), start = address ? address : KERNEL_HALF;
    snprintf(path, sizeof path, "[kernel.kallsyms]%s", symbol);
    struct buffer modules = {0};
    uint64_t end = add_modules(&synthesis->stamp, start, &modules);
    struct mmap_record kernel = kernel_mapping(start, end - start, path);
    kernel.file_offset = address;
    read_build_id_notes("/sys/kernel/notes", &kernel);
    mmap_record_write(synthesis->out, &synthesis->stamp, &kernel);
    buffer_append(synthesis->out, modules.data, modules.length);
    synthesis->out->failed |= modules.failed;
    buffer_free(&modules);
}

void synthesis_free(struct synthesis *synthesis) {
    map_free(&synthesis->build_ids);
    arena_free(&synthesis->arena);
}
