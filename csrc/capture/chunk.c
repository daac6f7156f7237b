#include "capture/chunk.h"

#include <stdlib.h>
#include <string.h>

struct chunk *chunk_new(const struct piece *piece, struct pass_time pass) {
    size_t size = piece_size(piece);
    struct chunk *chunk = malloc(sizeof *chunk + size);
    if (!chunk) return NULL;
    *chunk = (struct chunk){
        .references = 1, .kind = piece->kind, .tally = piece->tally, .pass = pass, .size = size};
    char *end = chunk->bytes;
    for (size_t index = 0; index < LENGTH_OF(piece->parts); index++)
        if (piece->parts[index].iov_len)
            end = mempcpy(end, piece->parts[index].iov_base, piece->parts[index].iov_len);
    return chunk;
}

struct chunk *chunk_retain(struct chunk *chunk) {
    chunk->references++;
    return chunk;
}

void chunk_release(struct chunk *chunk) {
    if (chunk && --chunk->references == 0) free(chunk);
}

void chunk_list_push(struct chunk_list *list, struct chunk *chunk) {
    *(list->newest ? &list->newest->next[list->owner] : &list->oldest) = chunk_retain(chunk);
    list->newest = chunk;
    list->bytes += sizeof *chunk + chunk->size;
}

struct chunk *chunk_list_pop(struct chunk_list *list) {
    struct chunk *chunk = list->oldest;
    if (!chunk) return NULL;
    list->oldest = chunk->next[list->owner];
    if (!list->oldest) list->newest = NULL;
    list->bytes -= sizeof *chunk + chunk->size;
    return chunk;
}

void chunk_list_free(struct chunk_list *list) {
    while (list->oldest) chunk_release(chunk_list_pop(list));
}
