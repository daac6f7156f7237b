// The columns that say who, when and where. What was not recorded is -1 or 0, as in perf.
#include "base/text.h"
#include "output/script.h"

#include <inttypes.h>

enum { ADDRESS_WIDTH = 16, PERIOD_WIDTH = 10, SECONDS_WIDTH = 5 };

// Moves the digits that end at `end` to the right, to fill a width.
static char *align_right(char *start, const char *end, size_t width) {
    size_t length = (size_t)(end - start);
    if (length >= width) return start + length;
    memmove(start + width - length, start, length);
    memset(start, ' ', width - length);
    return start + width;
}

static void append_address(uint64_t address, struct buffer *out) {
    char *room = buffer_reserve(out, TEXT_NUMBER_ROOM);
    if (room) buffer_commit(out, align_right(room, text_hexadecimal(room, address), ADDRESS_WIDTH));
}

void script_write_comm(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                       struct buffer *out) {
    (void)piece, (void)frame;
    if (row->comm)
        text_append_name(out, row->comm);
    else if (row->has & PERFCLOCK_HAS_TASK && row->tid == 0)
        buffer_append_string(out, "swapper");
    else
        buffer_printf(out, ":%d", row->has & PERFCLOCK_HAS_TASK ? row->tid : -1);
}

void script_write_task(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                       struct buffer *out) {
    (void)frame;
    bool known = row->has & PERFCLOCK_HAS_TASK;
    int pid = known ? row->pid : -1, tid = known ? row->tid : -1;
    if (SCRIPT_HAS(piece, COMM)) buffer_append_byte(out, ' ');
    if (SCRIPT_HAS(piece, PID) && SCRIPT_HAS(piece, TID))
        buffer_printf(out, "%5d/%-5d ", pid, tid);
    else if (SCRIPT_HAS(piece, PID) || SCRIPT_HAS(piece, TID))
        buffer_printf(out, "%5d ", SCRIPT_HAS(piece, PID) ? pid : tid);
    if (SCRIPT_HAS(piece, CPU))
        buffer_printf(out, "[%03d] ", row->has & PERFCLOCK_HAS_CPU ? row->cpu : -1);
}

void script_write_misc(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                       struct buffer *out) {
    (void)piece, (void)frame;
    // perf tests the bits of each mode, so a mode also shows those whose bits it includes.
    static const char *const modes[] = {"", "K", "U", "KUH", "G", "KGg", "UG", "KUHGg"};
    const char *flag = "";
    if (row->misc & PERF_RECORD_MISC_MMAP_DATA) { // which is also COMM_EXEC and SWITCH_OUT
        if (row->type == RECORD_MMAP || row->type == RECORD_MMAP2) flag = "M";
        if (row->type == RECORD_COMM) flag = "E";
        if (row->type == RECORD_SWITCH || row->type == RECORD_SWITCH_CPU_WIDE)
            flag = row->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
    }
    const char *mode = modes[row_mode(row)];
    buffer_printf(out, "%s%s%*s", mode, flag, 6 - (int)(strlen(mode) + strlen(flag)), " ");
}

static inline char *write_time(perfclock_script *script, uint64_t ns, char *at) {
    if (UNLIKELY(script->options.since_first || script->options.since_previous)) {
        uint64_t origin_ns = script->origin_ns ? script->origin_ns : ns;
        script->origin_ns = script->options.since_first ? origin_ns : ns;
        ns -= origin_ns;
    }
    char *text = script->second_text;
    if (UNLIKELY(ns / NS_PER_SECOND != script->second || !script->second_length)) {
        script->second = ns / NS_PER_SECOND;
        char *end = align_right(text, text_unsigned(text, script->second), SECONDS_WIDTH);
        *end++ = '.';
        script->second_length = (size_t)(end - text);
    }
    memcpy(at, text, sizeof script->second_text);
    at = text_nine_digits(at + script->second_length, ns % NS_PER_SECOND);
    return mempcpy(at - (script->options.nanoseconds ? 0 : 3), ": ", 2);
}

static inline char *write_period(const perfclock_row *row, char *at) {
    const struct attr *attr = row->event->attr;
    bool known = attr_samples(attr, PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ);
    uint64_t period = known ? row->period : attr->fields.sample_period;
    size_t spaces = PERIOD_WIDTH - 1;
    for (uint64_t power = 10; spaces && period >= power; power *= 10) spaces--;
    memset(at, ' ', PERIOD_WIDTH);
    at = text_unsigned(at + spaces, period);
    *at = ' ';
    return at + 1;
}

