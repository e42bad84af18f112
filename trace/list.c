#include "trace/list.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "trace/fields.h"
#include "trace/file.h"

// The tracer writes only the first. Accel-Sim passes over the others, which are in our recordings.
static const char *const COPY_NAMES[TRANSFER_KIND_COUNT] = {[TRANSFER_copy_in] = "MemcpyHtoD",
                                                            [TRANSFER_copy_out] = "MemcpyDtoH",
                                                            [TRANSFER_copy_within] = "MemcpyDtoD",
                                                            [TRANSFER_copy_peer] = "MemcpyPeer",
                                                            [TRANSFER_fill] = "MemcpyFill"};

const char *list_copy_name(enum transfer_kind kind) { return COPY_NAMES[kind]; }

#define RAW_CONTEXT_LIST "kernelslist_ctx_+([0-9a-fx])"

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool fits(const char *pattern, const char *name) {
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static bool names_a_kernel(const char *path) { return fits("*.trace?(g|z)?(.xz)", basename(path)); }

bool looks_like_traces(const char *path) {
    return is_folder(path) || names_a_kernel(path) || fits("@(kernelslist*|*.g)", basename(path));
}

// Counts the files that fit, and keeps the path of the last.
static unsigned find_in(struct trace_list *list, const char *folder, const char *pattern) {
    DIR *entries = opendir(folder);
    unsigned count = 0;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (!fits(pattern, entry->d_name)) continue;
        free(list->path);
        if (asprintf(&list->path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                     entry->d_name) < 0)
            list->path = NULL;
        count++;
    }
    if (entries) closedir(entries);
    return count;
}

static bool find_list(struct trace_list *list, const char *folder, bool wants_raw) {
    static const char *const PATTERNS[] = {"kernelslist.g", "kernelslist_ctx_*.g", "kernelslist",
                                           RAW_CONTEXT_LIST};
    char inner[PATH_MAX];
    snprintf(inner, sizeof inner, "%s/traces", folder);
    const char *const folders[] = {folder, inner};
    if (access(folder, R_OK | X_OK) != 0) return file_error(list->error, "read", folder);
    for (size_t place = 0; place < COUNT_OF(folders); place++)
        for (size_t i = wants_raw ? 2 : 0; i < COUNT_OF(PATTERNS); i++) {
            unsigned count = find_in(list, folders[place], PATTERNS[i]);
            if (count > 1)
                return error_set(list->error, ERROR_IO,
                                 "%s has a list for each of %u contexts; name one of them",
                                 folders[place], count);
            if (count) return true;
        }
    return error_set(list->error, ERROR_IO, "%s has no %s; name a list or a kernel's file", folder,
                     wants_raw ? "kernelslist of raw traces" : "kernelslist.g or kernelslist");
}

bool trace_list_is_of_only_context(const struct trace_list *list) {
    struct trace_list found = {0};
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(list->path) - list->path), list->path);
    bool is_only = fits(RAW_CONTEXT_LIST, basename(list->path)) &&
                   find_in(&found, folder, RAW_CONTEXT_LIST) == 1;
    free(found.path);
    return is_only;
}

bool trace_list_open(struct trace_list *list, const char *path, bool wants_raw,
                     struct error *error) {
    size_t bytes;
    list->error = error;
    if (!is_folder(path))
        list->path = strdup(path);
    else if (!find_list(list, path, wants_raw))
        return false;
    if (!list->path) return error_out_of_memory(error);
    if (names_a_kernel(list->path)) return true;
    if (!(list->text = text_open(list->path, error))) return false;
    const char *first = text_next_line(list->text, &bytes);
    if (first) text_put_back(list->text);
    if (first && fits("-kernel *", first)) {
        text_close(list->text);
        list->text = NULL;
    }
    return !error->kind;
}

void trace_list_close(struct trace_list *list) {
    text_close(list->text);
    free(list->path);
    free(list->kernel_path);
    *list = (struct trace_list){0};
}

static bool parse_copy(const char *fields, struct list_entry *entry) {
    char *end;
    errno = 0;
    if (*fields != ',') return false;
    entry->address = strtoull(fields + 1, &end, 16);
    if (errno || end == fields + 1 || *end != ',') return false;
    const char *at = end + 1 + strspn(end + 1, " ");
    return take_decimal(&at, &entry->bytes) && !*at;
}

