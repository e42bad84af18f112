#include "view/stats_shape.h"

#include <stdint.h>
#include <string.h>

#include "base/counters.h"

enum shape_kind {
    SHAPE_TEXT,
    SHAPE_WHOLE,
    SHAPE_NUMBER,
    SHAPE_SCALAR,
    SHAPE_LIST,
    SHAPE_RECORD,
};

struct shape {
    enum shape_kind kind;
    const char *description;
    double least, most;           // of a number, or of a list's length
    const char *const *words;     // that a text may be, up to a NULL
    const struct member *members; // of a record, up to one with no key
    const struct shape *each;     // item of a list, or value of a record
};

struct member {
    const char *key;
    const struct shape *shape;
    bool is_optional;
};

// clang-format off
#define NEEDS(key, value) {key, value, false}
#define MAY_HAVE(key, value) {key, value, true}
#define MEMBERS(...) SHAPE_RECORD, "an object", .members = (const struct member[]){__VA_ARGS__, {0}}
#define RECORD(...) &(const struct shape){MEMBERS(__VA_ARGS__)}
#define TABLE(item, ...) &(const struct shape){MEMBERS(__VA_ARGS__), .each = item}
#define ANY_TABLE(item) &(const struct shape){SHAPE_RECORD, "an object", .each = item}
#define LIST(item) &(const struct shape){SHAPE_LIST, "a list", 0, INT64_MAX, .each = item}
#define TUPLE(length, item) \
    &(const struct shape){SHAPE_LIST, "a list of " #length, length, length, .each = item}
#define ONE_OF(description, ...) \
    &(const struct shape){SHAPE_TEXT, description, .words = (const char *const[]){__VA_ARGS__, NULL}}
#define BETWEEN(kind, description, low, high) {kind, description, .least = low, .most = high}

static const struct shape
    TEXT = {SHAPE_TEXT, .description = "a string"},
    SCALAR = {SHAPE_SCALAR, .description = "a string, a number, true or false"},
    COUNT = BETWEEN(SHAPE_WHOLE, "a count", 0, INT64_MAX),
    SMALL = BETWEEN(SHAPE_WHOLE, "a whole number from 0 to 2^31 - 1", 0, INT32_MAX),
    POSITIVE = BETWEEN(SHAPE_WHOLE, "a whole number from 1 to 2^31 - 1", 1, INT32_MAX),
    DEPTH = BETWEEN(SHAPE_WHOLE, "a whole number from 0 to 4096", 0, MOST_REGION_DEPTH),
    CYCLES = BETWEEN(SHAPE_WHOLE, "a whole number of cycles", -1e14, 1e14),
    AMOUNT = BETWEEN(SHAPE_NUMBER, "a number from 0 to 1e30", 0, 1e30),
    CLOCK = BETWEEN(SHAPE_NUMBER, "a clock in MHz", 1e-6, 1e12),
    TIME = BETWEEN(SHAPE_NUMBER, "a time in ns", 0, 2e16);

#define MODE NEEDS("mode", ONE_OF("\"timing\" or \"functional\"", "timing", "functional"))
#define TIMES NEEDS("process", &SMALL), NEEDS("start_ns", &TIME), NEEDS("end_ns", &TIME)
#define RANK NEEDS("number", &SMALL), NEEDS("count", &POSITIVE)
#define MEASUREMENTS                                                                            \
    NEEDS("counters",                                                                           \
          TABLE(&COUNT, NEEDS("ptx_warp_insts", &COUNT), NEEDS("ptx_thread_insts", &COUNT))),   \
    NEEDS("rates", ANY_TABLE(&AMOUNT)), MAY_HAVE("slots", ANY_TABLE(&AMOUNT))
#define PLACE \
    NEEDS("ptx_line", &COUNT), NEEDS("ptx", &TEXT), MAY_HAVE("file", &TEXT), MAY_HAVE("line", &COUNT)
#define CHARGES                                                                                 \
    MAY_HAVE("ops", &COUNT), MAY_HAVE("lanes", &COUNT), MAY_HAVE("sectors", &COUNT),            \
    MAY_HAVE("needed_sectors", &COUNT), MAY_HAVE("conflict_passes", &COUNT),                    \
    MAY_HAVE("divergent_branches", &COUNT), NEEDS("waited", ANY_TABLE(&COUNT)),                 \
    NEEDS("caused", ANY_TABLE(&COUNT))
#define AXIS RECORD(NEEDS("name", &TEXT), NEEDS("first", &COUNT), NEEDS("step", &COUNT))
#define TOTAL RECORD(NEEDS("covers", &TEXT), NEEDS("launches", &COUNT), MEASUREMENTS)

const struct shape HEADER_SHAPE = {MEMBERS(
    NEEDS("format", &TEXT), NEEDS("version", &POSITIVE), NEEDS("warpsim_version", &TEXT),
    NEEDS("command", LIST(&TEXT)), NEEDS("gpu", &TEXT),
    MAY_HAVE("rank", RECORD(RANK, MAY_HAVE("job", &TEXT))),
    NEEDS("peaks", TABLE(&AMOUNT,
        NEEDS("sms", &POSITIVE), NEEDS("ipc", &AMOUNT), NEEDS("fp32_flops_per_second", &AMOUNT),
        NEEDS("fp64_flops_per_second", &AMOUNT), NEEDS("tensor_flops_per_second", &AMOUNT),
        NEEDS("l1_bytes_per_second", &AMOUNT), NEEDS("l2_bytes_per_second", &AMOUNT),
        NEEDS("dram_bytes_per_second", &AMOUNT))),
    NEEDS("slot_tree", LIST(RECORD(
        NEEDS("name", &TEXT), NEEDS("label", &TEXT), NEEDS("depth", &DEPTH),
        MAY_HAVE("counter", &TEXT)))),
    NEEDS("config", TABLE(&SCALAR, NEEDS("core_clock", &CLOCK))),
    NEEDS("definitions", ANY_TABLE(RECORD(NEEDS("unit", &TEXT), NEEDS("meaning", &TEXT)))),
    NEEDS("launches", LIST(NULL)))};

const struct shape ENDING_SHAPE = {MEMBERS(
    NEEDS("spans", LIST(NULL)), NEEDS("kernels", LIST(NULL)), NEEDS("total", TOTAL),
    NEEDS("regions", LIST(RECORD(
        NEEDS("path", &TEXT), NEEDS("name", &TEXT), NEEDS("depth", &DEPTH),
        NEEDS("process", &SMALL), NEEDS("passes", &COUNT), MEASUREMENTS,
        NEEDS("host", ANY_TABLE(&AMOUNT))))),
    NEEDS("ranks", LIST(RECORD(NEEDS("process", &SMALL), RANK))),
    NEEDS("series", LIST(RECORD(
        NEEDS("process", &SMALL), NEEDS("device", &SMALL),
        NEEDS("points", LIST(TUPLE(4, &TIME)))))),
    MAY_HAVE("untimed_total", TOTAL), MAY_HAVE("unmatched_kernels", LIST(&TEXT)),
    MAY_HAVE("unknown_opcodes", ANY_TABLE(&COUNT)),
    NEEDS("exit", RECORD(MAY_HAVE("status", &SMALL), MAY_HAVE("signal", &SMALL))))};

const struct shape LAUNCH_SHAPE = {MEMBERS(
    NEEDS("number", &COUNT), NEEDS("kernel", &TEXT), NEEDS("device", &SMALL),
    NEEDS("stream", &COUNT), NEEDS("grid", TUPLE(3, &SMALL)), NEEDS("block", TUPLE(3, &SMALL)),
    MODE, TIMES, MAY_HAVE("overlap_cycles", &CYCLES), NEEDS("end", &TEXT),
    NEEDS("counters", NULL), NEEDS("rates", NULL))};

const struct shape REGION_SPAN_SHAPE = {MEMBERS(
    NEEDS("name", &TEXT), NEEDS("depth", &DEPTH), NEEDS("thread", &SMALL), TIMES)};

#define X(name, meaning) #name,
const struct shape TRANSFER_SPAN_SHAPE = {MEMBERS(
    NEEDS("kind", ONE_OF("\"region\", \"fill\" or a kind of copy", TRANSFER_KINDS(X) NULL)),
    NEEDS("device", &SMALL), NEEDS("bytes", &COUNT), TIMES)};
#undef X

const struct shape KERNEL_SHAPE = {MEMBERS(
    NEEDS("kernel", &TEXT), NEEDS("name", &TEXT), MODE, NEEDS("launches", &COUNT), MEASUREMENTS,
    MAY_HAVE("occupancy_limits", LIST(&TEXT)), MAY_HAVE("most_occupancy", &AMOUNT),
    MAY_HAVE("verdict", RECORD(
        NEEDS("limit", &TEXT), NEEDS("text", LIST(&TEXT)), MAY_HAVE("place", RECORD(PLACE)))),
    MAY_HAVE("instructions", LIST(RECORD(PLACE, CHARGES))),
    MAY_HAVE("lines", LIST(RECORD(
        NEEDS("file", &TEXT), NEEDS("line", &COUNT), MAY_HAVE("text", &TEXT), CHARGES))),
    MAY_HAVE("mapped_launch", &COUNT), MAY_HAVE("map_instructions", LIST(RECORD(PLACE))),
    MAY_HAVE("maps", ANY_TABLE(RECORD(
        NEEDS("counts", &TEXT), NEEDS("x", AXIS), NEEDS("y", AXIS),
        NEEDS("rows", LIST(LIST(&COUNT)))))))};
// clang-format on

// The way to a value from the top of the file. A step with no key is into a list.
struct step {
    const struct step *before;
    const char *key;
    size_t index;
};

static void append_way(struct error *error, const struct step *step) {
    if (!step) return;
    append_way(error, step->before);
    if (step->key)
        error_append(error, "%s%.64s", step->before ? "." : "", step->key);
    else
        error_append(error, "[%zu]", step->index);
}

static bool fail_at(const struct step *step, const char *verb, const char *what,
                    struct error *error) {
    error_set(error, ERROR_IO, "is damaged: ");
    append_way(error, step);
    return error_append(error, " %s %s", verb, what);
}

static bool is_among(const char *text, const char *const *words) {
    while (*words && strcmp(*words, text) != 0) words++;
    return *words;
}

static bool is_within(const struct shape *shape, double amount) {
    return amount >= shape->least && amount <= shape->most;
}

static bool fits(const struct shape *shape, const json_t *value) {
    switch (shape->kind) {
    case SHAPE_TEXT:
        return json_is_string(value) &&
               (!shape->words || is_among(json_string_value(value), shape->words));
    case SHAPE_WHOLE: return json_is_integer(value) && is_within(shape, json_number_value(value));
    case SHAPE_NUMBER: return json_is_number(value) && is_within(shape, json_number_value(value));
    case SHAPE_SCALAR:
        return json_is_string(value) || json_is_number(value) || json_is_boolean(value);
    case SHAPE_LIST: return json_is_array(value) && is_within(shape, json_array_size(value));
    default: return json_is_object(value);
    }
}

static bool check(const struct shape *shape, json_t *value, const struct step *step,
                  struct error *error) {
    if (!shape) return true;
    if (!fits(shape, value)) return fail_at(step, "should be", shape->description, error);
    struct step next = {.before = step};
    json_t *inner;
    json_array_foreach(value, next.index, inner) {
        if (!check(shape->each, inner, &next, error)) return false;
    }
    for (const struct member *member = shape->members; member && member->key; member++) {
        next.key = member->key;
        inner = json_object_get(value, member->key);
        if (!inner && !member->is_optional) return fail_at(&next, "is", "missing", error);
        if (inner && !check(member->shape, inner, &next, error)) return false;
    }
    if (!shape->each) return true;
    json_object_foreach(value, next.key, inner) {
        if (!check(shape->each, inner, &next, error)) return false;
    }
    return true;
}

bool shape_check(const struct shape *shape, json_t *value, const char *list, size_t index,
                 struct error *error) {
    struct step of_list = {.key = list}, of_item = {&of_list, .index = index};
    return check(shape, value, list ? &of_item : NULL, error);
}

bool shape_has_key(const struct shape *shape, const char *key) {
    const struct member *member = shape->members;
    while (member->key && strcmp(member->key, key) != 0) member++;
    return member->key;
}
