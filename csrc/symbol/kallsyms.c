#include "symbol/kallsyms.h"

#include "base/system.h"
#include "base/text.h"
#include "symbol/scan.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// Address space for the text, which must not move while it is read and searched at once.
#define TEXT_LIMIT MIB(256)
enum { PAGE = 4096 };

// Searching the text is slow, so each stretch of addresses remembers the latest symbol found in it.
enum { STRETCH = 128, RECENT_SYMBOLS = 8192 };

struct found {
    uint64_t start, end;
    struct text name;
};

struct kallsyms {
    uint32_t shares;
    char *path;
    bool sorted;
    struct symbol_table table; // of a copy that is not sorted

    // The reader's: the thread's while there is one.
    char *text;
    size_t filled;
    int descriptor;

    pthread_t thread;
    bool threaded;
    atomic_bool stopping;

    pthread_mutex_t lock;
    pthread_cond_t progress;
    size_t length;     // of the whole lines so far
    size_t own_length; // of those before the first module's
    uint64_t reached;  // all own symbols below this address have come
    uint64_t wanted;   // wake the waiter once `reached` passes this
    bool ended;

    // A file with the same lines for the kernel's code, from any boot, or NULL. It is checked by
    // the first lookup, which sets the rest.
    struct kallsyms *copy;
    uint64_t code_start, code_size, copy_start;

    struct found recent[RECENT_SYMBOLS];
};

struct line {
    uint64_t address;
    char type;
    struct text name, module;
    const char *next;
};

static struct text take_word(const char **at, const char *end) {
    while (*at < end && (unsigned char)**at <= ' ') ++*at;
    const char *start = *at;
    while (*at < end && (unsigned char)**at > ' ') ++*at;
    return (struct text){start, (size_t)(*at - start)};
}

// The line must end with a newline before `limit`.
static struct line parse_line(const char *start, const char *limit) {
    const char *end = memchr(start, '\n', (size_t)(limit - start));
    struct line line = {.next = end + 1};
    const char *at = scan_hexadecimal(start, end, &line.address);
    struct text type = take_word(&at, end);
    if (type.length == 1) line.type = type.start[0];
    line.name = take_word(&at, end);
    line.module = take_word(&at, end);
    return line;
}

static const char *start_of_line(const char *text, const char *inside) {
    const char *newline = memrchr(text, '\n', (size_t)(inside - text));
    return newline ? newline + 1 : text;
}

// Code and variables count, as in perf; constants and marks such as Arm's $x do not.
static bool is_symbol(const struct line *line) {
    return line->type && strchr("TtWwDdBb", line->type) && line->name.length &&
           line->name.start[0] != '$';
}

static bool text_is(struct text text, const char *string) {
    return text.length == strlen(string) && memcmp(text.start, string, text.length) == 0;
}

// ---- Reading ----

static void publish(struct kallsyms *self, bool ended) {
    const char *text = self->text, *end = start_of_line(text, text + self->filled);
    const char *fresh = text + self->length;
    pthread_mutex_lock(&self->lock);
    if (self->own_length == self->length && end > fresh) {
        const char *tab = memchr(fresh, '\t', (size_t)(end - fresh));
        self->own_length = (size_t)((tab ? start_of_line(text, tab) : end) - text);
        self->reached = tab ? UINT64_MAX : parse_line(start_of_line(text, end - 1), end).address;
    }
    self->length = (size_t)(end - text);
    self->ended = ended;
    bool wake = ended || self->reached > self->wanted;
    pthread_mutex_unlock(&self->lock);
    if (wake) pthread_cond_signal(&self->progress);
}

static void read_more(struct kallsyms *self) {
    if (self->descriptor < 0) self->descriptor = file_open_regular(self->path, NULL);
    size_t room = MIN(KIB(64), TEXT_LIMIT - 1 - self->filled);
    ssize_t got = TEMP_FAILURE_RETRY(
        pread(self->descriptor, self->text + self->filled, room, (off_t)self->filled));
    if (got > 0)
        self->filled += (size_t)got;
    else if (self->filled > self->length)
        self->text[self->filled++] = '\n';
    publish(self, got <= 0);
}

