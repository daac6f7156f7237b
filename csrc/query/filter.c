#include "query/filter.h"

#include "base/map.h"
#include "format/sample.h"
#include "format/tracepoint.h"
#include "stream/feed.h"
#include "stream/frames.h"
#include "stream/recording.h"

#include <ctype.h>
#include <stdlib.h>

enum { COMM_LENGTH = 15 }; // the kernel keeps no more of a thread's name

// A key about code or events has nothing to say about a record that is no sample.
enum verdict { VERDICT_NONE, VERDICT_NO, VERDICT_YES };

struct clause {
    perfclock_key key;
    struct map numbers;
    uint64_t first, last; // the first two numbers, which are the ends of a window
    size_t number_count;
    ARRAY(char *) patterns;
    struct buffer verdicts; // for each name's id, or each event's index
    char *field_name;
    const perfclock_event *field_event; // the event that `field` was last looked up in
    const perfclock_field *field;
    perfclock_filter *exception;
};

struct perfclock_filter {
    uint32_t shares;
    ARRAY(struct clause) clauses;
};

// ---- Building ----

perfclock_filter *perfclock_filter_new(void) {
    perfclock_filter *filter = calloc(1, sizeof *filter);
    if (filter) filter->shares = 1;
    return filter;
}

void perfclock_filter_free(perfclock_filter *filter) {
    if (!filter || !share_drop(&filter->shares)) return;
    ARRAY_EACH (clause, &filter->clauses) {
        map_free(&clause->numbers);
        ARRAY_EACH (pattern, &clause->patterns) free(*pattern);
        free(clause->patterns.items);
        buffer_free(&clause->verdicts);
        free(clause->field_name);
        perfclock_filter_free(clause->exception);
    }
    free(filter->clauses.items);
    free(filter);
}

static struct clause *last_clause(perfclock_filter *filter) {
    return &filter->clauses.items[filter->clauses.count - 1];
}

bool perfclock_filter_add_clause(perfclock_filter *filter, perfclock_key key, const char *field) {
    return ARRAY_PUSH(&filter->clauses, (struct clause){.key = key}) &&
           (!field || (last_clause(filter)->field_name = strdup(field)));
}

bool perfclock_filter_add_exception(perfclock_filter *filter, perfclock_filter *other) {
    if (!ARRAY_PUSH(&filter->clauses, (struct clause){PERFCLOCK_KEY_EXCEPT, .exception = other}))
        return false;
    share_add(&other->shares);
    return true;
}

bool perfclock_filter_add_number(perfclock_filter *filter, uint64_t number) {
    struct clause *clause = last_clause(filter);
    *(clause->number_count++ ? &clause->last : &clause->first) = number;
    return map_insert(&clause->numbers, number, 0);
}

bool perfclock_filter_add_pattern(perfclock_filter *filter, const char *pattern) {
    char *copy = strdup(pattern);
    if (copy && ARRAY_PUSH(&last_clause(filter)->patterns, copy)) return true;
    free(copy);
    return false;
}

// ---- Matching ----

// Whether a thread's name is what the kernel would have kept of a longer one that matches.
static bool is_truncation(const char *pattern, const char *text, size_t length) {
    char start[2 * COMM_LENGTH + 1];
    size_t size = 0, characters = 0;
    for (; pattern[size] && pattern[size] != '*' && characters < COMM_LENGTH; characters++)
        size += pattern[size] == '\\' && pattern[size + 1] ? 2 : 1;
    *(char *)mempcpy(start, pattern, size) = '\0';
    return length == COMM_LENGTH && perfclock_pattern_matches(start, text, length);
}

static bool is_version_character(char character) {
    return isalnum((unsigned char)character) || character == '_' || character == '.' ||
           character == '-';
}

// The length of a function's name without its "@VERSION" or "@@VERSION". A stub, "@plt", is another
// function.
static size_t unversioned_length(const char *text, size_t length) {
    size_t version = length;
    while (version && is_version_character(text[version - 1])) version--;
    if (!version || version == length || text[version - 1] != '@') return length;
    if (length - version == strlen("plt") && !memcmp(text + version, "plt", length - version))
        return length;
    return version > 1 && text[version - 2] == '@' ? version - 2 : version - 1;
}

