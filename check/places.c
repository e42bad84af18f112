// Says which memory an address is in, or beside: the `memory` of a finding.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "check/findings.h"
#include "ptx/program.h"
#include "report/json.h"

// A variable in a function or a namespace has a mangled name, which ends in its own. That may be
// followed by "E" or a number such as "_0".
static json_t *plain_name(const char *name) {
    const char *plain = name;
    size_t plain_bytes = strlen(name);
    for (const char *at = strstr(name, "_Z"); at && *at; at++) {
        char *text;
        size_t bytes = isdigit((unsigned char)*at) ? strtoul(at, &text, 10) : 0;
        if (!bytes || bytes > strlen(text) || text[bytes + strspn(text + bytes, "E_0123456789")])
            continue;
        plain = text;
        plain_bytes = bytes;
        break;
    }
    return json_stringn(plain, plain_bytes);
}

static json_t *new_place(const char *kind, uint64_t bytes, uint64_t offset) {
    return check_need(json_pack("{s:s, s:I, s:I}", "kind", kind, "bytes", (json_int_t)bytes,
                                "offset", (json_int_t)offset));
}

// The first that points into the buffer, from 1; or 0.
static uint32_t parameter_for(const struct checked_launch *launch, const struct buffer *buffer) {
    const struct kernel_attributes *kernel = &launch->task.kernel->kernel->attributes;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        uint64_t value;
        if (kernel->parameters[i].bytes != sizeof value) continue;
        memcpy(&value, launch->launch->parameters + kernel->parameters[i].offset_bytes,
               sizeof value);
        if (buffer_holds(buffer, value, 1)) return i + 1;
    }
    return 0;
}

json_t *place_in_buffer(const struct buffer *buffer, const struct checked_launch *launch,
                        uint64_t address) {
    static const char *const KINDS[] = {
        [BUFFER_DEVICE] = "device allocation",     [BUFFER_MANAGED] = "managed allocation",
        [BUFFER_PINNED] = "pinned allocation",     [BUFFER_REGISTERED] = "registered range",
        [BUFFER_POOLED] = "pool allocation",       [BUFFER_GRAPH] = "graph allocation",
        [BUFFER_IMPORTED] = "imported allocation", [BUFFER_HEAP] = "device heap allocation",
        [BUFFER_VARIABLE] = "device variable",     [BUFFER_RUNTIME] = "memory of the runtime",
    };
    if (!buffer) return NULL;
    json_t *place = new_place(KINDS[buffer->kind], buffer->bytes, address - buffer->start);
    uint32_t parameter = launch ? parameter_for(launch, buffer) : 0;
    if (buffer->name) json_put(&place, "name", plain_name(buffer->name));
    if (buffer->number) json_put(&place, "number", json_count(buffer->number));
    if (buffer->allocated) json_put(&place, "allocated", json_incref(buffer->allocated->json));
    if (buffer->freed) json_put(&place, "freed", json_incref(buffer->freed->json));
    if (parameter) json_put(&place, "parameter", json_count(parameter));
    return place;
}

json_t *place_in_bounds(const struct bounds *bounds, uint64_t offset) {
    if (bounds->is_dynamic) return new_place("dynamic shared memory", bounds->bytes, offset);
    if (bounds->space == PTX_SPACE_LOCAL) return new_place("local variable", bounds->bytes, offset);
    json_t *place = new_place(bounds->space == PTX_SPACE_SHARED  ? "shared variable"
                              : bounds->space == PTX_SPACE_CONST ? "constant variable"
                                                                 : "device variable",
                              bounds->bytes, offset);
    json_put(&place, "name", plain_name(bounds->name));
    return place;
}

static json_t *place_in_shared(const struct checked_launch *launch, uint32_t offset) {
    const struct ptx_kernel *code = launch->task.kernel->kernel->code;
    for (const struct placed_variable *placed = code->placed;
         placed < code->placed + code->placed_count; placed++) {
        struct bounds bounds = {placed->variable->space, .name = placed->variable->name,
                                .bytes = variable_bytes(placed->variable)};
        if (bounds.space == PTX_SPACE_SHARED && offset - placed->offset_bytes < bounds.bytes)
            return place_in_bounds(&bounds, offset - placed->offset_bytes);
    }
    uint32_t reserved_start = launch->launch->grid->sms->shared_bytes - RESERVED_SHARED_BYTES;
    if (code->uses_reserved_shared && offset - reserved_start < RESERVED_SHARED_BYTES)
        return new_place("reserved shared memory", RESERVED_SHARED_BYTES, offset - reserved_start);
    uint32_t dynamic_bytes = launch->launch->grid->launch.dynamic_shared_bytes,
             within = offset - code->dynamic_shared_offset_bytes;
    return within < dynamic_bytes
               ? place_in_bounds(&(struct bounds){.is_dynamic = true, .bytes = dynamic_bytes},
                                 within)
               : new_place("shared memory", launch->shared_bytes, (int32_t)offset);
}

json_t *place_of_address(const struct checked_launch *launch, uint64_t address) {
    switch (address >> 32) {
    case WINDOW_SHARED: return place_in_shared(launch, address);
    case WINDOW_LOCAL:
        return new_place("local memory", launch->launch->grid->local_bytes, (int32_t)address);
    default: return place_in_buffer(buffer_near(launch->checker, address), launch, address);
    }
}
