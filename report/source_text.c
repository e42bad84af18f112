#include "report/source_text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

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
    if (strncmp(path, "/dev/", strlen("/dev/")) != 0 ||
        strncmp(path, "/dev/shm/", strlen("/dev/shm/")) == 0)
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) reader->file = fopen(path, "re");
}

const char *source_line(struct source_reader *reader, const char *path, uint32_t line) {
    if (!reader->path || strcmp(reader->path, path) != 0 || line < reader->line)
        open_source(reader, path);
    for (; reader->line < line; reader->line++)
        if (!reader->file || getline(&reader->text, &reader->capacity, reader->file) < 0)
            return NULL;
    char *text = reader->text;
    if (!text) return NULL;
    size_t bytes = strcspn(text, "\r\n");
    if (bytes > SOURCE_LINE_BYTES)
        for (bytes = SOURCE_LINE_BYTES; bytes && (text[bytes] & 0xc0) == 0x80;) bytes--;
    text[bytes] = '\0';
    return text +
           (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) ? 0 : strlen(BYTE_ORDER_MARK));
}
