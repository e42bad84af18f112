#include "timing/store.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include "base/util.h"

// Only what is touched costs memory. The largest config that is accepted needs far less.
#define STORE_BYTES (UINT64_C(16) << 30)

// The gap after each allocation spreads like parts of different SMs over the host's cache sets,
// and lets AddressSanitizer see an overrun.
enum { GAP_BYTES = HOST_LINE_BYTES };

bool store_init(struct store *store) {
    char *start = mmap(NULL, STORE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return false;
    madvise(start, STORE_BYTES, MADV_HUGEPAGE);
    *store = (struct store){.start = start};
    return true;
}

void store_free(struct store *store) {
    if (!store->start) return;
    ASAN_UNPOISON_MEMORY_REGION(store->start, min_u64(store->used_bytes, STORE_BYTES));
    munmap(store->start, STORE_BYTES);
}

void *store_alloc(struct store *store, size_t count, size_t item_bytes) {
    size_t bytes = count * item_bytes, taken = round_up(bytes, HOST_LINE_BYTES) + GAP_BYTES;
    size_t offset = atomic_fetch_add(&store->used_bytes, taken);
    if (offset + taken > STORE_BYTES) {
        atomic_store(&store->exhausted, true);
        return NULL;
    }
    ASAN_POISON_MEMORY_REGION(store->start + offset + bytes, taken - bytes);
    return store->start + offset;
}
