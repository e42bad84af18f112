// Preloaded into gdb, it refuses to write a thread's vector registers, as Linux does when gdb 13
// tries on a CPU with AMX.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <linux/ptrace.h>

long ptrace(int request, int pid, long address, void *data) {
    if (request == PTRACE_SETREGSET && address == NT_X86_XSTATE) {
        errno = EFAULT;
        return -1;
    }
    typeof(ptrace) *real = dlsym(RTLD_NEXT, "ptrace");
    return real(request, pid, address, data);
}
