// Reads coordinates such as `block 1 thread (3,0) lane current`, and finds the threads that fit.
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "debug/threads.h"

static bool take(const char **at, const char *word) {
    const char *start = *at + strspn(*at, " \t");
    size_t length = strlen(word);
    if (strncmp(start, word, length) != 0 ||
        (isalpha((unsigned char)*word) && isalpha((unsigned char)start[length])))
        return false;
    *at = start + length;
    return true;
}

static int64_t current(enum coordinate coordinate) {
    return LINK->pc ? coordinates_of(debugger.focus).of[coordinate] : ANY;
}

static bool take_value(const char **at, enum coordinate coordinate, int64_t *value) {
    if (take(at, "any") || take(at, "all")) {
        *value = ANY;
    } else if (take(at, "current")) {
        *value = current(coordinate);
    } else {
        char *end;
        errno = 0;
        int64_t number = strtoll(*at, &end, 10);
        if (end == *at || errno || isalpha((unsigned char)*end)) return false;
        *value = number;
        *at = end;
    }
    return true;
}

static bool take_coordinate(const char **at, enum coordinate first, struct selector *selector) {
    bool is_triple = first == OF_BLOCK || first == OF_THREAD, is_open = is_triple && take(at, "(");
    unsigned count = 0, most = is_triple ? 3 : 1;
    const char *ahead = *at;
    bool is_whole = !is_open &&
                    (take(&ahead, "current") || take(&ahead, "any") || take(&ahead, "all")) &&
                    !take(&ahead, ",");
    for (const char *start = *at; count < most && (!count || is_whole || take(at, ",")); count++) {
        if (is_whole) *at = start; // the one word stands for x, y and z
        if (!take_value(at, first + count, &selector->values.of[first + count])) {
            selector->asked |= 1U << first;
            return !count && !is_open;
        }
        selector->given |= 1U << (first + count);
    }
    return !is_open || take(at, ")");
}

bool selector_parse(const char *request, struct selector *selector) {
    *selector = (struct selector){.given = 0};
    for (unsigned i = 0; i < COORDINATE_COUNT; i++) selector->values.of[i] = ANY;
    while (request[strspn(request, " \t")]) {
        unsigned i = 0;
        while (i < COORDINATE_COUNT && !(coordinate_name(i) && take(&request, coordinate_name(i))))
            i++;
        if (i == COORDINATE_COUNT || !take_coordinate(&request, i, selector)) return false;
    }
    return true;
}

void selector_default(struct selector *selector, unsigned mask) {
    EACH_BIT (i, mask & ~selector->given) selector->values.of[i] = current(i);
}

bool selector_admits(const struct selector *selector, const struct coordinates *coordinates) {
    for (unsigned i = 0; i < OF_BREAKPOINT; i++)
        if (selector->values.of[i] != ANY && coordinates->of[i] != ANY &&
            selector->values.of[i] != coordinates->of[i])
            return false;
    return true;
}

static bool is_at_breakpoint(struct thread thread, int64_t number) {
    uint64_t slot = thread_slot(thread);
    for (uint64_t i = 0; i < LINK->breakpoint_count; i++)
        if (LINK->breakpoints[i].address == slot &&
            (number == ANY || LINK->breakpoints[i].number == number))
            return true;
    return false;
}

uint32_t selector_lanes(const struct selector *selector, struct thread warp) {
    uint32_t lanes = 0;
    EACH_BIT (lane, warp.warp->live) {
        struct thread thread = {warp.launch, warp.warp, lane};
        struct coordinates coordinates = coordinates_of(thread);
        if (selector_admits(selector, &coordinates) &&
            (!(selector->given >> OF_BREAKPOINT & 1) ||
             is_at_breakpoint(thread, selector->values.of[OF_BREAKPOINT])))
            lanes |= 1U << lane;
    }
    return lanes;
}
