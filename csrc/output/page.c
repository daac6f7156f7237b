// The page's data. lua/perfclock/page/model.js reads it, and says what each member holds.
#include "base/text.h"
#include "format/private_record.h"
#include "output/line.h"
#include "query/flame.h"
#include "stream/batch.h"
#include "stream/recording.h"

#include <errno.h>
#include <stdlib.h>

struct page_sample {
    int64_t time_ns;
    uint64_t period;
    uint32_t node, lane;
};

struct page_state {
    int64_t time_ns;
    uint64_t length_ns;
    uint32_t node, lane; // only a blocked one has a node
    perfclock_state state;
};

struct page_lane {
    const perfclock_name *host, *comm; // the thread's last name
    int32_t pid, tid;
};

struct page_mark {
    int64_t time_ns;
    const perfclock_name *text;
};

struct perfclock_page {
    perfclock_flame *flame;
    const perfclock_input *inputs;
    struct thread_states *thread_states;
    bool by_wall, failed;
    uint64_t untimed;
    ARRAY(struct page_sample) samples;
    ARRAY(struct page_state) states;
    ARRAY(struct page_lane) lanes;
    ARRAY(struct page_mark) marks;
    struct map lane_numbers;       // (host, pid and tid) -> lane, from 1
    const perfclock_name *hosts[]; // by origin, interned in the flame
};

// ---- Gathering ----

// A thread has one lane in all recordings of its host, since --host and --tid select all of that.
static uint32_t lane_of(perfclock_page *page, uint16_t origin, struct page_lane lane) {
    const perfclock_name *host = page->inputs[origin].recording->host;
    if (UNLIKELY(!page->hosts[origin]))
        page->hosts[origin] =
            names_intern_string(&page->flame->stacks->names, host ? host->text : "");
    lane.host = page->hosts[origin];
    uint64_t ids = (uint64_t)(uint32_t)lane.pid << 32 | (uint32_t)lane.tid;
    struct map_slot *slot = lane.host ? map_insert(&page->lane_numbers, lane.host->id, ids) : NULL;
    if (!slot || (!slot->number && !ARRAY_PUSH(&page->lanes, lane))) {
        page->failed = true;
        return 0;
    }
    if (!slot->number) slot->number = page->lanes.count;
    if (lane.comm) page->lanes.items[slot->number - 1].comm = lane.comm;
    return (uint32_t)slot->number - 1;
}

static bool on_interval(void *context, const struct thread_interval *interval) {
    perfclock_page *page = context;
    const perfclock_recording *recording = page->inputs[interval->origin].recording;
    if (interval->state == PERFCLOCK_STATE_UNKNOWN || (page->by_wall && !interval->from_wall_ns))
        return true;
    struct page_lane lane = {NULL, interval->comm, interval->pid, interval->tid};
    struct page_state state = {
        .time_ns = page->by_wall ? interval->from_wall_ns : (int64_t)interval->from_ns,
        .length_ns = interval->to_ns - interval->from_ns,
        .lane = lane_of(page, interval->origin, lane),
        .state = interval->state,
    };
    if (state.state == PERFCLOCK_STATE_BLOCKED)
        state.node = flame_add_blocked(page->flame, interval, recording);
    return ARRAY_PUSH(&page->states, state);
}

static bool on_stack(void *context, const perfclock_row *row, uint64_t *stack) {
    return flame_intern_stack(((perfclock_page *)context)->flame, row, stack);
}

perfclock_page *perfclock_page_new(perfclock_flame *flame, const perfclock_input *inputs,
                                   uint32_t count, bool by_wall, bool states) {
    perfclock_page *page = calloc(1, sizeof *page + count * sizeof(const perfclock_name *));
    if (!page) return NULL;
    page->flame = flame;
    page->inputs = inputs;
    page->by_wall = by_wall;
    if (!states) return page;
    page->thread_states =
        thread_states_new(inputs, count, (struct thread_listener){page, on_interval, on_stack});
    if (page->thread_states) return page;
    free(page);
    return NULL;
}

void perfclock_page_free(perfclock_page *page) {
    if (!page) return;
    thread_states_free(page->thread_states);
    free(page->samples.items);
    free(page->states.items);
    free(page->lanes.items);
    free(page->marks.items);
    map_free(&page->lane_numbers);
    free(page);
}

