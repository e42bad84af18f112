#include "trace/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

enum { MOST_NAME_BYTES = 96 };

#define NO_STREAM UINT64_MAX
#define SPARE_STREAM_STEP (UINT64_C(1) << 32)

#define CONTEXT_PATTERN "ctx_0x+([0-9a-f])"
#define KERNEL_PATTERN "kernel-+([0-9])?(-" CONTEXT_PATTERN ").trace?(g|z)?(.xz)"

struct waiting_line {
    struct waiting_line *next;
    struct list_wait wait;
    uint64_t position;
    bool is_kernel;
    uint64_t launch;            // that it waits for, or 0
    char text[MOST_NAME_BYTES]; // "" if it is not to be written after all
};

static bool matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

bool is_kernel_file_name(const char *name) { return matches(KERNEL_PATTERN, name); }

bool is_unfinished_file_name(const char *name) {
    return matches(KERNEL_PATTERN ".+([0-9]).part", name);
}

bool is_trace_file_name(const char *name) {
    return is_kernel_file_name(name) || is_unfinished_file_name(name) ||
           matches("kernelslist?(_" CONTEXT_PATTERN ")?(.g)", name) ||
           matches("stats@(.csv|_" CONTEXT_PATTERN ")", name);
}

// It adds all of the text or none, so that a full disk leaves only whole lines.
__attribute__((format(printf, 3, 4))) static bool
append(const struct lines_file *file, struct error *error, const char *format, ...) {
    off_t whole_bytes = lseek(file->descriptor, 0, SEEK_END);
    va_list arguments;
    va_start(arguments, format);
    bool is_written = vdprintf(file->descriptor, format, arguments) >= 0;
    va_end(arguments);
    if (is_written) return true;
    file_error(error, "write", file->path);
    if (ftruncate(file->descriptor, whole_bytes) != 0)
        error_append(error, "; its last line may be cut short");
    return false;
}

// It never replaces a file. After a failure, errno says why.
static bool create(struct lines_file *file, const struct recording *recording,
                   const char *first_name, const char *stem, const char *suffix) {
    if (recording->context == 1)
        snprintf(file->path, sizeof file->path, "%s/%s", recording->folder, first_name);
    else
        snprintf(file->path, sizeof file->path, "%s/%s_ctx_0x%x%s", recording->folder, stem,
                 recording->context, suffix);
    file->descriptor = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    file->is_open = file->descriptor >= 0;
    return file->is_open;
}

static bool open_files(struct recording *recording, struct error *error) {
    while (!recording->list.is_open) {
        recording->context++;
        if (!create(&recording->list, recording, "kernelslist.g", "kernelslist", ".g") &&
            errno != EEXIST)
            return file_error(error, "write", recording->list.path);
    }
    if (recording->stats.is_open) return true;
    if (!create(&recording->stats, recording, "stats.csv", "stats", ""))
        return file_error(error, "write", recording->stats.path);
    return append(&recording->stats, error,
                  "kernel id, kernel mangled name, grid_dimX, grid_dimY, grid_dimZ, #blocks, "
                  "block_dimX, block_dimY, block_dimZ, #threads, total_insts, "
                  "total_reported_insts\n");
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
        uint64_t end_ps =
            recording->recent[(recording->entry_count - back) % MOST_ENTRIES_BESIDE].end_ps;
        if (end_ps > start_ps)
            wait.beside = back;
        else
            wait.delay_ps = min_u64(wait.delay_ps, start_ps - end_ps);
    }
    if (wait.beside == MOST_ENTRIES_BESIDE) wait.delay_ps = 0; // what it followed is forgotten
    return wait;
}

static bool is_busy(const struct recording *recording, uint64_t stream, uint64_t time_ps) {
    for (size_t i = 0; i < MOST_ENTRIES_BESIDE; i++)
        if (recording->recent[i].stream == stream && recording->recent[i].end_ps > time_ps)
            return true;
    return false;
}

