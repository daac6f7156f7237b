#include "symbol/elf_file.h"

#include "base/system.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libdeflate.h>
#include <lzma.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#define MINI_DEBUG_INFO_LIMIT MIB(256)
// The most that the deflate format can shrink anything.
enum { DEFLATE_RATIO_LIMIT = 1032 };

static bool fail(struct elf_file *file, int cause) {
    elf_file_close(file);
    errno = cause;
    return false;
}

// Section headers come last, so a file that has them all is whole.
static bool read_header(struct elf_file *file, bool packed) {
    GElf_Ehdr *header = &file->header;
    if (!file->elf || !gelf_getehdr(file->elf, header)) return fail(file, ENOEXEC);
    uint64_t size = (uint64_t)file->status.st_size;
    if (!packed && (header->e_shoff > size ||
                    (uint64_t)header->e_shnum * header->e_shentsize > size - header->e_shoff))
        return fail(file, ENODATA);
    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (id_size > 0) file->build_id = build_id_from(id, (size_t)id_size);
    return true;
}

bool elf_file_open(struct elf_file *file, const char *path) {
    *file = (struct elf_file){.path = strdup(path)};
    if (!file->path) return false;
    file->descriptor = file_open_regular(path, &file->status);
    if (file->descriptor < 0) return fail(file, errno);
    elf_version(EV_CURRENT);
    bool packed = strstr(basename(path), ".ko.") != NULL; // a module, such as xfs.ko.xz
    file->elf =
        packed ? dwelf_elf_begin(file->descriptor) : elf_begin(file->descriptor, ELF_C_READ, NULL);
    return read_header(file, packed);
}

bool elf_file_open_image(struct elf_file *file, struct buffer *image) {
    *file = (struct elf_file){.descriptor = -1, .image = image->data};
    file->status.st_size = (off_t)image->length;
    elf_version(EV_CURRENT);
    if (image->data && !image->failed) file->elf = elf_memory(image->data, image->length);
    *image = (struct buffer){0};
    return read_header(file, false);
}

bool elf_file_open_mini_debug_info(struct elf_file *file, const struct elf_file *outer) {
    Elf_Data *packed = elf_rawdata(elf_file_section(outer, ".gnu_debugdata", NULL), NULL);
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed || lzma_stream_decoder(&stream, MINI_DEBUG_INFO_LIMIT, 0) != LZMA_OK) return false;
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    struct buffer image = {0};
    lzma_ret status = LZMA_OK;
    while (status == LZMA_OK && image.length < MINI_DEBUG_INFO_LIMIT &&
           (stream.next_out = (uint8_t *)buffer_reserve(&image, KIB(64)))) {
        stream.avail_out = KIB(64);
        status = lzma_code(&stream, LZMA_FINISH);
        buffer_commit(&image, (char *)stream.next_out);
    }
    lzma_end(&stream);
    image.failed |= status != LZMA_STREAM_END;
    return elf_file_open_image(file, &image);
}

void elf_file_detach(struct elf_file *file) {
    if (!file->path || file->descriptor < 0) return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->descriptor);
    file->descriptor = -1;
}

void elf_file_close(struct elf_file *file) {
    elf_file_detach(file);
    elf_end(file->elf);
    free(file->path);
    free(file->image);
    arena_free(&file->unpacked);
    *file = (struct elf_file){0};
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header) {
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0) return "";
    const char *name = elf_strptr(file->elf, names, header->sh_name);
    return name ? name : "";
}

// Old tools renamed a section .debug_x to .zdebug_x when they compressed it.
static bool is_named(const char *actual, const char *wanted) {
    return strcmp(actual, wanted) == 0 ||
           (strncmp(actual, ".zdebug", 7) == 0 && strcmp(actual + 2, wanted + 1) == 0);
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header) {
    GElf_Shdr unwanted;
    if (!header) header = &unwanted;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS && header->sh_size &&
            is_named(elf_file_section_name(file, header), name))
            return section;
    return NULL;
}

bool elf_file_read(const struct elf_file *file, const GElf_Shdr *header, struct buffer *out) {
    size_t size = header->sh_size;
    if (header->sh_type == SHT_NOBITS || header->sh_offset > INT64_MAX) return false;
    if (file->image || strstr(basename(file->path), ".ko.")) {
        Elf_Data *data =
            elf_getdata_rawchunk(file->elf, (int64_t)header->sh_offset, size, ELF_T_BYTE);
        if (data) buffer_append(out, data->d_buf, size);
        return data && !out->failed;
    }
    // Straight into the buffer: a large binary has megabytes of names.
    char *room = size <= (size_t)file->status.st_size ? buffer_reserve(out, size) : NULL;
    if (!room || file_read_at(file->descriptor, room, size, header->sh_offset) != (ssize_t)size)
        return false;
    out->length += size;
    return true;
}

enum { COMPRESSED_WITH_ZSTD = 2 };

static bool decompress(const GElf_Chdr *packing, const void *packed, size_t size, void *bytes) {
    if (packing->ch_type == COMPRESSED_WITH_ZSTD)
        return ZSTD_decompress(bytes, packing->ch_size, packed, size) == packing->ch_size;
    struct libdeflate_decompressor *unpacker =
        packing->ch_type == ELFCOMPRESS_ZLIB ? libdeflate_alloc_decompressor() : NULL;
    bool whole =
        unpacker && libdeflate_zlib_decompress(unpacker, packed, size, bytes, packing->ch_size,
                                               NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(unpacker);
    return whole;
}

// libelf takes twice the time, and may lack zstd. On any trouble the section is left to it.
static void unpack(struct elf_file *file, Elf_Scn *section) {
    GElf_Shdr header;
    GElf_Chdr packing;
    if (!gelf_getchdr(section, &packing) || !gelf_getshdr(section, &header) ||
        packing.ch_size / DEFLATE_RATIO_LIMIT > header.sh_size)
        return;
    // Depending on its version, libdw asks for one or the other.
    Elf_Data *raw = elf_rawdata(section, NULL), *converted = elf_getdata(section, NULL);
    size_t skip = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    void *bytes = raw && converted ? arena_allocate(&file->unpacked, packing.ch_size) : NULL;
    if (!bytes || !decompress(&packing, (char *)raw->d_buf + skip, raw->d_size - skip, bytes))
        return;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_size = packing.ch_size;
    if (gelf_update_shdr(section, &header))
        *raw = *converted = (Elf_Data){bytes, ELF_T_BYTE, EV_CURRENT, packing.ch_size, 0, 1};
}

// libdw reads and unpacks every section that it knows, whether or not it is asked about it.
Dwarf *elf_file_open_dwarf(struct elf_file *file, const char *const *wanted) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header)) continue;
        const char *name = elf_file_section_name(file, &header), *const *match = wanted;
        while (*match && !is_named(name, *match)) match++;
        if (*match) {
            unpack(file, section);
        } else if (strstr(name, "debug_")) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}
