// `warpsim counters`: lists what is counted.
#include "base/counters.h"

#include <stdio.h>

#include "tools/commands.h"

int counters_command(int argc, char **argv) {
    (void)argv;
    if (argc > 1) {
        puts("usage: warpsim counters\n\nLists each counter, with its unit and meaning.");
        return 0;
    }
    for (size_t i = 0; i < READING_COUNT; i++)
        printf("%s (%s)\n    %s\n", counter_info(i)->name, counter_info(i)->unit,
               counter_info(i)->meaning);
    return 0;
}
