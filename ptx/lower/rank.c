// Ranks a function's blocks so that each comes after all that lead to it, and a loop's exits after
// its whole body: a weak topological order (Bourdoncle, 1993). A warp always runs its lanes of
// lowest rank, so lanes that part meet again at their post-dominator, if not before, unless some of
// them spin and yield.
#include "ptx/lower/passes.h"

enum { FINISHED = UINT32_MAX };

// Each level of loops searches its body again. So loops any deeper than this are left unranked, and
// lanes that go round one wait at the end of the loop that holds it.
enum { MAX_LOOP_DEPTH = 32 };

// The search keeps its own stack: it may be as deep as the function is long.
struct frame {
    struct basic_block *block;
    uint32_t next_successor;
    uint32_t head; // the earliest visit that the search has got back to from here
    bool loops, in_body;
};

struct search {
    struct frame *frames;
    struct basic_block **open;
    uint32_t frame_count, open_count, visits, next_rank;
    uint32_t loop_depth, latest_loop_end_rank;
};

static void enter(struct search *search, struct basic_block *block) {
    block->visit = ++search->visits;
    search->open[search->open_count++] = block;
    search->frames[search->frame_count++] = (struct frame){.block = block, .head = block->visit};
}

static void note_reach(struct frame *frame, uint32_t visit) {
    if (frame->in_body || visit > frame->head) return;
    frame->head = visit;
    frame->loops = true;
}

// Ranks are handed out downwards. The head of a loop has its body searched again without it.
static void leave(struct search *search) {
    struct frame *frame = &search->frames[search->frame_count - 1];
    struct basic_block *block = frame->block;
    if (!frame->in_body && frame->head == block->visit) {
        while (search->open[--search->open_count] != block)
            search->open[search->open_count]->visit = 0;
        block->visit = FINISHED;
        frame->in_body = true;
        if (frame->loops) {
            block->loop_end_rank = search->latest_loop_end_rank = search->next_rank--;
            search->loop_depth++;
            frame->next_successor = 0;
            return;
        }
    }
    if (frame->in_body) block->rank = search->next_rank--;
    search->loop_depth -= frame->in_body && frame->loops;
    if (--search->frame_count) note_reach(frame - 1, frame->head);
}

static void list_ranked(struct lowering *l, uint32_t highest_rank) {
    struct function *function = l->function;
    function->highest_rank = highest_rank;
    function->ranked = ARENA_NEW(&l->scratch, struct basic_block *, highest_rank + 1);
    function->ranked_count = 0;
    for (struct basic_block *block = function->entry; block; block = block->next)
        if (block->rank) function->ranked[block->rank] = block;
    for (uint32_t rank = 0; rank <= highest_rank; rank++)
        if (function->ranked[rank])
            function->ranked[function->ranked_count++] = function->ranked[rank];
    EACH_BLOCK (block, function)
        for (uint32_t i = 0; i < block->successor_count; i++) {
            struct basic_block *next = block->successors[i];
            *ARENA_APPEND(&l->scratch, next->predecessors, next->predecessor_count) = block;
        }
}

static void find_loops(const struct function *function) {
    struct basic_block *loop = NULL;
    EACH_BLOCK (block, function) {
        while (loop && loop->loop_end_rank < block->rank) loop = loop->outer_loop;
        if (block->loop_end_rank) {
            bool ends_with_outer = loop && loop->loop_end_rank == block->loop_end_rank;
            block->outer_loop = ends_with_outer ? loop->outer_loop : loop;
            loop = block;
        }
        block->loop = loop;
    }
}

// `open` has room for all blocks.
static void find_bypasses(const struct function *function, struct basic_block **open) {
    uint32_t count = 0;
    EACH_BLOCK (block, function) {
        while (count && block->predecessor_count &&
               open[count - 1]->rank > block->predecessors[0]->rank)
            open[--count]->bypassed_rank = block->rank;
        open[count++] = block;
    }
}

void rank_blocks(struct lowering *l) {
    uint32_t count = 0;
    for (struct basic_block *block = l->function->entry; block; block = block->next, count++)
        *block = (struct basic_block){.first = block->first,
                                      .last = block->last,
                                      .successors = block->successors,
                                      .successor_count = block->successor_count,
                                      .stays_rolled = block->stays_rolled,
                                      .next = block->next};
    struct search search = {
        .frames = PASS_NEW(l, struct frame, count),
        .open = PASS_NEW(l, struct basic_block *, count),
        .next_rank = 2 * count,
    };
    enter(&search, l->function->entry);
    while (search.frame_count) {
        struct frame *frame = &search.frames[search.frame_count - 1];
        if (frame->next_successor == frame->block->successor_count) {
            leave(&search);
            continue;
        }
        struct basic_block *next = frame->block->successors[frame->next_successor++];
        if (!next->visit)
            enter(&search, next);
        else if (search.loop_depth < MAX_LOOP_DEPTH)
            note_reach(frame, next->visit);
        else if (next->visit != FINISHED)
            next->loop_end_rank = search.latest_loop_end_rank;
    }
    list_ranked(l, 2 * count);
    find_loops(l->function);
    find_bypasses(l->function, search.open);
    end_pass(l);
}
