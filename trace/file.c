#include "trace/file.h"

#include <inttypes.h>
#include <string.h>

#include "trace/fields.h"
#include "trace/line.h"
#include "trace/opcodes.h"

enum { ID_FIELDS = 4, CORE_FIELDS = 2, MASK_DIGITS = 8 };

// A block that is left out is still launched, so a few lines could ask for years of work.
enum { LEFT_OUT_BLOCKS_ALLOWED = 1 << 14, LEFT_OUT_BLOCKS_PER_BLOCK = 64 };

bool trace_file_open(struct trace_file *file, const char *path, struct error *error) {
    const char *suffix = strrchr(path, '.');
    size_t bytes;
    file->error = error;
    if (suffix && strcmp(suffix, ".tracez") == 0)
        return error_set(error, ERROR_IO,
                         "%s: the .tracez format is not supported; record .traceg files", path);
    file->text = text_open(path, error);
    if (!file->text || !trace_header_read(&file->header, file->text)) return false;
    const char *first = text_next_line(file->text, &bytes);
    if (!first) return text_fail(file->text, "the file ends after its header");
    text_put_back(file->text);
    file->is_raw = *first != '#';
    file->id_count =
        file->is_raw || file->header.version < FIRST_VERSION_WITHOUT_IDS ? ID_FIELDS : 0;
    return !error->kind;
}

void trace_file_close(struct trace_file *file) {
    sorter_free(file->sorter);
    text_close(file->text);
    trace_header_clear(&file->header);
    *file = (struct trace_file){0};
}

// Nothing in the header tells of TOOL_TRACE_CORE=1, which puts the mask two fields later.
static void count_ids(struct trace_file *file, const char *line) {
    size_t mask_field = file->id_count + file->header.has_source_lines + 1;
    for (size_t i = 0; i < mask_field; i++) take_word(&line);
    bool is_there = take_word(&line) == MASK_DIGITS;
    take_word(&line);
    bool is_later = strspn(line, "0123456789abcdef") == MASK_DIGITS;
    if (!is_there && is_later) file->id_count += CORE_FIELDS;
    file->has_seen_a_line = true;
}

static bool take_ids(struct trace_file *file, const char **line, size_t *bytes,
                     uint64_t ids[ID_FIELDS + CORE_FIELDS]) {
    const char *start = *line;
    if (UNLIKELY(!file->has_seen_a_line)) count_ids(file, start);
    for (unsigned i = 0; i < file->id_count; i++)
        if (!take_decimal(line, &ids[i]))
            return line_fail(file->text, "the ids of a block and a warp", *line);
    *bytes -= *line - start;
    return true;
}

static bool find_block(struct trace_file *file, const uint64_t index[3], uint64_t *number) {
    struct dim3 grid = file->header.grid;
    if (index[0] >= grid.x || index[1] >= grid.y || index[2] >= grid.z)
        return text_fail(file->text,
                         "block %" PRIu64 ",%" PRIu64 ",%" PRIu64
                         " is outside the grid of (%u,%u,%u)",
                         index[0], index[1], index[2], grid.x, grid.y, grid.z);
    *number = (index[2] * grid.y + index[1]) * grid.x + index[0];
    file->has_last_block |= *number == dim3_volume(grid) - 1;
    return true;
}

static bool check_warp(const struct trace_file *file, uint64_t number) {
    uint32_t count = warps_per_block_of(&file->header);
    return number < count ||
           text_fail(file->text, "there is no warp %" PRIu64 " in a block of %u warps", number,
                     count);
}

