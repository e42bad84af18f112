#include "check/finding_text.h"

#include "check/accepted.h"
#include "check/kinds.h"
#include "report/json.h"
#include "report/source_text.h"

enum { MOST_PRINTED_FINDINGS = 100 };

struct printer {
    struct source_reader sources;
    bool kernel_lacks_lines, host_lacks_lines;
};

static void print_site(struct printer *printer, const char *lead, const json_t *site, FILE *out) {
    const char *path = text_at(site, "file"), *object = text_at(site, "object"),
               *text = text_at(site, "ptx");
    if (!path && !object && !text) return;
    fprintf(out, "    %s ", lead);
    if (path) {
        const char *source = source_line(&printer->sources, path, integer_at(site, "line"));
        if (source) text = source + strspn(source, " \t");
        print_text(out, path);
        fprintf(out, ":%lld", integer_at(site, "line"));
    } else if (object) {
        printer->host_lacks_lines = true;
        print_text(out, basename(object));
        fprintf(out, "+0x%llx", integer_at(site, "address"));
    } else {
        printer->kernel_lacks_lines = true;
        fprintf(out, "PTX line %lld", integer_at(site, "ptx_line"));
    }
    const char *more = text ? text : text_at(site, "function");
    if (more) {
        fputs(text ? ": " : ", in ", out);
        print_text(out, more);
    }
    fputc('\n', out);
}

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

static void print_party(struct printer *printer, const json_t *party, FILE *out) {
    fprintf(out, "  %s", text_at(party, "action"));
    if (text_at(party, "kernel")) {
        fputs(" by ", out);
        print_index(party, "thread", out);
        fputs(" of ", out);
        print_index(party, "block", out);
        fprintf(out, " in launch %lld, ", integer_at(party, "launch"));
        print_text(out, text_at(party, "kernel"));
    }
    fputc('\n', out);
    print_site(printer, "at", party, out);
}

static void print_finding(struct printer *printer, const json_t *finding, FILE *out) {
    const json_t *memory = json_object_get(finding, "memory"),
                 *parties = json_object_get(finding, "parties");
    fprintf(out, "warpsim: %s", text_at(finding, "kind"));
    if (json_object_get(finding, "rank"))
        fprintf(out, " in rank %lld", integer_at(finding, "rank"));
    fputs(": ", out);
    print_text(out, text_at(finding, "message"));
    fputc('\n', out);
    if (memory)
        print_memory(memory, strcmp(text_at(finding, "kind"), finding_kind_name(FINDING_LEAK)) != 0,
                     out);
    print_site(printer, "allocated at", json_object_get(memory, "allocated"), out);
    print_site(printer, "freed at", json_object_get(memory, "freed"), out);
    for (size_t i = 0; i < json_array_size(parties); i++)
        print_party(printer, json_array_get(parties, i), out);
    if (integer_at(finding, "count") > 1)
        fprintf(out, "  This happened %lld times.\n", integer_at(finding, "count"));
    fputc('\n', out);
}

void findings_print(json_t *findings, FILE *out) {
    struct printer printer = {0};
    size_t count = 0;
    const char *key;
    json_t *finding;
    json_object_foreach(findings, key, finding) {
        if (!finding_is_accepted(finding) && ++count <= MOST_PRINTED_FINDINGS)
            print_finding(&printer, finding, out);
    }
    source_reader_clear(&printer.sources);
    if (count > MOST_PRINTED_FINDINGS)
        fprintf(out, "Those were the first %d; --json gives all.\n", MOST_PRINTED_FINDINGS);
    if (printer.kernel_lacks_lines)
        fputs("Build with -lineinfo to see the lines of kernels.\n", out);
    if (printer.host_lacks_lines)
        fputs("Build with -g to see the lines of the host's calls.\n", out);
}
