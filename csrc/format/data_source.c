#include "format/data_source.h"

// In most parts the lowest bit means "not available"; levels and TLBs go on with hit and miss.
enum { UNAVAILABLE = 1, HIT = 2, MISS = 4, LOCKED = 2, LEVEL_NUMBER_UNAVAILABLE = 15 };

struct data_source {
    unsigned operation, levels, snoop, lock, tlb, level_number, remote, blocked, hops;
};

// Each list names the bits of one part, and ends with NULL.
static const char *const operations[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC", NULL};
static const char *const levels[] = {
    "N/A",
    "",
    "",
    "L1",
    "LFB/MAB",
    "L2",
    "L3",
    "Local RAM",
    "Remote RAM (1 hop)",
    "Remote RAM (2 hops)",
    "Remote Cache (1 hop)",
    "Remote Cache (2 hops)",
    "I/O",
    "Uncached",
    NULL,
};
static const char *const snoops[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer", NULL};
static const char *const tlbs[] = {"N/A", "", "", "L1", "L2", "Walker", "Fault", NULL};
static const char *const blockers[] = {"N/A", "Data", "Addr", NULL};

static const char *const level_numbers[16] = {
    "",     "L1",       "L2",  "L3",  "L4",        "L2 MHB",  "Memory-side Cache",
    "L0",   "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
    "PMEM", "N/A",
};
static const char *const distances[8] = {NULL, "core, same node", "node, same socket",
                                         "socket, same board", "board"};

static struct data_source data_source_parse(uint64_t word) {
    return (struct data_source){
        .operation = word & 0x1f,
        .levels = word >> 5 & 0x3fff,
        .snoop = (word >> 19 & 0x1f) | (word >> 38 & 3) << 5,
        .lock = word >> 24 & 3,
        .tlb = word >> 26 & 0x7f,
        .level_number = word >> 33 & 0xf,
        .remote = word >> 37 & 1,
        .blocked = word >> 40 & 7,
        .hops = word >> 43 & 7,
    };
}

// Returns whether there were any.
static bool append_bits(struct buffer *out, unsigned bits, const char *const *names,
                        const char *between) {
    bool any = false;
    for (; *names; names++, bits >>= 1) {
        if (!(bits & 1) || !**names) continue;
        buffer_printf(out, "%s%s", any ? between : "", *names);
        any = true;
    }
    return any;
}

static void describe_bits(perfclock_values *values, const char *key, unsigned bits,
                          const char *const *names) {
    struct buffer text = {0};
    if (append_bits(&text, bits & ~UNAVAILABLE, names, " or "))
        values_string(values, key, buffer_string(&text));
    values->failed |= text.failed;
    buffer_free(&text);
}

void data_source_describe(uint64_t word, perfclock_values *values) {
    struct data_source source = data_source_parse(word);
    values_unsigned(values, "value", word);
    describe_bits(values, "op", source.operation, operations);
    if (source.level_number && source.level_number != LEVEL_NUMBER_UNAVAILABLE)
        values_string(values, "level", level_numbers[source.level_number]);
    else
        describe_bits(values, "level", source.levels, levels);
    if (source.levels & (HIT | MISS)) values_boolean(values, "hit", source.levels & HIT);
    values_boolean(values, "remote", source.remote);
    if (distances[source.hops]) values_string(values, "distance", distances[source.hops]);
    describe_bits(values, "snoop", source.snoop, snoops);
    describe_bits(values, "tlb", source.tlb, tlbs);
    if (source.tlb & (HIT | MISS)) values_boolean(values, "tlb_hit", source.tlb & HIT);
    if (!(source.lock & UNAVAILABLE)) values_boolean(values, "locked", source.lock & LOCKED);
    describe_bits(values, "blocked", source.blocked, blockers);
}

static void append_outcome(struct buffer *out, size_t start, unsigned bits) {
    if (out->length == start) buffer_append_string(out, "N/A");
    if (bits & HIT) buffer_append_string(out, " hit");
    if (bits & MISS) buffer_append_string(out, " miss");
}

static void append_level(const struct data_source *source, struct buffer *out) {
    size_t start = out->length;
    bool any = false;
    if (source->remote) buffer_append_string(out, "Remote ");
    if (distances[source->hops])
        buffer_printf(out, "%s ", distances[source->hops]);
    else
        any = append_bits(out, source->levels, levels, " or ");
    if (source->level_number)
        buffer_printf(out, "%s%s", any ? " or " : "", level_numbers[source->level_number]);
    append_outcome(out, start, source->levels);
}

void data_source_append(uint64_t word, struct buffer *out) {
    struct data_source source = data_source_parse(word);
    buffer_append_string(out, "|OP ");
    if (!append_bits(out, source.operation & -source.operation, operations, ""))
        buffer_append_string(out, "No");
    buffer_append_string(out, "|LVL ");
    append_level(&source, out);
    buffer_append_string(out, "|SNP ");
    if (!append_bits(out, source.snoop, snoops, " or ")) buffer_append_string(out, "N/A");
    buffer_append_string(out, "|TLB ");
    size_t start = out->length;
    append_bits(out, source.tlb, tlbs, " or ");
    append_outcome(out, start, source.tlb);
    buffer_printf(out, "|LCK %s|BLK  ",
                  source.lock & UNAVAILABLE ? "N/A"
                  : source.lock             ? "Yes"
                                            : "No");
    append_bits(out, source.blocked & UNAVAILABLE || !source.blocked ? UNAVAILABLE : source.blocked,
                blockers, " ");
}
