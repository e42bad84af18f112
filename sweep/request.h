// A sweep as the user asked for it, with flags and a sweep file. Nothing here has been looked up.
#pragma once
#include "base/error.h"
#include "sweep/text.h"

// The axis whose choices have names, and any number of settings.
#define VARIANT_AXIS "variant"

// An `origin` is what a message blames: a flag, or a file and a line.

// An option's value. The names `gpu` and `config` stand for those flags.
struct setting {
    const char *name, *value, *origin;
    const char *folder;  // where its relative paths start; NULL for the working directory
    bool has_met_plugin; // for a plug-in's option: some run has that plug-in
};

struct setting_list {
    struct setting *items;
    size_t count;
};

struct axis_request {
    const char *name, *origin;
    struct words labels;
    struct setting_list *choices; // for each label
};

struct program_request {
    const char *name, *origin;
    const char *folder; // as in a setting
    struct words command;
    const char *traces; // in place of a command
    const char *stdin_path;
    struct words inputs, ignored;
    struct setting_list settings;
};

struct request {
    struct arena *arena;
    struct setting_list settings; // of all points
    struct axis_request *axes;
    struct program_request *programs;
    size_t axis_count, program_count;
    struct setting against; // its value is an axis's name, or NULL
    double timeout_seconds; // 0 for none
    bool records;
};

// Puts the origin before the error's message, and makes it the user's mistake. Returns false.
bool blame(const char *origin, struct error *error);

void settings_add(struct arena *arena, struct setting_list *list, struct setting setting);
struct axis_request *request_add_axis(struct request *request, const char *name,
                                      const char *origin);
// Gives the settings of the new choice, which are none yet.
struct setting_list *axis_add_choice(struct arena *arena, struct axis_request *axis,
                                     const char *label);
// Such as 90, 90s, 1.5m, 2h or 1d.
bool request_set_timeout(struct request *request, const char *text, struct error *error);

// file.c
bool request_read_file(struct request *request, const char *path, struct error *error);
