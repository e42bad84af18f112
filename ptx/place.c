// Where in the PTX, and in the source, an op came from.
#include <string.h>

#include "ptx/code.h"

static const char *path_of(const struct ptx_module *module, const struct ptx_source_line *source) {
    const struct ptx_source_file *file = source->line ? module->files : NULL;
    while (file && file->number != source->file) file = file->next;
    return file ? file->path : NULL;
}

// As nvcc, conda and Debian spell the folders of CUDA's and the system's headers.
static bool is_of_toolkit(const char *path) {
    return strstr(path, "/bin/../") || strstr(path, "/include/cccl/") ||
           strstr(path, "/targets/x86_64-linux/include/") ||
           strncmp(path, "/usr/include/", strlen("/usr/include/")) == 0;
}

bool ptx_place_is_users(struct code_place place) {
    return place.file && !is_of_toolkit(place.file);
}

// Code that was inlined from such a header, as atomicAdd is, belongs to the line that called it.
struct code_place ptx_place_of(const struct ptx_statement *statement) {
    const struct ptx_module *module = statement->location.module;
    struct code_place place = {.ptx_line = statement->location.line};
    int length;
    place.ptx = ptx_line_text(module, place.ptx_line, &length);
    place.ptx_bytes = length;
    for (const struct ptx_source_line *source = &statement->instruction.source; source;
         source = source->inlined_at) {
        const char *path = path_of(module, source);
        if (!path) continue;
        place.file = path;
        place.line = source->line;
        if (!is_of_toolkit(path)) break;
    }
    return place;
}

// An op that lowering put at a label goes with the instruction there.
struct code_place ptx_place_of_op(const struct ptx_statement *statement) {
    while (statement->kind != PTX_INSTRUCTION && statement->next) statement = statement->next;
    ptx_index_lines(statement->location.module);
    return ptx_place_of(statement);
}

struct op_origin ptx_kernel_origin(const struct ptx_kernel *kernel, uint32_t index) {
    const struct machine_op_source *source = &kernel->sources[index];
    const struct machine_op *op = &kernel->machine_ops[index];
    struct op_origin origin = {op, ptx_place_of_op(source->statement), source->tile_products,
                               source->is_in_sequence && op->op_class == OP_BRANCH};
    origin.place.opcode = op->opcode;
    return origin;
}
