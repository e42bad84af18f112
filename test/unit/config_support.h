// What the config tests share. Check runs each test in a process of its own, and whatever these
// return lasts until it ends.
#pragma once
#include "base/config/config.h"
#include "base/util.h"
#include "test/unit/unit.h"

#define PEER_FOLDERS "../shared/data/gpgpusim-configs/"

enum { KB = 1024, MB = 1024 * KB };

struct config *new_config(void);
// `start` is a built-in GPU, a path with a slash, or NULL for the defaults. These fail the test if
// the config is refused.
struct config *load_config(const char *start, const char *appended);
const struct gpu_config *resolved(struct config *config);
const struct gpu_config *load_gpu(const char *start, const char *appended);
// The message; fails the test if the config is accepted.
const char *refusal(const char *start, const char *appended);

bool is_ignored(const struct config *config, const char *name);
void assert_round_trip(struct config *config);

// Moves into an empty folder, which is removed at exit.
void enter_scratch_folder(void);
void write_bytes(const char *path, const char *bytes, size_t length);
void write_file(const char *path, const char *text);

// Prints a "skipped:" line if `path` is absent.
bool has_shared_data(const char *path);

#define assert_contains(text, part) \
    ck_assert_msg(strstr(text, part) != NULL, "'%s' lacks '%s'", text, part)