static bool parse_wait(const char *fields, struct list_wait *wait) {
    if (*fields != ',') return false;
    fields = scan_decimal(fields + 1, &wait->delay_ps);
    return *fields == ',' && !*scan_decimal(fields + 1, &wait->beside);
}

// These limits keep simulated time far from overflowing.
static bool take_copy(struct trace_list *list, const char *fields, struct list_entry *entry) {
    const uint64_t most_bytes = UINT64_C(1) << 48;
    if (!parse_copy(fields, entry))
        return text_fail(list->text, "expected %s,ADDRESS,BYTES", COPY_NAMES[entry->copy]);
    list->copied_bytes += min_u64(entry->bytes, most_bytes + 1);
    return list->copied_bytes <= most_bytes ||
           text_fail(list->text, "a list may copy at most 256 TiB in all");
}

static bool take_wait(struct trace_list *list, const char *fields, struct list_wait *wait) {
    const uint64_t most_ps = UINT64_C(36000) * 1000000000000;
    if (!parse_wait(fields, wait))
        return text_fail(list->text, "expected " LIST_WAIT_NAME ",PICOSECONDS,ENTRIES");
    list->waited_ps += min_u64(wait->delay_ps, most_ps + 1);
    return list->waited_ps <= most_ps ||
           text_fail(list->text, "a list may wait at most 10 hours in all");
}

// Users pack or unpack their kernels, and leave the list as it was.
static bool find_kernel(struct trace_list *list, const char *name) {
    int folder_bytes = *name == '/' ? 0 : (int)(basename(list->path) - list->path);
    free(list->kernel_path);
    int bytes = asprintf(&list->kernel_path, "%.*s%s.xz", folder_bytes, list->path, name);
    if (bytes < 0) list->kernel_path = NULL;
    if (bytes < 0) return error_out_of_memory(list->error);
    char *path = list->kernel_path, *added = path + bytes - strlen(".xz");
    *added = '\0';
    if (access(path, F_OK) == 0) return true;
    int cause = errno;
    if (fits("*.xz", name))
        added[-(int)strlen(".xz")] = '\0';
    else
        *added = '.';
    return access(path, F_OK) == 0 ||
           text_fail(list->text, "cannot read %s: %s; delete its line to go without it", name,
                     strerror(cause));
}

bool trace_list_next(struct trace_list *list, struct list_entry *entry) {
    size_t bytes;
    if (!list->text) {
        if (list->kernel_count) return false;
        *entry = (struct list_entry){.line = basename(list->path), .kernel = list->path};
        list->kernel_count = 1;
        return true;
    }
    struct list_wait wait = {0};
    for (const char *line; (line = text_next_line(list->text, &bytes));) {
        if (fits(LIST_WAIT_NAME "*", line) &&
            !take_wait(list, line + strlen(LIST_WAIT_NAME), &wait))
            return false;
        *entry = (struct list_entry){.wait = wait, .line = line};
        for (; entry->copy < TRANSFER_KIND_COUNT; entry->copy++)
            if (strncmp(line, COPY_NAMES[entry->copy], strlen(COPY_NAMES[entry->copy])) == 0)
                return take_copy(list, line + strlen(COPY_NAMES[entry->copy]), entry);
        // As in Accel-Sim, anything else is a comment.
        if (!fits("kernel*", line) &&
            (!fits("[./[:alnum:]]*", line) || fits("//*", line) || !names_a_kernel(line)))
            continue;
        if (!find_kernel(list, line)) return false;
        entry->kernel = list->kernel_path;
        list->kernel_count++;
        return true;
    }
    return false;
}

bool trace_list_first_header(const char *path, struct trace_header *header, struct error *error) {
    struct trace_list list = {0};
    struct list_entry entry = {0};
    struct trace_file file = {0};
    if (trace_list_open(&list, path, false, error))
        while (!entry.kernel && trace_list_next(&list, &entry)) continue;
    if (!error->kind && !entry.kernel)
        error_set(error, ERROR_IO, "%s lists no kernel, and is no kernel's trace", list.path);
    if (!error->kind && trace_file_open(&file, entry.kernel, error)) {
        *header = file.header;
        file.header = (struct trace_header){0};
    }
    trace_file_close(&file);
    trace_list_close(&list);
    return !error->kind;
}