static void *read_ahead(void *argument) {
    struct kallsyms *self = argument;
    while (!self->ended && !atomic_load(&self->stopping)) read_more(self);
    return NULL;
}

// The kernel's own lines so far, once they go past the address or there are no more.
static struct text read_past(struct kallsyms *self, uint64_t address) {
    while (!self->threaded && !self->ended && self->reached <= address) read_more(self);
    pthread_mutex_lock(&self->lock);
    self->wanted = address;
    while (!self->ended && self->reached <= address)
        pthread_cond_wait(&self->progress, &self->lock);
    self->wanted = UINT64_MAX;
    struct text own = {self->text, self->own_length};
    pthread_mutex_unlock(&self->lock);
    return own;
}

bool kallsyms_is_prefetching(struct kallsyms *self) {
    pthread_mutex_lock(&self->lock);
    bool going = self->threaded && !self->ended && self->reached != UINT64_MAX;
    pthread_mutex_unlock(&self->lock);
    return going;
}

struct text kallsyms_text(struct kallsyms *self) {
    read_past(self, UINT64_MAX);
    return (struct text){self->text, self->length};
}

struct kallsyms *kallsyms_new(const char *path, bool sorted) {
    struct kallsyms *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->shares = 1;
    self->path = strdup(path);
    self->sorted = sorted;
    self->descriptor = -1;
    self->wanted = UINT64_MAX;
    self->text = mmap(NULL, TEXT_LIMIT, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!self->path || self->text == MAP_FAILED) {
        kallsyms_free(self);
        return NULL;
    }
    madvise(self->text, TEXT_LIMIT, MADV_HUGEPAGE);
    return self;
}

void kallsyms_prefetch(struct kallsyms *self) {
    if (self->threaded || self->ended || self->copy) return;
    atomic_store(&self->stopping, false);
    self->threaded = thread_start(&self->thread, read_ahead, self);
}

void kallsyms_pause(struct kallsyms *self) {
    atomic_store(&self->stopping, true);
    if (self->threaded) pthread_join(self->thread, NULL);
    self->threaded = false;
}

void kallsyms_rest(struct kallsyms *self) {
    kallsyms_pause(self);
    if (self->descriptor >= 0) close(self->descriptor);
    self->descriptor = -1;
}

struct kallsyms *kallsyms_share(struct kallsyms *self) {
    share_add(&self->shares);
    return self;
}

void kallsyms_free(struct kallsyms *self) {
    if (!self || !share_drop(&self->shares)) return;
    kallsyms_rest(self);
    kallsyms_free(self->copy);
    if (self->text != MAP_FAILED) munmap(self->text, TEXT_LIMIT);
    symbol_table_free(&self->table);
    free(self->path);
    free(self);
}

// ---- Searching ----

void kallsyms_read_module(struct kallsyms *self, const char *module, struct symbol_table *table) {
    struct text all = kallsyms_text(self);
    const char *at = all.start, *end = at + all.length;
    while (at < end) {
        if (module[0]) {
            const char *mention = memmem(at, (size_t)(end - at), module, strlen(module));
            if (!mention) break;
            at = start_of_line(at, mention);
        }
        struct line line = parse_line(at, end);
        at = line.next;
        if (!is_symbol(&line) || !line.address || !text_is(line.module, module)) continue;
        if (module[0] && !strchr("TtWw", line.type)) continue;
        struct symbol symbol = {.start = line.address, .size = UINT32_MAX, .unsized = true};
        if (!symbol_table_add(table, symbol, line.name)) break;
    }
    symbol_table_sort(table);
}

static struct symbol_table *own_table(struct kallsyms *self) {
    struct symbol_table *table = &self->table;
    if (table->symbols.count) return table;
    kallsyms_read_module(self, "", table);
    if (table->symbols.count) table->symbols.items[table->symbols.count - 1].size = PAGE;
    return table;
}