// The tracer leaves out a block with no lines, so only a missing last one shows that a file is
// short.
static bool check_end(const struct trace_file *file) {
    uint64_t blocks = dim3_volume(file->header.grid);
    if (file->is_in_block) return text_fail(file->text, "the file is cut short, within a block");
    if (file->block_count < blocks && !file->has_last_block)
        return text_fail(file->text,
                         "the file is cut short: it has %" PRIu64 " of the grid's %" PRIu64
                         " blocks",
                         file->block_count, blocks);
    if (blocks - file->block_count >
        LEFT_OUT_BLOCKS_ALLOWED + LEFT_OUT_BLOCKS_PER_BLOCK * file->block_count)
        return text_fail(file->text,
                         "the file has only %" PRIu64 " of the grid's %" PRIu64
                         " blocks; it may leave out %d, and %d for each that it has",
                         file->block_count, blocks, LEFT_OUT_BLOCKS_ALLOWED,
                         LEFT_OUT_BLOCKS_PER_BLOCK);
    if (file->any_warp_goes_on && file->any_warp_exits)
        return text_fail(file->text,
                         "the file is cut short: some of its warps exit, and others do not");
    // With the tracer's INSTR_END, a whole raw file has no exits.
    return !file->any_warp_goes_on || !text_ends_within_line(file->text) ||
           text_fail(file->text, "the file is cut short, within its last line");
}

static const char *expect_value(struct trace_file *file, const char *name) {
    size_t bytes;
    const char *line = text_next_line(file->text, &bytes),
               *value = line ? value_of(line, name) : NULL;
    if (!line)
        check_end(file);
    else if (!value)
        text_fail(file->text, "expected '%s =' at '%.30s'", name, line);
    return value;
}

static bool begin_block(struct trace_file *file) {
    uint64_t index[3] = {0}, number = 0;
    file->is_in_block = true;
    file->warps_seen = 0;
    if (++file->block_count > dim3_volume(file->header.grid))
        return text_fail(file->text, "the file has more blocks than its grid");
    const char *at = expect_value(file, "thread block");
    for (unsigned i = 0; at && i < 3; i++) {
        const char *end = scan_decimal(at, &index[i]);
        if (end == at || *end != (i < 2 ? ',' : '\0'))
            return line_fail(file->text, "a block's x,y,z", at);
        at = end + 1;
    }
    if (!at || !find_block(file, index, &number)) return false;
    file->warp.block = index_within(file->header.grid, number);
    file->warp.block_serial = file->block_count - 1;
    return true;
}

static bool begin_warp(struct trace_file *file, const char *at) {
    uint64_t number;
    if (!take_decimal(&at, &number) || *at) return line_fail(file->text, "a warp's number", at);
    if (!check_warp(file, number)) return false;
    if (file->warps_seen >> number & 1)
        return text_fail(file->text, "this block has had warp %" PRIu64 " already", number);
    file->warps_seen |= 1U << number;
    file->warp.number = number;
    if (!(at = expect_value(file, "insts"))) return false;
    if (!take_decimal(&at, &file->warp.line_count) || *at)
        return line_fail(file->text, "a count of lines", at);
    file->lines_left = file->warp.line_count;
    return true;
}

static bool next_grouped_warp(struct trace_file *file) {
    size_t bytes;
    for (const char *line; (line = text_next_line(file->text, &bytes));) {
        const char *number = value_of(line, "warp");
        if (file->is_in_block && number) return begin_warp(file, number);
        if (!file->is_in_block && strcmp(line, "#BEGIN_TB") == 0)
            begin_block(file);
        else if (file->warps_seen && file->is_in_block && strcmp(line, "#END_TB") == 0)
            file->is_in_block = false;
        else if (file->warps_seen && file->is_in_block && *line != '#')
            text_fail(file->text, "warp %u has more lines than its 'insts = %" PRIu64 "'",
                      file->warp.number, file->warp.line_count);
        else
            line_fail(file->text,
                      !file->is_in_block ? "#BEGIN_TB"
                      : file->warps_seen ? "#END_TB"
                                         : "'warp ='",
                      line);
    }
    check_end(file);
    return false;
}

static const char *next_grouped_line(struct trace_file *file, size_t *bytes) {
    uint64_t ids[ID_FIELDS + CORE_FIELDS];
    const char *line = text_next_line(file->text, bytes);
    if (UNLIKELY(!line || *line == '#' || *line == 'w')) {
        text_fail(file->text, "%swarp %u has %" PRIu64 " lines, and not its 'insts = %" PRIu64 "'",
                  line ? "" : "the file is cut short: ", file->warp.number,
                  file->warp.line_count - file->lines_left, file->warp.line_count);
        return NULL;
    }
    file->lines_left--;
    return take_ids(file, &line, bytes, ids) ? line : NULL;
}

