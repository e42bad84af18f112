#include "trace/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *folder_of(const struct spill *spill) {
    const char *folder = spill->folder ? spill->folder : getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool fail(const struct spill *spill, const char *verb, struct error *error) {
    return error_set(error, ERROR_IO, "cannot %s a temporary file in %s: %s%s", verb,
                     folder_of(spill), strerror(errno),
                     spill->folder ? "" : "; set TMPDIR to a folder with room");
}

static bool create(struct spill *spill, struct error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/warpsim-XXXXXX", folder_of(spill));
    spill->descriptor = mkostemp(path, O_CLOEXEC);
    if (spill->descriptor < 0) return fail(spill, "make", error);
    unlink(path);
    return spill->is_open = true;
}

bool spill_append(struct spill *spill, const void *data, size_t bytes, struct error *error) {
    if (!spill->is_open && !create(spill, error)) return false;
    for (const char *at = data, *end = at + bytes; at < end;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(spill->descriptor, at, end - at));
        if (written < 0) return fail(spill, "write", error);
        at += written;
    }
    spill->bytes += bytes;
    return true;
}

bool spill_read(const struct spill *spill, void *data, size_t bytes, uint64_t offset,
                struct error *error) {
    return TEMP_FAILURE_RETRY(pread(spill->descriptor, data, bytes, (off_t)offset)) ==
               (ssize_t)bytes ||
           fail(spill, "read", error);
}

void spill_release(const struct spill *spill, uint64_t offset, uint64_t bytes) {
    fallocate(spill->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
              (off_t)bytes);
}

void spill_close(struct spill *spill) {
    if (spill->is_open) close(spill->descriptor);
    spill->is_open = false;
}
