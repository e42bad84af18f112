// Folds repeats, and sends what is new to the command. Each message is one JSON object:
//     {"key": K, "fold": F, "finding": {...}}   at once, since the program may crash
//     {"key": K, "repeats": N}                  when a launch or a call ends
//     {"uncounted": N}                          findings past the limit
//     {"unchecked_launch": true} or {"gap": "..."}
// A key is the same in every process, so the command can fold their findings too. F leaves out the
// host's stacks, since only the command can tell which of those come from one line.
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "base/demangle.h"
#include "check/findings.h"
#include "report/json.h"

struct finding {
    uint64_t key, fold, unsent_repeats;
    enum finding_kind kind;
    struct finding *next_repeated;
};

uint64_t hash_mix(uint64_t hash, uint64_t more) {
    hash = (hash ^ more) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

uint64_t hash_mix_text(uint64_t hash, const char *text) {
    while (*text) hash = hash_mix(hash, (unsigned char)*text++);
    return hash;
}

// An unrolled loop has many ops for one line.
uint64_t line_hash_of(struct site *site) {
    if (!site || site->line_hash) return site ? site->line_hash : 0;
    struct code_place place = site_place(site);
    uint64_t hash = hash_mix_text(1, site->kernel->kernel->name);
    return site->line_hash = place.file ? hash_mix(hash_mix_text(hash, place.file), place.line)
                                        : hash_mix(hash, place.ptx_line);
}

static int compare_findings(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    return COMPARE(a->key, b->key);
}

static bool is_new(struct checker *checker, enum finding_kind kind, struct site *first,
                   struct site *second, uint64_t detail, uint64_t calls_hash) {
    uint64_t a = line_hash_of(first), b = line_hash_of(second);
    uint64_t fold = hash_mix(hash_mix(hash_mix(hash_mix(1, kind), min_u64(a, b)), max_u64(a, b)),
                             detail),
             key = fold + calls_hash;
    struct finding *finding = checker->last_finding;
    if (!finding || finding->key != key) {
        struct finding **found =
            tfind(&(struct finding){.key = key}, &checker->findings, compare_findings);
        finding = found ? *found : NULL;
    }
    if (finding) {
        checker->last_finding = finding;
        if (finding->unsent_repeats++) return false;
        finding->next_repeated = checker->repeated;
        checker->repeated = finding;
        return false;
    }
    if (checker->finding_count == MOST_FINDINGS) {
        checker->uncounted_findings++;
        return false;
    }
    checker->finding_count++;
    finding = checker->last_finding = CHECK_NEW(struct finding, 1);
    *finding = (struct finding){key, fold, .kind = kind};
    check_need(tsearch(finding, &checker->findings, compare_findings));
    return true;
}

bool finding_is_new(struct checker *checker, enum finding_kind kind, struct site *first,
                    struct site *second, uint64_t detail) {
    return is_new(checker, kind, first, second, detail, 0);
}

static uint64_t call_hash_of(const struct party *party) {
    return party && party->call ? party->call->hash : 0;
}

bool finding_is_new_among(struct checker *checker, enum finding_kind kind,
                          const struct party *first, const struct party *second, uint64_t detail) {
    return is_new(checker, kind, first->site, second ? second->site : NULL, detail,
                  call_hash_of(first) + call_hash_of(second));
}

static void send(struct checker *checker, json_t *message) {
    char *text = check_need(json_dumps(check_need(message), JSON_COMPACT));
    checker->setup.send(checker->setup.context, text);
    free(text);
    json_decref(message);
}

static json_t *json_key(uint64_t key) { return json_sprintf("%" PRIx64, key); }

struct party party_in(const struct checked_block *block, uint32_t thread, struct site *site,
                      const char *action) {
    const struct task *task = &block->launch->task;
    return (struct party){action, site, task->launch_number, block->block->index,
                          .thread = index_within(task->block_size, thread)};
}

struct party party_of(const struct checked_warp *warp, unsigned lane, struct site *site,
                      const char *action) {
    return party_in(warp->block, warp->first_thread + lane, site, action);
}

struct party party_calling(struct checker *checker) {
    return (struct party){"call by the host", .call = call_site_now(checker)};
}

const char *action_of(enum role role) {
    return role == ROLE_READ     ? "read"
           : role == ROLE_UPDATE ? "atomic"
           : role == ROLE_COPY   ? "asynchronous copy"
                                 : "write";
}

static json_t *json_index(struct dim3 index) {
    return json_pack("[o, o, o]", json_count(index.x), json_count(index.y), json_count(index.z));
}

json_t *json_site(const struct site *site) {
    const char *symbol = site->kernel->kernel->name;
    struct code_place place = site_place(site);
    char *name = demangle_function(symbol), *ptx = check_need(strndup(place.ptx, place.ptx_bytes));
    json_t *json =
        json_pack("{s:o, s:o, s:o, s:o}", "kernel", json_text(name ? name : symbol), "symbol",
                  json_text(symbol), "ptx_line", json_count(place.ptx_line), "ptx", json_text(ptx));
    if (place.file) {
        json_put(&json, "file", json_text(place.file));
        json_put(&json, "line", json_count(place.line));
    }
    free(name);
    free(ptx);
    return json;
}

static json_t *json_party(const struct party *party) {
    json_t *json = party->site   ? json_site(party->site)
                   : party->call ? json_copy(party->call->json)
                                 : json_object();
    json_put(&json, "action", json_string(party->action));
    if (!party->site) return json;
    json_put(&json, "launch", json_count(party->launch_number));
    json_put(&json, "block", json_index(party->block));
    json_put(&json, "thread", json_index(party->thread));
    return json;
}

void finding_send(struct checker *checker, json_t *memory, const struct party *first,
                  const struct party *second, const char *format, ...) {
    struct error text = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_v(&text, ERROR_INVALID_VALUE, format, arguments);
    va_end(arguments);
    json_t *parties = json_array();
    if (first) json_push(&parties, json_party(first));
    if (second) json_push(&parties, json_party(second));
    send(checker, json_pack("{s:o, s:o, s:{s:s, s:o, s:i, s:o*, s:o}}", "key",
                            json_key(checker->last_finding->key), "fold",
                            json_key(checker->last_finding->fold), "finding", "kind",
                            finding_kind_name(checker->last_finding->kind), "message",
                            json_text(error_message(&text)), "count", 1, "memory", memory,
                            "parties", parties));
    error_clear(&text);
}

void findings_flush(struct checker *checker) {
    for (struct finding *finding; (finding = checker->repeated);) {
        checker->repeated = finding->next_repeated;
        send(checker, json_pack("{s:o, s:o}", "key", json_key(finding->key), "repeats",
                                json_count(finding->unsent_repeats)));
        finding->unsent_repeats = 0;
    }
    if (checker->uncounted_findings)
        send(checker, json_pack("{s:o}", "uncounted", json_count(checker->uncounted_findings)));
    checker->uncounted_findings = 0;
}

void checker_note_refusal(struct checker *checker, const char *message) {
    if (!checker) return;
    struct party party = party_calling(checker);
    if (finding_is_new_among(checker, FINDING_REFUSED, &party, NULL, hash_mix_text(1, message)))
        finding_send(checker, NULL, &party, NULL, "%.*s", (int)strcspn(message, "\n"), message);
    findings_flush(checker);
}

void findings_note_gap(struct checker *checker, enum gap gap) {
    static const char *const TEXTS[GAP_COUNT] = {
        [GAP_TEXTURE] = "reads through textures",
        [GAP_SITES] = "races at a kernel's accesses past its first 65,535",
        [GAP_EPOCHS] = "races after the first thousand million blocks",
        [GAP_IMPORTED] =
            "races between processes, and unwritten bytes in the memory that they share",
    };
    if (gap == GAP_LAUNCH) {
        send(checker, json_pack("{s:b}", "unchecked_launch", true));
    } else if (!(checker->told_gaps >> gap & 1)) {
        checker->told_gaps |= 1U << gap;
        send(checker, json_pack("{s:s}", "gap", TEXTS[gap]));
    }
}
