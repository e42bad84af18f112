// The way from the simulator into shadow code, and back. It has a section to itself so that it has
// no source lines, and gdb steps over it.
#include "debug/debugger.h"

#define FUNCTION(name) ".globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " #name ", . - " #name "\n"
#define FILL(count) ".fill " #count ", 1, 0x90\n"
#define NOPS(count) FILL(count)

// clang-format off
__asm__(".pushsection .text.shadow, \"ax\", @progbits\n"

        FUNCTION(warpsim_device_thread)
        "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"
        "push %rbx\n.cfi_offset %rbx, -24\n"
        "lea warpsim_debug_resume(%rip), %rbx\n"
        "mov (%rdi), %rsp\n"
        "mov 8(%rdi), %rcx\n"
        "mov 16(%rdi), %rsi\n"
        "mov 32(%rdi), %rax\n"
        "movq %rax, %xmm0\n"
        "mov 24(%rdi), %rdi\n"
        "jmp *%rcx\n"
        ".globl warpsim_kernel_return\nwarpsim_kernel_return: ud2\n"
        END(warpsim_device_thread)

        FUNCTION(warpsim_debug_resume)
        NOPS(RESUME_NOPS)
        "lea -8(%rbp), %rsp\n"
        "pop %rbx\n"
        "pop %rbp\n"
        "ret\n"
        END(warpsim_debug_resume)

        FUNCTION(warpsim_debug_event)
        "jmp *%rsi\n"
        END(warpsim_debug_event)

        ".popsection\n");
// clang-format on

static void come_back(void) {}

void tell_gdb(enum event event) {
    LINK->event = event;
    ((void (*)(int, void (*)(void)))(uintptr_t)warpsim_debug_event)(0, come_back);
}