static bool text_matches(const struct clause *clause, const char *text, size_t length) {
    const char *slash = clause->key == PERFCLOCK_KEY_DSO ? memrchr(text, '/', length) : NULL;
    bool is_function = clause->key == PERFCLOCK_KEY_SYM || clause->key == PERFCLOCK_KEY_CALLS;
    size_t unversioned = is_function ? unversioned_length(text, length) : length;
    ARRAY_EACH (pattern, &clause->patterns) {
        const char *start = slash && !strchr(*pattern, '/') ? slash + 1 : text;
        if (perfclock_pattern_matches(*pattern, start, length - (size_t)(start - text)) ||
            (unversioned < length && perfclock_pattern_matches(*pattern, text, unversioned)) ||
            (clause->key == PERFCLOCK_KEY_COMM && is_truncation(*pattern, text, length)))
            return true;
    }
    return false;
}

static bool name_matches_slowly(struct clause *clause, const perfclock_name *name) {
    struct buffer *verdicts = &clause->verdicts;
    bool matches = text_matches(clause, name->text, name->length);
    if (name->id >= verdicts->length)
        buffer_repeat(verdicts, VERDICT_NONE, name->id + 1 - verdicts->length);
    if (name->id < verdicts->length) verdicts->data[name->id] = matches ? VERDICT_YES : VERDICT_NO;
    return matches;
}

static inline bool name_matches(struct clause *clause, const perfclock_name *name) {
    if (!name) return false;
    if (LIKELY(name->id < clause->verdicts.length && clause->verdicts.data[name->id]))
        return clause->verdicts.data[name->id] == VERDICT_YES;
    return name_matches_slowly(clause, name);
}

static bool number_matches(const struct clause *clause, uint64_t number) {
    return clause->number_count == 1 ? number == clause->first
                                     : map_find(&clause->numbers, number, 0) != NULL;
}

static bool field_matches(struct clause *clause, const perfclock_row *row) {
    const perfclock_event *event = row->event;
    if (!event->tracepoint) return false;
    if (clause->field_event != event) {
        struct text name = {clause->field_name, strlen(clause->field_name)};
        clause->field = tracepoint_field(event->tracepoint, name);
        clause->field_event = event;
    }
    struct record record = row_record(row);
    perfclock_value value;
    if (!clause->field || !field_read(clause->field, sample_raw(event->attr, &record), &value))
        return false;
    return value.kind == PERFCLOCK_VALUE_TEXT ? text_matches(clause, value.text, value.number)
                                              : number_matches(clause, value.number);
}

static bool frames_match(struct clause *clause, const perfclock_row *row, struct call call) {
    for (const perfclock_frame *frame = call_frame(row, call); frame; frame = frame->outer)
        if (name_matches(clause, frame->symbol)) return true;
    return false;
}

static bool stack_matches(struct clause *clause, const perfclock_row *row) {
    struct calls calls = row_calls(row);
    for (size_t index = 0; index < calls.count; index++)
        if (frames_match(clause, row, calls.items[index])) return true;
    return row->has & PERFCLOCK_HAS_IP && frames_match(clause, row, row_call(row));
}

static bool sample_matches(struct clause *clause, const perfclock_row *row) {
    if (clause->key == PERFCLOCK_KEY_EVENT)
        return name_matches(clause, row->event->name) || name_matches(clause, row->event->label);
    if (clause->key == PERFCLOCK_KEY_FIELD) return field_matches(clause, row);
    if (clause->key == PERFCLOCK_KEY_CALLS) return stack_matches(clause, row);
    const perfclock_frame *frame = row->has & PERFCLOCK_HAS_IP ? perfclock_row_frame(row) : NULL;
    if (clause->key == PERFCLOCK_KEY_RESOLVED)
        return number_matches(clause, frame && frame->resolved);
    return frame &&
           name_matches(clause, clause->key == PERFCLOCK_KEY_SYM ? frame->symbol : frame->object);
}

static bool task_matches(struct clause *clause, const perfclock_row *row) {
    if (clause->key == PERFCLOCK_KEY_COMM) return name_matches(clause, row->comm);
    if (clause->key == PERFCLOCK_KEY_CPU)
        return row->has & PERFCLOCK_HAS_CPU && number_matches(clause, (uint64_t)row->cpu);
    int32_t id = clause->key == PERFCLOCK_KEY_PID ? row->pid : row->tid;
    return row->has & PERFCLOCK_HAS_TASK && number_matches(clause, (uint64_t)id);
}

// A loss may have been of anybody's records, and a mark is a note to the reader.
static bool concerns_everyone(const perfclock_row *row) {
    return row->type == RECORD_LOST || row->type == RECORD_LOST_SAMPLES ||
           row->type == PERFCLOCK_ROW_LOST_TOTAL || row->type == PERFCLOCK_ROW_MARK;
}

static enum verdict filter_judge(perfclock_filter *filter, const perfclock_row *row);

static enum verdict verdict_of(bool holds) {
    return holds ? VERDICT_YES : VERDICT_NO;
}

