#include "timing/core/coalesce.h"

#include <string.h>

#include "base/vectors.h"
#include "timing/memory/packet.h"

enum {
    SET_SLOTS = 256,
    MOST_RUNS_TO_COMPARE = 12,
};

// Numbers up to 32 distinct keys in the order that they are first seen.
struct key_set {
    uint8_t numbers[SET_SLOTS]; // plus one
    uint64_t keys[WARP_LANES];
    unsigned count;
};

static void key_set_init(struct key_set *set) {
    memset(set->numbers, 0, sizeof set->numbers);
    set->count = 0;
}

static inline unsigned key_number(struct key_set *set, uint64_t key) {
    for (uint8_t slot = key * UINT64_C(0x9e3779b97f4a7c15) >> 56;; slot++) {
        if (!set->numbers[slot]) {
            set->keys[set->count++] = key;
            set->numbers[slot] = set->count;
            return set->count - 1;
        }
        if (set->keys[set->numbers[slot] - 1] == key) return set->numbers[slot] - 1;
    }
}

static unsigned coalesce_range(uint64_t start, uint64_t end, uint32_t line_bytes,
                               struct line_request *requests) {
    unsigned count = 0;
    for (uint64_t line = start & -(uint64_t)line_bytes; line < end; line += line_bytes) {
        uint32_t from = max_u64(start, line) - line, to = min_u64(end - line, line_bytes);
        uint32_t words = units_between(from, to, 4);
        requests[count++] = (struct line_request){line, words, touched_sectors_of(words)};
    }
    return count;
}

// Stores narrower than a word cover it only together; atomics on one word take turns.
static uint32_t refined_words(const struct memory_access *access, uint32_t lanes,
                              uint32_t line_bytes) {
    uint8_t tally[WARP_LANES] = {0};
    uint32_t words = 0;
    EACH_BIT (lane, lanes) {
        uint32_t offset = access->low[lane] & (line_bytes - 1);
        uint8_t *of_word = &tally[offset / 4];
        if (access->kind == ACCESS_ATOMIC) {
            words = max_u64(words, ++*of_word);
        } else {
            *of_word |= low_bits(access->bytes) << offset % 4;
            words |= (uint32_t)(*of_word == 0xf) << offset / 4;
        }
    }
    return words;
}

static bool lanes_share_high_word(const struct memory_access *access) {
    const uints *high = (const uints *)access->high;
    return LANES_OF_VECTORS(where_equal(high[v], uints_all(access->high[0]))) == UINT32_MAX;
}

// How often a lane is in another line than the one before it.
static unsigned count_runs(const struct memory_access *access, uint32_t line_bytes) {
    const unaligned_uints *own = (const uints *)access->low,
                          *next = (const void *)(access->low + 1);
    uint32_t stays = LANES_OF_VECTORS(where_disjoint(own[v] ^ next[v], uints_all(-line_bytes)));
    return 1 + count_bits(~stays << 1); // the last lane has no next
}

// For a few lines, such as the rows of a tile: each is compared with all the lanes at once.
static unsigned coalesce_few(const struct memory_access *access, uint32_t line_bytes,
                             struct line_request requests[WARP_LANES]) {
    uints lines[WORD_VECTORS], covered[WORD_VECTORS], none = {0};
    EACH_VECTOR(v) {
        uints addresses = ((const uints *)access->low)[v];
        lines[v] = addresses & -line_bytes;
        covered[v] = uints_select(
            access->lanes >> v * VECTOR_LANES,
            uints_all(low_bits(divide_up(access->bytes, 4))) << (addresses - lines[v]) / 4, none);
    }
    unsigned count = 0;
    for (uint32_t left = access->lanes; left;) {
        uint32_t line = access->low[lowest_bit(left)] & -line_bytes;
        uints in_line[WORD_VECTORS];
        EACH_VECTOR(v) in_line[v] = covered[v] & (uints)(lines[v] == line);
        left &= ~LANES_OF_VECTORS(where_equal(lines[v], uints_all(line)));
        uint32_t line_words = uints_reduce(in_line, uints_or);
        requests[count++] = (struct line_request){(uint64_t)access->high[0] << 32 | line,
                                                  line_words, touched_sectors_of(line_words)};
    }
    return count;
}

