#include "trace/recording.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAME_BYTES = 96 };

struct waiting_line {
    struct waiting_line *next;
    struct list_wait wait;
    uint64_t position;
    uint64_t launch;            // that it waits for, or 0
    char text[MOST_NAME_BYTES]; // "" if it is not to be written after all
};

bool is_trace_file_name(const char *name) {
    return fnmatch("@(kernelslist?(_ctx_0x+([0-9a-f]))?(.g)|stats@(.csv|_ctx_0x+([0-9a-f]))|kernel-"
                   "[0-9]*.trace?(g|z)?(.xz)?(.+([0-9]).part))",
                   name, FNM_EXTMATCH) == 0;
}

static bool fail(const struct recording *recording, const char *what, struct error *error) {
    return error_set(error, ERROR_IO, "cannot write %s in %s: %s", what, recording->folder,
                     strerror(errno));
}

static FILE *create(const struct recording *recording, const char *first_name, const char *stem,
                    const char *suffix) {
    char path[PATH_MAX + MOST_NAME_BYTES];
    if (recording->context == 1)
        snprintf(path, sizeof path, "%s/%s", recording->folder, first_name);
    else
        snprintf(path, sizeof path, "%s/%s_ctx_0x%x%s", recording->folder, stem, recording->context,
                 suffix);
    return fopen(path, "wxe");
}

static bool open_files(struct recording *recording, struct error *error) {
    while (!recording->list) {
        recording->context++;
        recording->list = create(recording, "kernelslist.g", "kernelslist", ".g");
        if (!recording->list && errno != EEXIST) return fail(recording, "the list", error);
    }
    if (recording->stats) return true;
    if (!(recording->stats = create(recording, "stats.csv", "stats", "")))
        return fail(recording, "stats.csv", error);
    fputs("kernel id, kernel mangled name, grid_dimX, grid_dimY, grid_dimZ, #blocks, block_dimX, "
          "block_dimY, block_dimZ, "
          "#threads, total_insts, total_reported_insts\n",
          recording->stats);
    return fflush(recording->stats) == 0 || fail(recording, "stats.csv", error);
}

static void name_kernel(const struct recording *recording, const struct launch_record *record,
                        const char *suffix, char name[MOST_NAME_BYTES]) {
    char context[24] = "";
    if (recording->context > 1) snprintf(context, sizeof context, "-ctx_0x%x", recording->context);
    snprintf(name, MOST_NAME_BYTES, "kernel-%" PRIu64 "%s%s", record->call_number, context, suffix);
}

char *recording_kernel_path(const struct recording *recording, const struct launch_record *record) {
    char name[MOST_NAME_BYTES], *path;
    name_kernel(recording, record, ".traceg.xz", name);
    return asprintf(&path, "%s/%s", recording->folder, name) < 0 ? NULL : path;
}

static struct list_wait wait_before(const struct recording *recording, uint64_t start_ps) {
    struct list_wait wait = {.delay_ps = start_ps};
    for (uint64_t back = 1; back <= min_u64(recording->entry_count, MOST_ENTRIES_BESIDE); back++) {
        uint64_t end_ps = recording->ends_ps[(recording->entry_count - back) % MOST_ENTRIES_BESIDE];
        if (end_ps > start_ps)
            wait.beside = back;
        else
            wait.delay_ps = min_u64(wait.delay_ps, start_ps - end_ps);
    }
    if (wait.beside == MOST_ENTRIES_BESIDE) wait.delay_ps = 0; // what it followed is forgotten
    return wait;
}

static struct waiting_line *add_line(struct recording *recording, uint64_t start_ps,
                                     uint64_t end_ps, struct error *error) {
    if (!open_files(recording, error)) return NULL;
    struct waiting_line *line = malloc(sizeof *line);
    if (!line) {
        error_out_of_memory(error);
        return NULL;
    }
    *line = (struct waiting_line){.wait = wait_before(recording, start_ps),
                                  .position = recording->entry_count};
    recording->ends_ps[recording->entry_count++ % MOST_ENTRIES_BESIDE] = end_ps;
    return recording->last = *(recording->first ? &recording->last->next : &recording->first) =
               line;
}

static bool write_ready_lines(struct recording *recording, struct error *error) {
    for (struct waiting_line *line; (line = recording->first) && !line->launch; free(line)) {
        if (*line->text && (line->wait.delay_ps || line->wait.beside))
            fprintf(recording->list, LIST_WAIT_NAME ",%" PRIu64 ",%" PRIu64 "\n",
                    line->wait.delay_ps, line->wait.beside);
        if (*line->text) fprintf(recording->list, "%s\n", line->text);
        recording->first = line->next;
    }
    return fflush(recording->list) == 0 || fail(recording, "the list", error);
}

bool recording_begin_kernel(struct recording *recording, const struct launch_record *record,
                            uint64_t start_ps, struct error *error) {
    struct waiting_line *line = add_line(recording, start_ps, UINT64_MAX, error);
    if (line) line->launch = record->number;
    return line;
}

bool recording_end_kernel(struct recording *recording, const struct launch_record *record,
                          uint64_t line_count, struct error *error) {
    char name[MOST_NAME_BYTES];
    if (!open_files(recording, error)) return false;
    for (struct waiting_line *line = recording->first; line; line = line->next) {
        if (line->launch != record->number) continue;
        line->launch = 0;
        if (recording->entry_count - line->position <= MOST_ENTRIES_BESIDE)
            recording->ends_ps[line->position % MOST_ENTRIES_BESIDE] = record->end_ps;
        if (line_count) name_kernel(recording, record, ".traceg.xz", line->text);
    }
    name_kernel(recording, record, ".trace.xz", name);
    struct dim3 grid = record->grid, block = record->block;
    fprintf(recording->stats,
            "%s, %s, %u, %u, %u, %" PRIu64 ", %u, %u, %u, %" PRIu64 ", %" PRIu64 ",%" PRIu64 "\n",
            name, record->kernel_name, grid.x, grid.y, grid.z, dim3_volume(grid), block.x, block.y,
            block.z, dim3_volume(block), line_count, line_count);
    return write_ready_lines(recording, error) &&
           (fflush(recording->stats) == 0 || fail(recording, "stats.csv", error));
}

bool recording_add_copy(struct recording *recording, const struct transfer_record *record,
                        uint64_t offset, struct error *error) {
    struct waiting_line *line = add_line(recording, record->start_ps, record->end_ps, error);
    if (!line) return false;
    snprintf(line->text, sizeof line->text, "%s,0x%016" PRIx64 ",%" PRIu64,
             list_copy_name(record->kind), RECORDED_BASE + offset, record->bytes);
    return write_ready_lines(recording, error);
}

void recording_close(struct recording *recording) {
    for (struct waiting_line *line; (line = recording->first); free(line))
        recording->first = line->next;
    if (recording->list) fclose(recording->list);
    if (recording->stats) fclose(recording->stats);
}
