// What `warpsim stat` prints, in its three forms. The tally must be finished.
#pragma once
#include "report/rates.h"
#include "report/tally.h"

enum stat_form { STAT_TEXT, STAT_CSV, STAT_JSON };

enum { STAT_VERSION = 1 };

struct stat_options {
    enum stat_form form;
    unsigned line_count; // of each kernel's costliest, in the text
    char **name_lists;   // of counters and rates, as each -e gave them
    size_t name_list_count;
    // The text shows these too, and the other forms no other counter.
    bool is_chosen[READING_COUNT], has_chosen;
    bool is_rate_chosen[LAUNCH_RATE_COUNT];
};

// Looks up the names, and cuts up their lists. Plug-ins must have named their counters.
bool stat_choose(struct stat_options *options, struct error *error);

// stat_text.c. The verdict is apart, so that it can come last.
void stat_print_text(const struct tally *tally, const struct stat_options *options, FILE *out);
void stat_print_verdict(const struct tally *tally, FILE *out);
// stat_data.c: CSV or JSON. False when out of memory.
bool stat_print_data(const struct tally *tally, const struct stat_options *options, FILE *out);
