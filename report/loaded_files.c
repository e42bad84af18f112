#include "report/loaded_files.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_of_system(const char *path) {
    return fnmatch("?(/usr)/lib?(64)/*.so*", path, FNM_EXTMATCH) == 0 && !strstr(path, "libcudart");
}

void loaded_files_note(void) {
    const char *list_path = getenv(LOADED_FILES_VARIABLE);
    FILE *maps = list_path ? fopen("/proc/self/maps", "re") : NULL;
    FILE *list = maps ? fopen(list_path, "ae") : NULL;
    if (list) setlinebuf(list); // other processes append too
    for (char line[2 * PATH_MAX]; list && fgets(line, sizeof line, maps);) {
        const char *path = strchr(line, '/');
        if (path && strstr(line, " r-xp ") && !is_of_system(path)) fputs(path, list);
    }
    if (list) fclose(list);
    if (maps) fclose(maps);
}
