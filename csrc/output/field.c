// The fields that a template can name, as pieces of a line.
#include "base/text.h"
#include "clock/time_format.h"
#include "output/line.h"
#include "output/value_field.h"
#include "stream/recording.h"

#include <stdlib.h>

// What `variant` means to the writers that serve several fields.
enum variant {
    WALL,
    TIME,
    ELAPSED,
    CPU_SECONDS,
    PERIOD,
    WEIGHT,
    PID,
    TID,
    CPU,
    ADDR,
    IP,
    OFFSET,
    KERNEL,
    INLINED,
    TRUNCATED,
    SOURCE_FILE,
    SOURCE_LINE,
    SYMBOL,
    OBJECT,
    EVENT,
    COMM,
    HOST,
    TYPE,
};

static void write_nil(struct buffer *out) {
    buffer_append_byte(out, '-');
}

// False if the row has no such number.
static inline bool number_of(const perfclock_row *row, enum variant variant, int64_t *number) {
    switch (variant) {
    case WALL: return *number = row->wall_ns, row->has & PERFCLOCK_HAS_WALL;
    case TIME: return *number = (int64_t)row->time_ns, row->has & PERFCLOCK_HAS_TIME;
    case ELAPSED: return *number = row->elapsed_ns, row->has & PERFCLOCK_HAS_ELAPSED;
    case CPU_SECONDS:
        return *number = (int64_t)row->period,
               row->has & PERFCLOCK_HAS_PERIOD && row->event->counts_ns;
    case PERIOD: return *number = (int64_t)row->period, row->has & PERFCLOCK_HAS_PERIOD;
    case WEIGHT:
        return *number = (int64_t)perfclock_row_weight(row), row->has & PERFCLOCK_HAS_WEIGHT;
    case PID: return *number = row->pid, row->has & PERFCLOCK_HAS_TASK;
    case TID: return *number = row->tid, row->has & PERFCLOCK_HAS_TASK;
    default: return *number = row->cpu, row->has & PERFCLOCK_HAS_CPU;
    }
}

static void write_integer(struct piece *piece, const perfclock_row *row,
                          const perfclock_frame *frame, struct buffer *out) {
    (void)frame;
    int64_t number;
    if (!number_of(row, piece->variant, &number)) return write_nil(out);
    char *room = buffer_reserve(out, TEXT_NUMBER_ROOM);
    bool never_negative = piece->variant == PERIOD || piece->variant == WEIGHT;
    if (room)
        buffer_commit(out, never_negative ? text_unsigned(room, (uint64_t)number)
                                          : text_signed(room, number));
}

// Decimals are cut, not rounded, so that a time never reads as later than it was.
static void write_seconds(struct piece *piece, const perfclock_row *row,
                          const perfclock_frame *frame, struct buffer *out) {
    (void)frame;
    int64_t ns;
    if (UNLIKELY(!number_of(row, piece->variant, &ns))) return write_nil(out);
    char *room = buffer_reserve(out, TEXT_NUMBER_ROOM);
    int decimals = piece->style.precision;
    size_t cut = decimals < 0 || decimals > 9 ? 0 : (size_t)(9 - decimals + !decimals);
    if (room) buffer_commit(out, text_seconds(room, ns) - cut);
}

static void write_when(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                       struct buffer *out) {
    (void)frame;
    if (UNLIKELY(!(row->has & PERFCLOCK_HAS_WALL))) return write_nil(out);
    if (piece->state) return time_format_append(piece->state, piece->zone, row->wall_ns, out);
    char *room = buffer_reserve(out, PERFCLOCK_WHEN_ROOM);
    if (room) out->length += perfclock_zone_format(piece->zone, row->wall_ns, room);
}

static void append_address(struct buffer *out, uint64_t address) {
    char *room = buffer_reserve(out, TEXT_NUMBER_ROOM);
    if (room) out->length += perfclock_address_text(address, room);
}

static void write_addr(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                       struct buffer *out) {
    (void)piece, (void)frame;
    if (!(row->has & PERFCLOCK_HAS_ADDR)) return write_nil(out);
    append_address(out, perfclock_row_addr(row));
}

static void append_name(const struct piece *piece, const perfclock_name *name, struct buffer *out) {
    if (!name) return write_nil(out);
    if (piece->style.precision < 0) return text_append_name(out, name);
    field_append_text(piece, name->text, name->length, out);
}

static void write_name(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                       struct buffer *out) {
    (void)frame;
    if (piece->variant == TYPE) {
        const char *type = perfclock_row_type_name(row->type);
        return field_append_text(piece, type, strlen(type), out);
    }
    append_name(piece,
                piece->variant == COMM   ? row->comm
                : piece->variant == HOST ? row->event->recording->host
                : row_is_sample(row)     ? row->event->name
                                         : NULL,
                out);
}

