// Template fields that are decoded from a row's bytes: "fields.next_pid", "regs.ax", "text".
#pragma once

#include "output/line.h"

// Makes the piece write the value at a dotted path. False when out of memory.
bool value_field_plan(struct piece *piece, const char *path);

// Appends a user's text safely, cut to the piece's precision.
void field_append_text(const struct piece *piece, const char *text, size_t length,
                       struct buffer *out);
