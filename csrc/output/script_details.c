// The columns that are decoded from the rest of a sample.
#include "base/text.h"
#include "format/branch.h"
#include "format/data_source.h"
#include "format/registers.h"
#include "format/sample.h"
#include "output/script.h"
#include "stream/recording.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { DATA_SOURCE_LIMIT = 99 }; // where perf cuts that column off

static const perfclock_name *find_function(void *context, uint64_t address, uint64_t *offset) {
    const perfclock_script *script = context;
    const perfclock_frame *frame = call_frame(script->row, (struct call){address, CALL_KERNEL});
    while (frame->outer) frame = frame->outer;
    *offset = frame->offset;
    return frame->resolved ? frame->symbol : NULL;
}

static struct trace_printer *printer_of(perfclock_script *script,
                                        const perfclock_recording *recording) {
    struct map_slot *slot = map_insert(&script->printers, (uintptr_t)recording, 0);
    if (!slot || slot->pointer) return slot ? slot->pointer : NULL;
    struct trace_printer *printer = calloc(1, sizeof *printer);
    if (!printer) return NULL;
    *printer = (struct trace_printer){.find_function = find_function, .context = script};
    return slot->pointer = printer;
}

void script_append_trace(perfclock_script *script, struct script_layout *layout,
                         const perfclock_row *row, struct buffer *out) {
    const perfclock_event *event = row->event;
    if (!event->tracepoint || !attr_samples(event->attr, PERF_SAMPLE_RAW)) return;
    script->row = row;
    if (UNLIKELY(!layout->printer)) layout->printer = printer_of(script, event->recording);
    struct record record = row_record(row);
    struct cursor raw = sample_raw(event->attr, &record);
    if (layout->printer)
        trace_printer_append(layout->printer, event->tracepoint, &raw, out);
    else
        out->failed = true;
}

static struct sample parts_of(const perfclock_row *row) {
    struct record record = row_record(row);
    struct sample sample;
    sample_parse(row->event->attr, &record, &sample);
    return sample;
}

void script_write_access(struct piece *piece, const perfclock_row *row,
                         const perfclock_frame *frame, struct buffer *out) {
    (void)frame;
    perfclock_script *script = piece->state;
    struct sample sample = parts_of(row);
    if (SCRIPT_HAS(piece, DATA_SRC)) { // as wide as the widest so far
        size_t start = out->length;
        buffer_printf(out, "%16" PRIx64 " ", sample.data_source);
        data_source_append(sample.data_source, out);
        out->length = MIN(out->length, start + DATA_SOURCE_LIMIT);
        script->data_source_width = MAX(script->data_source_width, out->length - start);
        buffer_repeat(out, ' ', script->data_source_width - (out->length - start));
    }
    if (SCRIPT_HAS(piece, WEIGHT)) buffer_printf(out, "%16" PRIu64, perfclock_row_weight(row));
    bool several = attr_samples(row->event->attr, PERF_SAMPLE_WEIGHT_STRUCT);
    if (SCRIPT_HAS(piece, INS_LAT))
        buffer_printf(out, "%16u", several ? (uint16_t)(sample.weight >> 32) : 0U);
}

static void append_number(struct buffer *out, const char *before, uint64_t number) {
    char *room = buffer_reserve(out, strlen(before) + TEXT_NUMBER_ROOM);
    if (room) buffer_commit(out, text_hexadecimal(stpcpy(room, before), number));
}

static void append_registers(const perfclock_row *row, struct sample_registers registers,
                             uint64_t mask, struct buffer *out) {
    if (registers.abi == PERF_SAMPLE_REGS_ABI_NONE) return;
    struct register_names names = register_names_of(&row->event->recording->catalog);
    buffer_printf(out, " ABI:%" PRIu64 " ", registers.abi);
    for (; mask; mask &= mask - 1) {
        const char *name = register_name(&names, (unsigned)__builtin_ctzll(mask));
        const char *shown = name ? name : "unknown";
        buffer_repeat(out, ' ', 5 - MIN(strlen(shown), 5));
        for (; *shown; shown++)
            buffer_append_byte(out, (char)(name && names.capitals ? toupper(*shown) : *shown));
        append_number(out, ":0x", cursor_u64(&registers.values));
        buffer_append_byte(out, ' ');
    }
}

// A kernel with symbols keeps its addresses.
static uint64_t offset_in_object(const perfclock_row *row, uint64_t address) {
    const struct mapping *user = mappings_find(&row->space->user, address);
    if (user) return address - user->start + user->file_offset;
    const struct mapping *kernel = mappings_find(&row->space->kernel, address);
    return kernel && !script_frame_at(row, address)->resolved ? address - kernel->start : address;
}

