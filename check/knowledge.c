// A Patricia tree, whose shape depends only on its keys.
#include "check/knowledge.h"

#include "base/util.h"
#include "check/memory.h"

struct knowledge {
    uint64_t key; // of a branch: the bits above `bit`, which all its keys share
    uint64_t bit; // by which a branch chooses; 0 in a leaf
    uint64_t references;
    union {
        uint64_t time;
        struct knowledge *sides[2];
    };
};

static uint64_t above(uint64_t key, uint64_t bit) { return key & ~(bit | (bit - 1)); }

uint64_t knowledge_time(const struct knowledge *knowledge, uint64_t key) {
    while (knowledge && knowledge->bit) knowledge = knowledge->sides[(key & knowledge->bit) != 0];
    return knowledge && knowledge->key == key ? knowledge->time : 0;
}

void knowledge_read(const struct knowledge *knowledge, uint64_t first_key, uint64_t count,
                    uint64_t *times) {
    while (knowledge && knowledge->bit >= count)
        knowledge = knowledge->sides[(first_key & knowledge->bit) != 0];
    if (!knowledge || knowledge->key - first_key >= count) return;
    if (knowledge->bit) {
        knowledge_read(knowledge->sides[0], first_key, count, times);
        knowledge_read(knowledge->sides[1], first_key, count, times);
    } else {
        uint64_t *time = &times[knowledge->key - first_key];
        *time = max_u64(*time, knowledge->time);
    }
}

static struct knowledge *retain(struct knowledge *node) {
    node->references++;
    return node;
}

static void release(struct knowledge *node) {
    if (!node || --node->references) return;
    if (node->bit) {
        release(node->sides[0]);
        release(node->sides[1]);
    }
    free(node);
}

static struct knowledge *new_node(struct knowledge value) {
    struct knowledge *node = check_need(malloc(sizeof *node));
    *node = value;
    return retain(node);
}

static bool has_sides(const struct knowledge *node, struct knowledge *const sides[2]) {
    return node->sides[0] == sides[0] && node->sides[1] == sides[1];
}

// Gives a new reference. Where the two are equal it takes `b`'s part, so that joining it again
// costs nothing.
static struct knowledge *join(struct knowledge *a, struct knowledge *b) {
    if (a == b) return retain(a);
    if (!a->bit && !b->bit && a->key == b->key) return retain(a->time > b->time ? a : b);
    struct knowledge *wider = a->bit > b->bit ? a : b, *other = wider == a ? b : a, *sides[2];
    if (!wider->bit || above(other->key, wider->bit) != wider->key) {
        uint64_t bit = UINT64_C(1) << highest_bit(a->key ^ b->key);
        return new_node((struct knowledge){
            above(a->key, bit), bit,
            .sides = {retain(a->key & bit ? b : a), retain(a->key & bit ? a : b)}});
    }
    for (unsigned i = 0; i < 2; i++)
        if (a->bit == b->bit)
            sides[i] = join(a->sides[i], b->sides[i]);
        else if (i != ((other->key & wider->bit) != 0))
            sides[i] = retain(wider->sides[i]);
        else
            sides[i] = wider == a ? join(a->sides[i], b) : join(a, b->sides[i]);
    struct knowledge *same = has_sides(wider, sides)                       ? wider
                             : a->bit == b->bit && has_sides(other, sides) ? other
                                                                           : NULL;
    if (!same)
        return new_node((struct knowledge){wider->key, wider->bit, .sides = {sides[0], sides[1]}});
    sides[0]->references--; // `same` holds others
    sides[1]->references--;
    return retain(same);
}

void knowledge_join(struct knowledge **own, struct knowledge *more) {
    if (!more) return;
    struct knowledge *before;
    // A branch that nobody shares is changed in place.
    while ((before = *own) && before->references == 1 && before->bit > more->bit &&
           above(more->key, before->bit) == before->key)
        own = &before->sides[(more->key & before->bit) != 0];
    *own = before ? join(before, more) : retain(more);
    release(before);
}

void knowledge_raise(struct knowledge **own, uint64_t key, uint64_t time) {
    if (knowledge_time(*own, key) >= time) return;
    struct knowledge *leaf = new_node((struct knowledge){key, .time = time});
    knowledge_join(own, leaf);
    release(leaf);
}

void knowledge_clear(struct knowledge **own) {
    release(*own);
    *own = NULL;
}
