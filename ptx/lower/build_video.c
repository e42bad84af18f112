// The video instructions: reads their selectors and modifiers into a form that one handler runs.
#include <ctype.h>
#include <string.h>

#include "ptx/lower/lower.h"
#include "ptx/video.h"

// Since Volta, ptxas makes about this many of each element, except for vabsdiff4.
enum { MACHINE_OPS_PER_ELEMENT = 3 };

// Each is the stem of an opcode, or a modifier.
static const struct {
    const char *name;
    enum video_operation operation;
} OPERATIONS[] = {
    {"add", VIDEO_ADD},  {"min", VIDEO_MIN},      {"max", VIDEO_MAX},
    {"sub", VIDEO_SUB},  {"avrg", VIDEO_AVERAGE}, {"absdiff", VIDEO_DISTANCE},
    {"shl", VIDEO_LEFT}, {"shr", VIDEO_RIGHT},    {"eq", VIDEO_EQ},
    {"ne", VIDEO_NE},    {"lt", VIDEO_LT},        {"le", VIDEO_LE},
    {"gt", VIDEO_GT},    {"ge", VIDEO_GE},        {"lo", VIDEO_LT},
    {"ls", VIDEO_LE},    {"hi", VIDEO_GT},        {"hs", VIDEO_GE},
};

struct video {
    union video_form form;
    unsigned elements; // 1, 2 or 4
    value_id result;
    struct wide sources[3];
};

static void read_operations(const struct lowering *l, union video_form *form) {
    const char *stem = current_opcode(l) + 1;
    for (size_t i = 0; i < COUNT_OF(OPERATIONS); i++) {
        const char *name = OPERATIONS[i].name;
        enum video_operation operation = OPERATIONS[i].operation;
        bool is_modifier = modified_by(l, name);
        if (is_modifier && operation <= VIDEO_MAX) form->second_step = operation;
        if (operation >= VIDEO_EQ ? is_modifier : strncmp(stem, name, strlen(name)) == 0)
            form->operation = operation;
    }
}

// The last type is b's, and the one before it a's. vset has no other, since its d is unsigned.
static void read_types(const struct lowering *l, union video_form *form) {
    const char *at = current_modifiers(l);
    for (size_t length; *at++ == '.'; at += length) {
        length = strcspn(at, ".");
        enum type type = type_named(at, length);
        if (!type) continue;
        form->d.is_signed = form->a.is_signed;
        form->a.is_signed = form->b.is_signed;
        form->b.is_signed = type_is_signed(type);
    }
}

static bool selects_elements(const struct ptx_operand *operand) {
    return operand->selector && isdigit((unsigned char)operand->selector[1]);
}

// The operand without what only a video instruction understands.
static struct ptx_operand plain(const struct ptx_operand *operand) {
    struct ptx_operand copy = *operand;
    if (selects_elements(operand)) copy.selector = NULL;
    return copy;
}

// Sets the size of the elements, and gives their indices in a word or two, the highest first.
static const char *selected(struct lowering *l, const struct video *video,
                            const struct ptx_operand *operand, struct video_elements *elements,
                            bool is_source) {
    const char *digits = operand->selector + 1;
    unsigned bytes = *operand->selector == 'b' ? 1 : 2, count = strlen(digits);
    bool is_simd = video->elements > 1;
    unsigned choices = (is_simd && is_source ? 8 : 4) / bytes;
    bool fits = strchr("bh", *operand->selector) && (!is_simd || bytes * video->elements == 4) &&
                (is_source ? count == video->elements : count <= video->elements);
    for (unsigned i = 0; i < count; i++) fits &= (unsigned)(digits[i] - '0') < choices;
    if (!fits)
        lower_fail(l, operand->location, ERROR_BAD_PTX, "the selector .%s does not suit %s",
                   operand->selector, current_opcode(l));
    elements->bytes = bytes;
    return digits;
}

