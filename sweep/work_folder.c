#include "sweep/work_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/files.h"

// The copy has the original's time of change, by which it is later seen to be untouched.
static bool copy_file(const struct listed_file *file, const char *place) {
    int from = open(file->path, O_RDONLY | O_CLOEXEC);
    int to = from < 0 ? -1
                      : open(place, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                             file->status.st_mode & ACCESSPERMS);
    ssize_t bytes = -1;
    while (to >= 0 && (bytes = sendfile(to, from, NULL, INT_MAX)) > 0) continue;
    bool is_copied = bytes == 0 && futimens(to, (struct timespec[]){file->status.st_atim,
                                                                    file->status.st_mtim}) == 0;
    if (to >= 0) is_copied &= close(to) == 0;
    if (from >= 0) close(from);
    return is_copied;
}

static const char *place_of(struct arena *arena, const struct input *input,
                            const struct listed_file *file) {
    return arena_format(arena, "%s%s", input->place, file->tail);
}

// One input may hold another, so a file may be there already.
static bool place_input(struct arena *arena, const struct input *input, struct error *error) {
    struct listing listing;
    const char *above = folder_of(arena, input->place);
    if (!input_list_files(arena, input, &listing, error) || (*above && !make_folders(above, error)))
        return false;
    for (const struct listed_file *file = listing.files; file < listing.files + listing.count;
         file++) {
        const char *place = place_of(arena, input, file);
        bool is_placed = S_ISDIR(file->status.st_mode) ? mkdir(place, ACCESSPERMS) == 0
                         : listing.is_large            ? symlink(file->path, place) == 0
                                                       : copy_file(file, place);
        if (!is_placed && errno != EEXIST) return file_error(error, "copy", file->path);
    }
    return true;
}

bool work_folder_enter(struct arena *arena, const char *folder, const struct plan_program *program,
                       struct error *error) {
    const char *start = path_from(arena, folder, program->start);
    if (!make_folders(start, error)) return false;
    if (chdir(start) != 0 || setenv("PWD", start, true) != 0)
        return file_error(error, "enter", start);
    for (size_t i = 0; i < program->output_folders.count; i++)
        if (!make_folders(program->output_folders.items[i], error)) return false;
    for (size_t i = 0; i < program->inputs.count; i++)
        if (program->inputs.items[i].place && !place_input(arena, &program->inputs.items[i], error))
            return false;
    return true;
}

// The program may have put a link to the original's folder there, so the original is ruled out.
static bool is_untouched_copy(const struct listed_file *file, const char *place) {
    struct stat copy;
    const struct stat *original = &file->status;
    return lstat(place, &copy) == 0 && S_ISREG(copy.st_mode) &&
           (copy.st_ino != original->st_ino || copy.st_dev != original->st_dev) &&
           copy.st_size == original->st_size &&
           memcmp(&copy.st_mtim, &original->st_mtim, sizeof copy.st_mtim) == 0;
}

void work_folder_tidy(struct arena *arena, const struct plan_program *program) {
    for (const struct input *input = program->inputs.items;
         input < program->inputs.items + program->inputs.count; input++) {
        struct listing listing = {0};
        struct error error = {0};
        if (input->place) input_list_files(arena, input, &listing, &error);
        error_clear(&error);
        for (size_t i = 0; i < listing.count; i++) {
            const char *place = place_of(arena, input, &listing.files[i]);
            if (is_untouched_copy(&listing.files[i], place)) unlink(place);
        }
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

bool remove_tree(const char *path, struct error *error) {
    enum { OPEN_FOLDERS = 16 };
    return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 ||
           errno == ENOENT || file_error(error, "remove", path);
}
