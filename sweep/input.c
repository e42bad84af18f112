#include "sweep/input.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "trace/list.h"

enum { LARGE_BYTES = 256 << 20, PIECE_BYTES = 64 << 10, MOST_FOLDER_ENTRIES = 10000 };

bool is_sweep_folder(const char *path) {
    char mark[PATH_MAX];
    snprintf(mark, sizeof mark, "%s/" SWEEP_MARK, path);
    return access(mark, F_OK) == 0;
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

// Links are followed. Devices, pipes and dangling links are left out.
static bool list_tree(struct arena *arena, const char *root, struct listing *listing,
                      struct error *error) {
    FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree) return file_error(error, "read", root);
    for (FTSENT *entry; !error->kind && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
            errno = entry->fts_errno;
            file_error(error, "read", entry->fts_path);
        } else if (entry->fts_info == FTS_D && is_sweep_folder(entry->fts_path)) {
            fts_set(tree, entry, FTS_SKIP);
        } else if (listing->count == MOST_FOLDER_ENTRIES) {
            error_set(error, ERROR_INVALID_VALUE, "%s holds over %d files, too many for an input",
                      root, MOST_FOLDER_ENTRIES);
        } else if (entry->fts_info == FTS_D || entry->fts_info == FTS_F) {
            const char *path = arena_format(arena, "%s", entry->fts_path);
            *ARENA_APPEND(arena, listing->files, listing->count) =
                (struct listed_file){path, path + strnlen(path, strlen(root)), *entry->fts_statp};
        }
    }
    fts_close(tree);
    return !error->kind;
}

static bool list_trace_file(struct arena *arena, const char *path, struct listing *listing,
                            struct error *error) {
    struct listed_file *file = ARENA_APPEND(arena, listing->files, listing->count);
    *file = (struct listed_file){.path = arena_format(arena, "%s", path), .tail = ""};
    return stat(path, &file->status) == 0 || file_error(error, "read", path);
}

static bool list_traces(struct arena *arena, const char *path, struct listing *listing,
                        struct error *error) {
    struct trace_list list = {0};
    struct list_entry entry;
    if (trace_list_open(&list, path, false, error) && list.text)
        list_trace_file(arena, list.path, listing, error);
    while (!error->kind && trace_list_next(&list, &entry))
        if (entry.kernel) list_trace_file(arena, entry.kernel, listing, error);
    trace_list_close(&list);
    return !error->kind;
}

bool input_list_files(struct arena *arena, const struct input *input, struct listing *listing,
                      struct error *error) {
    *listing = (struct listing){0};
    if (!(input->is_traces ? list_traces : list_tree)(arena, input->path, listing, error))
        return false;
    uint64_t bytes = 0;
    for (size_t i = 0; i < listing->count; i++) bytes += listing->files[i].status.st_size;
    listing->is_large = bytes > LARGE_BYTES;
    return true;
}

static void add_name_and_size(struct digest *digest, const struct listed_file *file) {
    digest_add_text(digest, file->tail);
    digest_add(digest, &file->status.st_size, sizeof file->status.st_size);
}

static struct digest stamp_of(const struct listing *listing) {
    struct digest stamp = digest_of("");
    for (size_t i = 0; i < listing->count; i++) {
        const struct stat *status = &listing->files[i].status;
        if (!S_ISREG(status->st_mode)) continue;
        add_name_and_size(&stamp, &listing->files[i]);
        digest_add(&stamp, (struct timespec[]){status->st_mtim, status->st_ctim},
                   2 * sizeof(struct timespec));
    }
    return stamp;
}

// In a large input, a file's time of change and its two ends stand for the whole.
static bool add_contents(struct digest *digest, const struct listed_file *file, bool is_large,
                         struct error *error) {
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return file_error(error, "read", file->path);
    add_name_and_size(digest, file);
    if (is_large) digest_add(digest, &file->status.st_mtim, sizeof file->status.st_mtim);
    char piece[PIECE_BYTES];
    off_t last_piece = file->status.st_size - PIECE_BYTES;
    ssize_t bytes;
    for (off_t at = 0; (bytes = pread(descriptor, piece, sizeof piece, at)) > 0;) {
        digest_add(digest, piece, bytes);
        at = is_large && at + bytes < last_piece ? last_piece : at + bytes;
    }
    if (bytes < 0) file_error(error, "read", file->path);
    close(descriptor);
    return bytes == 0;
}

static bool digest_contents(const struct listing *listing, struct digest *contents,
                            struct error *error) {
    *contents = digest_of("");
    for (const struct listed_file *file = listing->files; file < listing->files + listing->count;
         file++)
        if (S_ISREG(file->status.st_mode) &&
            !add_contents(contents, file, listing->is_large, error))
            return false;
    return true;
}

// Brings its digests up to date. A listing may be long, so it has an arena of its own.
static bool look_at(struct input *input, jmp_buf *escape, struct error *error) {
    struct arena scratch = {.escape = escape};
    struct listing listing;
    if (input_list_files(&scratch, input, &listing, error)) {
        struct digest stamp = stamp_of(&listing);
        if (!is_same_text(stamp.text, input->stamp.text))
            digest_contents(&listing, &input->contents, error);
        input->stamp = stamp;
    }
    arena_free(&scratch);
    return !error->kind;
}

bool inputs_add(struct arena *arena, struct input_list *list, struct input input,
                struct error *error) {
    if (!look_at(&input, arena->escape, error)) return false;
    *ARENA_APPEND(arena, list->items, list->count) = input;
    return true;
}

const struct input *inputs_find_changed(const struct arena *lasting,
                                        const struct input_list *list) {
    for (const struct input *then = list->items; then < list->items + list->count; then++) {
        struct input now = *then;
        struct error error = {0};
        bool is_read = look_at(&now, lasting->escape, &error);
        error_clear(&error);
        if (!is_read || !is_same_text(now.contents.text, then->contents.text)) return then;
    }
    return NULL;
}
