#include "check/report.h"

#include <inttypes.h>
#include <string.h>

#include "base/plain_text.h"
#include "base/util.h"
#include "check/kinds.h"
#include "report/json.h"
#include "report/source_text.h"

enum { FORMAT_VERSION = 1, MOST_PRINTED_FINDINGS = 100 };

static bool is_accepted(const json_t *finding) {
    return json_is_true(json_object_get(finding, "accepted"));
}

static bool add_finding(struct check_report *report, const json_t *message, struct rank rank) {
    const char *key = text_at(message, "key");
    json_t *known = json_object_get(report->findings, key),
           *fresh = json_object_get(message, "finding");
    if (known) {
        long long more = fresh ? 1 : integer_at(message, "repeats");
        return json_integer_set(json_object_get(known, "count"),
                                integer_at(known, "count") + more) == 0;
    }
    if (!fresh || json_object_size(report->findings) == MOST_FINDINGS) {
        report->uncounted += fresh != NULL;
        return true;
    }
    return (!rank.count || json_object_set_new(fresh, "rank", json_count(rank.number)) == 0) &&
           json_object_set_new(fresh, "accepted",
                               json_boolean(accepted_match(&report->accepted, fresh))) == 0 &&
           json_object_set(report->findings, key, fresh) == 0;
}

bool check_report_add(struct check_report *report, const char *text, struct rank rank) {
    if (!report->findings) report->findings = json_object();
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
    json_object_foreach(report->findings, key, finding) count += is_accepted(finding) == accepted;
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

static void print_text(FILE *out, const char *text) { print_plainly(out, text, strlen(text)); }

static void print_memory(const json_t *memory, bool has_offset, FILE *out) {
    long long offset = integer_at(memory, "offset"), bytes = integer_at(memory, "bytes");
    fputs("  ", out);
    if (offset < 0)
        fprintf(out, "%lld bytes before the start of ", -offset);
    else if (has_offset)
        fprintf(out, "at offset %lld of ", offset);
    fputs(text_at(memory, "kind"), out);
    if (text_at(memory, "name")) {
        fputc(' ', out);
        print_text(out, text_at(memory, "name"));
    }
    if (integer_at(memory, "number")) fprintf(out, " %lld", integer_at(memory, "number"));
    fprintf(out, ", which has %lld bytes", bytes);
    if (integer_at(memory, "parameter"))
        fprintf(out, " and is the kernel's parameter %lld", integer_at(memory, "parameter"));
    fputc('\n', out);
}

static void print_index(const json_t *party, const char *key, FILE *out) {
    const json_t *index = json_object_get(party, key);
    fprintf(out, "%s (%lld,%lld,%lld)", key, json_integer_value(json_array_get(index, 0)),
            json_integer_value(json_array_get(index, 1)),
            json_integer_value(json_array_get(index, 2)));
}

// Gives whether it lacks a source line.
static bool print_party(const json_t *party, struct source_reader *sources, FILE *out) {
    const char *path = text_at(party, "file");
    fprintf(out, "  %s", text_at(party, "action"));
    if (!text_at(party, "kernel")) {
        fputc('\n', out);
        return false;
    }
    fputs(" by ", out);
    print_index(party, "thread", out);
    fputs(" of ", out);
    print_index(party, "block", out);
    fprintf(out, " in launch %lld, ", integer_at(party, "launch"));
    print_text(out, text_at(party, "kernel"));
    fputs("\n    at ", out);
    print_text(out, path ? path : "PTX line");
    fprintf(out, "%s%lld: ", path ? ":" : " ", integer_at(party, path ? "line" : "ptx_line"));
    const char *source = path ? source_line(sources, path, integer_at(party, "line")) : NULL;
    print_text(out, source ? source + strspn(source, " \t") : text_at(party, "ptx"));
    fputc('\n', out);
    return !path;
}

static bool print_finding(const json_t *finding, struct source_reader *sources, FILE *out) {
    const json_t *memory = json_object_get(finding, "memory"),
                 *parties = json_object_get(finding, "parties");
    bool lacks_lines = false;
    fprintf(out, "warpsim: %s", text_at(finding, "kind"));
    if (json_object_get(finding, "rank"))
        fprintf(out, " in rank %lld", integer_at(finding, "rank"));
    fputs(": ", out);
    print_text(out, text_at(finding, "message"));
    fputc('\n', out);
    if (memory)
        print_memory(memory, strcmp(text_at(finding, "kind"), finding_kind_name(FINDING_LEAK)) != 0,
                     out);
    for (size_t i = 0; i < json_array_size(parties); i++)
        lacks_lines |= print_party(json_array_get(parties, i), sources, out);
    if (integer_at(finding, "count") > 1)
        fprintf(out, "  This happened %lld times.\n", integer_at(finding, "count"));
    fputc('\n', out);
    return lacks_lines;
}

static void print_findings(const struct check_report *report, FILE *out) {
    struct source_reader sources = {0};
    size_t count = 0;
    bool lacks_lines = false;
    const char *key;
    json_t *finding;
    json_object_foreach(report->findings, key, finding) {
        if (!is_accepted(finding) && ++count <= MOST_PRINTED_FINDINGS)
            lacks_lines |= print_finding(finding, &sources, out);
    }
    source_reader_clear(&sources);
    if (count > MOST_PRINTED_FINDINGS)
        fprintf(out, "Those were the first %d; --json gives all.\n", MOST_PRINTED_FINDINGS);
    if (lacks_lines) fputs("Build with -lineinfo to see the lines of the source.\n", out);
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
    print_findings(report, out);
    check_report_print_verdict(report, out);
    return true;
}

void check_report_free(struct check_report *report) {
    accepted_free(&report->accepted);
    json_decref(report->findings);
    json_decref(report->gaps);
}
