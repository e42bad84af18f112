#include "tools/trace_folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "report/channel.h"
#include "trace/recording.h"

static bool clear(const struct trace_folder *folder, struct error *error) {
    DIR *entries = access(folder->path, W_OK) == 0 ? opendir(folder->path) : NULL;
    if (!entries) return file_error(error, "write in", folder->path);
    for (const struct dirent *entry; !error->kind && (entry = readdir(entries));) {
        if (!is_trace_file_name(entry->d_name)) continue;
        if (!folder->replaces)
            error_set(error, ERROR_INVALID_VALUE,
                      "%s has traces already, such as %s; choose another folder, or give --force "
                      "to replace them",
                      folder->path, entry->d_name);
        else if (unlinkat(dirfd(entries), entry->d_name, 0) != 0)
            error_set(error, ERROR_IO, "cannot replace %s/%s: %s", folder->path, entry->d_name,
                      strerror(errno));
    }
    closedir(entries);
    return !error->kind;
}

bool trace_folder_prepare(struct trace_folder *folder, struct rank rank, struct error *error) {
    char own[PATH_MAX];
    if (!folder->folder) return unsetenv(CHANNEL_TRACE_VARIABLE) == 0;
    snprintf(own, sizeof own, rank.count ? "%s/rank%u" : "%s", folder->folder, rank.number);
    if (!make_folders(own, error)) return false;
    if (!realpath(own, folder->path)) return file_error(error, "write in", own);
    return clear(folder, error) &&
           (setenv(CHANNEL_TRACE_VARIABLE, folder->path, true) == 0 || error_out_of_memory(error));
}

void trace_folder_tidy(const struct trace_folder *folder) {
    DIR *entries = folder->folder ? opendir(folder->path) : NULL;
    if (!entries) return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (is_unfinished_file_name(entry->d_name)) unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
}

void trace_folder_tell(const struct trace_folder *folder) {
    DIR *entries = folder->folder ? opendir(folder->path) : NULL;
    unsigned count = 0;
    if (!entries) return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        count += is_kernel_file_name(entry->d_name);
    closedir(entries);
    fprintf(stderr, "  Recorded %u kernel%s in %s.\n", count, count == 1 ? "" : "s", folder->path);
}
