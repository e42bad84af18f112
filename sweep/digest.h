// Hashes of 128 bits, which tell whether anything has changed. They are no guard against forgery.
#pragma once
#include <stddef.h>

// Starts as {0}. Each addition hashes the text so far together with what is added.
struct digest {
    char text[33];
};

void digest_add(struct digest *digest, const void *bytes, size_t count);
void digest_add_text(struct digest *digest, const char *text);
struct digest digest_of(const char *text);