static void append_branch_end(const struct piece *piece, const perfclock_row *row, uint64_t address,
                              bool first, struct buffer *out) {
    bool by_name = !SCRIPT_HAS(piece, BRSTACK) && SCRIPT_HAS(piece, BRSTACKSYM);
    if (by_name) {
        if (!first) buffer_append_byte(out, '/');
        script_append_symbol(script_frame_at(row, address), true, out);
    } else {
        append_number(out, first ? " 0x" : "/0x",
                      SCRIPT_HAS(piece, BRSTACK) ? address : offset_in_object(row, address));
    }
    if (!SCRIPT_HAS(piece, DSO)) return;
    buffer_append_byte(out, '(');
    text_append_name(out, script_frame_at(row, address)->object);
    buffer_append_byte(out, ')');
}

static void append_branches(const struct piece *piece, const perfclock_row *row,
                            struct cursor entries, struct buffer *out) {
    for (struct branch branch; branch_next(&entries, &branch);) {
        append_branch_end(piece, row, branch.from, true, out);
        append_branch_end(piece, row, branch.to, false, out);
        char flags[] = "/-/-/-/";
        if (branch.predicted || branch.mispredicted) flags[1] = branch.predicted ? 'P' : 'M';
        if (branch.in_transaction) flags[3] = 'X';
        if (branch.aborted) flags[5] = 'A';
        char *at = buffer_reserve(out, 2 * (size_t)TEXT_NUMBER_ROOM);
        if (!at) return;
        at = text_unsigned(stpcpy(at, flags), branch.cycles);
        buffer_commit(out, stpcpy(stpcpy(stpcpy(at, "/"), branch.type ? branch.type : ""), " "));
    }
}

// Eight bytes a line, then the text if that is all that they hold.
static void append_bpf_output(struct cursor raw, struct buffer *out) {
    size_t size = cursor_left(&raw), length = 0;
    const uint8_t *bytes = cursor_take(&raw, size);
    if (!size) return;
    buffer_append_byte(out, '\n');
    for (size_t line = 0; line < size; line += 8) {
        size_t count = MIN(size - line, 8);
        buffer_printf(out, "%17s %04zx:", line ? "" : "BPF output:", line);
        for (size_t at = line; at < line + count; at++) buffer_printf(out, " %02x", bytes[at]);
        buffer_repeat(out, ' ', 3 * (8 - count) + 2);
        for (size_t at = line; at < line + count; at++)
            buffer_append_byte(out, (char)(bytes[at] >= ' ' && bytes[at] <= '~' ? bytes[at] : '.'));
        buffer_printf(out, "%*s\n", (int)(8 - count), "");
    }
    while (length < size && bytes[length] >= ' ' && bytes[length] <= '~') length++;
    size_t end = length;
    while (end < size && !bytes[end]) end++;
    if (length < size && end == size) buffer_printf(out, "%17s \"%s\"\n", "BPF string:", bytes);
}

static void append_page_size(uint64_t size, struct buffer *out) {
    const char *unit = "BKMG";
    for (; size >= 2048 && unit[1]; unit++) size /= 1024;
    if (size)
        buffer_printf(out, " %" PRIu64 "%c", size, *unit);
    else
        buffer_append_string(out, " N/A");
}

void script_write_details(struct piece *piece, const perfclock_row *row,
                          const perfclock_frame *frame, struct buffer *out) {
    (void)frame;
    const struct perf_event_attr *attr = &row->event->attr->fields;
    struct sample sample = parts_of(row);
    if (SCRIPT_HAS(piece, IREGS))
        append_registers(row, sample.interrupt_registers, attr->sample_regs_intr, out);
    if (SCRIPT_HAS(piece, UREGS))
        append_registers(row, sample.user_registers, attr->sample_regs_user, out);
    if (SCRIPT_HAS(piece, BRSTACK) || SCRIPT_HAS(piece, BRSTACKSYM) ||
        SCRIPT_HAS(piece, BRSTACKOFF))
        append_branches(piece, row, sample.branches, out);
    if (SCRIPT_HAS(piece, BPF_OUTPUT)) append_bpf_output(sample.raw, out);
    if (SCRIPT_HAS(piece, PHYS_ADDR)) buffer_printf(out, "%16" PRIx64, sample.physical_address);
    if (SCRIPT_HAS(piece, DATA_PAGE_SIZE)) append_page_size(sample.data_page_size, out);
    if (SCRIPT_HAS(piece, CODE_PAGE_SIZE)) append_page_size(sample.code_page_size, out);
}
