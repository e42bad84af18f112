#include <search.h>
#include <stdlib.h>

#include "libcudart/runtime.h"

// The object follows it.
struct handle_entry {
    _Alignas(max_align_t) uintptr_t handle;
    const struct handle_type *type;
    struct handle_list *list;
    struct handle_entry *older, *newer;
};

static int compare_handles(const void *left, const void *right) {
    const struct handle_entry *a = left, *b = right;
    return COMPARE(a->handle, b->handle);
}

static struct handle_list *list_of(struct runtime *runtime, const struct context *owner) {
    return &runtime->handles.lists[owner ? owner->ordinal : MAX_DEVICES];
}

void *handle_new(struct runtime *runtime, const struct handle_type *type, size_t bytes,
                 const struct context *owner) {
    struct handle_list *list = list_of(runtime, owner);
    struct handle_entry *entry = calloc(1, sizeof *entry + bytes);
    if (!entry) return NULL;
    *entry = (struct handle_entry){FIRST_HANDLE + HANDLE_STEP * runtime->handles.made++, type, list,
                                   list->last, NULL};
    if (!tsearch(entry, &runtime->handles.tree, compare_handles)) {
        free(entry);
        return NULL;
    }
    *(list->last ? &list->last->newer : &list->first) = entry;
    list->last = entry;
    return entry + 1;
}

uintptr_t handle_of(const void *object) { return ((const struct handle_entry *)object)[-1].handle; }

void *handle_find(struct runtime *runtime, const struct handle_type *type, uintptr_t handle) {
    struct handle_entry **node =
        tfind(&(struct handle_entry){.handle = handle}, &runtime->handles.tree, compare_handles);
    return node && (*node)->type == type ? *node + 1 : NULL;
}

void handle_delete(struct runtime *runtime, void *object) {
    struct handle_entry *entry = (struct handle_entry *)object - 1;
    tdelete(entry, &runtime->handles.tree, compare_handles);
    *(entry->older ? &entry->older->newer : &entry->list->first) = entry->newer;
    *(entry->newer ? &entry->newer->older : &entry->list->last) = entry->older;
    if (entry->type->destroy) entry->type->destroy(runtime, object);
    free(entry);
}

void handles_delete_owned(struct runtime *runtime, const struct context *owner) {
    const struct handle_list *list = list_of(runtime, owner);
    while (list->first) handle_delete(runtime, list->first + 1);
}
