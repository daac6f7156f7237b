#include "generated_code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_generated_code(jit_code_read_dump, data, size);
    return 0;
}
