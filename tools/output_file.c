#include "tools/output_file.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "view/stats_file.h"

static bool is_stdout(const char *path) {
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool output_file_check(const char *path, char *const *inputs, size_t input_count,
                       struct error *error) {
    struct stat output, input;
    if ((is_stdout(path) ? fstat(STDOUT_FILENO, &output) : stat(path, &output)) != 0 ||
        !S_ISREG(output.st_mode))
        return true;
    for (size_t i = 0; i < input_count; i++)
        if (stat(inputs[i], &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return error_set(error, ERROR_INVALID_VALUE,
                             "the output would overwrite the input %s; give -o another name",
                             inputs[i]);
    return is_stdout(path) || !is_stats_file(path) ||
           error_set(error, ERROR_INVALID_VALUE,
                     "the output would overwrite the stats file %s; give -o another name", path);
}

static void release(struct output_file *file, bool is_in_place) {
    if (file->draft_path && !is_in_place) unlink(file->draft_path);
    free(file->draft_path);
    free(file->final_path);
}

// Beside the file, or beside what it links to. `old` is NULL if there is none yet.
static FILE *open_draft(struct output_file *file, const struct stat *old) {
    mode_t mask = umask(0);
    umask(mask);
    if (old && access(file->path, W_OK) != 0) return NULL;
    const char *path = file->final_path = old ? realpath(file->path, NULL) : strdup(file->path);
    char *draft;
    if (!path || asprintf(&draft, "%.*s.warpsim-XXXXXX", (int)(basename(path) - path), path) < 0)
        return NULL;
    int descriptor = mkstemp(draft);
    if (descriptor < 0) {
        free(draft);
        return NULL;
    }
    file->draft_path = draft;
    FILE *stream = fchmod(descriptor, old ? old->st_mode & ACCESSPERMS : DEFFILEMODE & ~mask) == 0
                       ? fdopen(descriptor, "w")
                       : NULL;
    if (!stream) close(descriptor);
    return stream;
}

bool output_file_open(struct output_file *file, const char *path, struct error *error) {
    *file = (struct output_file){.path = path};
    signal(SIGXFSZ, SIG_IGN); // past `ulimit -f`, a write then fails as on a full disk
    struct stat old;
    bool exists = stat(path, &old) == 0;
    file->stream = is_stdout(path)                   ? stdout
                   : exists && !S_ISREG(old.st_mode) ? fopen(path, "we")
                                                     : open_draft(file, exists ? &old : NULL);
    if (file->stream) return true;
    file_error(error, "write", file->path);
    release(file, false);
    return false;
}

bool output_file_close(struct output_file *file, bool is_whole, struct error *error) {
    if (file->stream == stdout) return is_whole || error_out_of_memory(error); // main checks it
    bool is_written = fflush(file->stream) == 0 && !ferror(file->stream);
    is_written &= fclose(file->stream) == 0;
    if (is_written && is_whole && file->draft_path)
        is_written = rename(file->draft_path, file->final_path) == 0;
    if (!is_written)
        file_error(error, "write", file->path);
    else if (!is_whole)
        error_out_of_memory(error);
    release(file, is_written && is_whole);
    return is_written && is_whole;
}
