// The library runs in the program's locale, but reads and writes numbers with a decimal point.
#pragma once
#include <locale.h>

// For this name glibc gives its one static object, so the call cannot fail and nothing is freed.
static inline locale_t c_locale(void) { return newlocale(LC_ALL_MASK, "C", NULL); }