static void read_result(struct lowering *l, struct video *video,
                        const struct ptx_operand *operand) {
    struct ptx_operand word = plain(operand);
    video->result = result_operand(l, &word, 32).low;
    struct video_elements *d = &video->form.d;
    d->bytes = 4 / video->elements;
    if (!selects_elements(operand)) {
        d->selection = low_bits(video->elements);
        return;
    }
    for (const char *digit = selected(l, video, operand, d, false); *digit; digit++)
        d->selection |= 1 << (*digit - '0');
}

static void read_source(struct lowering *l, struct video *video, unsigned position,
                        const struct ptx_operand *operand) {
    struct ptx_operand word = plain(operand);
    video->sources[position] = read_operand(l, &word, TYPE_b32);
    struct video_elements *from = position ? &video->form.b : &video->form.a;
    from->bytes = 4 / video->elements;
    const char *digits = selects_elements(operand) ? selected(l, video, operand, from, true) : NULL;
    // A SIMD selector counts through both sources, and a scalar one within its own.
    unsigned first = digits && video->elements > 1 ? 0 : position * 4 / from->bytes;
    for (unsigned element = 0; element < 4; element++) {
        unsigned own = element % video->elements;
        unsigned index = first + (digits ? (unsigned)digits[video->elements - 1 - own] - '0' : own);
        from->selection |= index << VIDEO_INDEX_BITS * element;
    }
}

static void add_video(struct lowering *l, const struct video *video, handler_function *handler,
                      enum code code) {
    struct node *node = add_node(l, handler, code);
    bool is_native = video->elements == 4 && video->form.operation == VIDEO_DISTANCE;
    node->repeats = is_native ? 1 : MACHINE_OPS_PER_ELEMENT * video->elements;
    node->op.immediate = video->form.immediate;
    node->outs[0] = video->result;
    for (unsigned i = 0; i < 3; i++) node_set_in(node, i, video->sources[i]);
}

void build_video(struct lowering *l, const struct ptx_operand *operands) {
    const char *count = strpbrk(current_opcode(l), "24");
    struct video video = {.form.immediate = 0, .elements = count ? *count - '0' : 1};
    read_operations(l, &video.form);
    read_types(l, &video.form);
    read_result(l, &video, take_operand(l, &operands));
    for (unsigned i = 0; i < 2; i++) read_source(l, &video, i, take_operand(l, &operands));
    if (operands || video.form.second_step || video.form.d.bytes < 4)
        video.sources[2] = take_value(l, &operands, TYPE_b32);
    expect_no_more(l, operands);
    add_video(l, &video, HANDLER(l, video), CODE_VABSDIFF);
}

void build_vmad(struct lowering *l, const struct ptx_operand *operands) {
    struct video video = {.form.immediate = 0, .elements = 1};
    union video_form *form = &video.form;
    read_types(l, form);
    video.result = take_result(l, &operands, 32).low;
    struct ptx_operand sources[3];
    for (unsigned i = 0; i < 3; i++) sources[i] = *take_operand(l, &operands);
    expect_no_more(l, operands);
    form->negates_product = sources[0].minus != sources[1].minus;
    form->negates_c = sources[2].minus;
    for (unsigned i = 0; i < 3; i++) sources[i].minus = false;
    for (unsigned i = 0; i < 2; i++) read_source(l, &video, i, &sources[i]);
    video.sources[2] = read_operand(l, &sources[2], TYPE_b32);
    form->adds_one = modified_by(l, "po");
    form->scale_bits = modified_by(l, "shr7") ? 7 : modified_by(l, "shr15") ? 15 : 0;
    // The result's sign follows from the operands, whatever its type says.
    form->d.bytes = 4;
    form->d.is_signed =
        form->a.is_signed || form->b.is_signed || form->negates_product || form->negates_c;
    add_video(l, &video, HANDLER(l, vmad), CODE_IMAD);
}
