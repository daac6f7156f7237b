// The orders are those of each architecture's <asm/perf_regs.h>.
#include "format/registers.h"

#include "format/features.h"

#include <sys/utsname.h>

// clang-format off
static const char *const x86_names[] = {
    "ax", "bx", "cx", "dx", "si", "di", "bp", "sp", "ip", "flags", "cs", "ss", "ds", "es", "fs",
    "gs", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
};
static const char *const arm_names[] = {
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc",
};
static const char *const arm64_names[] = {
    "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
    "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27",
    "x28", "x29", "lr", "sp", "pc", [46] = "vg",
};
static const char *const powerpc_names[] = {
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
    "r15", "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27",
    "r28", "r29", "r30", "r31", "nip", "msr", "orig_r3", "ctr", "link", "xer", "ccr", "softe",
    "trap", "dar", "dsisr", "sier", "mmcra", "mmcr0", "mmcr1", "mmcr2", "mmcr3", "sier2", "sier3",
    "pmc1", "pmc2", "pmc3", "pmc4", "pmc5", "pmc6", "sdar", "siar",
};
static const char *const riscv_names[] = {
    "pc", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5",
    "t6",
};
static const char *const s390_names[] = {
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
    "r15", "fp0", "fp1", "fp2", "fp3", "fp4", "fp5", "fp6", "fp7", "fp8", "fp9", "fp10", "fp11",
    "fp12", "fp13", "fp14", "fp15", "mask", "pc",
};
// clang-format on

// By how `uname -m` begins; the first that fits counts.
static const struct {
    const char *prefix;
    struct register_names names;
} architectures[] = {
    {"x86", {x86_names, LENGTH_OF(x86_names), true}},
    {"amd64", {x86_names, LENGTH_OF(x86_names), true}},
    {"i386", {x86_names, LENGTH_OF(x86_names), true}},
    {"i486", {x86_names, LENGTH_OF(x86_names), true}},
    {"i586", {x86_names, LENGTH_OF(x86_names), true}},
    {"i686", {x86_names, LENGTH_OF(x86_names), true}},
    {"aarch64", {arm64_names, LENGTH_OF(arm64_names), false}},
    {"arm64", {arm64_names, LENGTH_OF(arm64_names), false}},
    {"arm", {arm_names, LENGTH_OF(arm_names), false}},
    {"ppc", {powerpc_names, LENGTH_OF(powerpc_names), false}},
    {"powerpc", {powerpc_names, LENGTH_OF(powerpc_names), false}},
    {"riscv", {riscv_names, LENGTH_OF(riscv_names), false}},
    {"s390", {s390_names, LENGTH_OF(s390_names), true}},
};

struct register_names register_names_of(const struct catalog *catalog) {
    struct text arch = feature_text(catalog, FEATURE_ARCH);
    struct utsname machine;
    if (!arch.start && uname(&machine) == 0)
        arch = (struct text){machine.machine, strlen(machine.machine)};
    for (size_t index = 0; arch.start && index < LENGTH_OF(architectures); index++) {
        size_t length = strlen(architectures[index].prefix);
        if (arch.length >= length && memcmp(arch.start, architectures[index].prefix, length) == 0)
            return architectures[index].names;
    }
    return (struct register_names){0};
}