static void write_frame(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                        struct buffer *out) {
    (void)row;
    if (!frame || (piece->variant == OFFSET && !frame->resolved)) return write_nil(out);
    uint32_t line;
    switch (piece->variant) {
    case IP: return append_address(out, frame->ip);
    case OFFSET: return buffer_printf(out, "%llu", (unsigned long long)frame->offset);
    case KERNEL: return buffer_append_string(out, frame->kernel ? "true" : "false");
    case TRUNCATED: return buffer_append_string(out, frame->truncated ? "true" : "false");
    case SOURCE_FILE: return append_name(piece, perfclock_code_source(&frame->code, &line), out);
    case SOURCE_LINE:
        perfclock_code_source(&frame->code, &line);
        return line ? buffer_printf(out, "%u", line) : write_nil(out);
    case INLINED: return buffer_append_string(out, frame->outer ? "true" : "false");
    default:
        return append_name(piece, piece->variant == SYMBOL ? frame->symbol : frame->object, out);
    }
}

static void write_stack(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                        struct buffer *out) {
    (void)piece, (void)frame;
    uint32_t count;
    const perfclock_frame *const *frames = perfclock_row_stack(row, &count);
    if (!count) return write_nil(out);
    for (uint32_t index = 0; index < count; index++) {
        if (index) buffer_append(out, " < ", 3);
        text_append_name(out, frames[index]->symbol);
    }
}

static const struct field {
    const char *key;
    piece_writer *write;
    enum scope scope;
    enum variant variant;
    char align;
} fields[] = {
    {"when", write_when, SCOPE_WALL, WALL, '<'},
    {"wall", write_seconds, SCOPE_WALL, WALL, '>'},
    {"time", write_seconds, SCOPE_TIME, TIME, '>'},
    {"elapsed", write_seconds, SCOPE_ROW, ELAPSED, '>'},
    {"cpu_seconds", write_seconds, SCOPE_ROW, CPU_SECONDS, '>'},
    {"wall_ns", write_integer, SCOPE_ROW, WALL, '>'},
    {"time_ns", write_integer, SCOPE_ROW, TIME, '>'},
    {"elapsed_ns", write_integer, SCOPE_ROW, ELAPSED, '>'},
    {"period", write_integer, SCOPE_ROW, PERIOD, '>'},
    {"weight", write_integer, SCOPE_ROW, WEIGHT, '>'},
    {"addr", write_addr, SCOPE_ROW, ADDR, '>'},
    {"stack", write_stack, SCOPE_ROW, SYMBOL, '<'},
    {"pid", write_integer, SCOPE_TASK, PID, '>'},
    {"tid", write_integer, SCOPE_TASK, TID, '>'},
    {"cpu", write_integer, SCOPE_TASK, CPU, '>'},
    {"type", write_name, SCOPE_TASK, TYPE, '<'},
    {"event", write_name, SCOPE_TASK, EVENT, '<'},
    {"comm", write_name, SCOPE_TASK, COMM, '<'},
    {"host", write_name, SCOPE_TASK, HOST, '<'},
    {"ip", write_frame, SCOPE_CODE, IP, '>'},
    {"sym", write_frame, SCOPE_CODE, SYMBOL, '<'},
    {"offset", write_frame, SCOPE_CODE, OFFSET, '>'},
    {"dso", write_frame, SCOPE_CODE, OBJECT, '<'},
    {"kernel", write_frame, SCOPE_CODE, KERNEL, '<'},
    {"frame.ip", write_frame, SCOPE_FRAME, IP, '>'},
    {"frame.sym", write_frame, SCOPE_FRAME, SYMBOL, '<'},
    {"frame.offset", write_frame, SCOPE_FRAME, OFFSET, '>'},
    {"frame.dso", write_frame, SCOPE_FRAME, OBJECT, '<'},
    {"frame.kernel", write_frame, SCOPE_FRAME, KERNEL, '<'},
    {"frame.inlined", write_frame, SCOPE_FRAME, INLINED, '<'},
    {"frame.truncated", write_frame, SCOPE_FRAME, TRUNCATED, '<'},
    {"frame.file", write_frame, SCOPE_FRAME, SOURCE_FILE, '<'},
    {"frame.line", write_frame, SCOPE_FRAME, SOURCE_LINE, '>'},
};

static void free_time_format(void *format) {
    time_format_free(format);
}

bool perfclock_line_add_field(perfclock_line *line, const char *key, const perfclock_style *style,
                              perfclock_error *error) {
    const struct field *field = fields;
    while (field < fields + LENGTH_OF(fields) && strcmp(field->key, key) != 0) field++;
    struct piece piece = {.style = *style};
    if (field == fields + LENGTH_OF(fields)) {
        if (!value_field_plan(&piece, key)) return error_out_of_memory(error);
    } else {
        piece.write = field->write;
        piece.scope = field->scope;
        piece.variant = (int)field->variant;
        piece.decimals =
            field->write == write_when || style->precision < 0 ? 9 : MIN(style->precision, 9);
        piece.pads_bytes =
            field->align == '>' || (field->write == write_when && !style->time_format);
        if (!style->align) piece.style.align = field->align;
    }
    if (piece.write == write_when && style->time_format) {
        piece.state =
            time_format_new((struct text){style->time_format, strlen(style->time_format)}, error);
        piece.free_state = free_time_format;
        piece.scope = SCOPE_ROW; // the format remembers its own seconds
        if (!piece.state) return false;
    }
    return line_add(line, piece) || error_out_of_memory(error);
}

const char *perfclock_line_key(uint32_t index) {
    return index < LENGTH_OF(fields) ? fields[index].key : NULL;
}
