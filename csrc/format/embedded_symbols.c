#include "format/embedded_symbols.h"

// ---- "file": plain structures ----

static struct text take_string(struct cursor *bytes) {
    struct cursor rest = *bytes;
    struct text text = cursor_text(&rest, cursor_left(&rest));
    cursor_take(bytes, text.length + 1);
    return text;
}

static bool next_plain_symbol(struct cursor *bytes, struct embedded_symbol *symbol) {
    symbol->start = cursor_u64(bytes);
    symbol->size = cursor_u32(bytes);
    symbol->name = take_string(bytes);
    return !bytes->overrun;
}

static bool read_plain_file(struct cursor bytes, struct embedded_file *file) {
    file->path = take_string(&bytes);
    file->type = cursor_u32(&bytes);
    file->lowest_address = cursor_u64(&bytes);
    uint32_t count = cursor_u32(&bytes);
    file->symbols = bytes;
    struct embedded_symbol symbol;
    while (count && next_plain_symbol(&bytes, &symbol)) count--;
    file->symbols.end = bytes.at;
    file->has_offset = file->type != EMBEDDED_DEX && cursor_left(&bytes) >= 8;
    if (file->has_offset) file->lowest_offset = cursor_u64(&bytes);
    return !bytes.overrun;
}

// ---- "file2": protocol buffers ----

enum {
    FILE_PATH = 1,
    FILE_TYPE,
    FILE_LOWEST_ADDRESS,
    FILE_SYMBOL,
    FILE_DEX,
    FILE_ELF,
    FILE_MODULE
};
enum { SYMBOL_START = 1, SYMBOL_SIZE, SYMBOL_NAME };

struct field {
    uint64_t tag, number;
    struct cursor bytes;
};

static uint64_t take_varint(struct cursor *bytes) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(bytes);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) break;
    }
    return value;
}

static bool next_field(struct cursor *message, struct field *field) {
    if (!cursor_left(message)) return false;
    uint64_t key = take_varint(message);
    *field = (struct field){.tag = key >> 3};
    switch (key & 7) {
    case 0: field->number = take_varint(message); break;
    case 1: cursor_take(message, 8); break;
    case 2: field->bytes = cursor_slice(message, take_varint(message), 1); break;
    case 5: cursor_take(message, 4); break;
    default: message->overrun = true;
    }
    return !message->overrun;
}

static struct text text_of(struct field field) {
    return cursor_text(&field.bytes, cursor_left(&field.bytes));
}

static bool read_file_message(struct cursor message, struct embedded_file *file) {
    file->symbols = message;
    for (struct field field, offset; next_field(&message, &field);) {
        if (field.tag == FILE_PATH) file->path = text_of(field);
        if (field.tag == FILE_TYPE) file->type = field.number;
        if (field.tag == FILE_LOWEST_ADDRESS) file->lowest_address = field.number;
        if (field.tag != FILE_ELF && field.tag != FILE_MODULE) continue;
        file->has_offset = true;
        if (next_field(&field.bytes, &offset)) file->lowest_offset = offset.number;
    }
    return !message.overrun;
}

static bool next_symbol_message(struct cursor *message, struct embedded_symbol *symbol) {
    struct field entry;
    do {
        if (!next_field(message, &entry)) return false;
    } while (entry.tag != FILE_SYMBOL);
    *symbol = (struct embedded_symbol){.name = {"", 0}};
    for (struct field field; next_field(&entry.bytes, &field);) {
        if (field.tag == SYMBOL_START) symbol->start = field.number;
        if (field.tag == SYMBOL_SIZE) symbol->size = field.number;
        if (field.tag == SYMBOL_NAME) symbol->name = text_of(field);
    }
    return true;
}

// ---- Both ----

bool embedded_next_file(struct cursor *feature, unsigned number, struct embedded_file *file) {
    if (!cursor_left(feature)) return false;
    *file =
        (struct embedded_file){.path = {"", 0}, .is_message = number == FEATURE_SIMPLEPERF_FILE2};
    struct cursor entry = cursor_slice(feature, cursor_u32(feature), 1);
    feature->overrun |= !(file->is_message ? read_file_message : read_plain_file)(entry, file);
    // All ones stands for an offset that is not known.
    if (file->lowest_offset == UINT64_MAX) file->has_offset = false;
    return !feature->overrun;
}

bool embedded_next_symbol(struct embedded_file *file, struct embedded_symbol *symbol) {
    return (file->is_message ? next_symbol_message : next_plain_symbol)(&file->symbols, symbol);
}
