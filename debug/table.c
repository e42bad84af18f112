// Lays out the tables of `info cuda`.
#include <inttypes.h>

#include "debug/commands.h"

enum { MOST_COLUMNS = 16 };

// With no `out`, it only measures.
static void pass_over(const char *rows, int widths[MOST_COLUMNS], FILE *out) {
    for (const char *at = rows; *at; at++) {
        bool is_heading = *at == '#';
        if (out && !is_heading) fputc(*at, out);
        for (unsigned column = 0; *at != '\n'; column = min_u64(column + 1, MOST_COLUMNS - 1)) {
            int length = (int)strcspn(++at, "\t\n");
            if (!is_heading) widths[column] = (int)max_u64(widths[column], length);
            if (out)
                fprintf(out, is_heading ? "%*.*s" : " %*.*s", is_heading ? 0 : widths[column],
                        length, at);
            at += length;
        }
        if (out) fputc('\n', out);
    }
}

void table_print(const char *rows, FILE *out) {
    int widths[MOST_COLUMNS] = {0};
    pass_over(rows, widths, NULL);
    pass_over(rows, widths, out);
}

void table_group(struct table *table, struct thread thread, unsigned mask) {
    static const char *const TITLES[] = {
        [OF_KERNEL] = "Kernel", [OF_DEVICE] = "Device", [OF_SM] = "SM", [OF_WARP] = "Warp"};
    struct coordinates coordinates = coordinates_of(thread);
    bool is_new = false;
    EACH_BIT (i, mask) is_new |= coordinates.of[i] != table->heading.of[i];
    if (!is_new) return;
    table->heading = coordinates;
    EACH_BIT (i, mask)
        fprintf(table->rows, "%c%s %" PRId64, i == lowest_bit(mask) ? '#' : ' ', TITLES[i],
                coordinates.of[i]);
    fputc('\n', table->rows);
}

void table_add_triple(FILE *rows, struct dim3 triple) {
    fprintf(rows, "\t(%u,%u,%u)", triple.x, triple.y, triple.z);
}

void table_add_line(FILE *rows, struct thread thread) {
    struct code_place place = thread_place(thread);
    const char *name = place.file ? basename(place.file) : "n/a";
    fprintf(rows, "\t%.*s\t%u", (int)strcspn(name, "\t\n"), name, place.line);
}