// For many. Whether a lane's line is new is a toss-up, so no branch depends on that.
static unsigned coalesce_many(const struct memory_access *access, uint32_t line_bytes,
                              struct line_request requests[WARP_LANES]) {
    enum { SLOT_BITS = 10, SLOTS = 1 << SLOT_BITS };
    // Requests are numbered from 1. Number 0 stands for a free slot, and matches any line.
    uint8_t numbers[SLOTS];
    uint32_t lines[WARP_LANES + 1], words[WARP_LANES + 1], count = 0;
    uint32_t lane_words = low_bits(divide_up(access->bytes, 4));
    for (unsigned at = 0; at < SLOTS; at += HOST_LINE_BYTES)
        memset(&numbers[at], 0, HOST_LINE_BYTES);
    EACH_BIT (lane, access->lanes) {
        uint32_t offset = access->low[lane] & (line_bytes - 1), line = access->low[lane] - offset;
        uint32_t slot = line * 0x9e3779b1U >> (32 - SLOT_BITS);
        lines[0] = line;
        words[0] = 0;
        while (UNLIKELY(lines[numbers[slot]] != line)) slot = (slot + 1) % SLOTS;
        uint32_t known = numbers[slot], is_new = !known;
        count += is_new;
        uint32_t number = known | (count & -is_new);
        numbers[slot] = number;
        lines[number] = line;
        words[number] = words[known] | lane_words << offset / 4;
    }
    for (unsigned i = 0; i < count; i++)
        requests[i] = (struct line_request){(uint64_t)access->high[0] << 32 | lines[i + 1],
                                            words[i + 1], touched_sectors_of(words[i + 1])};
    return count;
}

static bool needs_refining(const struct memory_access *access) {
    return access->kind == ACCESS_ATOMIC || (access->kind == ACCESS_STORE && access->bytes < 4);
}

NEVER_INLINE unsigned coalesce_any(const struct memory_access *access, uint32_t line_bytes,
                                   struct line_request requests[WARP_LANES]) {
    struct key_set lines;
    uint32_t lanes_of_request[WARP_LANES], lane_words = low_bits(divide_up(access->bytes, 4));
    key_set_init(&lines);
    // Neighbours are often in one line, so they are taken in runs.
    for (uint32_t left = access->lanes; left;) {
        uint64_t line = access_address(access, lowest_bit(left)) & -(uint64_t)line_bytes, offset;
        uint32_t before = left, words = 0;
        for (; left && (offset = access_address(access, lowest_bit(left)) - line) < line_bytes;
             left &= left - 1)
            words |= lane_words << offset / 4;
        unsigned known = lines.count, number = key_number(&lines, line);
        if (number == known) {
            requests[number] = (struct line_request){.address = line};
            lanes_of_request[number] = 0;
        }
        lanes_of_request[number] |= before ^ left;
        requests[number].words |= words;
    }
    for (unsigned i = 0; i < lines.count; i++) {
        requests[i].sectors = touched_sectors_of(requests[i].words);
        if (needs_refining(access))
            requests[i].words = refined_words(access, lanes_of_request[i], line_bytes);
    }
    return lines.count;
}

unsigned coalesce(const struct memory_access *access, uint32_t line_bytes,
                  struct line_request requests[WARP_LANES]) {
    if (needs_refining(access)) return coalesce_any(access, line_bytes, requests);
    if (access->shape != SHAPE_SCATTERED)
        return coalesce_range(access->lowest, access->highest + access->bytes, line_bytes,
                              requests);
    if (!lanes_share_high_word(access)) return coalesce_any(access, line_bytes, requests);
    return count_runs(access, line_bytes) <= MOST_RUNS_TO_COMPARE
               ? coalesce_few(access, line_bytes, requests)
               : coalesce_many(access, line_bytes, requests);
}

