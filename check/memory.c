#include "check/memory.h"

#include <stdio.h>
#include <unistd.h>

void *check_need(void *pointer) {
    if (pointer) return pointer;
    fputs("warpsim: the host has no more memory for checking. Give the program a smaller input, or "
          "check fewer launches with --kernel or --launches\n",
          stderr);
    _exit(EXIT_FAILURE);
}
