#include "trace/grouped_writer.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

static void write_empty_warps(struct grouped_writer *writer, uint32_t end) {
    for (; writer->next_warp < end; writer->next_warp++)
        text_print(writer->text, "\nwarp = %u\ninsts = 0\n", writer->next_warp);
}

void grouped_end(struct grouped_writer *writer) {
    if (!writer->is_in_block) return;
    write_empty_warps(writer, writer->warps_per_block);
    text_print(writer->text, "\n#END_TB\n");
    writer->is_in_block = false;
    writer->next_warp = 0;
}

void grouped_begin_warp(struct grouped_writer *writer, struct dim3 block, uint32_t number,
                        uint64_t line_count) {
    if (memcmp(&block, &writer->block, sizeof block) != 0) grouped_end(writer);
    if (!writer->is_in_block)
        text_print(writer->text, "\n#BEGIN_TB\n\nthread block = %u,%u,%u\n", block.x, block.y,
                   block.z);
    writer->is_in_block = true;
    writer->block = block;
    write_empty_warps(writer, number);
    text_print(writer->text, "\nwarp = %u\ninsts = %" PRIu64 "\n", writer->next_warp++, line_count);
}

void grouped_write_line(struct grouped_writer *writer, const char *line, size_t bytes) {
    text_write(writer->text, line, bytes);
    text_write(writer->text, " \n", 2);
}

static void copy_warps(struct trace_file *raw, struct text_writer *text) {
    struct grouped_writer writer = {.text = text,
                                    .warps_per_block = warps_per_block_of(&raw->header)};
    const struct trace_warp *warp = &raw->warp;
    text_print(text, "%s\n\n", raw->header.text);
    while (trace_file_next_warp(raw)) {
        grouped_begin_warp(&writer, warp->block, warp->number, warp->line_count);
        for (uint64_t left = warp->line_count; left && !raw->error->kind; left--) {
            size_t bytes;
            const char *line = trace_file_next_line(raw, &bytes);
            if (raw->header.version < FIRST_VERSION_WITHOUT_IDS)
                text_print(text, "%u %u %u %u ", warp->block.x, warp->block.y, warp->block.z,
                           warp->number);
            if (line) grouped_write_line(&writer, line, bytes);
        }
        if (raw->error->kind) return;
    }
    grouped_end(&writer);
}

bool trace_group(const char *raw_path, const char *grouped_path, unsigned threads,
                 struct error *error) {
    char *folder = strdup(grouped_path);
    if (!folder) return error_out_of_memory(error);
    struct trace_file raw = {.spill_folder = dirname(folder)};
    struct text_writer *text = NULL;
    if (trace_file_open(&raw, raw_path, error) &&
        (raw.is_raw || error_set(error, ERROR_IO, "%s is grouped already", raw_path)))
        text = text_create(grouped_path, threads, error);
    if (text) {
        copy_warps(&raw, text);
        text_finish(text);
    }
    trace_file_close(&raw);
    free(folder);
    return !error->kind;
}