unsigned split_by_address(const struct memory_access *access, uint32_t line_bytes,
                          struct line_request requests[WARP_LANES]) {
    if (access->shape == SHAPE_UNIFORM) return coalesce(access, line_bytes, requests);
    struct key_set addresses;
    key_set_init(&addresses);
    EACH_BIT (lane, access->lanes) key_number(&addresses, access_address(access, lane));
    for (unsigned i = 0; i < addresses.count; i++)
        coalesce_range(addresses.keys[i], addresses.keys[i] + access->bytes, line_bytes,
                       &requests[i]);
    return addresses.count;
}

// A bank gives one word in a pass, to any number of lanes; but atomics on one word take turns. An
// element of several words lies in a group of banks, and conflicts with the others in that group.
NEVER_INLINE uint32_t passes_of_lanes(const struct memory_access *access, uint32_t lanes,
                                      uint32_t row_bytes, uint32_t *fewest) {
    uint32_t element_shift = lowest_bit(max_u64(access->bytes, 4));
    uint32_t group_mask = max_u64(row_bytes >> element_shift, 1) - 1;
    uint64_t groups = 0;
    EACH_BIT (lane, lanes)
        groups |= UINT64_C(1) << (access->low[lane] >> element_shift & group_mask);
    *fewest = 1;
    if (count_bits(groups) == count_bits(lanes)) return 1;

    uint8_t in_group[MAX_SHARED_BANKS] = {0};
    uint32_t most = 0, served = 0;
    struct key_set elements;
    key_set_init(&elements);
    EACH_BIT (lane, lanes) {
        uint32_t element = access->low[lane] >> element_shift;
        if (access->kind != ACCESS_ATOMIC && key_number(&elements, element) < served) continue;
        served++;
        most = max_u64(most, ++in_group[element & group_mask]);
    }
    *fewest = divide_up(served, group_mask + 1);
    return most;
}

// Whether each lane has the address of its neighbour, or each that of the next but one.
static bool lanes_pair_up(const struct memory_access *access) {
    const uints *low = (const uints *)access->low;
    uint32_t lanes = access->lanes;
    uint32_t apart_1 = ~LANES_OF_VECTORS(where_equal(low[v], UINTS_SWAPPED(low[v], 1))),
             apart_2 = ~LANES_OF_VECTORS(where_equal(low[v], UINTS_SWAPPED(low[v], 2)));
    return !(apart_1 & lanes & lanes >> 1 & 0x55555555) ||
           !(apart_2 & lanes & lanes >> 2 & 0x33333333);
}

// A pass carries a word for each lane, so wider accesses go a half or a quarter of the warp at a
// time. A load takes twice as many lanes where neighbours read the same address: see
// forums.developer.nvidia.com/t/unexpected-shared-memory-bank-conflict/77228.
static unsigned lanes_in_a_part(const struct memory_access *access) {
    if (access->bytes <= 4) return WARP_LANES;
    bool doubles = access->kind == ACCESS_LOAD && lanes_pair_up(access);
    return 4 * WARP_LANES >> lowest_bit(access->bytes) << doubles;
}

struct shared_cost shared_cost_of(const struct memory_access *access, uint32_t banks) {
    uint32_t row_bytes = 4 * banks, part_lanes = lanes_in_a_part(access);
    bool in_one_row = shared_is_in_one_row(access, banks);
    uint32_t rows_per_element =
        LIKELY(access->bytes <= row_bytes) ? 1 : divide_up(access->bytes, row_bytes);
    struct shared_cost cost = {0};
    for (unsigned first = 0; first < WARP_LANES; first += part_lanes) {
        uint32_t lanes = access->lanes & low_bits(part_lanes) << first, fewest = 1;
        if (!lanes) continue;
        uint32_t passes = in_one_row ? 1 : passes_of_lanes(access, lanes, row_bytes, &fewest);
        cost.passes += passes * rows_per_element;
        cost.conflict_passes += (passes - fewest) * rows_per_element;
    }
    return cost;
}