void script_append_stamp(perfclock_script *script, const struct script_layout *layout,
                         const perfclock_row *row, struct buffer *out) {
    char *at = buffer_reserve(out, 3 * (size_t)TEXT_NUMBER_ROOM + layout->name.length);
    if (!at) return;
    if (layout->fields & PERFCLOCK_SCRIPT_TIME) at = write_time(script, row->time_ns, at);
    if (LIKELY(row_is_sample(row))) {
        if (layout->fields & PERFCLOCK_SCRIPT_PERIOD) at = write_period(row, at);
        at = mempcpy(at, layout->name.data, layout->name.length);
    }
    buffer_commit(out, at);
}

void script_append_symbol(const perfclock_frame *frame, bool with_offset, struct buffer *out) {
    if (frame->truncated) return buffer_append_string(out, "[unknown]"); // as perf marks it
    text_append_name(out, frame->symbol);
    char *room = frame->resolved && with_offset ? buffer_reserve(out, 3 + TEXT_NUMBER_ROOM) : NULL;
    if (room) buffer_commit(out, text_hexadecimal(mempcpy(room, "+0x", 3), frame->offset));
}

static void append_names(const struct piece *piece, const perfclock_frame *frame,
                         struct buffer *out) {
    if (SCRIPT_HAS(piece, SYM)) {
        buffer_append_byte(out, ' ');
        script_append_symbol(frame, SCRIPT_HAS(piece, SYMOFF), out);
    }
    if (!SCRIPT_HAS(piece, DSO) || frame->outer) return;
    buffer_append(out, " (", 2);
    text_append_name(out, frame->object);
    buffer_append_byte(out, ')');
}

// In a chain that the kernel followed, perf gives the line that a call returns to.
static struct source source_of(const perfclock_row *row, const perfclock_frame *frame) {
    struct source sources[SOURCES_LIMIT] = {0};
    struct call call = {frame->ip, frame->kernel ? CALL_KERNEL : 0};
    const struct mapping *mapping = mappings_find(call_mappings(row, call), call.address);
    if (mapping && !frame->outer && !frame->code.depth)
        mapping_locate(mapping, call.address, sources);
    else
        sources->file = perfclock_code_source(&frame->code, &sources->line);
    return sources[0];
}

// Where the line is unknown, the object and the address in it stand in.
static void append_source(const perfclock_row *row, const perfclock_frame *frame,
                          struct buffer *out) {
    if (!frame->mapped) return;
    struct source source = source_of(row, frame);
    const perfclock_name *file = source.file;
    const char *name = basename((file ? file : frame->object)->text);
    buffer_append_string(out, "\n  ");
    text_append_printable(out, name, strlen(name));
    if (file)
        buffer_printf(out, ":%" PRIu32, source.line);
    else
        buffer_printf(out, "[%" PRIx64 "]", frame->object_offset);
}

static const perfclock_frame *outermost(const perfclock_frame *frame) {
    while (frame->outer) frame = frame->outer;
    return frame;
}

void script_write_code(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                       struct buffer *out) {
    if (!frame) frame = call_frame(row, row_call(row));
    buffer_append_byte(out, ' ');
    append_address(frame->ip, out);
    append_names(piece, outermost(frame), out);
    if (SCRIPT_HAS(piece, SRCLINE)) append_source(row, frame, out);
}

void script_write_frame(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                        struct buffer *out) {
    // Where perf unwinds a stack itself, it shows only what lies in some mapping.
    bool unwound = !frame->kernel && attr_samples(row->event->attr, PERF_SAMPLE_STACK_USER);
    if (unwound && !frame->mapped && !frame->truncated) return;
    buffer_append_byte(out, '\t');
    append_address(frame->kernel ? frame->ip : frame->object_offset, out);
    append_names(piece, frame, out);
    if (SCRIPT_HAS(piece, SRCLINE)) append_source(row, frame, out);
    buffer_append_string(out, frame->outer ? " (inlined)\n" : "\n");
}

const perfclock_frame *script_frame_at(const perfclock_row *row, uint64_t address) {
    bool user = mappings_find(&row->space->user, address);
    return outermost(call_frame(row, (struct call){address, user ? 0 : CALL_KERNEL}));
}

// Only the address of a page fault is taken to have a name.
void script_write_addr(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                       struct buffer *out) {
    (void)frame;
    const struct perf_event_attr *attr = &row->event->attr->fields;
    uint64_t address = perfclock_row_addr(row);
    append_address(address, out);
    if (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                             attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                             attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ))
        append_names(piece, script_frame_at(row, address), out);
}
