"""`warpsim gdb` has gdb run this, before the user's own commands."""

import sys
from pathlib import Path

import gdb

LEAST_VERSION = 13

if int(gdb.VERSION.split(".")[0]) < LEAST_VERSION:
    gdb.write(f"warpsim: kernels need gdb {LEAST_VERSION} or later, and this is {gdb.VERSION}\n")
else:
    sys.dont_write_bytecode = True  # `make install` would take it, and `make uninstall` leave it
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from warpsim_gdb import process

    sys.path.pop(0)
    process.start()
