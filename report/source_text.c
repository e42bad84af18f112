#include "report/source_text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "report/utf8.h"

void source_reader_clear(struct source_reader *reader) {
    if (reader->file) fclose(reader->file);
    free(reader->text);
    memset(reader, 0, sizeof *reader);
}

// A program built from a pipe names /dev/stdin, which must not be read.
static void open_source(struct source_reader *reader, const char *path) {
    struct stat status;
    source_reader_clear(reader);
    reader->path = path;
    bool is_device = fnmatch("/dev/!(shm/*)", path, FNM_EXTMATCH) == 0;
    if (!is_device && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        reader->file = fopen(path, "re");
}

const char *source_line(struct source_reader *reader, const char *path, uint32_t line) {
    if (!reader->path || strcmp(reader->path, path) != 0 || line < reader->line)
        open_source(reader, path);
    for (; reader->line < line; reader->line++)
        if (!reader->file || getline(&reader->text, &reader->capacity, reader->file) < 0)
            return NULL;
    char *text = reader->text;
    if (!text) return NULL;
    text[strcspn(text, "\r\n")] = '\0';
    text[utf8_fitting_bytes(text, SOURCE_LINE_BYTES)] = '\0';
    return text + byte_order_mark_bytes(text);
}
