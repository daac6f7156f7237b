// An ELF file, open through libelf. It is read and never mapped, so it may shrink without harm.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "symbol/build_id.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

// All zeros is a closed file.
struct elf_file {
    Elf *elf;
    int descriptor; // -1 for an image in memory, and once detached
    char *path;     // NULL for an image in memory
    char *image;    // owned
    struct arena unpacked;
    struct stat status;
    GElf_Ehdr header;
    struct build_id build_id;
};

// On failure errno says why: ENOEXEC for what is not ELF, and ENODATA for a file that is cut short.
bool elf_file_open(struct elf_file *file, const char *path);
// Takes the buffer's contents, also on failure.
bool elf_file_open_image(struct elf_file *file, struct buffer *image);
// Opens the ELF file that is packed in the section .gnu_debugdata.
bool elf_file_open_mini_debug_info(struct elf_file *file, const struct elf_file *outer);
// Closes the descriptor. What was read so far stays available.
void elf_file_detach(struct elf_file *file);
void elf_file_close(struct elf_file *file);

// The section with this name, if it has contents in the file. `header` may be NULL.
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);
// Appends a section's bytes as they are in the file.
bool elf_file_read(const struct elf_file *file, const GElf_Shdr *header, struct buffer *out);
// Gives libdw only these debug sections, a list that ends in NULL, and hides the others for good.
// End the result before closing the file.
Dwarf *elf_file_open_dwarf(struct elf_file *file, const char *const *wanted);
