// NDJSON and CSV. Rows that hold the same things share a line of the template engine, built for the
// first of them, so that no row is asked what it has.
#include "format/tracepoint.h"
#include "output/cell.h"
#include "output/listing_piece.h"
#include "stream/recording.h"

#include <errno.h>
#include <stdlib.h>

// What a row may have besides the PERFCLOCK_HAS_ flags.
enum { HAS_COMM = 1 << 16, HAS_HOST = 1 << 17, HAS_CPU_SECONDS = 1 << 18 };

// Without a writer, a column is the templates' field of that name.
static const struct column {
    const char *key;
    uint32_t needs;
    bool quoted; // in JSON
    piece_writer *write;
    enum scope scope;
    int variant;
} columns[] = {
    {"when", PERFCLOCK_HAS_WALL, .quoted = true},
    {"wall", .needs = PERFCLOCK_HAS_WALL},
    {"wall_ns", PERFCLOCK_HAS_WALL, .quoted = true},
    {"time", .needs = PERFCLOCK_HAS_TIME},
    {"time_ns", PERFCLOCK_HAS_TIME, .quoted = true},
    {"elapsed", .needs = PERFCLOCK_HAS_ELAPSED},
    {"elapsed_ns", PERFCLOCK_HAS_ELAPSED, false, listing_write_count, SCOPE_ROW, LISTED_ELAPSED},
    {"type", 0, false, listing_write_name, SCOPE_TASK, LISTED_TYPE},
    {"host", HAS_HOST, false, listing_write_name, SCOPE_TASK, LISTED_HOST},
    {"pid", .needs = PERFCLOCK_HAS_TASK},
    {"tid", .needs = PERFCLOCK_HAS_TASK},
    {"cpu", .needs = PERFCLOCK_HAS_CPU},
    {"comm", HAS_COMM, false, listing_write_name, SCOPE_TASK, LISTED_COMM},
    {"event", 0, false, listing_write_name, SCOPE_TASK, LISTED_EVENT},
    {"ip", PERFCLOCK_HAS_IP, .quoted = true},
    {"sym", PERFCLOCK_HAS_IP, false, listing_write_name, SCOPE_CODE, LISTED_SYMBOL},
    {"dso", PERFCLOCK_HAS_IP, false, listing_write_name, SCOPE_CODE, LISTED_OBJECT},
    {"period", PERFCLOCK_HAS_PERIOD, false, listing_write_count, SCOPE_ROW, LISTED_PERIOD},
    {"cpu_seconds", .needs = PERFCLOCK_HAS_PERIOD | HAS_CPU_SECONDS},
    {"weight", PERFCLOCK_HAS_WEIGHT, false, listing_write_count, SCOPE_ROW, LISTED_WEIGHT},
    {"addr", PERFCLOCK_HAS_ADDR, .quoted = true},
    {"stack", PERFCLOCK_HAS_STACK, false, listing_write_stack, SCOPE_ROW, 0},
};

struct perfclock_listing {
    struct notation notation;
    perfclock_zone *zone;
    struct map lines; // (event, what the row has) -> line
    struct buffer out;

    // The further columns of CSV.
    uint32_t details;          // a bit for each variant of listing_write_detail
    struct names field_titles; // in the order of their ids
    ARRAY(const perfclock_name *) fields;
};

perfclock_listing *perfclock_listing_new(perfclock_zone *zone,
                                         const perfclock_listing_options *options) {
    perfclock_listing *listing = calloc(1, sizeof *listing);
    if (!listing) return NULL;
    listing->zone = zone;
    struct notation *notation = &listing->notation;
    *notation = (struct notation){*options, .frames = perfclock_line_new(zone, false)};
    struct piece frame = {listing_write_frame, SCOPE_FRAME, .state = notation};
    if (notation->frames && line_add(notation->frames, frame)) return listing;
    perfclock_listing_free(listing);
    return NULL;
}

void perfclock_listing_free(perfclock_listing *listing) {
    if (!listing) return;
    MAP_EACH (slot, &listing->lines) perfclock_line_free(slot->pointer);
    map_free(&listing->lines);
    perfclock_line_free(listing->notation.frames);
    values_release(&listing->notation.values);
    buffer_free(&listing->notation.scratch);
    buffer_free(&listing->out);
    names_free(&listing->field_titles);
    free(listing->fields.items);
    free(listing);
}

// ---- Which columns there are ----

static uint32_t details_of(const perfclock_event *event) {
    const struct attr *attr = event->attr;
    const struct reference *reference = &event->recording->reference;
    uint32_t details = 0;
    for (unsigned part = 0; part < SAMPLE_RAW; part++) // the rest are bulk, or only tie records
        if (attr_samples(attr, sample_part_bits[part])) details |= 1U << part;
    if (attr->has_extra_clock || reference->other_count ||
        (reference->conversion.multiplier && !attr->fields.use_clockid))
        details |= 1U << LISTED_CLOCKS;
    return details;
}

static uint32_t field_count(const perfclock_event *event) {
    bool has_fields = event->tracepoint && attr_samples(event->attr, PERF_SAMPLE_RAW);
    return has_fields ? event->tracepoint->field_count : 0;
}

void perfclock_listing_expect(perfclock_listing *listing, const perfclock_event *event) {
    listing->details |= details_of(event);
    struct buffer *title = &listing->notation.scratch;
    for (uint32_t index = 0; index < field_count(event); index++) {
        title->length = 0;
        buffer_printf(title, "fields.%s", event->tracepoint->fields[index].name);
        const perfclock_name *name =
            title->failed ? NULL : names_intern(&listing->field_titles, title->data, title->length);
        if (!name || (name->id > listing->fields.count && !ARRAY_PUSH(&listing->fields, name)))
            listing->out.failed = true;
    }
}

