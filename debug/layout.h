// What gdb finds in a debugged process, at fixed addresses. warpsim_gdb/layout.py has the same.
//
// Each PTX instruction has a slot of real x86-64 code, its shadow, where gdb puts breakpoints and
// takes steps. To show a thread, the simulator builds its calls on a stack of their own and jumps
// to its slot. A slot calls back into the simulator, which gdb steps over.
#pragma once
#include "ptx/code.h"

#define STAGE_ADDRESS WINDOW_ADDRESS(WINDOW_PARAM + 1)

// A module's address comes from a hash of its text, so gdb can know it before the program runs.
#define SHADOWS_ADDRESS (UINT64_C(0x180) << 32)
#define SHADOWS_BYTES (UINT64_C(0x70) << 32)

enum { HOST_PAGE_BYTES = 4096, BREAKPOINT_OPCODE = 0xcc };

// Offsets in a slot.
enum {
    SLOT_RESUME = 0, // call *%rbx, which runs the GPU
    SLOT_GO_ON = 2,  // jmp *%rsi: to the next slot, or to one of the two below
    SLOT_RETURN = 4, // ret
    SLOT_TEXT = 8,   // 32 bits: how far the instruction's text is from the slot
    SLOT_CALL = 14,  // call *%rdi, which returns to the next slot
    SLOT_BYTES = 16,
};

// `stepi N` at a slot ends among this many nops, which tells warpsim_gdb/stops.py the count.
#define RESUME_NOPS 1024

// Why the simulator has called on gdb.
enum event {
    EVENT_MODULE,     // shadow code is in place
    EVENT_STEP,       // this and the next are seen only if gdb itself stops
    EVENT_BREAKPOINT, // one of the user's, whose condition may yet fail
    EVENT_STOP,       // at a thread, with `message`
    EVENT_HOST_STOP,  // with no thread to show
    EVENT_KERNEL_END, // of the thread that was being stepped
};

enum { MOST_BREAKPOINTS = 4096, MOST_REGISTERS = 4096, MOST_WATCHED_BYTES = 256 };

struct link {
    // gdb writes these.
    uint64_t breaks_on_launch, break_cycle; // the second is 0 for none
    uint64_t coalesces;
    uint64_t has_stopped; // for the user to see, since the thread was shown
    uint64_t knows_module;
    uint64_t breakpoint_count;
    struct user_breakpoint {
        uint64_t address;
        uint32_t number, is_conditional;
        uint32_t least[6], most[6]; // threadIdx and then blockIdx: outside, the condition fails
    } breakpoints[MOST_BREAKPOINTS];
    char request[1024];

    // The simulator writes these.
    uint64_t event, module_address;
    uint64_t reply_address, reply_bytes, is_done; // or else the reply is an error
    uint64_t pc, sp;                              // of the thread in focus; 0 while there is none
    uint64_t stack_address;                       // of what belongs at `sp`
    uint64_t stack_bytes;
    uint64_t watch_number; // that has stopped it, or 0
    uint64_t has_new_value;
    uint8_t new_value[MOST_WATCHED_BYTES];
    char focus[256], shape[128], operands[256], message[4096];
    uint64_t register_count;
    struct shown_register {
        char name[24];
        uint64_t value; // gdb may change it
        uint64_t bytes;
    } registers[MOST_REGISTERS];
};

enum { MOST_FRAMES = MAX_CALL_DEPTH + 2 };

struct stage {
    struct link link;
    struct built_ins {
        struct dim3 thread_index, block_index, block_size, grid_size;
        uint32_t warp_size;
    } built_ins;
    _Alignas(16) char spare_stack[8 << 20]; // for signals, and for calls that gdb makes
    // A frame is only its return address. The kernel's is the last.
    uint64_t stack[MOST_FRAMES], next_stack[MOST_FRAMES];
    // Beside the end of each frame, a cell for each name that its DWARF uses: where the value is
    // now, or 0.
    const uint64_t *cells[MOST_FRAMES + 1];
};

#define STAGE ((struct stage *)STAGE_ADDRESS)
#define LINK (&STAGE->link)