uint64_t kallsyms_address_of(struct kallsyms *self, const char *name) {
    if (!self->sorted) {
        const struct symbol *symbol = symbol_table_named(own_table(self), name);
        return symbol ? symbol->start : 0;
    }
    // Where addresses are hidden all are zero, so the thread could not be told what to wait for.
    bool resume = self->threaded;
    kallsyms_pause(self);
    struct line line = {.name = {"", 0}, .next = self->text};
    while (!text_is(line.name, name)) {
        const char *end = self->text + self->own_length;
        if (line.next < end)
            line = parse_line(line.next, end);
        else if (self->ended || self->reached == UINT64_MAX)
            return 0;
        else
            read_more(self);
    }
    if (resume && line.address) kallsyms_prefetch(self);
    return line.address;
}

// Judges by a line from each page.
static bool seems_sorted(const char *text, size_t length) {
    uint64_t previous = 0;
    for (size_t at = 0; at < length; at += PAGE) {
        uint64_t address = parse_line(start_of_line(text, text + at), text + length).address;
        if (address < previous) return false;
        previous = address;
    }
    return true;
}

void kallsyms_use_copy(struct kallsyms *self, const char *path) {
    self->copy = kallsyms_new(path, true);
}

static void check_copy(struct kallsyms *self) {
    static const char last[] = " _etext\n";
    struct kallsyms *copy = self->copy;
    self->copy = NULL;
    struct text text = kallsyms_text(copy);
    kallsyms_rest(copy);
    const char *mention = memmem(text.start, copy->own_length, last, sizeof last - 1);
    uint64_t end =
        mention ? parse_line(start_of_line(text.start, mention), text.start + text.length).address
                : 0;
    bool usable = end && seems_sorted(text.start, copy->own_length);
    self->copy_start = usable ? kallsyms_address_of(copy, "_stext") : 0;
    self->code_start = self->copy_start ? kallsyms_address_of(self, "_stext") : 0;
    if (!self->code_start || end <= self->copy_start) return kallsyms_free(copy);
    self->code_size = end - self->copy_start;
    self->copy = copy;
}

static struct found search_text(struct kallsyms *self, uint64_t address) {
    struct text own = read_past(self, address);
    // The kernel prints every address at full width, so they compare as text.
    char digits[TEXT_NUMBER_ROOM];
    size_t width = (size_t)(text_hexadecimal(digits, address) - digits);
    if (!own.length || own.start[width] != ' ') return (struct found){0};
    const char *end = own.start + own.length, *after = own.start;
    for (const char *limit = end; after < limit;) {
        const char *halfway = after + (limit - after) / 2, *middle = start_of_line(after, halfway);
        if (memcmp(middle, digits, width) <= 0)
            after = (const char *)rawmemchr(halfway, '\n') + 1;
        else
            limit = middle;
    }
    // Of several symbols at one address, perf shows the last.
    for (const char *at = after; at > own.start;) {
        at = start_of_line(own.start, at - 1);
        struct line line = parse_line(at, end);
        if (!is_symbol(&line)) continue;
        uint64_t next = after < end ? parse_line(after, end).address : line.address + PAGE;
        return (struct found){line.address, next, line.name};
    }
    return (struct found){0};
}

const perfclock_name *kallsyms_find(struct kallsyms *self, const struct naming *naming,
                                    uint64_t address, uint64_t *offset) {
    if (self->copy && !self->code_size) check_copy(self);
    if (self->copy && address - self->code_start < self->code_size)
        return kallsyms_find(self->copy, naming, address - self->code_start + self->copy_start,
                             offset);
    if (!self->sorted) return symbol_table_find(own_table(self), naming, address, offset);
    struct found *found = &self->recent[address / STRETCH % RECENT_SYMBOLS];
    if (address < found->start || address >= found->end) *found = search_text(self, address);
    *offset = address - found->start;
    if (address >= found->end) return NULL;
    return names_intern(naming->names, found->name.start, found->name.length);
}
