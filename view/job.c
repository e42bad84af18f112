#include "view/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "view/stats_part.h"

enum { MOST_GAPS_NAMED = 20 };

static const json_t *rank_of(const struct stats_file *file) {
    return json_object_get(file->root, "rank");
}

// A file that another tool has saved may have 24 for 24.0.
static bool is_same_value(const json_t *a, const json_t *b) {
    return json_is_number(a) && json_is_number(b) ? json_number_value(a) == json_number_value(b)
                                                  : json_equal(a, b);
}

static const char *differing_option(const struct stats_file *a, const struct stats_file *b) {
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(a->root, "config"), name, value) {
        if (!is_same_value(value, json_object_get(json_object_get(b->root, "config"), name)))
            return name;
    }
    return NULL;
}

// The ranks of one job may have different commands, so those decide only where it has no name.
static const char *job_difference(const struct stats_file *a, const struct stats_file *b) {
    const char *job_a = text_at(rank_of(a), "job"), *job_b = text_at(rank_of(b), "job");
    if (integer_at(rank_of(a), "count") != integer_at(rank_of(b), "count"))
        return "their numbers of ranks differ";
    if (job_a && job_b) return strcmp(job_a, job_b) == 0 ? NULL : "they were started apart";
    return json_equal(json_object_get(a->root, "command"), json_object_get(b->root, "command"))
               ? NULL
               : "their commands differ";
}

static bool check_pair(const struct stats_file *a, const struct stats_file *b,
                       struct error *error) {
    const char *difference = job_difference(a, b), *option = differing_option(a, b);
    if (!option) option = differing_option(b, a);
    if (difference)
        return error_set(error, ERROR_IO, "%s and %s are from different jobs: %s", a->path, b->path,
                         difference);
    return !option || error_set(error, ERROR_IO, "%s and %s have different configs: -%.64s differs",
                                a->path, b->path, option);
}

bool job_check_files(const struct stats_file *files, size_t count, struct error *error) {
    for (size_t i = 0; count > 1 && i < count; i++)
        if (!rank_of(&files[i]))
            return error_set(error, ERROR_NOT_FOUND, "%s is not from a rank of a job",
                             files[i].path);
    for (size_t i = 1; i < count; i++) {
        if (!check_pair(&files[0], &files[i], error)) return false;
        json_int_t number = integer_at(rank_of(&files[i]), "number");
        for (size_t j = 0; j < i; j++)
            if (integer_at(rank_of(&files[j]), "number") == number)
                return error_set(error, ERROR_IO,
                                 "rank %" JSON_INTEGER_FORMAT " is repeated, in %s and %s", number,
                                 files[j].path, files[i].path);
    }
    const json_t *ranks = json_object_get(files->root, "ranks"), *rank;
    size_t index;
    json_array_foreach(ranks, index, rank) {
        if (count == 1 &&
            integer_at(rank, "count") != integer_at(json_array_get(ranks, 0), "count"))
            return error_set(error, ERROR_IO,
                             "%s has ranks from different jobs: their numbers of ranks differ",
                             files->path);
    }
    return true;
}

bool job_check_ranks(const struct job *job, struct error *error) {
    int64_t next = 0;
    unsigned gaps = 0;
    for (size_t i = 0; next < job->rank_count; i++) {
        bool is_rank = i < job->member_count && job->members[i].rank >= 0;
        int64_t present =
            is_rank ? (int64_t)min_u64(job->members[i].rank, job->rank_count) : job->rank_count;
        if (present > next && gaps++ < MOST_GAPS_NAMED) {
            if (gaps == 1)
                error_set(error, ERROR_IO,
                          "of the job's %" PRId64 " ranks, these are missing:", job->rank_count);
            error_append(error, "%s %" PRId64, gaps > 1 ? "," : "", next);
            if (present > next + 1) error_append(error, "-%" PRId64, present - 1);
        }
        next = present + 1;
    }
    if (gaps > MOST_GAPS_NAMED) error_append(error, " and more");
    return !gaps;
}

static struct label member_label(const json_t *rank, unsigned process) {
    struct label label;
    snprintf(label.text, sizeof label.text, "%s %" JSON_INTEGER_FORMAT, rank ? "rank" : "process",
             rank ? integer_at(rank, "number") : process);
    return label;
}

struct label job_process_label(const struct stats_file *file, unsigned process) {
    const json_t *rank = stats_file_rank(file, process);
    struct label label = member_label(rank, process);
    size_t bytes = strlen(label.text);
    if (rank_of(file) && process > 1)
        snprintf(label.text + bytes, sizeof label.text - bytes, ", process %u", process);
    return label;
}

static void note_process(json_t **by_member, const struct stats_file *file, unsigned process) {
    struct label label = member_label(stats_file_rank(file, process), process);
    size_t index;
    const json_t *noted;
    json_array_foreach(json_object_get(*by_member, label.text), index, noted) {
        if (json_integer_value(noted) == process) return;
    }
    json_push_under(by_member, label.text, json_integer(process));
}

// The list of each member's processes, by its label.
static json_t *processes_by_member(const struct stats_file *file) {
    static const char *const LISTS[] = {"ranks", "regions"};
    json_t *by_member = json_object(), *item;
    size_t index;
    for (size_t i = 0; i < file->sum_count; i++)
        note_process(&by_member, file, file->sums[i]->process);
    for (size_t i = 0; i < COUNT_OF(LISTS); i++)
        json_array_foreach(json_object_get(file->root, LISTS[i]), index, item) {
            note_process(&by_member, file, integer_at(item, "process"));
        }
    // A rank that never used its GPU is a member too.
    if (rank_of(file) && !json_object_size(by_member)) note_process(&by_member, file, 1);
    return by_member;
}

static bool add_member(struct job *job, const struct stats_file *file, const json_t *processes,
                       bool is_alone, struct error *error) {
    struct job_member *members =
        arena_grow(&job->arena, job->members, job->member_count, sizeof *members);
    if (!members) return error_out_of_memory(error);
    job->members = members;
    json_t *part = is_alone ? json_incref(file->root) : stats_part(file, processes, error);
    if (!part) return false;
    unsigned process = json_integer_value(json_array_get(processes, 0));
    const json_t *rank = stats_file_rank(file, process);
    members[job->member_count++] = (struct job_member){
        member_label(rank, process), rank ? integer_at(rank, "number") : -1, process, file, part};
    job->rank_count = (int64_t)max_u64(job->rank_count, integer_at(rank, "count"));
    return true;
}

static int by_rank(const void *left, const void *right) {
    const struct job_member *a = left, *b = right;
    if (a->rank != b->rank) return (uint64_t)a->rank < (uint64_t)b->rank ? -1 : 1;
    return COMPARE(a->process, b->process);
}

bool job_gather(struct job *job, const struct stats_file *files, size_t count,
                struct error *error) {
    *job = (struct job){0};
    bool is_sound = true;
    for (const struct stats_file *file = files; is_sound && file < files + count; file++) {
        json_t *by_member = processes_by_member(file), *processes;
        const char *label;
        if (!by_member) return error_out_of_memory(error);
        json_object_foreach(by_member, label, processes) {
            bool is_alone = json_object_size(by_member) == 1 && json_array_size(processes) == 1;
            is_sound = is_sound && add_member(job, file, processes, is_alone, error);
        }
        json_decref(by_member);
    }
    if (job->members) qsort(job->members, job->member_count, sizeof *job->members, by_rank);
    return is_sound;
}

void job_clear(struct job *job) {
    for (size_t i = 0; i < job->member_count; i++) json_decref(job->members[i].part);
    arena_free(&job->arena);
}
