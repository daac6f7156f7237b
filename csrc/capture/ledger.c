#include "capture/ledger.h"

#include <search.h>
#include <stdlib.h>

struct ledger_thread {
    int32_t pid, tid;
    char name[COMM_LIMIT + 1];
};

struct ledger_process {
    size_t thread_count;
    void *mappings; // a tsearch tree of mmap_records that do not overlap, each followed by its path
};

// The value under `id`, zeroed if it is new; NULL when out of memory.
static void *obtain(struct ledger *ledger, struct map *map, int32_t id, size_t size) {
    void *value = map_get(map, (uint32_t)id, 0);
    if (value) return value;
    value = calloc(1, size);
    struct map_slot *slot = value ? map_insert(map, (uint32_t)id, 0) : NULL;
    if (slot) return slot->pointer = value;
    free(value);
    ledger->failed = true;
    return NULL;
}

static struct ledger_process *obtain_process(struct ledger *ledger, int32_t pid) {
    return obtain(ledger, &ledger->processes, pid, sizeof(struct ledger_process));
}

static void forget_mappings(struct ledger_process *process) {
    tdestroy(process->mappings, free);
    process->mappings = NULL;
}

static void remove_thread(struct ledger *ledger, int32_t tid) {
    struct map_slot *slot = map_find(&ledger->threads, (uint32_t)tid, 0);
    if (!slot) return;
    int32_t pid = ((struct ledger_thread *)slot->pointer)->pid;
    free(slot->pointer);
    map_remove(&ledger->threads, slot);
    slot = map_find(&ledger->processes, (uint32_t)pid, 0);
    struct ledger_process *process = slot ? slot->pointer : NULL;
    if (!process || --process->thread_count) return;
    forget_mappings(process);
    free(process);
    map_remove(&ledger->processes, slot);
}

static struct ledger_thread *obtain_thread(struct ledger *ledger, int32_t pid, int32_t tid) {
    struct ledger_thread *thread = map_get(&ledger->threads, (uint32_t)tid, 0);
    if (thread && thread->pid == pid) return thread;
    remove_thread(ledger, tid);
    struct ledger_process *process = obtain_process(ledger, pid);
    thread = process ? obtain(ledger, &ledger->threads, tid, sizeof *thread) : NULL;
    if (!thread) return NULL;
    *thread = (struct ledger_thread){.pid = pid, .tid = tid};
    process->thread_count++;
    return thread;
}

static uint64_t end_of(const struct mmap_record *mapping) {
    return mapping->start + mapping->size;
}

// Mappings that overlap count as equal.
static int compare_places(const void *left_pointer, const void *right_pointer) {
    const struct mmap_record *left = left_pointer, *right = right_pointer;
    return (left->start >= end_of(right)) - (end_of(left) <= right->start);
}

// Keeps the part of a mapping between two addresses, if it has any. Nothing else may be there.
static void keep_part(struct ledger *ledger, struct ledger_process *process,
                      const struct mmap_record *whole, uint64_t start, uint64_t end) {
    if (start >= end) return;
    struct mmap_record *part = malloc(sizeof *part + whole->path.length);
    if (part) {
        *part = *whole;
        part->start = start;
        part->size = end - start;
        part->file_offset += start - whole->start;
        part->path.start = memcpy(part + 1, whole->path.start, whole->path.length);
    }
    if (part && tsearch(part, &process->mappings, compare_places)) return;
    free(part);
    ledger->failed = true;
}

static void apply_mmap(struct ledger *ledger, const struct mmap_record *added) {
    struct ledger_process *process = obtain_process(ledger, added->pid);
    if (!process || end_of(added) <= added->start) return;
    for (struct mmap_record **found; (found = tfind(added, &process->mappings, compare_places));) {
        struct mmap_record *old = *found;
        tdelete(old, &process->mappings, compare_places);
        keep_part(ledger, process, old, old->start, added->start);
        keep_part(ledger, process, old, end_of(added), end_of(old));
        free(old);
    }
    keep_part(ledger, process, added, added->start, end_of(added));
}

static void append_mapping(const void *node, VISIT visit, void *list) {
    if (visit == postorder || visit == leaf)
        buffer_append(list, *(struct mmap_record *const *)node, sizeof(struct mmap_record));
}

// Fills an empty buffer with a process's mmap_records, and returns how many.
static size_t list_mappings(const struct ledger_process *process, struct buffer *list) {
    twalk_r(process->mappings, append_mapping, list);
    return list->length / sizeof(struct mmap_record);
}

static void apply_comm(struct ledger *ledger, const struct comm_record *comm) {
    struct ledger_thread *thread = obtain_thread(ledger, comm->pid, comm->tid);
    if (!thread) return;
    *(char *)mempcpy(thread->name, comm->name.start, MIN(comm->name.length, COMM_LIMIT)) = '\0';
    if (comm->exec) forget_mappings(obtain_process(ledger, comm->pid));
}

