// Values that come from memory that was never written.
//
// Loading one is no fault: structs have padding, and CUB loads whole tiles. So a load only spoils
// its registers, the spoilt bytes are followed from op to op, and the finding comes when they are
// used. Where an op's effect is not worth following exactly, its result counts as sound.
#pragma once
#include "check/accesses.h"

// A bit for each spoilt byte of a word. The last says that they were computed, and not just copied.
enum { ALL_BYTES = 0xf, COMPUTED = 0x10 };

struct spoilage {
    uint8_t bytes; // 0 if sound
    struct origin origin;
};

// A register's word, or a predicate.
struct spoilt_word {
    uint32_t place, lanes;
    uint32_t depth; // of the call that saved it
    struct spoilage of[WARP_LANES];
};

static const struct spoilage SOUND;

static inline struct spoilt_word *spoilt_find(const struct checked_warp *warp, uint32_t place) {
    for (uint32_t i = 0; i < warp->spoilt.count; i++)
        if (warp->spoilt.items[i].place == place) return &warp->spoilt.items[i];
    return NULL;
}

static inline struct spoilage spoilage_in(const struct spoilt_word *word, unsigned lane) {
    return word && word->lanes >> lane & 1 ? word->of[lane] : SOUND;
}

// spoilage.c
void spoilt_add(struct checked_warp *warp, uint32_t place, unsigned lane, struct spoilage spoilage);
// `word` may be NULL.
void spoilt_clean(struct checked_warp *warp, struct spoilt_word *word, uint32_t lanes);
void spoilt_assign(struct checked_warp *warp, uint32_t place, const struct spoilt_word *value,
                   uint32_t lanes);
void spoilt_call(struct checked_warp *warp, const struct op *op, uint32_t lanes);
void spoilt_return(struct checked_warp *warp, const struct op *op, uint32_t lanes);
void spoilt_free(struct checked_warp *warp);

// flows.c
// Before any op of a warp that holds unwritten values.
void flows_follow(struct checked_warp *warp, struct site *site, uint32_t lanes);
void flows_shuffle(struct checked_warp *warp, struct site *site, uint32_t lanes);

// unwritten.c
void unwritten_access(const struct access *access);
// `use` ends the sentence "and the value ...".
void unwritten_report(struct checked_warp *warp, unsigned lane, struct site *site,
                      struct origin origin, const char *use);
