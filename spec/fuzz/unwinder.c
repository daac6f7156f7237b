// The input is a sample's registers, its stack, and then the ELF file that is mapped at address 0.
// So this also covers symbols, PLT stubs, call-frame information and its expressions.
#include "symbol/unwind.h"

#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { REGISTERS_SIZE = 33 * 8, STACK_SIZE = 512, FRAME_LIMIT = 64 };

static const struct mapping *find_mapping(const void *space, uint64_t address) {
    const struct mapping *mapping = space;
    return address < mapping->end ? mapping : NULL;
}

static void unwind_and_name(const struct unwind_start *start) {
    uint64_t addresses[FRAME_LIMIT];
    bool truncated;
    size_t count = unwind(start, addresses, FRAME_LIMIT, &truncated);
    assert(count >= 1 && count <= FRAME_LIMIT);
    for (size_t index = 0; index < count; index++) {
        struct place place;
        if (find_mapping(start->space, addresses[index]))
            mapping_resolve(start->space, addresses[index], 0, &place);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct cursor input = cursor_over(data, size, false);
    struct mapping mapping;
    struct unwind_start start = {
        .register_mask = (UINT64_C(1) << 33) - 1, .find_mapping = find_mapping, .space = &mapping};
    start.registers = cursor_slice(&input, 1, REGISTERS_SIZE);
    start.stack = cursor_slice(&input, 1, STACK_SIZE);
    if (input.overrun) return 0;

    int file = memfd_create("object", 0);
    ssize_t written = write(file, input.at, cursor_left(&input));
    assert(written == (ssize_t)cursor_left(&input));
    char path[32];
    int length = snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    struct names names = {0};
    struct warnings warnings = {0};
    struct library *library =
        library_new(&names, &warnings, &(struct library_options){.demangle = true});
    struct mapping_origin origin = {
        .path = {path, (size_t)length}, .size = MIB(1), .executable = true};
    library_map(library, &origin, &mapping);
    start.arch = unwind_arch_of("x86_64", 0);
    unwind_and_name(&start);
    start.arch = unwind_arch_of("aarch64", 0);
    unwind_and_name(&start);

    library_free(library);
    warnings_free(&warnings);
    names_free(&names);
    close(file);
    return 0;
}