static bool add_mark(perfclock_page *page, const perfclock_row *row, int64_t time_ns) {
    struct record record = row_record(row);
    struct private_record ours;
    private_record_parse(record_from(&record, 0), &ours);
    const perfclock_name *text =
        names_intern(&page->flame->stacks->names, ours.mark.text.start, ours.mark.text.length);
    return text && ARRAY_PUSH(&page->marks, (struct page_mark){time_ns, text});
}

static int64_t time_of(const perfclock_page *page, const perfclock_row *row) {
    return page->by_wall ? row->wall_ns : (int64_t)row->time_ns;
}

static void add_samples(perfclock_page *page, const perfclock_row *rows, size_t count) {
    uint32_t nodes[BATCH_ROWS];
    flame_add_samples(page->flame, rows, count, nodes);
    for (const perfclock_row *row = rows; row < rows + count; row++) {
        struct page_lane lane = {NULL, row->comm, row->pid, row->tid};
        struct page_sample sample = {time_of(page, row), row->period, nodes[row - rows],
                                     lane_of(page, row->origin, lane)};
        if (!ARRAY_PUSH(&page->samples, sample)) page->failed = true;
    }
}

bool perfclock_page_add(perfclock_page *page, const perfclock_batch *batch) {
    if (page->thread_states && !thread_states_add(page->thread_states, batch)) return false;
    perfclock_row samples[BATCH_ROWS];
    size_t count = 0;
    for (const perfclock_row *row = batch->rows; row < batch->rows + batch->count; row++) {
        if (!row_is_sample(row) && row->type != PERFCLOCK_ROW_MARK) continue;
        if (page->thread_states && !input_selects(&page->inputs[row->origin], row)) continue;
        if (!(row->has & (page->by_wall ? PERFCLOCK_HAS_WALL : PERFCLOCK_HAS_ELAPSED)))
            page->untimed += row_is_sample(row);
        else if (row_is_sample(row))
            samples[count++] = *row;
        else if (!add_mark(page, row, time_of(page, row)))
            return false;
    }
    add_samples(page, samples, count);
    return !page->failed;
}

