#include "sweep/result.h"

#include "report/json.h"
#include "sweep/stored.h"

#define RESULT_FORMAT "warpsim-sweep-result"

enum { RESULT_VERSION = 1 };

static const struct {
    const char *key, *subject;
} PARTS[FINGERPRINT_PARTS] = {
    [BY_WARPSIM] = {"warpsim", "warpsim itself"},
    [BY_PROGRAM] = {"program", "the program or a trace"},
    [BY_ARGUMENTS] = {"arguments", "an argument or a CUDA_ variable"},
    [BY_INPUTS] = {"inputs", "an input"},
    [BY_CONFIG] = {"config", "the config"},
    [BY_PLUGINS] = {"plugins", "a plug-in"},
};

const char *run_state_name(enum run_state state) {
    static const char *const NAMES[RUN_STATE_COUNT] = {
        [RUN_OK] = "ok",           [RUN_LIMIT] = "limit",   [RUN_FAILED] = "failed",
        [RUN_TIMEOUT] = "timeout", [RUN_KILLED] = "killed", [RUN_DISCARDED] = "discarded",
        [RUN_STALE] = "stale",     [RUN_QUEUED] = "queued", [RUN_MISSING] = "missing"};
    return NAMES[state];
}

void result_set(struct result *result, enum run_state state, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->detail, sizeof result->detail, format, arguments);
    va_end(arguments);
    result->state = state;
}

bool result_store(const struct plan *plan, size_t run, const struct result *result, json_t *figures,
                  const struct input_list *loaded, struct error *error) {
    struct fingerprint print = plan_fingerprint(plan, run);
    json_t *parts = json_object();
    for (size_t i = 0; i < FINGERPRINT_PARTS; i++)
        json_put(&parts, PARTS[i].key, json_string(print.parts[i].text));
    json_t *members =
        json_pack("{sssososfsfsososo*}", "status", run_state_name(result->state), "detail",
                  json_text(result->detail), "host", json_text(result->host), "host_seconds",
                  result->host_seconds, "timeout_seconds", plan->timeout_seconds, "fingerprint",
                  parts, "loaded", stored_inputs(loaded), "figures", figures);
    return store_document(plan_run_file(plan, run, RESULT_FILE).text, RESULT_FORMAT, RESULT_VERSION,
                          members, error);
}

static json_t *load(const struct plan *plan, size_t run, struct error *error) {
    return load_document(plan_run_file(plan, run, RESULT_FILE).text, RESULT_FORMAT, RESULT_VERSION,
                         error);
}

static const char *text_or_nothing(const json_t *object, const char *key) {
    return text_at(object, key) ? text_at(object, key) : "";
}

struct pace pace_of(const json_t *owner, enum run_state state) {
    return (struct pace){number_at(json_object_get(owner, "rates"), "seconds"),
                         number_at(json_object_get(owner, "counters"), "ptx_thread_insts"),
                         state == RUN_LIMIT};
}

static void take_members(struct result *result, const json_t *document) {
    const json_t *total = json_object_get(json_object_get(document, "figures"), "total");
    enum run_state state = 0;
    while (state < RUN_STALE &&
           !is_same_text(run_state_name(state), text_or_nothing(document, "status")))
        state++;
    result_set(result, result->stored_state = state, "%s", text_or_nothing(document, "detail"));
    snprintf(result->host, sizeof result->host, "%s", text_or_nothing(document, "host"));
    result->host_seconds = number_at(document, "host_seconds");
    result->timeout_seconds = number_at(document, "timeout_seconds");
    result->cycles = integer_at(json_object_get(total, "counters"), "cycles");
    result->pace = pace_of(total, state);
}

static void check_is_current(const struct plan *plan, size_t run, const json_t *document,
                             struct result *result) {
    struct fingerprint print = plan_fingerprint(plan, run);
    const json_t *parts = json_object_get(document, "fingerprint");
    for (size_t i = 0; i < FINGERPRINT_PARTS; i++)
        if (!is_same_text(text_or_nothing(parts, PARTS[i].key), print.parts[i].text)) {
            result_set(result, RUN_STALE, "%s has changed", PARTS[i].subject);
            return;
        }
    struct arena scratch = {.escape = plan->arena->escape};
    struct input_list loaded = inputs_from(&scratch, json_object_get(document, "loaded"));
    const struct input *changed = inputs_find_changed(&scratch, &loaded);
    if (changed) result_set(result, RUN_STALE, "%s has changed", changed->path);
    arena_free(&scratch);
}

struct result result_read(const struct plan *plan, size_t run) {
    struct result result = {.state = RUN_MISSING, .stored_state = RUN_MISSING};
    struct error error = {0};
    json_t *document = load(plan, run, &error);
    if (document) take_members(&result, document);
    if (is_finished(result.state)) check_is_current(plan, run, document, &result);
    if (!document && error.kind != ERROR_NOT_FOUND)
        result_set(&result, result.stored_state = RUN_STALE, "its " RESULT_FILE " cannot be read");
    error_clear(&error);
    json_decref(document);
    return result;
}

json_t *result_figures(const struct plan *plan, size_t run) {
    struct error error = {0};
    json_t *document = load(plan, run, &error),
           *figures = json_incref(json_object_get(document, "figures"));
    error_clear(&error);
    json_decref(document);
    return figures;
}
