#include "capture/flight.h"

#include <stdlib.h>

void flight_init(struct flight *flight, uint64_t keep_ns, uint64_t keep_bytes,
                 const struct attr *attr, const struct prologue *prologue,
                 const struct clock_snapshot *first) {
    *flight = (struct flight){.keep_ns = keep_ns,
                              .keep_bytes = keep_bytes,
                              .chunks.owner = CHUNK_FLIGHT,
                              .ledger.attr = attr,
                              .snapshot = *first};
    sleepers_init(&flight->sleepers, attr, prologue);
}

static void remember_snapshots(struct flight *flight, const struct chunk *chunk) {
    struct cursor records = cursor_over(chunk->bytes, chunk->size, false);
    struct private_record parsed;
    for (struct record record; record_next(&records, &record);)
        if (private_record_parse(record_from(&record, 0), &parsed) == PRIVATE_SNAPSHOT)
            flight->snapshot = parsed.snapshot;
}

// A whole pass at a time, so that every CPU's samples begin at the same moment.
static void drop_oldest_pass(struct flight *flight, struct pass_time latest) {
    struct pass_time pass = flight->chunks.oldest->pass;
    while (flight->chunks.oldest && flight->chunks.oldest->pass.now_ns == pass.now_ns) {
        struct chunk *chunk = chunk_list_pop(&flight->chunks);
        if (chunk->kind == PIECE_NAMES) ledger_add(&flight->ledger, chunk->bytes, chunk->size);
        if (chunk->kind == PIECE_NOTES) remember_snapshots(flight, chunk);
        if (chunk->kind != PIECE_NOTES) sleepers_add(&flight->sleepers, chunk->bytes, chunk->size);
        chunk_release(chunk);
    }
    flight->snapshot.reason = SNAPSHOT_START;
    flight->snapshot.wall = pass.wall;
    const struct chunk *oldest = flight->chunks.oldest;
    ledger_settle(&flight->ledger, (oldest ? oldest->pass : latest).horizon_ns);
    sleepers_prune(&flight->sleepers, &flight->ledger);
}

void flight_trim(struct flight *flight, struct pass_time latest) {
    for (const struct chunk *oldest; (oldest = flight->chunks.oldest);) {
        bool old = flight->keep_ns && oldest->pass.now_ns + flight->keep_ns < latest.now_ns;
        bool much = flight->chunks.bytes > flight->keep_bytes &&
                    oldest->pass.now_ns != flight->chunks.newest->pass.now_ns;
        if (!old && !much) return;
        flight->cramped |= !old && flight->keep_ns;
        drop_oldest_pass(flight, latest);
    }
}

void flight_free(struct flight *flight) {
    chunk_list_free(&flight->chunks);
    ledger_free(&flight->ledger);
    sleepers_free(&flight->sleepers);
}

bool flight_copy(const struct flight *flight, struct flight_copy *copy) {
    *copy = (struct flight_copy){.snapshot = flight->snapshot};
    ledger_write(&flight->ledger, 0, &copy->state);
    sleepers_write(&flight->sleepers, &flight->ledger, &copy->state, &copy->tally);
    for (struct chunk *chunk = flight->chunks.oldest; chunk; chunk = chunk->next[CHUNK_FLIGHT]) {
        if (!ARRAY_PUSH(&copy->chunks, chunk)) return false;
        chunk_retain(chunk);
    }
    return !copy->state.failed;
}

void piece_write(const struct piece *piece, struct writer *writer) {
    for (size_t index = 0; index < LENGTH_OF(piece->parts); index++)
        (piece->kind == PIECE_NOTES ? writer_add_plain : writer_add)(
            writer, piece->parts[index].iov_base, piece->parts[index].iov_len);
}

void flight_copy_write(const struct flight_copy *copy, struct writer *writer, struct tally *tally) {
    writer_add(writer, copy->state.data, copy->state.length);
    tally_add(tally, &copy->tally);
    for (size_t index = 0; index < copy->chunks.count; index++) {
        const struct chunk *chunk = copy->chunks.items[index];
        if (index && chunk->pass.now_ns != copy->chunks.items[index - 1]->pass.now_ns)
            writer_end_round(writer);
        struct piece piece = piece_over(chunk->kind, chunk->bytes, chunk->size);
        piece_write(&piece, writer);
        tally_add(tally, &chunk->tally);
    }
    writer_end_round(writer);
}

void flight_copy_free(struct flight_copy *copy) {
    ARRAY_EACH (chunk, &copy->chunks) chunk_release(*chunk);
    free(copy->chunks.items);
    buffer_free(&copy->state);
}
