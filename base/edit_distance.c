#include "base/edit_distance.h"

#include <string.h>

#include "base/util.h"

enum { MAX_NAME_BYTES = 128 };

size_t edit_distance(const char *typed, const char *name) {
    size_t length = min_u64(strlen(name), MAX_NAME_BYTES);
    size_t row[MAX_NAME_BYTES + 1];
    for (size_t j = 0; j <= length; j++) row[j] = j;
    for (size_t i = 0; typed[i] && i < MAX_NAME_BYTES; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + ((typed[i] | 0x20) != (name[j - 1] | 0x20));
            diagonal = row[j];
            row[j] = min_u64(replaced, min_u64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}