bool perfclock_listing_print_heading(perfclock_listing *listing, void *file) {
    struct buffer *out = &listing->out;
    for (size_t index = 0; index < LENGTH_OF(columns); index++)
        buffer_printf(out, index ? ",%s" : "%s", columns[index].key);
    for (unsigned detail = 0; detail <= LISTED_CLOCKS; detail++)
        if (listing->details >> detail & 1)
            buffer_printf(out, ",%s",
                          detail == LISTED_CLOCKS ? "clocks" : sample_part_names[detail]);
    ARRAY_EACH (title, &listing->fields) {
        buffer_append_byte(out, ',');
        csv_append_text(out, (*title)->text, (*title)->length);
    }
    buffer_append_byte(out, '\n');
    return output_flush(out, file);
}

// ---- Building a line ----

struct draft {
    struct notation *notation;
    perfclock_line *line;
    struct buffer literal; // since the last piece; `failed` stands for the whole draft
    perfclock_error error;
};

static void draft_end_literal(struct draft *draft) {
    struct buffer *literal = &draft->literal;
    if (literal->length &&
        !perfclock_line_add_text(draft->line, literal->data, literal->length, &draft->error))
        literal->failed = true;
    literal->length = 0;
}

static void draft_piece(struct draft *draft, piece_writer *write, enum scope scope, int variant) {
    draft_end_literal(draft);
    struct piece piece = {write, scope, .variant = variant, .state = draft->notation};
    draft->literal.failed |= !line_add(draft->line, piece);
}

static void draft_value(struct draft *draft, const struct column *column) {
    if (column->write) return draft_piece(draft, column->write, column->scope, column->variant);
    const char *quote = column->quoted && !draft->notation->options.csv ? "\"" : "";
    buffer_append_string(&draft->literal, quote);
    draft_end_literal(draft);
    draft->literal.failed |= !perfclock_line_add_field(
        draft->line, column->key, &(perfclock_style){.precision = -1}, &draft->error);
    buffer_append_string(&draft->literal, quote);
}

static void draft_json(struct draft *draft, const perfclock_event *event, uint32_t has) {
    char before = '{';
    for (const struct column *column = columns; column < columns + LENGTH_OF(columns); column++) {
        if ((has & column->needs) != column->needs) continue;
        buffer_printf(&draft->literal, "%c\"%s\":", before, column->key);
        draft_value(draft, column);
        before = ',';
    }
    uint32_t details = details_of(event) | (field_count(event) ? 1U << LISTED_FIELDS : 0);
    for (int detail = 0; detail <= LISTED_FIELDS; detail++)
        if (details >> detail & 1) draft_piece(draft, listing_write_detail, SCOPE_ROW, detail);
    buffer_append_string(&draft->literal, "}\n");
}

static void draft_csv(struct draft *draft, const perfclock_listing *listing,
                      const perfclock_event *event, uint32_t has) {
    for (const struct column *column = columns; column < columns + LENGTH_OF(columns); column++) {
        if (column != columns) buffer_append_byte(&draft->literal, ',');
        if ((has & column->needs) == column->needs) draft_value(draft, column);
    }
    for (int detail = 0; detail <= LISTED_CLOCKS; detail++) {
        if (!(listing->details >> detail & 1)) continue;
        buffer_append_byte(&draft->literal, ',');
        draft_piece(draft, listing_write_detail, SCOPE_ROW, detail);
    }
    ARRAY_EACH (title, &listing->fields) {
        buffer_append_byte(&draft->literal, ',');
        const char *name = (*title)->text + strlen("fields.");
        uint32_t index = 0, count = field_count(event);
        while (index < count && strcmp(event->tracepoint->fields[index].name, name) != 0) index++;
        if (index < count) draft_piece(draft, listing_write_field, SCOPE_ROW, (int)index);
    }
    buffer_append_byte(&draft->literal, '\n');
}

// NULL when out of memory.
static perfclock_line *listing_build(perfclock_listing *listing, const perfclock_event *event,
                                     uint32_t has) {
    struct draft draft = {&listing->notation, .line = perfclock_line_new(listing->zone, false)};
    if (!draft.line) return NULL;
    uint32_t all =
        has | (event->recording->host ? HAS_HOST : 0) | (event->counts_ns ? HAS_CPU_SECONDS : 0);
    if (listing->notation.options.csv)
        draft_csv(&draft, listing, event, all);
    else
        draft_json(&draft, event, all);
    draft_end_literal(&draft);
    struct map_slot *slot =
        draft.literal.failed ? NULL : map_insert(&listing->lines, (uintptr_t)event, has);
    buffer_free(&draft.literal);
    if (slot) return slot->pointer = draft.line;
    perfclock_line_free(draft.line);
    return NULL;
}

// ---- Writing ----

bool perfclock_listing_print(perfclock_listing *listing, const perfclock_batch *batch, void *file) {
    const perfclock_row *end = batch->rows + batch->count;
    for (const perfclock_row *row = batch->rows; row < end; row++) {
        uint32_t has = row->has | (row->comm ? HAS_COMM : 0);
        perfclock_line *line = map_get(&listing->lines, (uintptr_t)row->event, has);
        if (UNLIKELY(!line) && !(line = listing_build(listing, row->event, has)))
            return errno = ENOMEM, false;
        line_look_ahead(line, row, (size_t)(end - row));
        if (has & PERFCLOCK_HAS_STACK)
            line_look_ahead(listing->notation.frames, row, (size_t)(end - row));
        line_write(line, row, &listing->out);
        if (UNLIKELY(listing->out.length >= OUTPUT_FLUSH_SIZE) &&
            !output_flush(&listing->out, file))
            return false;
    }
    return output_flush(&listing->out, file);
}