static void apply_fork(struct ledger *ledger, const struct fork_record *fork) {
    struct ledger_thread *thread = obtain_thread(ledger, fork->pid, fork->tid);
    if (!thread) return;
    const struct ledger_thread *parent = map_get(&ledger->threads, (uint32_t)fork->parent_tid, 0);
    if (parent) memmove(thread->name, parent->name, sizeof thread->name);
    const struct ledger_process *from = map_get(&ledger->processes, (uint32_t)fork->parent_pid, 0);
    if (fork->pid == fork->parent_pid || !from) return;
    struct ledger_process *process = obtain_process(ledger, fork->pid);
    forget_mappings(process);
    struct buffer list = {0};
    for (size_t index = 0, count = list_mappings(from, &list); index < count; index++) {
        const struct mmap_record *mapping = (struct mmap_record *)list.data + index;
        keep_part(ledger, process, mapping, mapping->start, end_of(mapping));
    }
    ledger->failed |= list.failed;
    buffer_free(&list);
}

static void apply(struct ledger *ledger, const struct record *record) {
    struct cursor body = record_body(record, ledger->attr);
    struct comm_record comm;
    struct fork_record fork;
    struct mmap_record mmap;
    if (record->type == RECORD_COMM && comm_record_parse(record, body, &comm))
        apply_comm(ledger, &comm);
    else if (record->type == RECORD_FORK && fork_record_parse(body, &fork))
        apply_fork(ledger, &fork);
    else if (record->type == RECORD_EXIT && fork_record_parse(body, &fork))
        remove_thread(ledger, fork.tid);
    else if (record->type == RECORD_MMAP2 && mmap_record_parse(record, body, &mmap))
        apply_mmap(ledger, &mmap);
}

void ledger_add(struct ledger *ledger, const void *bytes, size_t size) {
    buffer_append(&ledger->pending, bytes, size);
}

struct due_record {
    uint64_t time_ns;
    struct record record;
};

static int compare_due(const void *left_pointer, const void *right_pointer) {
    const struct due_record *left = left_pointer, *right = right_pointer;
    int order = COMPARE(left->time_ns, right->time_ns);
    return order ? order : COMPARE(left->record.bytes, right->record.bytes);
}

void ledger_settle(struct ledger *ledger, uint64_t horizon_ns) {
    ARRAY(struct due_record) due = {0};
    struct buffer later = {0};
    struct cursor records = cursor_over(ledger->pending.data, ledger->pending.length, false);
    for (struct record record; record_next(&records, &record);) {
        if (!record_changes_tasks(record.type)) continue;
        uint64_t time_ns = record_word(&record, record.size - ledger->attr->trailer.time);
        if (time_ns >= horizon_ns)
            buffer_append(&later, record.bytes, record.size);
        else
            ledger->failed |= !ARRAY_PUSH(&due, (struct due_record){time_ns, record});
    }
    if (due.count) qsort(due.items, due.count, sizeof *due.items, compare_due);
    ARRAY_EACH (item, &due) apply(ledger, &item->record);
    free(due.items);
    ledger->failed |= ledger->pending.failed;
    buffer_free(&ledger->pending);
    ledger->pending = later;
    ledger->settled_ns = horizon_ns;
}

bool ledger_has_thread(const struct ledger *ledger, int32_t tid) {
    return map_find(&ledger->threads, (uint32_t)tid, 0);
}

static void write_names(const struct ledger *ledger, const struct record_stamp *stamp, bool leaders,
                        struct buffer *out) {
    MAP_EACH (slot, &ledger->threads) {
        const struct ledger_thread *thread = slot->pointer;
        if (!thread->name[0] || (thread->pid == thread->tid) != leaders) continue;
        struct text name = {thread->name, strlen(thread->name)};
        bool exec = leaders && stamp->time_ns;
        comm_record_write(out, stamp, &(struct comm_record){thread->pid, thread->tid, name, exec});
    }
}

void ledger_write(const struct ledger *ledger, uint64_t time_ns, struct buffer *out) {
    struct record_stamp stamp = {.sample_type = ledger->attr->fields.sample_type,
                                 .time_ns = time_ns};
    write_names(ledger, &stamp, true, out);
    write_names(ledger, &stamp, false, out);
    MAP_EACH (slot, &ledger->processes) {
        struct buffer list = {0};
        for (size_t index = 0, count = list_mappings(slot->pointer, &list); index < count;
             index++) {
            struct mmap_record own = ((struct mmap_record *)list.data)[index];
            own.pid = (int32_t)slot->first; // it may have been inherited
            own.tid = own.pid == KERNEL_PID ? 0 : own.pid;
            mmap_record_write(out, &stamp, &own);
        }
        out->failed |= list.failed;
        buffer_free(&list);
    }
    buffer_append(out, ledger->pending.data, ledger->pending.length);
    out->failed |= ledger->failed;
}

void ledger_free(struct ledger *ledger) {
    MAP_EACH (slot, &ledger->threads) free(slot->pointer);
    MAP_EACH (slot, &ledger->processes) {
        forget_mappings(slot->pointer);
        free(slot->pointer);
    }
    map_free(&ledger->threads);
    map_free(&ledger->processes);
    buffer_free(&ledger->pending);
}
