// The subcommands of `warpsim`, a file each. argv[0] is the subcommand's name, and the result is
// the exit status.
#pragma once
#include "base/error.h"

// warpsim's own failures: the command line or the config is wrong, or anything else is.
enum { EXIT_USAGE = 2, EXIT_TROUBLE = 1 };

int run_command(int argc, char **argv);
int stat_command(int argc, char **argv);
int check_command(int argc, char **argv);
int gdb_command(int argc, char **argv);
int replay_command(int argc, char **argv);
int trace_command(int argc, char **argv);
int trace_group_command(int argc, char **argv);
int trace_info_command(int argc, char **argv);
int sweep_command(int argc, char **argv);
int report_command(int argc, char **argv);
int merge_command(int argc, char **argv);
int counters_command(int argc, char **argv);
int disasm_command(int argc, char **argv);
int config_command(int argc, char **argv);

// Prints "warpsim: MESSAGE" on stderr, clears the error and returns the exit status for its kind.
int command_fail(struct error *error);

// Describes the '?' or ':' that getopt_long has just returned (its option string must start with
// ":" or "+:", which also keeps it silent). Returns false.
bool command_bad_flag(int code, char **argv, struct error *error);

// The one word that getopt_long has left, which names traces. NULL on failure.
char *command_traces(int argc, char **argv, struct error *error);
