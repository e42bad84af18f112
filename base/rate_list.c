#include "base/rate_list.h"

#include <string.h>

#define X(name, unit, meaning) {#name, unit, meaning},
const struct rate_info RATE_INFOS[RATE_COUNT] = {RATES(X) REGION_RATES(X)};
#undef X

size_t rate_find(const char *name) {
    size_t index = 0;
    while (index < RATE_COUNT && strcmp(RATE_INFOS[index].name, name) != 0) index++;
    return index;
}