static struct waiting_line *add_line(struct recording *recording, uint64_t start_ps,
                                     struct recent_entry entry, struct error *error) {
    if (!open_files(recording, error)) return NULL;
    struct waiting_line *line = malloc(sizeof *line);
    if (!line) {
        error_out_of_memory(error);
        return NULL;
    }
    *line = (struct waiting_line){.wait = wait_before(recording, start_ps),
                                  .position = recording->entry_count,
                                  .is_kernel = entry.stream != NO_STREAM};
    recording->recent[recording->entry_count++ % MOST_ENTRIES_BESIDE] = entry;
    if (recording->first)
        recording->last->next = line;
    else
        recording->first = line;
    recording->last = line;
    return line;
}

// Accel-Sim aborts at a copy that no kernel follows, so lines are held until there is one.
static bool write_line(struct recording *recording, const struct waiting_line *line,
                       struct error *error) {
    if (!*line->text) return true;
    if (!recording->held)
        recording->held = open_memstream(&recording->held_text, &recording->held_bytes);
    FILE *held = recording->held;
    if (!held) return error_out_of_memory(error);
    if (line->wait.delay_ps || line->wait.beside)
        fprintf(held, LIST_WAIT_NAME ",%" PRIu64 ",%" PRIu64 "\n", line->wait.delay_ps,
                line->wait.beside);
    fprintf(held, "%s\n", line->text);
    if (!line->is_kernel) return true;
    if (fflush(held) != 0 || ferror(held) || recording->held_bytes > INT_MAX)
        return error_out_of_memory(error);
    bool is_written =
        append(&recording->list, error, "%.*s", (int)recording->held_bytes, recording->held_text);
    rewind(held);
    return is_written;
}

static bool write_ready_lines(struct recording *recording, struct error *error) {
    bool is_written = true;
    for (struct waiting_line *line; is_written && (line = recording->first) && !line->launch;
         free(line)) {
        is_written = write_line(recording, line, error);
        recording->first = line->next;
    }
    return is_written;
}

bool recording_begin_kernel(struct recording *recording, const struct launch_record *record,
                            uint64_t start_ps, uint64_t *stream, struct error *error) {
    *stream = record->stream;
    while (is_busy(recording, *stream, start_ps)) *stream += SPARE_STREAM_STEP;
    struct waiting_line *line =
        add_line(recording, start_ps, (struct recent_entry){UINT64_MAX, *stream}, error);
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
            recording->recent[line->position % MOST_ENTRIES_BESIDE].end_ps = record->end_ps;
        if (line_count) name_kernel(recording, record, ".traceg.xz", line->text);
    }
    name_kernel(recording, record, ".trace.xz", name);
    struct dim3 grid = record->grid, block = record->block;
    return write_ready_lines(recording, error) &&
           append(&recording->stats, error,
                  "%s, %s, %u, %u, %u, %" PRIu64 ", %u, %u, %u, %" PRIu64 ", %" PRIu64 ",%" PRIu64
                  "\n",
                  name, record->kernel_name, grid.x, grid.y, grid.z, dim3_volume(grid), block.x,
                  block.y, block.z, dim3_volume(block), line_count, line_count);
}

bool recording_add_copy(struct recording *recording, const struct transfer_record *record,
                        uint64_t offset, struct error *error) {
    struct waiting_line *line = add_line(recording, record->start_ps,
                                         (struct recent_entry){record->end_ps, NO_STREAM}, error);
    if (!line) return false;
    snprintf(line->text, sizeof line->text, "%s,0x%016" PRIx64 ",%" PRIu64,
             list_copy_name(record->kind), RECORDED_BASE + offset, record->bytes);
    return write_ready_lines(recording, error);
}

void recording_close(struct recording *recording) {
    for (struct waiting_line *line; (line = recording->first); free(line))
        recording->first = line->next;
    if (recording->held) fclose(recording->held);
    free(recording->held_text);
    if (recording->list.is_open) close(recording->list.descriptor);
    if (recording->stats.is_open) close(recording->stats.descriptor);
}
