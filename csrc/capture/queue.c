#include "capture/queue.h"

void queue_init(struct queue *queue, size_t limit, const struct attr *attr) {
    *queue = (struct queue){.limit = limit, .chunks.owner = CHUNK_QUEUE, .ledger.attr = attr};
}

// Takes the buffer.
static bool push_own_records(struct queue *queue, struct buffer *records, struct pass_time pass) {
    struct piece piece = piece_over(PIECE_NAMES, records->data, records->length);
    struct chunk *chunk = records->failed ? NULL : chunk_new(&piece, pass);
    bool pushed = chunk;
    if (pushed) chunk_list_push(&queue->chunks, chunk);
    chunk_release(chunk);
    buffer_free(records);
    return pushed;
}

static bool has_room(const struct queue *queue) {
    return queue->chunks.bytes < queue->limit;
}

bool queue_begin_pass(struct queue *queue, struct pass_time pass) {
    if (!queue->names_dropped || !has_room(queue)) return true;
    queue->names_dropped = false;
    struct buffer records = {0};
    ledger_write(&queue->ledger, queue->ledger.settled_ns, &records);
    return push_own_records(queue, &records, pass);
}

void queue_add(struct queue *queue, struct chunk *chunk) {
    if (chunk->kind == PIECE_NAMES) ledger_add(&queue->ledger, chunk->bytes, chunk->size);
    bool fits = chunk->kind == PIECE_SAMPLES ? has_room(queue) && !queue->names_dropped
                                             : queue->chunks.bytes < 2 * queue->limit;
    if (fits) {
        chunk_list_push(&queue->chunks, chunk);
        return;
    }
    queue->dropped += chunk->tally.samples + chunk->tally.others + chunk->tally.lost;
    queue->names_dropped |= chunk->kind == PIECE_NAMES;
}

bool queue_end_pass(struct queue *queue, struct pass_time pass, uint64_t horizon_ns, bool last) {
    ledger_settle(&queue->ledger, horizon_ns);
    queue->horizon_ns = horizon_ns;
    if (!queue->dropped || (!has_room(queue) && !last)) return true;
    struct buffer records = {0};
    struct record_stamp stamp = {queue->ledger.attr->fields.sample_type, pass.now_ns, 0};
    lost_record_write(&records, &stamp, queue->dropped);
    queue->dropped = 0;
    return push_own_records(queue, &records, pass);
}

struct chunk *queue_take(struct queue *queue, uint64_t *horizon_ns) {
    struct chunk *chunk = chunk_list_pop(&queue->chunks);
    *horizon_ns = queue->chunks.oldest ? queue->chunks.oldest->pass.horizon_ns : queue->horizon_ns;
    return chunk;
}

void queue_free(struct queue *queue) {
    chunk_list_free(&queue->chunks);
    ledger_free(&queue->ledger);
}
