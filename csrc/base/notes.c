#include "base/notes.h"

#include "base/cursor.h"
#include "base/system.h"

#include <elf.h>

// Each note is an Elf32_Nhdr, an owner and a value, the last two padded to four bytes.
size_t notes_read_build_id(const char *path, uint8_t *bytes, size_t limit) {
    struct buffer file = {0};
    file_load(path, MIB(1), &file);
    struct cursor notes = cursor_over(file.data, file.length, false);
    size_t copied = 0;
    while (cursor_left(&notes) && !copied) {
        uint32_t owner_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *owner = cursor_take(&notes, round_up(owner_size, 4));
        const uint8_t *value = cursor_take(&notes, round_up(size, 4));
        if (!owner || !value || type != NT_GNU_BUILD_ID || owner_size != sizeof ELF_NOTE_GNU ||
            memcmp(owner, ELF_NOTE_GNU, owner_size) != 0)
            continue;
        copied = MIN(size, limit);
        memcpy(bytes, value, copied);
    }
    buffer_free(&file);
    return copied;
}
