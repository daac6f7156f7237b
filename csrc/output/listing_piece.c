#include "output/listing_piece.h"

#include "base/text.h"
#include "format/sample.h"
#include "format/tracepoint.h"
#include "output/cell.h"
#include "stream/recording.h"

#include <inttypes.h>

#define CSV_FRAME_SEPARATOR " < "

static void append_text(const struct notation *notation, const char *text, size_t length,
                        struct buffer *out) {
    (notation->options.csv ? csv_append_text : text_append_json)(out, text, length);
}

void listing_write_name(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                        struct buffer *out) {
    const perfclock_name *name;
    switch (piece->variant) {
    case LISTED_TYPE: return append_text(piece->state, "sample", strlen("sample"), out);
    case LISTED_HOST: name = row->event->recording->host; break;
    case LISTED_EVENT: name = row->event->name; break;
    case LISTED_COMM: name = row->comm; break;
    case LISTED_SYMBOL: name = frame->symbol; break;
    default: name = frame->object;
    }
    append_text(piece->state, name->text, name->length, out);
}

// In JSON, digits that a double cannot hold are text.
void listing_write_count(struct piece *piece, const perfclock_row *row,
                         const perfclock_frame *frame, struct buffer *out) {
    (void)frame;
    const struct notation *notation = piece->state;
    bool negative = piece->variant == LISTED_ELAPSED && row->elapsed_ns < 0;
    uint64_t count = piece->variant == LISTED_PERIOD   ? row->period
                     : piece->variant == LISTED_WEIGHT ? perfclock_row_weight(row)
                     : negative                        ? -(uint64_t)row->elapsed_ns
                                                       : (uint64_t)row->elapsed_ns;
    bool quoted = UNLIKELY(count > JSON_EXACT_LIMIT) && !notation->options.csv;
    char *room = buffer_reserve(out, TEXT_NUMBER_ROOM + 3);
    if (!room) return;
    if (quoted) *room++ = '"';
    if (negative) *room++ = '-';
    room = text_unsigned(room, count);
    if (quoted) *room++ = '"';
    buffer_commit(out, room);
}

// ---- Stacks ----

static void append_member(const char *key, const perfclock_name *name, struct buffer *out) {
    buffer_printf(out, ",\"%s\":", key);
    text_append_json(out, name->text, name->length);
}

static void append_frame_object(const perfclock_frame *frame, bool with_line, struct buffer *out) {
    buffer_printf(out, "{\"ip\":\"0x%" PRIx64 "\"", frame->ip);
    append_member("sym", frame->symbol, out);
    if (frame->resolved) {
        buffer_append_string(out, ",\"offset\":");
        json_append_value(out, &(perfclock_value){.number = frame->offset});
    }
    append_member("dso", frame->object, out);
    buffer_append_string(out, frame->kernel ? ",\"kernel\":true" : ",\"kernel\":false");
    if (frame->outer) buffer_append_string(out, ",\"inlined\":true");
    if (frame->truncated) buffer_append_string(out, ",\"truncated\":true");
    uint32_t line = 0;
    const perfclock_name *file = with_line ? perfclock_code_source(&frame->code, &line) : NULL;
    if (file) append_member("file", file, out);
    if (line) buffer_printf(out, ",\"line\":%" PRIu32, line);
    buffer_append_byte(out, '}');
}

// Each frame ends with a separator, so that its text is the same wherever it stands.
void listing_write_frame(struct piece *piece, const perfclock_row *row,
                         const perfclock_frame *frame, struct buffer *out) {
    (void)row;
    const perfclock_listing_options *options = &((struct notation *)piece->state)->options;
    if (options->csv)
        csv_append_within_quotes(out, frame->symbol->text, frame->symbol->length);
    else if (options->frames)
        append_frame_object(frame, options->lines, out);
    else
        text_append_json(out, frame->symbol->text, frame->symbol->length);
    buffer_append_string(out, options->csv ? CSV_FRAME_SEPARATOR : ",");
}

void listing_write_stack(struct piece *piece, const perfclock_row *row,
                         const perfclock_frame *frame, struct buffer *out) {
    (void)frame;
    const struct notation *notation = piece->state;
    bool csv = notation->options.csv;
    buffer_append_byte(out, csv ? '"' : '[');
    size_t start = out->length;
    line_write(notation->frames, row, out);
    if (UNLIKELY(out->failed)) return;
    if (out->length > start) out->length -= csv ? strlen(CSV_FRAME_SEPARATOR) : 1;
    if (csv) csv_defuse(out, start);
    buffer_append_byte(out, csv ? '"' : ']');
}

// ---- Details ----

// Readings are digits in text, like `wall_ns`.
static bool describe_clocks(const perfclock_row *row, perfclock_values *values) {
    perfclock_other_clock clocks[PERFCLOCK_OTHER_CLOCKS];
    uint32_t count = perfclock_row_clocks(row, clocks);
    if (!count) return false;
    values_begin_table(values, "clocks");
    for (const perfclock_other_clock *clock = clocks; clock < clocks + count; clock++) {
        char name[SNAPSHOT_NAME_SIZE + sizeof "_ns"], digits[TEXT_NUMBER_ROOM];
        char *name_end = stpcpy(stpcpy(name, clock->name), clock->counts_ticks ? "" : "_ns");
        values_text(values, values_keep(values, (struct text){name, (size_t)(name_end - name)}),
                    (struct text){digits, (size_t)(text_signed(digits, clock->value) - digits)});
    }
    values_end(values);
    return true;
}

// Appends what was added to the notation's values, if anything was, and empties them.
static void append_described(struct notation *notation, struct buffer *out) {
    const perfclock_value *value = notation->values.nodes.items;
    out->failed |= notation->values.failed;
    if (notation->values.failed || !notation->values.nodes.count) return;
    if (notation->options.csv) {
        csv_append_value(out, value, &notation->scratch);
    } else {
        buffer_append(out, ",\"", 2);
        buffer_append_string(out, value->key);
        buffer_append(out, "\":", 2);
        json_append_value(out, value);
    }
    perfclock_values_clear(&notation->values);
}

void listing_write_detail(struct piece *piece, const perfclock_row *row,
                          const perfclock_frame *frame, struct buffer *out) {
    (void)frame;
    struct notation *notation = piece->state;
    struct record record = row_record(row);
    if (piece->variant == LISTED_CLOCKS)
        describe_clocks(row, &notation->values);
    else if (piece->variant == LISTED_FIELDS)
        perfclock_row_detail(row, "fields", &notation->values);
    else
        sample_describe(&row->event->recording->catalog, row->event->attr, &record,
                        (enum sample_part)piece->variant, &notation->values);
    append_described(notation, out);
}

void listing_write_field(struct piece *piece, const perfclock_row *row,
                         const perfclock_frame *frame, struct buffer *out) {
    (void)frame;
    struct notation *notation = piece->state;
    struct record record = row_record(row);
    field_describe(&row->event->tracepoint->fields[piece->variant],
                   sample_raw(row->event->attr, &record), NULL, &notation->values);
    append_described(notation, out);
}
