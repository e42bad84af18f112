#include "check/report.h"

#include <inttypes.h>
#include <string.h>

#include "base/util.h"
#include "check/finding_text.h"
#include "check/kinds.h"
#include "report/json.h"

enum { FORMAT_VERSION = 1 };

// Turns a stack of the host's into the program's line. `site` may be NULL, or a kernel's.
static bool resolve(struct check_report *report, json_t *site) {
    const json_t *frames = json_object_get(site, "frames");
    if (!frames) return true;
    char *key = json_dumps(frames, JSON_COMPACT);
    if (key && !json_object_get(report->sites, key))
        json_object_set_new(report->sites, key, report->site_of_frames(frames));
    bool is_resolved = json_object_update(site, json_object_get(report->sites, key)) == 0;
    free(key);
    return json_object_del(site, "frames") == 0 && is_resolved;
}

// Empty for a thread, whose line is in the message's "fold".
static json_t *line_key(const json_t *site) {
    if (!site || json_object_get(site, "thread")) return json_string("");
    const char *file = text_at(site, "file"), *object = text_at(site, "object"),
               *kernel = text_at(site, "kernel");
    return json_sprintf("%s:%lld",
                        file     ? file
                        : object ? object
                        : kernel ? kernel
                                 : "",
                        integer_at(site, file     ? "line"
                                         : object ? "address"
                                                  : "ptx_line"));
}

// Resolves the finding's sites. The order of its parties makes no difference.
static json_t *fold_key(struct check_report *report, const char *fold, const json_t *finding) {
    const json_t *memory = json_object_get(finding, "memory");
    json_t *first = finding_side(finding, 0), *second = finding_side(finding, 1);
    if (!resolve(report, first) || !resolve(report, second) ||
        !resolve(report, json_object_get(memory, "allocated")) ||
        !resolve(report, json_object_get(memory, "freed")))
        return NULL;
    json_t *lines[] = {line_key(first), line_key(second)};
    const char *a = json_string_value(lines[0]), *b = json_string_value(lines[1]);
    json_t *key = !a || !b           ? NULL
                  : strcmp(a, b) < 0 ? json_sprintf("%s %s %s", fold, a, b)
                                     : json_sprintf("%s %s %s", fold, b, a);
    json_decref(lines[0]);
    json_decref(lines[1]);
    return key;
}

static bool list_finding(struct check_report *report, const char *key, json_t *finding,
                         struct rank rank) {
    return (!rank.count || json_object_set_new(finding, "rank", json_count(rank.number)) == 0) &&
           json_object_set_new(finding, "accepted",
                               json_boolean(accepted_match(&report->accepted, finding))) == 0 &&
           json_object_set(report->findings, key, finding) == 0;
}

static bool count_more(json_t *finding, long long more) {
    return json_integer_set(json_object_get(finding, "count"),
                            integer_at(finding, "count") + more) == 0;
}

static bool add_finding(struct check_report *report, const json_t *message, struct rank rank) {
    const char *key = text_at(message, "key");
    json_t *known = json_object_get(report->by_key, key),
           *fresh = json_object_get(message, "finding");
    if (known) return count_more(known, fresh ? 1 : integer_at(message, "repeats"));
    if (!fresh) return true;
    json_t *fold = fold_key(report, text_at(message, "fold"), fresh);
    if (!fold) return false;
    known = json_object_get(report->findings, json_string_value(fold));
    bool added = true;
    if (!known && json_object_size(report->findings) == MOST_FINDINGS)
        report->uncounted++;
    else
        added = (known ? count_more(known, 1)
                       : list_finding(report, json_string_value(fold), fresh, rank)) &&
                json_object_set(report->by_key, key, known ? known : fresh) == 0;
    json_decref(fold);
    return added;
}

bool check_report_add(struct check_report *report, const char *text, struct rank rank) {
    if (!report->findings) report->findings = json_object();
    if (!report->by_key) report->by_key = json_object();
    if (!report->sites) report->sites = json_object();
    if (!report->gaps) report->gaps = json_object();
    json_t *message = json_loads(text, 0, NULL);
    const char *gap = text_at(message, "gap");
    bool added = message && (!gap || json_object_set(report->gaps, gap, json_true()) == 0) &&
                 (!text_at(message, "key") || add_finding(report, message, rank));
    report->uncounted += integer_at(message, "uncounted");
    report->unchecked_launches += json_is_true(json_object_get(message, "unchecked_launch"));
    json_decref(message);
    return added;
}

