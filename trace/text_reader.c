#include "trace/text_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/plain_text.h"
#include "base/util.h"

enum { READ_BYTES = 1 << 16, XZ_MOST_MEMORY_BYTES = 1 << 28 };

struct text_reader {
    char *path;
    struct error *error;
    int descriptor;
    bool is_compressed, file_ended, text_ended, ends_within_line, is_put_back;
    lzma_ret xz_status; // a failure is told once the text before it has been read
    lzma_stream xz;
    uint64_t line_number;
    char *line, *next, *end;
    size_t line_bytes;
    uint8_t input[READ_BYTES];
    char text[MOST_LINE_BYTES + READ_BYTES + 1];
};

bool text_fail(struct text_reader *reader, const char *format, ...) {
    if (reader->error->kind) return false;
    va_list arguments;
    va_start(arguments, format);
    struct error cause = {0};
    error_set_v(&cause, ERROR_IO, format, arguments);
    va_end(arguments);
    error_set(reader->error, ERROR_IO, "%s:", reader->path);
    if (reader->line_number) error_append(reader->error, "%" PRIu64 ":", reader->line_number);
    error_append(reader->error, " %s", error_message(&cause));
    // A message may quote the file, which must not steer the terminal.
    make_plain(reader->error->message);
    error_clear(&cause);
    return false;
}

void text_forget_line(struct text_reader *reader) { reader->line_number = 0; }
bool text_is_compressed(const struct text_reader *reader) { return reader->is_compressed; }
bool text_ends_within_line(const struct text_reader *reader) { return reader->ends_within_line; }
void text_put_back(struct text_reader *reader) { reader->is_put_back = true; }

static bool read_input(struct text_reader *reader) {
    ssize_t bytes = TEMP_FAILURE_RETRY(read(reader->descriptor, reader->input, READ_BYTES));
    if (bytes < 0) return text_fail(reader, "%s", strerror(errno));
    reader->xz.next_in = reader->input;
    reader->xz.avail_in = bytes;
    reader->file_ended = !bytes;
    return true;
}

static bool starts_with(const struct text_reader *reader, const char *magic) {
    return reader->xz.avail_in >= strlen(magic) && memcmp(reader->input, magic, strlen(magic)) == 0;
}

static bool choose_decoder(struct text_reader *reader) {
    static const struct {
        const char *magic, *name;
    } OTHERS[] = {{"\x1f\x8b", "gzip"},   {"\x28\xb5\x2f\xfd", "zstd"},
                  {"BZh", "bzip2"},       {"\xff\xfe", "UTF-16"},
                  {"\xfe\xff", "UTF-16"}, {"version https://git-lfs", "a Git LFS pointer"}};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (starts_with(reader, OTHERS[i].magic))
            return text_fail(reader, "this is %s; a trace is plain text or xz", OTHERS[i].name);
    reader->is_compressed = starts_with(reader, "\xfd"
                                                "7zXZ");
    return !reader->is_compressed ||
           lzma_stream_decoder(&reader->xz, XZ_MOST_MEMORY_BYTES, LZMA_CONCATENATED) == LZMA_OK ||
           error_out_of_memory(reader->error);
}

// A trace's start is read more than once, which a pipe does not allow.
static bool check_is_file(struct text_reader *reader) {
    struct stat status;
    return (fstat(reader->descriptor, &status) == 0 && S_ISREG(status.st_mode)) ||
           text_fail(reader, "this is a folder, a pipe or a device, and not a file");
}

struct text_reader *text_open(const char *path, struct error *error) {
    struct text_reader *reader = malloc(sizeof *reader); // most of it is never touched
    if (!reader) {
        error_out_of_memory(error);
        return NULL;
    }
    memset(reader, 0, offsetof(struct text_reader, input));
    reader->error = error;
    reader->next = reader->end = reader->text;
    reader->path = strdup(path);
    reader->descriptor = reader->path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (reader->descriptor < 0)
        file_error(error, "read", path);
    else if (check_is_file(reader) && read_input(reader) && choose_decoder(reader))
        return reader;
    text_close(reader);
    return NULL;
}

void text_close(struct text_reader *reader) {
    if (!reader) return;
    if (reader->descriptor >= 0) close(reader->descriptor);
    lzma_end(&reader->xz);
    free(reader->path);
    free(reader);
}

static const char *xz_trouble(lzma_ret status) {
    switch (status) {
    case LZMA_BUF_ERROR: return "the xz file is cut short";
    case LZMA_MEMLIMIT_ERROR:
        return "the xz file needs over 256 MiB to unpack; pack it with xz -9 or less";
    case LZMA_MEM_ERROR: return "the host is out of memory";
    default: return "the xz data is damaged, here or earlier";
    }
}

// Adds at most READ_BYTES to the text.
static bool read_more(struct text_reader *reader) {
    lzma_stream *xz = &reader->xz;
    if (reader->xz_status != LZMA_OK) {
        reader->line_number++;
        return text_fail(reader, "%s", xz_trouble(reader->xz_status));
    }
    if (!xz->avail_in && !reader->file_ended && !read_input(reader)) return false;
    if (!reader->is_compressed) {
        reader->end = mempcpy(reader->end, xz->next_in, xz->avail_in);
        xz->avail_in = 0;
        reader->text_ended = reader->file_ended;
        return true;
    }
    xz->next_out = (uint8_t *)reader->end;
    xz->avail_out = READ_BYTES;
    reader->xz_status = lzma_code(xz, reader->file_ended ? LZMA_FINISH : LZMA_RUN);
    reader->end = (char *)xz->next_out;
    reader->text_ended = reader->xz_status == LZMA_STREAM_END;
    return true;
}

// Gives the end of the line at `next`, which it may move.
static char *find_line_end(struct text_reader *reader) {
    for (;;) {
        size_t bytes = reader->end - reader->next;
        char *end = memchr(reader->next, '\n', bytes);
        if (LIKELY(end)) return end;
        if (reader->text_ended) {
            reader->ends_within_line |= bytes > 0;
            return bytes ? reader->end++ : NULL;
        }
        if (bytes > MOST_LINE_BYTES) {
            reader->line_number++;
            text_fail(reader, "a line may have at most %d bytes", MOST_LINE_BYTES);
            return NULL;
        }
        reader->next = memmove(reader->text, reader->next, bytes);
        reader->end = reader->next + bytes;
        if (!read_more(reader)) return NULL;
    }
}

static bool is_blank(char c) { return c == ' ' || c == '\r' || c == '\t'; }

char *text_next_line(struct text_reader *reader, size_t *bytes) {
    while (!reader->is_put_back) {
        char *end = reader->error->kind ? NULL : find_line_end(reader), *line = reader->next;
        if (!end) return NULL;
        reader->next = end + 1;
        *end = '\0';
        if (!reader->line_number++) line += byte_order_mark_bytes(line);
        while (is_blank(*line)) line++;
        while (end > line && is_blank(end[-1])) end--;
        *end = '\0';
        reader->line = line;
        reader->line_bytes = end - line;
        if (end > line) break;
    }
    reader->is_put_back = false;
    *bytes = reader->line_bytes;
    return reader->line;
}
