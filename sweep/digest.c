#include "sweep/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

void digest_add(struct digest *digest, const void *bytes, size_t count) {
    XXH128_hash_t both[] = {XXH3_128bits(digest->text, strlen(digest->text)),
                            XXH3_128bits(bytes, count)};
    XXH128_hash_t hash = XXH3_128bits(both, sizeof both);
    snprintf(digest->text, sizeof digest->text, "%016" PRIx64 "%016" PRIx64, hash.high64,
             hash.low64);
}

void digest_add_text(struct digest *digest, const char *text) {
    digest_add(digest, text, strlen(text));
}

struct digest digest_of(const char *text) {
    struct digest digest = {0};
    digest_add_text(&digest, text);
    return digest;
}
