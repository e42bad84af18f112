// Writes users' text.
#pragma once
#include <stdio.h>

// Up to `bytes` of the text, on one line. Blanks run together, and what a terminal might obey is
// not passed on.
void print_plainly(FILE *out, const char *text, size_t bytes);
// Turns each control character into '?'. It takes NULL too.
void make_plain(char *text);
