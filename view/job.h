// The members of a job: its ranks, in a file each or all in one, or the processes of a program that
// forked.
#pragma once
#include "report/labels.h"
#include "view/stats_file.h"

struct job_member {
    struct label label;
    int64_t rank; // -1 for a process that is none
    unsigned process;
    const struct stats_file *file;
    json_t *part; // with its `total`, `kernels` and `regions`
};

struct job {
    struct job_member *members; // the ranks first, in order
    size_t member_count;
    int64_t rank_count; // that the job had, or 0
    struct arena arena;
};

// These two fail with a message that names the files or the ranks at fault.
bool job_check_files(const struct stats_file *files, size_t count, struct error *error);
bool job_check_ranks(const struct job *job, struct error *error);

// Clear the job even after a failure.
bool job_gather(struct job *job, const struct stats_file *files, size_t count, struct error *error);
void job_clear(struct job *job);

// Such as "rank 2" or "process 1".
struct label job_process_label(const struct stats_file *file, unsigned process);
