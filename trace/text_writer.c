#include "trace/text_writer.h"

#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/util.h"

enum {
    BUFFER_BYTES = 1 << 16,
    XZ_BLOCK_BYTES = 2 << 20,
    MOST_XZ_THREADS = 8,
};

struct text_writer {
    char *path, *partial_path;
    struct error *error;
    FILE *file;
    bool compresses;
    lzma_stream xz;
    size_t bytes;
    uint8_t text[BUFFER_BYTES], packed[BUFFER_BYTES];
};

static void fail(struct text_writer *writer) {
    if (!writer->error->kind) file_error(writer->error, "write", writer->path);
}

static void put(struct text_writer *writer, const uint8_t *bytes, size_t count) {
    if (fwrite(bytes, 1, count, writer->file) != count) fail(writer);
}

static void flush(struct text_writer *writer, lzma_action action) {
    lzma_stream *xz = &writer->xz;
    xz->next_in = writer->text;
    xz->avail_in = writer->bytes;
    if (!writer->compresses && !writer->error->kind) put(writer, writer->text, writer->bytes);
    writer->bytes = 0;
    while (writer->compresses && !writer->error->kind && (xz->avail_in || action == LZMA_FINISH)) {
        xz->next_out = writer->packed;
        xz->avail_out = BUFFER_BYTES;
        lzma_ret status = lzma_code(xz, action);
        put(writer, writer->packed, BUFFER_BYTES - xz->avail_out);
        if (status == LZMA_STREAM_END) return;
        if (status != LZMA_OK) error_out_of_memory(writer->error);
    }
}

// Searching for matches takes most of a recording's time. A trace's are near and long, so this
// searches less than the `xz -1` of NVBit's tracer.
static bool start_xz(lzma_stream *xz, unsigned threads) {
    lzma_options_lzma options = {.dict_size = 256 << 10,
                                 .lc = LZMA_LC_DEFAULT,
                                 .mode = LZMA_MODE_FAST,
                                 .nice_len = 273,
                                 .mf = LZMA_MF_HC4,
                                 .depth = 2};
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {.id = LZMA_VLI_UNKNOWN}};
    lzma_mt settings = {.threads = min_u64(max_u64(threads, 1), MOST_XZ_THREADS),
                        .block_size = XZ_BLOCK_BYTES,
                        .filters = filters,
                        .check = LZMA_CHECK_CRC64}; // quicker than CRC32
    return lzma_stream_encoder_mt(xz, &settings) == LZMA_OK;
}

struct text_writer *text_create(const char *path, unsigned threads, struct error *error) {
    struct text_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        error_out_of_memory(error);
        return NULL;
    }
    const char *suffix = strrchr(path, '.');
    writer->error = error;
    writer->compresses = suffix && strcmp(suffix, ".xz") == 0;
    writer->path = strdup(path);
    if (asprintf(&writer->partial_path, "%s.%d.part", path, getpid()) < 0)
        writer->partial_path = NULL;
    if (!writer->path || !writer->partial_path ||
        (writer->compresses && !start_xz(&writer->xz, threads)))
        error_out_of_memory(error);
    else if (!(writer->file = fopen(writer->partial_path, "we")))
        fail(writer);
    if (writer->file) return writer;
    text_finish(writer);
    return NULL;
}

void text_write(struct text_writer *writer, const char *text, size_t bytes) {
    while (bytes) {
        size_t part = min_u64(bytes, BUFFER_BYTES - writer->bytes);
        memcpy(writer->text + writer->bytes, text, part);
        writer->bytes += part;
        text += part;
        bytes -= part;
        if (writer->bytes == BUFFER_BYTES) flush(writer, LZMA_RUN);
    }
}

void text_print(struct text_writer *writer, const char *format, ...) {
    va_list arguments;
    char *text;
    va_start(arguments, format);
    int bytes = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (bytes < 0) {
        error_out_of_memory(writer->error);
        return;
    }
    text_write(writer, text, bytes);
    free(text);
}

bool text_finish(struct text_writer *writer) {
    struct error *error = writer->error;
    if (writer->file) {
        flush(writer, LZMA_FINISH);
        if (fclose(writer->file) != 0 ||
            (!error->kind && rename(writer->partial_path, writer->path) != 0))
            fail(writer);
        if (error->kind) unlink(writer->partial_path);
    }
    lzma_end(&writer->xz);
    free(writer->path);
    free(writer->partial_path);
    free(writer);
    return !error->kind;
}
