#include "sweep/slurm_commands.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/util.h"
#include "sweep/process.h"

// Gives its stdout, or NULL.
static char *output_of(struct arena *arena, char *const *words, struct error *error) {
    int ends[2] = {-1, -1}, nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), status = -1;
    pid_t child = nothing >= 0 && pipe2(ends, O_CLOEXEC) == 0
                      ? process_start(words, (int[]){nothing, ends[1], STDERR_FILENO})
                      : -1;
    if (child < 0) file_error(error, "run", words[0]);
    close(nothing);
    close(ends[1]);
    FILE *in = fdopen(ends[0], "r");
    char *all = NULL;
    ssize_t bytes = in ? getdelim(&all, &(size_t){0}, '\0', in) : -1;
    char *text = arena_string(arena, bytes > 0 ? all : "", bytes > 0 ? bytes : 0);
    free(all);
    if (in) fclose(in);
    if (child > 0 && (waitpid(child, &status, 0) < 0 || status))
        error_set(error, ERROR_IO, "%s failed", words[0]);
    return error->kind ? NULL : text;
}

// People set these to see less of the queue, and a task that is hidden would be submitted again.
static void forget_filters(void) {
    static const char *const NAMES[] = {"SQUEUE_ACCOUNT",   "SQUEUE_FORMAT2", "SQUEUE_LICENSES",
                                        "SQUEUE_PARTITION", "SQUEUE_NAMES",   "SQUEUE_QOS",
                                        "SQUEUE_STATES",    "SQUEUE_USERS"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) unsetenv(NAMES[i]);
}

bool slurm_list(struct arena *arena, const char *prefix, struct slurm_queue *queue,
                struct error *error) {
    char *const words[] = {
        "squeue", "--me", "--all", "--array", "--noheader", "--format=%j %F %K %t", NULL};
    forget_filters();
    char *rest = output_of(arena, words, error);
    *queue = (struct slurm_queue){0};
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (strncmp(line, prefix, strlen(prefix)) != 0) continue;
        const char *name = strsep(&line, " "), *id = strsep(&line, " "),
                   *index = strsep(&line, " ");
        if (line)
            *ARENA_APPEND(arena, queue->tasks, queue->count) =
                (struct slurm_task){name + strlen(prefix), id, strtoul(index, NULL, 10),
                                    is_same_text(line, "R"), is_same_text(line, "CG")};
    }
    return !error->kind;
}

static size_t number_after(const char *text, const char *key, size_t otherwise) {
    const char *at = strstr(text, key);
    if (!at) return otherwise;
    at += strlen(key);
    return strtoul(at + strspn(at, " ="), NULL, 10);
}

bool slurm_most_array_tasks(struct arena *arena, size_t *count, struct error *error) {
    const char *config = output_of(arena, (char *[]){"scontrol", "show", "config", NULL}, error);
    if (!config) return false;
    *count = min_u64(number_after(config, "\nMaxArraySize", 0),
                     number_after(config, "max_array_tasks", SIZE_MAX));
    return *count || error_set(error, ERROR_UNSUPPORTED, "this cluster allows no job arrays");
}

const char *slurm_submit(struct arena *arena, const struct words *arguments, struct error *error) {
    struct words words = {0};
    words_add(arena, &words, "sbatch");
    words_add(arena, &words, "--parsable");
    for (size_t i = 0; i < arguments->count; i++) words_add(arena, &words, arguments->items[i]);
    char *id = output_of(arena, words.items, error);
    if (id) id[strcspn(id, ";\n")] = '\0';
    return id;
}

struct words slurm_array_ids(struct arena *arena, const struct slurm_queue *queue) {
    struct words ids = {0};
    for (size_t i = 0; i < queue->count; i++)
        if (!words_have(&ids, queue->tasks[i].array_id))
            words_add(arena, &ids, queue->tasks[i].array_id);
    return ids;
}

bool slurm_cancel(struct arena *arena, const struct slurm_queue *queue, struct error *error) {
    struct words ids = slurm_array_ids(arena, queue), words = {0};
    words_add(arena, &words, "scancel");
    for (size_t i = 0; i < ids.count; i++) words_add(arena, &words, ids.items[i]);
    return !ids.count || output_of(arena, words.items, error);
}
