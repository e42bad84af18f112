// Which launches and transfers come after which. Only streams, events, graphs and the host's waits
// count, and not when a work happened to run.
//
// Tasks are strung on a few chains, and a work knows the newest that it follows on each.
#include <string.h>

#include "check/races.h"
#include "check/streams.h"

// More blocks than this are forgotten once no launch runs.
enum { MOST_OWNERS = 1 << 20 };

struct work_notes *notes_of(struct work *work) {
    if (!work->notes) work->notes = CHECK_NEW(struct work_notes, 1);
    return work->notes;
}

static void free_notes(void *notes) {
    knowledge_clear(&((struct work_notes *)notes)->tasks);
    free(notes);
}

const struct task *task_at(const struct checker *checker, uint64_t number) {
    return number >= checker->first_task ? &checker->tasks[number % REMEMBERED_TASKS] : NULL;
}

bool task_is_known(const struct checker *checker, const struct knowledge *tasks, uint64_t number) {
    const struct task *task = task_at(checker, number);
    return !task || knowledge_time(tasks, task->chain) >= number;
}

static bool knows_every_task(const struct checker *checker, const struct knowledge *tasks) {
    for (uint32_t chain = 0; chain < checker->chain_count; chain++)
        if (!task_is_known(checker, tasks, checker->chain_ends[chain])) return false;
    return true;
}

static uint64_t next_chunk(const struct checker *checker) {
    return checker->first_chunk + checker->owner_count;
}

void tasks_forget(struct checker *checker) {
    checker->first_task = checker->task_end;
    checker->chain_count = 0;
    if (checker->running) return;
    checker->first_chunk = next_chunk(checker);
    checker->owner_count = 0;
}

// With no chain left, it joins the stalest, and so passes for later than that one's tasks.
static uint32_t choose_chain(struct checker *checker, const struct knowledge *tasks) {
    uint32_t stalest = 0;
    for (uint32_t chain = 0; chain < checker->chain_count; chain++) {
        if (task_is_known(checker, tasks, checker->chain_ends[chain])) return chain;
        if (checker->chain_ends[chain] < checker->chain_ends[stalest]) stalest = chain;
    }
    return checker->chain_count < MOST_CHAINS ? checker->chain_count++ : stalest;
}

struct task *task_begin(struct checker *checker, struct work *work, const struct task **floor) {
    struct work_notes *notes = notes_of(work);
    if (checker->owner_count > MOST_OWNERS && !checker->running) tasks_forget(checker);
    uint64_t number = checker->task_end++, first_unknown = number;
    checker->first_task += checker->task_end - checker->first_task > REMEMBERED_TASKS;
    if (!knows_every_task(checker, notes->tasks))
        for (first_unknown = checker->first_task;
             task_is_known(checker, notes->tasks, first_unknown);)
            first_unknown++;
    struct task *task = &checker->tasks[number % REMEMBERED_TASKS];
    *task = (struct task){number, next_chunk(checker) * CHUNK_EPOCHS,
                          .chain = choose_chain(checker, notes->tasks)};
    checker->chain_ends[task->chain] = number;
    knowledge_raise(&notes->tasks, task->chain, number);
    *floor = task_at(checker, first_unknown);
    // A parent is known to its child, and is not over.
    for (const struct checked_launch *launch = checker->running; launch; launch = launch->next)
        if (launch->task.number < (*floor)->number) *floor = &launch->task;
    return task;
}

static struct checker *checker_of(struct work_watcher *watcher) {
    return CONTAINER_OF(watcher, struct checker, work_watcher);
}

static void follows(struct work_watcher *watcher, struct work *later, const struct work *earlier) {
    struct checker *checker = checker_of(watcher);
    const struct work_notes *notes = earlier ? earlier->notes : NULL;
    struct knowledge *tasks = !earlier ? checker->host_tasks : notes ? notes->tasks : NULL;
    // This comes no later than a work's submission. Those with no data only mark a point.
    if (later && later->data && !notes_of(later)->call)
        notes_of(later)->call = call_site_now(checker);
    if (tasks) knowledge_join(later ? &notes_of(later)->tasks : &checker->host_tasks, tasks);
    if (!later && !system_timeline(checker->system)->open_works &&
        knows_every_task(checker, checker->host_tasks))
        tasks_forget(checker);
}

static void ends(struct work_watcher *watcher, struct work *work) {
    buffers_note_work_end(checker_of(watcher), work);
}

// Neither task 0 nor chunk 0 is ever given out, so an empty stamp is older than any.
void streams_start(struct checker *checker) {
    checker->first_task = checker->task_end = checker->first_chunk = 1;
    checker->work_watcher = (struct work_watcher){follows, ends, free_notes};
    system_timeline(checker->system)->watcher = &checker->work_watcher;
}