static size_t count_findings(const struct check_report *report, bool accepted) {
    size_t count = 0;
    const char *key;
    json_t *finding;
    json_object_foreach(report->findings, key, finding) count +=
        finding_is_accepted(finding) == accepted;
    return count;
}

// A launch that a signal cut short has left no record.
static uint64_t checked_launches(const struct check_report *report) {
    return report->launches - min_u64(report->launches, report->unchecked_launches);
}

static bool selected_nothing(const struct check_report *report) {
    return report->unchecked_launches && !checked_launches(report);
}

bool check_report_is_clean(const struct check_report *report) {
    return !count_findings(report, false) && !report->uncounted && !selected_nothing(report) &&
           !report->was_killed;
}

// NULL if the program ran to its end.
static const char *unrun_part(const struct check_report *report) {
    return report->was_killed    ? "what would have run after the signal"
           : report->has_faulted ? "what would have run after the fault"
           : report->was_stopped ? "what would have run after the last chosen launch"
                                 : NULL;
}

void check_report_print_verdict(const struct check_report *report, FILE *out) {
    size_t open = count_findings(report, false), accepted = count_findings(report, true);
    uint64_t launches = checked_launches(report);
    fprintf(out, "warpsim check: %zu finding%s in %" PRIu64 " launch%s", open, open == 1 ? "" : "s",
            launches, launches == 1 ? "" : "es");
    if (accepted) fprintf(out, ", and %zu accepted", accepted);
    fputc('\n', out);
    if (report->uncounted)
        fprintf(out, "  Not listed: %" PRIu64 " more, past the limit of %d findings.\n",
                report->uncounted, MOST_FINDINGS);
    if (report->unchecked_launches)
        fprintf(out, "  Not checked: %" PRIu64 " that the selection left out%s.\n",
                report->unchecked_launches,
                selected_nothing(report) ? ", which is every launch" : "");
    if (unrun_part(report)) fprintf(out, "  Not checked: %s.\n", unrun_part(report));
    const char *gap;
    json_t *unused;
    json_object_foreach(report->gaps, gap, unused) fprintf(out, "  Not checked: %s.\n", gap);
    for (size_t i = 0; i < report->accepted.count; i++) {
        const struct accepted_entry *entry = &report->accepted.entries[i];
        if (entry->has_matched) continue;
        fputs("  Nothing matched ", out);
        print_text(out, entry->text);
        fputs(", from ", out);
        print_text(out, entry->source);
        fputs(".\n", out);
    }
}

static bool print_json(const struct check_report *report, FILE *out) {
    json_t *findings = json_array(), *gaps = json_array(), *unmatched = json_array(), *value;
    const char *key;
    json_object_foreach(report->findings, key, value) json_push(&findings, json_incref(value));
    json_object_foreach(report->gaps, key, value) json_push(&gaps, json_text(key));
    if (unrun_part(report)) json_push(&gaps, json_text(unrun_part(report)));
    for (size_t i = 0; i < report->accepted.count; i++)
        if (!report->accepted.entries[i].has_matched)
            json_push(&unmatched, json_text(report->accepted.entries[i].text));
    json_t *whole = json_pack(
        "{s:s, s:i, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", "format", "warpsim-check", "version",
        FORMAT_VERSION, "clean", check_report_is_clean(report), "checked_launches",
        json_count(checked_launches(report)), "unchecked_launches",
        json_count(report->unchecked_launches), "not_checked", gaps, "unmatched_entries", unmatched,
        "unlisted_findings", json_count(report->uncounted), "findings", findings);
    bool printed = whole && json_dumpf(whole, out, JSON_INDENT(1)) == 0 && fputc('\n', out) != EOF;
    json_decref(whole);
    return printed;
}

bool check_report_print(const struct check_report *report, FILE *out) {
    if (report->is_json) return print_json(report, out);
    findings_print(report->findings, out);
    check_report_print_verdict(report, out);
    return true;
}

void check_report_free(struct check_report *report) {
    accepted_free(&report->accepted);
    json_decref(report->findings);
    json_decref(report->by_key);
    json_decref(report->sites);
    json_decref(report->gaps);
}
