// Finds the command that gdb asks for, and hands back what it prints.
#include "debug/commands.h"

#include <errno.h>
#include <stdlib.h>

#define KERNEL (1U << OF_KERNEL)
#define DEVICE (1U << OF_DEVICE)
#define SM (DEVICE | 1U << OF_SM)
#define WARP (SM | 1U << OF_WARP)

static const struct listing {
    const char *name;
    table_filler *fill;
    enum warp_order order;
    unsigned defaults; // the coordinates that are the focus's, unless the filter says
    const char *if_empty;
} LISTINGS[] = {
    {"devices", list_devices, BY_SM, 0, "No CUDA devices."},
    {"sms", list_sms, BY_SM, DEVICE, "No CUDA SMs."},
    {"warps", list_sm_warps, BY_SM, SM, "No CUDA warps."},
    {"lanes", list_lanes, BY_SM, WARP, "No CUDA lanes."},
    {"waits", list_waits, BY_SM, 0, "No CUDA warps."},
    {"contexts", list_contexts, BY_SM, 0, "No CUDA contexts."},
    {"kernels", list_kernels, BY_BLOCK, 0, "No CUDA kernels."},
    {"blocks", list_blocks, BY_BLOCK, KERNEL, "No CUDA blocks."},
    {"threads", list_threads, BY_BLOCK, KERNEL, "No CUDA threads."},
    {"launch trace", list_launch_trace, BY_BLOCK, 0, "No CUDA kernels."},
    {"launch children", list_launch_children, BY_BLOCK, 0, "No CUDA kernels."},
    {"watchpoints", list_watches, BY_BLOCK, 0, "No CUDA watchpoints."},
};

static bool take_word(const char **request, const char *word) {
    size_t length = strlen(word);
    if (strncmp(*request, word, length) != 0 || ((*request)[length] && (*request)[length] != ' '))
        return false;
    *request += length + strspn(*request + length, " ");
    return true;
}

static bool list(const struct listing *listing, const char *filter, FILE *out) {
    struct selector selector;
    if (!selector_parse(filter, &selector) || selector.asked) {
        fprintf(out,
                "Usage: info cuda %s [COORDINATE VALUE]...\n"
                "The coordinates are kernel, grid, block, thread, device, sm, warp, lane and "
                "breakpoint.\n"
                "A value is a number, (x,y,z), current or all.",
                listing->name);
        return false;
    }
    // A block or a kernel that is asked for by name may be anywhere.
    unsigned software = selector.given & coordinate_range(OF_KERNEL, OF_DEVICE);
    unsigned kept = !software ? listing->defaults : software >> OF_GRID & 1 ? 0 : KERNEL;
    selector_default(&selector, listing->defaults & kept);
    char *rows = NULL;
    size_t bytes;
    struct thread *warps = list_warps(listing->order);
    struct table table = {open_memstream(&rows, &bytes), &selector, warps,
                          launch_coordinates(0, 0, -1)};
    if (table.rows && warps) listing->fill(&table);
    bool is_whole = table.rows && fclose(table.rows) == 0 && warps;
    if (!is_whole)
        fputs("The host is out of memory.", out);
    else if (strchr(rows, '\n')[1])
        table_print(rows, out);
    else
        fprintf(out, "%s\n", listing->if_empty);
    free(rows);
    free(warps);
    return is_whole;
}

static bool serve(const char *request, FILE *out) {
    if (take_word(&request, "leave")) {
        stops_end_visit();
        return true;
    }
    if (take_word(&request, "watch")) return watches_add(request, out);
    if (take_word(&request, "unwatch")) return watches_delete(request, out);
    if (take_word(&request, "cycle")) return focus_cycle(request, out);
    if (take_word(&request, "focus")) return focus_command(request, out);
    for (size_t i = 0; i < COUNT_OF(LISTINGS); i++)
        if (take_word(&request, LISTINGS[i].name)) return list(&LISTINGS[i], request, out);
    fprintf(out, "There is no command %s.", request);
    return false;
}

__attribute__((noinline)) static void answer(void) {
    static char *reply;
    size_t bytes = 0;
    int program_errno = errno;
    free(reply);
    reply = NULL;
    FILE *out = open_memstream(&reply, &bytes);
    LINK->is_done = out && serve(LINK->request, out);
    if (out) fclose(out);
    LINK->reply_address = (uintptr_t)reply;
    LINK->reply_bytes = bytes;
    errno = program_errno;
}

// It leaves every vector register as it was, so that gdb has none to restore: see link.py.
__attribute__((target("general-regs-only"))) void warpsim_debug_command(void) {
    enum { X87_TO_AVX512 = 0xe7 }; // as bits of XCR0
    static _Alignas(64) char saved[HOST_PAGE_BYTES];
    if (__builtin_cpu_supports("avx")) {
        __asm__ volatile("xsave64 %0" : "+m"(saved) : "a"(X87_TO_AVX512), "d"(0) : "memory");
        answer();
        __asm__ volatile("xrstor64 %0" ::"m"(saved), "a"(X87_TO_AVX512), "d"(0) : "memory");
    } else {
        __asm__ volatile("fxsave64 %0" : "+m"(saved)::"memory");
        answer();
        __asm__ volatile("fxrstor64 %0" ::"m"(saved) : "memory");
    }
}
