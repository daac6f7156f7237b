// Values as JSON and as cells of CSV.
#pragma once

#include "base/values.h"

// The greatest integer that a parser which makes doubles of all numbers reads exactly.
#define JSON_EXACT_LIMIT (UINT64_C(1) << 53)

// Appends a value with all that is inside it, and returns the node after. As in a script, an
// address, and an integer beyond JSON_EXACT_LIMIT, is "0x..." text.
const perfclock_value *json_append_value(struct buffer *out, const perfclock_value *value);

// Appends a whole cell: quoted as RFC 4180 asks, and defused. What is not printable becomes \xNN.
void csv_append_text(struct buffer *out, const char *text, size_t length);
// Appends text to a cell whose quotes the caller writes.
void csv_append_within_quotes(struct buffer *out, const char *text, size_t length);
// Puts an apostrophe at `start` if a spreadsheet would take what follows for a formula.
void csv_defuse(struct buffer *out, size_t start);
// Appends a whole cell. A table or a list is written as JSON, by way of `scratch`.
void csv_append_value(struct buffer *out, const perfclock_value *value, struct buffer *scratch);
