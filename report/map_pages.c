// Plain HTML with inline SVG, since the library must write it with nothing beside it.
#include "report/map_pages.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/labels.h"
#include "report/output.h"

enum { PLOT_PIXELS = 640, MARGIN_PIXELS = 420, LABEL_PIXELS = 14, MOST_LABEL_BYTES = 56 };

static void print_escaped(FILE *out, const char *text, size_t bytes) {
    for (const char *end = text + strnlen(text, bytes); text < end; text++)
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
}

static uint64_t value_at(struct heat_axis axis, uint32_t bin) {
    return (axis.first_bin + bin) << axis.shift;
}

static void print_row_label(FILE *out, const struct launch_detail *detail, enum heat_map_kind kind,
                            uint64_t value) {
    if (kind == MAP_address_by_thread) {
        fprintf(out, "thread %" PRIu64, value);
        return;
    }
    const struct code_place *place = &detail->map_instructions[value];
    if (place->file) {
        print_escaped(out, basename(place->file), MOST_LABEL_BYTES / 2);
        fprintf(out, ":%u ", place->line);
    }
    print_escaped(out, place->ptx,
                  min_u64(place->ptx_bytes, place->file ? MOST_LABEL_BYTES / 2 : MOST_LABEL_BYTES));
}

static void print_map(FILE *out, const struct launch_record *record, enum heat_map_kind kind) {
    const struct heat_picture *map = record->detail->maps[kind];
    uint32_t most = 1, columns = map->x.count, rows = map->y.count;
    for (size_t i = 0; i < (size_t)rows * columns; i++) most = max_u64(most, map->cells[i]);
    uint32_t width = PLOT_PIXELS / columns,
             height = min_u64(PLOT_PIXELS / rows, 2 * (uint64_t)LABEL_PIXELS);
    fprintf(out, "<h2>Launch %" PRIu64 ": ", record->call_number);
    print_escaped(out, kernel_label(record->kernel_name).text, SIZE_MAX);
    fprintf(out,
            "</h2>\n<p>Device memory from 0x%" PRIx64 " on the left to 0x%" PRIx64
            " on the right. The darkest cell has %u %s.</p>\n",
            value_at(map->x, 0) * SECTOR_BYTES, value_at(map->x, columns) * SECTOR_BYTES, most,
            kind == MAP_address_by_thread ? "accesses" : "sectors");
    fprintf(out,
            "<svg width=\"%d\" height=\"%u\" fill=\"#08306b\" font-size=\"11\" "
            "font-family=\"monospace\">\n",
            MARGIN_PIXELS + PLOT_PIXELS, rows * height + LABEL_PIXELS);
    fprintf(out, "<rect x=\"%d\" width=\"%u\" height=\"%u\" fill=\"#f3f6fa\"/>\n", MARGIN_PIXELS,
            columns * width, rows * height);
    for (uint32_t row = 0; row < rows; row++) {
        if (row % divide_up(LABEL_PIXELS, height) == 0) {
            fprintf(out, "<text x=\"%d\" y=\"%u\" text-anchor=\"end\">", MARGIN_PIXELS - 6,
                    row * height + 11);
            print_row_label(out, record->detail, kind, value_at(map->y, row));
            fputs("</text>\n", out);
        }
        for (uint32_t column = 0; column < columns; column++) {
            uint32_t count = map->cells[row * columns + column];
            if (count)
                fprintf(out,
                        "<rect x=\"%u\" y=\"%u\" width=\"%u\" height=\"%u\" "
                        "opacity=\"%.2f\"><title>%u</title></rect>\n",
                        MARGIN_PIXELS + column * width, row * height, width, height,
                        0.15 + 0.85 * sqrt((double)count / most), count);
        }
    }
    fputs("</svg>\n", out);
}

// Other ranks, other processes and earlier runs keep theirs: the name gets a number instead.
static bool open_page(struct map_page *page, const char *stem, struct rank rank) {
    char path[96], of_rank[24] = "";
    if (rank.count) snprintf(of_rank, sizeof of_rank, ".rank%u", rank.number);
    for (unsigned number = 1; !page->is_open; number++) {
        snprintf(path, sizeof path, number > 1 ? "%s%s.%u.html" : "%s%s.html", stem, of_rank,
                 number);
        page->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        page->is_open = page->descriptor >= 0;
        if (!page->is_open && errno != EEXIST) return false;
    }
    return true;
}

static bool add_to_page(struct map_page *page, const char *stem, enum heat_map_kind kind,
                        const struct run_info *run, const struct launch_record *record,
                        struct error *error) {
    char *text = NULL;
    size_t bytes;
    if (!record->detail->maps[kind]) return true;
    FILE *out = open_memstream(&text, &bytes);
    if (!out) return error_out_of_memory(error);
    if (!page->is_open)
        fprintf(out,
                "<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>%s</title>\n<body "
                "style=\"font-family: sans-serif\">\n"
                "<h1>Global accesses by %s</h1>\n",
                stem, kind == MAP_address_by_thread ? "thread" : "instruction");
    print_map(out, record, kind);
    bool written = fclose(out) == 0 && open_page(page, stem, run->rank) &&
                   write_all(page->descriptor, text, bytes);
    free(text);
    return written ||
           error_set(error, ERROR_IO, "cannot write %s.html here: %s", stem, strerror(errno));
}

bool map_pages_add(struct map_pages *pages, const struct run_info *run,
                   const struct launch_record *record, struct error *error) {
    return add_to_page(&pages->by_thread, "warpsim_vis_thread", MAP_address_by_thread, run, record,
                       error) &&
           add_to_page(&pages->by_instruction, "warpsim_vis_inst", MAP_address_by_instruction, run,
                       record, error);
}

void map_pages_close(struct map_pages *pages) {
    if (pages->by_thread.is_open) close(pages->by_thread.descriptor);
    if (pages->by_instruction.is_open) close(pages->by_instruction.descriptor);
}
