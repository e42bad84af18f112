#include "view/report_source.h"

#include <stdlib.h>

json_t *report_process_name(const struct report_source *source, const struct stats_file *file,
                            unsigned process) {
    struct label label = job_process_label(file, process);
    if (source->job) return json_string(label.text);
    char *text;
    if (asprintf(&text, "%s: %s", file->path, label.text) < 0) return NULL;
    json_t *name = json_text(text);
    free(text);
    return name;
}
