#include "trace/opcodes.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/util.h"

#define OPCODE(mnemonic, runs_as, traits) {mnemonic, SASS_##runs_as, traits},
static struct opcode_row rows[] = {
#include "trace/opcodes.def"
};

// A dot ends a mnemonic.
static int by_mnemonic(const void *left, const void *right) {
    const char *a = ((const struct opcode_row *)left)->mnemonic,
               *b = ((const struct opcode_row *)right)->mnemonic;
    for (; *a == *b && *a; a++) b++;
    return (*a == '.' ? 0 : *a) - *b;
}

static void sort_rows(void) { qsort(rows, COUNT_OF(rows), sizeof *rows, by_mnemonic); }

const struct opcode_row *opcode_find(const char *opcode) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, sort_rows);
    return bsearch(&(struct opcode_row){.mnemonic = opcode}, rows, COUNT_OF(rows), sizeof *rows,
                   by_mnemonic);
}
