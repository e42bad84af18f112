// Shows memory as one thread sees it: its shared, local and parameter memory at their generic
// addresses, and global memory with the stores that its SM has yet to commit.
#include <stdlib.h>
#include <sys/mman.h>

#include "debug/stage.h"

enum { WINDOW_COUNT = WINDOW_PARAM - WINDOW_SHARED + 1 };

static uint64_t mapped_bytes[WINDOW_COUNT];

// What each pending store has covered, in the order of their entries and lanes.
static struct covered { uint8_t bytes[16]; } * covered;

struct area {
    char *start;
    size_t bytes;
};

static struct area area_of(struct thread thread, enum window window) {
    const struct warp *warp = thread.warp;
    const struct ptx_grid *grid = warp->sm->grid;
    if (window == WINDOW_SHARED) return (struct area){warp->shared, warp->sm->shared_bytes};
    if (window == WINDOW_PARAM)
        return (struct area){grid->parameters, grid->launch.kernel->needs.parameter_bytes};
    return (struct area){warp->local + (size_t)thread.lane * grid->local_bytes, grid->local_bytes};
}

// gdb can read little beyond what the thread has.
static void show_window(enum window window, struct area area) {
    uint64_t *mapped = &mapped_bytes[window - WINDOW_SHARED];
    uint64_t address = WINDOW_ADDRESS(window), bytes = round_up(area.bytes, HOST_PAGE_BYTES);
    if (*mapped != bytes) {
        struct error error = {0};
        if (*mapped) munmap((void *)address, *mapped);
        *mapped = bytes && map_at(address, bytes, PROT_READ | PROT_WRITE, &error) ? bytes : 0;
        error_clear(&error);
    }
    if (*mapped) memcpy((void *)address, area.start, area.bytes);
}

static bool is_store(const struct pending *entry) {
    return !entry->text && !entry->turn && entry->access.kind == ACCESS_STORE;
}

static void stored_words(const struct pending *entry, unsigned lane, uint32_t words[4]) {
    for (unsigned i = 0; i < divide_up(entry->access.bytes, 4); i++)
        words[i] = entry->data[i][lane];
}

static void show_stores(const struct sm_state *sm) {
    covered = sm->pending_count ? calloc(sm->pending_count, WARP_LANES * sizeof *covered) : NULL;
    for (size_t i = 0; covered && i < sm->pending_count; i++) {
        const struct pending *entry = &sm->pending[i];
        EACH_BIT (lane, is_store(entry) ? entry->access.lanes : 0) {
            char *at = sm->grid->memory.base + access_address(&entry->access, lane);
            uint32_t words[4];
            stored_words(entry, lane, words);
            memcpy(covered[i * WARP_LANES + lane].bytes, at, entry->access.bytes);
            memcpy(at, words, entry->access.bytes);
        }
    }
}

// What the user has written over a store becomes that store's data.
static void take_back_stores(struct sm_state *sm) {
    for (size_t i = covered ? sm->pending_count : 0; i--;) {
        struct pending *entry = &sm->pending[i];
        for (unsigned lane = WARP_LANES; is_store(entry) && lane--;) {
            if (!(entry->access.lanes >> lane & 1)) continue;
            char *at = sm->grid->memory.base + access_address(&entry->access, lane);
            uint32_t words[4];
            stored_words(entry, lane, words);
            memcpy(words, at, entry->access.bytes);
            for (unsigned word = 0; word < divide_up(entry->access.bytes, 4); word++)
                entry->data[word][lane] = words[word];
            memcpy(at, covered[i * WARP_LANES + lane].bytes, entry->access.bytes);
        }
    }
    free(covered);
    covered = NULL;
}

// The thread has loaded its parameters already, so a new value must go to those registers too.
static void reload_parameter(struct thread thread, struct activation kernel, uint32_t place) {
    const struct ptx_kernel *code = thread.warp->sm->grid->launch.kernel;
    const struct function_map *map = thread.launch->notes->functions->map;
    for (const struct op *op = code->ops; map && op < kernel.op; op++) {
        if (op->in[0] != place || op->mode.type != TYPE_b32 ||
            strcmp(op->statement->instruction.opcode, "ld") != 0)
            continue;
        uint32_t index;
        const char *target = op->statement->instruction.operands->name;
        const struct mapped_name *name = target ? find_name(map, target, &index) : NULL;
        for (uint32_t i = 0; name && i < name->word_count; i++) {
            struct mapped_word word = name->words[index * name->word_count + i];
            uint32_t *live =
                word.place == op->out[0] ? values_live_word(thread, kernel, word) : NULL;
            if (live) live[thread.lane] = *word_at(thread.warp, place);
        }
    }
}

static void update_parameters(struct thread thread, struct activation kernel) {
    const struct ptx_grid *grid = thread.warp->sm->grid;
    const struct ptx_kernel *code = grid->launch.kernel;
    for (uint32_t i = 0; i < code->constant_count; i++) {
        if (code->constants[i].kind != CONSTANT_PARAMETER) continue;
        uint32_t word;
        memcpy(&word, grid->parameters + code->constants[i].number, sizeof word);
        if (word == grid->constants[i][0]) continue;
        for (unsigned lane = 0; lane < WARP_LANES; lane++) grid->constants[i][lane] = word;
        reload_parameter(thread, kernel, i * WORD_BYTES | PLACE_CONSTANT);
    }
}

void memory_show(struct thread thread) {
    for (enum window window = WINDOW_SHARED; window <= WINDOW_PARAM; window++)
        show_window(window, area_of(thread, window));
    show_stores(thread.warp->sm);
}

void memory_take_back(struct thread thread, struct activation kernel) {
    for (enum window window = WINDOW_SHARED; window <= WINDOW_PARAM; window++) {
        struct area area = area_of(thread, window);
        if (mapped_bytes[window - WINDOW_SHARED])
            memcpy(area.start, (const void *)WINDOW_ADDRESS(window), area.bytes);
    }
    update_parameters(thread, kernel);
    take_back_stores(thread.warp->sm);
}
