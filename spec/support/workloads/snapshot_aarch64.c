// Prints its own registers and stack from inside a signal handler, as perf would sample them:
// x0 to x30, sp and pc, and then the stack. It runs under qemu, so that any machine can test the
// unwinding of aarch64.
#include "spin.h"

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

// Like the vdso's, this trampoline has no call-frame information.
void trampoline(void) __asm__("__kernel_rt_sigreturn");
__asm__(".text\n"
        "nop\n"
        ".type __kernel_rt_sigreturn, %function\n"
        "__kernel_rt_sigreturn: mov x8, #139\n"
        "svc #0\n"
        ".size __kernel_rt_sigreturn, 8\n");

static char *stack_top;
static volatile int sink;

NOINLINE void take_snapshot(void) {
    static ucontext_t context;
    getcontext(&context);
    char *stack = (char *)context.uc_mcontext.sp;
    context.uc_mcontext.pc = context.uc_mcontext.regs[30];
    if (write(1, context.uc_mcontext.regs, 33 * 8) < 0 || write(1, stack, stack_top - stack) < 0)
        _exit(1);
    _exit(0);
}

NOINLINE void on_fault(void) {
    if (!sink) take_snapshot();
    sink++;
}

// A leaf: its caller's address is only in the link register.
NOINLINE void read_nothing(volatile int *nothing) {
    sink = *nothing;
}

NOINLINE void middle(volatile int *nothing) {
    read_nothing(nothing);
    sink++;
}

int main(int count, char **arguments) {
    struct {
        void (*handler)(void);
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {on_fault, 0x04000000 /* SA_RESTORER */, trampoline, 0};
    stack_top = (char *)arguments;
    syscall(SYS_rt_sigaction, SIGSEGV, &action, NULL, sizeof action.mask);
    middle((volatile int *)arguments[count]);
    return 1;
}