// A sorted line starts with one of these.
enum line_mark { MARK_OTHER = '.', MARK_COPY = 'C', MARK_EXIT = 'E' };

// Once sorted, a line no longer has a number, so it is checked here.
static bool sort_line(struct trace_file *file, char *whole, size_t bytes) {
    uint64_t ids[ID_FIELDS + CORE_FIELDS] = {0}, block = 0, addresses[WARP_LANES];
    struct line_start start;
    struct line_fixed fixed;
    const char *at = whole;
    if (!take_ids(file, &at, &bytes, ids) || !find_block(file, ids, &block) ||
        !check_warp(file, ids[3]))
        return false;
    if (bytes >= MOST_SORTED_LINE_BYTES)
        return text_fail(file->text, "an instruction's line may have at most %d bytes",
                         MOST_SORTED_LINE_BYTES - 1);
    char *marked = whole + (at - whole) - 1;
    const char *expected = line_take_start(&at, &file->header, &start);
    if (expected || (expected = line_take_fixed(&at, &fixed)))
        return line_fail(file->text, expected, at);
    const struct opcode_row *row = opcode_find(fixed.opcode);
    if (row && row->traits & TRAIT_ACCESS && fixed.width_bytes && start.mask &&
        (expected = line_take_addresses(&at, start.mask, addresses)))
        return line_fail(file->text, expected, at);
    bool is_copy = row && row->runs_as == SASS_LDGSTS && file->header.doubles_copies;
    bool is_exit = row && row->runs_as == SASS_EXIT && start.mask;
    *marked = (char)(is_copy ? MARK_COPY : is_exit ? MARK_EXIT : MARK_OTHER);
    return sorter_add(file->sorter, warp_key(block, ids[3]), marked, bytes + 1, is_copy);
}

static bool sort_all(struct trace_file *file) {
    size_t bytes;
    file->sorter = sorter_new(file->sorter_bytes ? file->sorter_bytes : SORTER_MEMORY_BYTES,
                              file->spill_folder, file->error);
    if (!file->sorter) return false;
    for (char *line; (line = text_next_line(file->text, &bytes));) sort_line(file, line, bytes);
    text_forget_line(file->text);
    return !file->error->kind;
}

static const char *next_sorted_line(struct trace_file *file, size_t *bytes) {
    const char *line = sorter_next_line(file->sorter, bytes);
    if (line && --file->raw_lines_left == 0)
        *(*line == MARK_EXIT ? &file->any_warp_exits : &file->any_warp_goes_on) = true;
    return line;
}

static bool next_raw_warp(struct trace_file *file) {
    struct line_group group;
    size_t bytes;
    if (!file->sorter && !sort_all(file)) return false;
    if (file->raw_lines_left && !next_sorted_line(file, &bytes)) return false; // half of a pair
    if (!sorter_next_group(file->sorter, &group)) {
        check_end(file);
        return false;
    }
    struct dim3 block = index_within(file->header.grid, group.key / MAX_WARPS_PER_BLOCK);
    file->block_count += !file->block_count || memcmp(&block, &file->warp.block, sizeof block) != 0;
    file->warp = (struct trace_warp){file->block_count - 1, block, group.key % MAX_WARPS_PER_BLOCK,
                                     group.line_count - divide_up(group.marked_count, 2)};
    file->raw_lines_left = group.line_count;
    file->drops_next_copy = true;
    return true;
}

// The first of a pair of LDGSTS lines has the shared addresses, and the second the global ones.
static const char *next_raw_line(struct trace_file *file, size_t *bytes) {
    const char *line;
    while ((line = next_sorted_line(file, bytes)) && *line == MARK_COPY) {
        file->drops_next_copy = !file->drops_next_copy;
        if (file->drops_next_copy) break;
    }
    if (!line) return NULL;
    --*bytes;
    return line + 1;
}

bool trace_file_next_warp(struct trace_file *file) {
    return file->is_raw ? next_raw_warp(file) : next_grouped_warp(file);
}

const char *trace_file_next_line(struct trace_file *file, size_t *bytes) {
    return file->is_raw ? next_raw_line(file, bytes) : next_grouped_line(file, bytes);
}