static enum verdict clause_judge(struct clause *clause, const perfclock_row *row) {
    switch (clause->key) {
    case PERFCLOCK_KEY_TIME:
        return verdict_of(time_is_real(row->time_ns) && row->time_ns >= clause->first &&
                          row->time_ns <= clause->last);
    case PERFCLOCK_KEY_WALL:
        return verdict_of(row->has & PERFCLOCK_HAS_WALL && row->wall_ns >= (int64_t)clause->first &&
                          row->wall_ns <= (int64_t)clause->last);
    case PERFCLOCK_KEY_HOST: return verdict_of(name_matches(clause, row->event->recording->host));
    case PERFCLOCK_KEY_PID:
    case PERFCLOCK_KEY_TID:
    case PERFCLOCK_KEY_CPU:
    case PERFCLOCK_KEY_COMM:
        return concerns_everyone(row) ? VERDICT_NONE : verdict_of(task_matches(clause, row));
    case PERFCLOCK_KEY_EXCEPT: {
        enum verdict verdict = filter_judge(clause->exception, row);
        return verdict == VERDICT_NONE ? verdict : verdict_of(verdict == VERDICT_NO);
    }
    default: return row_is_sample(row) ? verdict_of(sample_matches(clause, row)) : VERDICT_NONE;
    }
}

static enum verdict filter_judge(perfclock_filter *filter, const perfclock_row *row) {
    enum verdict all = VERDICT_YES;
    ARRAY_EACH (clause, &filter->clauses) {
        enum verdict verdict = clause_judge(clause, row);
        if (verdict == VERDICT_NO) return verdict;
        if (verdict == VERDICT_NONE) all = verdict;
    }
    return all;
}

bool filter_passes(perfclock_filter *filter, const perfclock_row *row) {
    return filter_judge(filter, row) != VERDICT_NO;
}

// The verdict on all of an event's samples; none if it depends on more than their event.
static enum verdict filter_judge_event(perfclock_filter *filter, const perfclock_event *event) {
    enum verdict all = VERDICT_YES;
    ARRAY_EACH (clause, &filter->clauses) {
        enum verdict verdict = VERDICT_NONE;
        if (clause->key == PERFCLOCK_KEY_EVENT) {
            verdict = verdict_of(sample_matches(clause, &(perfclock_row){.event = event}));
        } else if (clause->key == PERFCLOCK_KEY_EXCEPT) {
            verdict = filter_judge_event(clause->exception, event);
            if (verdict != VERDICT_NONE) verdict = verdict_of(verdict == VERDICT_NO);
        }
        if (verdict == VERDICT_NO) return verdict;
        if (verdict == VERDICT_NONE) all = verdict;
    }
    return all;
}

bool perfclock_filter_admits(perfclock_filter *filter, const perfclock_event *event) {
    return filter_judge_event(filter, event) != VERDICT_NO;
}

// ---- The feed ----

struct filtered {
    perfclock_feed feed;
    perfclock_feed *inner;
    perfclock_filter *filter;
    bool keeps_others;
};

static enum feed_step filtered_fill(perfclock_feed *feed, struct batch *batch, int timeout_ms,
                                    perfclock_error *error) {
    struct filtered *filtered = (struct filtered *)feed;
    enum feed_step step = feed_fill(filtered->inner, batch, timeout_ms, error);
    perfclock_row *rows = batch->public.rows, *kept = rows;
    for (const perfclock_row *row = rows; row < rows + batch->public.count; row++) {
        if ((filtered->keeps_others && !row_is_sample(row)) || filter_passes(filtered->filter, row))
            *kept++ = *row;
        else
            batch->record_bytes -= row->size;
    }
    batch->public.count = (uint32_t)(kept - rows);
    feed->settled_ns = filtered->inner->settled_ns;
    return step;
}

static void filtered_free(perfclock_feed *feed) {
    struct filtered *filtered = (struct filtered *)feed;
    perfclock_feed_close(filtered->inner);
    perfclock_filter_free(filtered->filter);
    free(filtered);
}

perfclock_feed *perfclock_feed_filter(perfclock_feed *feed, perfclock_filter *filter,
                                      perfclock_wanted wanted, perfclock_error *error) {
    struct filtered *filtered = malloc(sizeof *filtered);
    if (!filtered) {
        perfclock_feed_close(feed);
        return error_out_of_memory(error), NULL;
    }
    share_add(&filter->shares);
    *filtered = (struct filtered){{.fill = filtered_fill, .free = filtered_free},
                                  feed,
                                  filter,
                                  wanted == PERFCLOCK_WANT_STATE};
    return &filtered->feed;
}
