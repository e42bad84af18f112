// What the tests of traces share.
#pragma once
#include "test/unit/config_support.h"

// Nine lines, for a grid and a block that are given as strings.
#define TRACE_HEADER(blocks, threads)                                                        \
    "-kernel name = k\n-kernel id = 1\n-grid dim = (" blocks ",1,1)\n-block dim = (" threads \
    ",1,1)\n-shmem = 0\n-nregs = 32\n-binary version = 70\n-accelsim tracer version = 5\n"   \
    "#traces format = ...\n"
