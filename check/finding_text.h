// Findings as people read them.
#pragma once
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/plain_text.h"

static inline void print_text(FILE *out, const char *text) {
    print_plainly(out, text, strlen(text));
}

// The first of the object's values that are not accepted, and how to get any lines that they lack.
void findings_print(json_t *findings, FILE *out);
