#include "base/lazy_memory.h"

#include <sys/mman.h>

#include "base/util.h"

// The line before the array holds its size.
void *lazy_alloc(size_t bytes) {
    bytes += HOST_LINE_BYTES;
    size_t *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return NULL;
    madvise(start, bytes, MADV_NOHUGEPAGE);
    *start = bytes;
    return (char *)start + HOST_LINE_BYTES;
}

void lazy_free(void *memory) {
    if (!memory) return;
    size_t *start = (size_t *)((char *)memory - HOST_LINE_BYTES);
    munmap(start, *start);
}
