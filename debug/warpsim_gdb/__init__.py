"""The debugger's half in gdb: only what must be done there. debug/layout.h has the design."""
