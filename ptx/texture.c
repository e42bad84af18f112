#include "ptx/texture.h"

#include <search.h>
#include <stdlib.h>

#include "base/util.h"

// A texture starts with its handle, so a handle alone serves as a key.
static int compare_handles(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return COMPARE(a, b);
}

static struct texture *find(const struct texture_table *table, uint64_t handle) {
    struct texture **node = tfind(&handle, &table->tree, compare_handles);
    return node ? *node : NULL;
}

bool texture_table_add(struct texture_table *table, const struct texture *texture) {
    struct texture *copy = malloc(sizeof *copy);
    if (!copy) return false;
    *copy = *texture;
    if (tsearch(copy, &table->tree, compare_handles)) return true;
    free(copy);
    return false;
}

const struct texture *texture_table_find(const struct texture_table *table, uint64_t handle) {
    return find(table, handle);
}

void texture_table_remove(struct texture_table *table, uint64_t handle) {
    struct texture *texture = find(table, handle);
    tdelete(&handle, &table->tree, compare_handles);
    free(texture);
}

void texture_table_clear(struct texture_table *table) {
    tdestroy(table->tree, free);
    table->tree = NULL;
}