// Samples and states both begin with their time.
static int compare_times(const void *left, const void *right) {
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void totals_include(perfclock_page_totals *totals, int64_t time_ns, uint64_t length_ns) {
    int64_t end_ns;
    if (__builtin_add_overflow(time_ns, length_ns, &end_ns)) end_ns = INT64_MAX;
    totals->from_ns = MIN(totals->from_ns, time_ns);
    totals->to_ns = MAX(totals->to_ns, end_ns);
}

bool perfclock_page_finish(perfclock_page *page, perfclock_page_totals *totals) {
    if (page->thread_states && !thread_states_finish(page->thread_states)) return false;
    *totals = (perfclock_page_totals){INT64_MAX, INT64_MIN, page->samples.count, page->untimed};
    bool ordered = true; // not after the clock was set back, or with late records
    ARRAY_EACH (sample, &page->samples) {
        ordered =
            ordered && (sample == page->samples.items || sample[-1].time_ns <= sample->time_ns);
        totals_include(totals, sample->time_ns, 1);
    }
    ARRAY_EACH (state, &page->states) totals_include(totals, state->time_ns, state->length_ns);
    ARRAY_EACH (mark, &page->marks) totals_include(totals, mark->time_ns, 1);
    if (totals->from_ns > totals->to_ns) totals->from_ns = totals->to_ns = 0;
    if (!ordered)
        qsort(page->samples.items, page->samples.count, sizeof *page->samples.items, compare_times);
    if (page->states.count)
        qsort(page->states.items, page->states.count, sizeof *page->states.items, compare_times);
    return !page->failed && perfclock_flame_finish(page->flame);
}

// ---- Writing ----

struct json {
    struct buffer out;
    void *file;
    int failure; // errno
};

static void json_flush(struct json *json) {
    if (!json->failure && !output_flush(&json->out, json->file)) json->failure = errno;
    json->out.length = 0;
}

// Every value is followed by a comma, which the end of its list or object takes back.
static void json_end(struct json *json, const char *closing) {
    if (json->out.length && json->out.data[json->out.length - 1] == ',') json->out.length--;
    buffer_append_string(&json->out, closing);
}

static inline void json_number(struct json *json, int64_t number) {
    if (UNLIKELY(json->out.length >= OUTPUT_FLUSH_SIZE)) json_flush(json);
    char *room = buffer_reserve(&json->out, TEXT_NUMBER_ROOM + 1);
    if (!room) return;
    room = text_signed(room, number);
    *room++ = ',';
    buffer_commit(&json->out, room);
}

static void json_name(struct json *json, const perfclock_name *name) {
    if (name)
        text_append_json(&json->out, name->text, name->length);
    else
        buffer_append_string(&json->out, "null");
    buffer_append_byte(&json->out, ',');
}

static void json_begin_list(struct json *json, const char *key) {
    buffer_printf(&json->out, "\"%s\":[", key);
}

// `numbers` gains each node's place, by which the page knows it.
static void write_tree(struct json *json, const perfclock_flame *flame, uint32_t *numbers) {
    json_begin_list(json, "frames");
    ARRAY_EACH (frame, &flame->stacks->frames) {
        perfclock_tint tint = frame_tint(frame);
        json_name(json, frame->symbol);
        json_name(json, frame->object);
        json_number(json, tint.kind);
        json_number(json, tint.shade);
    }
    json_end(json, "],\n");
    json_begin_list(json, "nodes");
    ARRAY_EACH (place, &flame->places) {
        numbers[place->node] = (uint32_t)(place - flame->places.items);
        json_number(json, place->depth);
        json_number(json, flame->stacks->nodes.items[place->node].frame);
    }
    json_end(json, "],\n");
}

static void write_samples(struct json *json, const perfclock_page *page, int64_t time_ns,
                          const uint32_t *numbers) {
    uint64_t period = 0;
    json_begin_list(json, "samples");
    ARRAY_EACH (sample, &page->samples) {
        json_number(json, sample->time_ns - time_ns);
        json_number(json, (int64_t)(sample->period - period));
        json_number(json, numbers[sample->node]);
        json_number(json, sample->lane);
        time_ns = sample->time_ns;
        period = sample->period;
    }
    json_end(json, "],\n");
}

static void write_states(struct json *json, const perfclock_page *page, int64_t time_ns,
                         const uint32_t *numbers) {
    json_begin_list(json, "states");
    ARRAY_EACH (state, &page->states) {
        json_number(json, state->time_ns - time_ns);
        json_number(json, (int64_t)state->length_ns);
        json_number(json, numbers[state->node]);
        json_number(json, state->lane);
        json_number(json, state->state);
        time_ns = state->time_ns;
    }
    json_end(json, "],\n");
}

static void write_lanes_and_marks(struct json *json, const perfclock_page *page,
                                  int64_t origin_ns) {
    json_begin_list(json, "lanes");
    ARRAY_EACH (lane, &page->lanes) {
        json_name(json, lane->host);
        json_name(json, lane->comm);
        json_number(json, lane->pid);
        json_number(json, lane->tid);
    }
    json_end(json, "],\n");
    json_begin_list(json, "marks");
    ARRAY_EACH (mark, &page->marks) {
        json_number(json, mark->time_ns - origin_ns);
        json_name(json, mark->text);
    }
    json_end(json, "]");
}

bool perfclock_page_print(perfclock_page *page, int64_t origin_ns, void *file) {
    uint32_t *numbers = calloc(page->flame->stacks->nodes.count, sizeof *numbers);
    if (!numbers) return false;
    struct json json = {.file = file};
    buffer_append_byte(&json.out, '{');
    write_tree(&json, page->flame, numbers);
    write_samples(&json, page, origin_ns, numbers);
    write_states(&json, page, origin_ns, numbers);
    write_lanes_and_marks(&json, page, origin_ns);
    buffer_append_byte(&json.out, '}');
    json_flush(&json);
    buffer_free(&json.out);
    free(numbers);
    errno = json.failure;
    return !json.failure;
}

size_t perfclock_page_quote(const char *text, size_t length, char *out) {
    struct buffer quoted = {0};
    text_append_json(&quoted, text, length);
    size_t size = quoted.failed ? 0 : quoted.length;
    if (size) memcpy(out, quoted.data, size);
    buffer_free(&quoted);
    return size;
}
