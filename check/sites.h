// A kernel's ops, as the checker sees them.
#pragma once
#include "check/checker.h"
#include "device/state.h"
#include "ptx/exec/warp.h"

enum role {
    ROLE_UNKNOWN, // until the op first runs
    ROLE_OTHER,
    ROLE_READ,
    ROLE_WRITE,
    ROLE_UPDATE,
    ROLE_COPY,
    ROLE_CLOSE_COPIES,
    ROLE_AWAIT_COPIES,
    ROLE_MBARRIER_INIT,
    ROLE_MBARRIER_ARRIVE,
    ROLE_MBARRIER_TEST,
    ROLE_MBARRIER_TRACK,
    ROLE_ORDER, // a fence
    ROLE_EXCHANGE,
    ROLE_CALL,
    ROLE_RETURN,
    ROLE_TEXTURE,
};

static inline bool role_touches_data(enum role role) {
    return role >= ROLE_READ && role <= ROLE_COPY;
}

// How an op's results depend on operands that hold unwritten bytes: see flows.c.
enum flow {
    FLOW_ARITHMETIC,
    FLOW_UPWARDS, // integer sums and products
    FLOW_BITS,
    FLOW_SHIFT, // to the left: a product, unless by whole bytes
    FLOW_MOVE,
    FLOW_EXTRACT,
    FLOW_SELECT,
    FLOW_LOGIC, // of predicates
    FLOW_SHUFFLE,
    FLOW_ACROSS_LANES,
    FLOW_DECIDES, // where the lanes go
    FLOW_NONE,
};

// The variable that the PTX shows an address to be in.
struct bounds {
    enum ptx_space space; // PTX_SPACE_GENERIC if it shows none
    bool is_dynamic;      // shared memory that the launch gives
    const char *name;
    uint64_t start, bytes; // of a local one, from its function's frame
};

struct site {
    uint8_t role, flow;
    uint8_t mask_word; // of an exchange, among its operands
    uint8_t scope;     // SCOPE_NONE for a weak access
    bool acquires, releases, is_volatile;
    bool is_collective; // orders the memory accesses of the lanes that take part
    uint16_t number;    // for stamps; 0 if they have run out
    bool is_in_library; // a toolkit's function that is not inlined, as with -G
    const struct op *op;
    // Findings name the line of this op: its own, or that of the program's call to the library.
    const struct op *blamed;
    struct site *next_blame; // the same op, under another such call
    struct checked_kernel *kernel;
    struct bounds bounds;
    struct buffer *buffer; // that it last touched
    uint64_t buffer_generation;
    uint64_t line_hash; // 0 until a finding needs it
};

struct checked_kernel {
    const struct kernel *kernel;
    struct site *sites; // by op
    struct site **numbered;
    uint32_t numbered_count, numbered_capacity;
    struct function_pointers *functions; // see provenance.c
    struct checked_kernel *next;
};

// sites.c
struct checked_kernel *kernel_for(struct checker *checker, const struct kernel *launched);
void kernels_forget(struct checker *checker, const struct module *module); // NULL for all
void site_decode(struct checked_kernel *kernel, struct site *site, const struct op *op);

struct site *site_in_library(struct site *site, const struct call_frame *frame);
struct code_place site_place(const struct site *site);
// Whether the op itself is known to come from a header of the toolkit's.
bool site_is_toolkits(const struct site *site);

// provenance.c
struct bounds provenance_of(struct checked_kernel *kernel, const struct ptx_statement *access);
void provenance_free(struct checked_kernel *kernel);
