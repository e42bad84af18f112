#include "sweep/speedups.h"

#include <math.h>

double speedup_of(struct pace pace, struct pace baseline) {
    double speedup = baseline.seconds / pace.seconds;
    if (pace.is_cut_short || baseline.is_cut_short)
        speedup *= pace.thread_insts / baseline.thread_insts;
    return isfinite(speedup) && speedup > 0 ? speedup : NAN;
}

static bool has_any(const struct speedups *speedups, size_t point) {
    for (size_t i = 0; i < speedups->plan->program_count; i++)
        if (!isnan(speedups->of_runs[plan_run_of(speedups->plan, point, i)])) return true;
    return false;
}

static void choose_programs(struct speedups *speedups) {
    const struct plan *plan = speedups->plan;
    for (size_t i = 0; i < plan->program_count; i++) speedups->is_in_means[i] = true;
    bool are_any = false;
    for (size_t point = 0; point < plan->point_count; point++) {
        if (!has_any(speedups, point)) continue;
        are_any = true;
        for (size_t i = 0; i < plan->program_count; i++)
            speedups->is_in_means[i] &= !isnan(speedups->of_runs[plan_run_of(plan, point, i)]);
    }
    for (size_t i = 0; i < plan->program_count; i++)
        speedups->mean_program_count += speedups->is_in_means[i] &= are_any;
}

static double mean_of(const struct speedups *speedups, size_t point) {
    double log_sum = 0;
    for (size_t i = 0; i < speedups->plan->program_count; i++)
        if (speedups->is_in_means[i])
            log_sum += log(speedups->of_runs[plan_run_of(speedups->plan, point, i)]);
    return speedups->mean_program_count ? exp(log_sum / speedups->mean_program_count) : NAN;
}

struct speedups speedups_of(const struct plan *plan, const struct result *results) {
    struct speedups speedups = {plan,
                                results,
                                ARENA_NEW(plan->arena, double, plan_run_count(plan)),
                                ARENA_NEW(plan->arena, double, plan->point_count),
                                ARENA_NEW(plan->arena, bool, plan->program_count),
                                0};
    for (size_t run = 0; run < plan_run_count(plan); run++) {
        const struct result *baseline = &results[plan_baseline_run(plan, run)];
        speedups.of_runs[run] = has_figures(results[run].state) && has_figures(baseline->state)
                                    ? speedup_of(results[run].pace, baseline->pace)
                                    : NAN;
    }
    choose_programs(&speedups);
    for (size_t point = 0; point < plan->point_count; point++)
        speedups.means[point] = mean_of(&speedups, point);
    return speedups;
}

const char *speedups_why_none(const struct speedups *speedups, size_t run) {
    enum run_state state = speedups->results[run].state;
    return has_figures(state) ? "no baseline" : run_state_name(state);
}

static const char *left_out_names(const struct speedups *speedups) {
    enum { MOST_NAMES = 6 };
    const struct plan *plan = speedups->plan;
    const char *names = "";
    for (size_t i = 0, count = 0; i < plan->program_count && count <= MOST_NAMES; i++)
        if (!speedups->is_in_means[i]) {
            names = arena_format(plan->arena, "%s%s%s", names, count ? ", " : "",
                                 count < MOST_NAMES ? plan->programs[i].name : "and more");
            count++;
        }
    return names;
}

struct words speedups_caveats(const struct speedups *speedups) {
    const struct plan *plan = speedups->plan;
    struct arena *arena = plan->arena;
    struct words caveats = {0};
    if (!speedups->mean_program_count)
        words_add(arena, &caveats, "There are no means: no program has a result at every point.");
    else if (speedups->mean_program_count < plan->program_count)
        words_add(arena, &caveats,
                  arena_format(
                      arena, "Every mean is over the same %zu of %zu programs, without %s.",
                      speedups->mean_program_count, plan->program_count, left_out_names(speedups)));
    bool is_limited = false;
    for (size_t run = 0; run < plan_run_count(plan); run++)
        is_limited |= speedups->results[run].state == RUN_LIMIT;
    if (is_limited)
        words_add(arena, &caveats,
                  "Runs that a limit ended are compared by instructions a second.");
    return caveats;
}
