// Changes PTX, configs and traces by whole statements, operands and words, so that most results
// still parse.
#include <string.h>

#include "base/config/state.h"
#include "test/fuzz/fuzz.h"

enum { PHRASE_BYTES = 1024, TRIES = 64 };

// Choices are apart by '|', as in the instruction table.
#define NUMBERS                                                                                   \
    "0|1|2|3|4|7|8|15|16|31|32|33|63|64|127|128|255|256|1023|1024|4096|8192|32764|65535|65536|"   \
    "524288|"                                                                                     \
    "1048576|16777216|2147483647|2147483648|4294967292|4294967295|4294967296|0x7fffffffffffffff|" \
    "0xfffffffffffffff8|0x17000000000|0x17100000000|0x17200000000|-1|-4|-128"
#define MODIFIERS                                                                                  \
    ".v2|.v4|.v8|.pred|.b8|.s8|.b16|.f16|.f16x2|.b32|.s32|.f32|.b64|.u64|.f64|.b128|.texref|.reg|" \
    ".param|"                                                                                      \
    ".local|.shared|.const|.global|.extern|.weak|.common|.visible|.func|.entry|.x|.w|.b0|.h1|."    \
    "b3210"
#define OPERANDS                                                                                   \
    "_|x0|x1|x2|x3|!q0|q1|-x1|x1+8|x1.x|w0|w1|w2|w1.h1|w0.b0|o|v|v.y|{x0}|{w0,w1}|{x0,x1}|{_,w1}|" \
    "{w0,w1,w2,w3}|{w0,w1,w2,w3,w0,w1,w2,w3}|[x0]|[x1+8192]|[w1]|[s]|[s+64]|[l]|[a]|[a+4]|s|l|a|"  \
    "s[w1]|()|(a)|"                                                                                \
    "(x0,w1)|[x0,{w0,w1}]|[x0,{w0,w1,w2,w3}]|%tid.x|%tid|%clock64|%laneid|0f7FC00000|1.5|0|1|4|"   \
    "16|32|-1"
// What OPERANDS name.
#define OPEN_SCOPE                                                                                 \
    "{.reg .b64 x<4>; .reg .b32 w<4>; .reg .pred q<2>; .reg .b128 o; .reg .v2 .b32 v; .param .b8 " \
    "a[8];"                                                                                        \
    ".shared .align 16 .b8 s[256]; .local .align 16 .b8 l[32]; mov.u32 w1, %tid.x; "

static const struct {
    const char *pattern, *operands;
} FORMS[] = {
#define OP(pattern, operands, handler, code) {pattern, operands},
#define BUILD(pattern, function) {pattern, NULL},
#include "ptx/instructions.def"
#undef OP
#undef BUILD
};

struct piece {
    const char *text;
    size_t bytes;
};

struct phrase {
    char text[PHRASE_BYTES];
    size_t bytes;
};

static size_t below(struct mutant *mutant, size_t count) {
    return count ? (size_t)rand_r(&mutant->seed) % count : 0;
}

static struct piece piece_of(const char *text) { return (struct piece){text, strlen(text)}; }

static struct piece choose_in(struct mutant *mutant, struct piece choices) {
    struct piece chosen = {"", 0};
    for (size_t at = 0, seen = 0, bytes; at < choices.bytes; at += bytes + 1) {
        bytes = min_u64(strcspn(choices.text + at, "|"), choices.bytes - at);
        if (!below(mutant, ++seen)) chosen = (struct piece){choices.text + at, bytes};
    }
    return chosen;
}

static struct piece choose(struct mutant *mutant, const char *choices) {
    return choose_in(mutant, piece_of(choices));
}

static void say(struct phrase *phrase, const char *before, struct piece piece) {
    if (phrase->bytes + strlen(before) + piece.bytes > PHRASE_BYTES) return;
    char *end = mempcpy(phrase->text + phrase->bytes, before, strlen(before));
    phrase->bytes = (char *)mempcpy(end, piece.text, piece.bytes) - phrase->text;
}

// `with` may lie in the mutant.
static void replace(struct mutant *mutant, struct piece old, struct piece with) {
    struct phrase copy = {.bytes = 0};
    say(&copy, "", with);
    if (mutant->bytes - old.bytes + copy.bytes > mutant->capacity_bytes) return;
    size_t at = old.text - mutant->text;
    memmove(mutant->text + at + copy.bytes, old.text + old.bytes, mutant->bytes - at - old.bytes);
    memcpy(mutant->text + at, copy.text, copy.bytes);
    mutant->bytes += copy.bytes - old.bytes;
}

static struct piece start_of(struct piece piece) { return (struct piece){piece.text, 0}; }

// A run of bytes between two of `ends`. With `keeps_end` it takes the second.
static struct piece pick(struct mutant *mutant, const char *ends, bool keeps_end) {
    size_t first = below(mutant, mutant->bytes), end = first;
    while (first && !strchr(ends, mutant->text[first - 1])) first--;
    while (end < mutant->bytes && !strchr(ends, mutant->text[end])) end++;
    return (struct piece){mutant->text + first, end - first + (keeps_end && end < mutant->bytes)};
}

static struct piece pick_statement(struct mutant *mutant) { return pick(mutant, ";\n", true); }

// A word that starts with one of `initials`, where a dot may precede it. Empty if none is found.
static struct piece pick_word(struct mutant *mutant, const char *initials) {
    for (int i = 0; i < TRIES; i++) {
        struct piece word = pick(mutant, " \t\n.,;:=+@!|[]{}()<>\"", false);
        if (word.text > mutant->text && word.text[-1] == '.')
            word = (struct piece){word.text - 1, word.bytes + 1};
        if (word.bytes && strchr(initials, *word.text)) return word;
    }
    return (struct piece){mutant->text, 0};
}

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$"

static void change_word(struct mutant *mutant, const char *initials, const char *others) {
    struct piece old = pick_word(mutant, initials);
    if (old.bytes)
        replace(mutant, old,
                others && below(mutant, 2) ? choose(mutant, others) : pick_word(mutant, initials));
}

static void say_opcode(struct mutant *mutant, struct phrase *phrase, const char *pattern) {
    for (const char *before = ""; *pattern; before = ".") {
        size_t bytes = strcspn(pattern, " ");
        bool is_optional = pattern[bytes - 1] == '?';
        if (!is_optional || !below(mutant, 3))
            say(phrase, before, choose_in(mutant, (struct piece){pattern, bytes - is_optional}));
        pattern += bytes + strspn(pattern + bytes, " ");
    }
}

// `letters` are those of the instruction table, or NULL for operands of any shape.
static void say_operands(struct mutant *mutant, struct phrase *phrase, const char *letters) {
    const char *before = " ";
    for (const char *letter = letters ? letters : &"xxxxx"[below(mutant, 5)]; *letter; letter++) {
        if (*letter == '?' && below(mutant, 2)) break;
        if (strchr("?Cc|", *letter)) continue;
        const char *choices = *letter == 'x' || !below(mutant, 16)         ? OPERANDS
                              : strchr("pq", *letter)                      ? "q0|q1"
                              : strchr("dDw", *letter) || below(mutant, 2) ? "x0|x1|x2"
                                                                           : NUMBERS;
        say(phrase, before, choose(mutant, choices));
        before = ",";
    }
}

// A store keeps its results from being folded away.
static void insert_instruction(struct mutant *mutant) {
    size_t row = below(mutant, COUNT_OF(FORMS));
    while (!below(mutant, 2) && FORMS[row].operands) row = below(mutant, COUNT_OF(FORMS));
    struct phrase phrase = {.bytes = 0};
    say(&phrase, OPEN_SCOPE,
        choose(mutant, "mov.u64 x0, s;|cvta.local.u64 x0, l;|cvta.shared.u64 x0, s;| "));
    say(&phrase, "", choose(mutant, " | | |@q0 |@!q1 "));
    say_opcode(mutant, &phrase, FORMS[row].pattern);
    say_operands(mutant, &phrase, FORMS[row].operands);
    say(&phrase, "; @q0 st.shared.v2.b64 [s], {x0, x1};", piece_of("}\n"));
    replace(mutant, start_of(pick_statement(mutant)), (struct piece){phrase.text, phrase.bytes});
}

// Keeps an instruction's operands, and gives it another form of its opcode.
static void change_form(struct mutant *mutant) {
    for (int i = 0; i < TRIES; i++) {
        struct piece old = pick(mutant, " \t\n;{}", false);
        const char *chosen = NULL, *dot = memchr(old.text, '.', old.bytes);
        size_t bytes = dot ? dot - old.text : 0;
        for (size_t row = 0, seen = 0; bytes && row < COUNT_OF(FORMS); row++)
            if (strcspn(FORMS[row].pattern, " ") == bytes &&
                !memcmp(FORMS[row].pattern, old.text, bytes) && !below(mutant, ++seen))
                chosen = FORMS[row].pattern;
        if (!chosen) continue;
        struct phrase phrase = {.bytes = 0};
        say_opcode(mutant, &phrase, chosen);
        replace(mutant, old, (struct piece){phrase.text, phrase.bytes});
        return;
    }
}

static void mutate_text(struct mutant *mutant) {
    struct piece statement = pick_statement(mutant);
    switch (below(mutant, 5)) {
    case 0: replace(mutant, statement, piece_of("")); break;
    case 1: replace(mutant, statement, pick_statement(mutant)); break;
    case 2: replace(mutant, start_of(statement), pick_statement(mutant)); break;
    case 3: change_word(mutant, LETTERS, NULL); break;
    default: change_word(mutant, DIGITS, NUMBERS);
    }
}

void mutate_ptx(struct mutant *mutant) {
    struct piece operand = pick(mutant, " \t\n,;", false);
    switch (below(mutant, 12)) {
    case 0: change_word(mutant, ".", MODIFIERS); break;
    case 1: replace(mutant, start_of(pick_word(mutant, ".")), choose(mutant, MODIFIERS)); break;
    case 2: change_word(mutant, "%", "_|0|%tid.x|%clock"); break;
    case 3: replace(mutant, operand, pick(mutant, " \t\n,;", false)); break;
    case 4: change_word(mutant, DIGITS, NUMBERS); break;
    case 5:
    case 6: change_form(mutant); break;
    case 7:
    case 8: insert_instruction(mutant); break;
    default: mutate_text(mutant);
    }
}

static void append_option(struct mutant *mutant) {
    size_t spelling_count = 0;
    while (spelling_name(spelling_count)) spelling_count++;
    size_t index = below(mutant, option_count + spelling_count);
    const struct config_option *option = index < option_count ? &option_table[index] : NULL;
    char ends[64] = "0|1";
    if (option) snprintf(ends, sizeof ends, "%zu|%zu", (size_t)option->least, (size_t)option->most);
    struct phrase phrase = {.bytes = 0};
    say(&phrase, "\n-", piece_of(option ? option->name : spelling_name(index - option_count)));
    say(&phrase, " ", choose(mutant, below(mutant, 2) ? ends : NUMBERS));
    const char *end = memchr(mutant->text, PART_SEPARATOR, mutant->bytes);
    replace(mutant, (struct piece){end ? end : mutant->text + mutant->bytes, 0},
            (struct piece){phrase.text, phrase.bytes});
}

void mutate_config(struct mutant *mutant) {
    (below(mutant, 2) ? append_option : mutate_text)(mutant);
}

static const char *const MNEMONICS[] = {
#define OPCODE(mnemonic, runs_as, traits) mnemonic,
#include "trace/opcodes.def"
#undef OPCODE
};

#define SASS_MODIFIERS                                                                           \
    ".E|.U8|.S16|.64|.128|.256|.F16|.F32|.F64|.S64|.TF32|.WIDE|.HI|.ARV|.CTA|.BYPASS|.2|.4|.SP|" \
    ".884|.16816|.8x8x4|.64x256x512|.STEP0|.IDIV"
#define MASKS "00000000|00000001|80000000|0000ffff|aaaaaaaa|ffffffff"
#define ADDRESSES "0x0|0xfffffc|0x7f0001000000|0x7f0000fffff0|0x7f0002000010|0xffffffffffffffff"

// A word that starts with `prefix`, and has its modifiers. Empty if none is found.
static struct piece pick_field(struct mutant *mutant, const char *prefix) {
    for (int i = 0; i < TRIES; i++) {
        struct piece field = pick(mutant, " \n,", false);
        if (field.bytes >= strlen(prefix) && !memcmp(field.text, prefix, strlen(prefix)))
            return field;
    }
    return (struct piece){mutant->text, 0};
}

void mutate_trace(struct mutant *mutant) {
    struct piece mnemonic = pick_word(mutant, "ABCDEFHILMNS");
    switch (below(mutant, 8)) {
    case 0:
    case 1:
        replace(mutant, mnemonic, piece_of(MNEMONICS[below(mutant, COUNT_OF(MNEMONICS))]));
        break;
    case 2:
        replace(mutant, (struct piece){mnemonic.text + mnemonic.bytes, 0},
                choose(mutant, SASS_MODIFIERS));
        break;
    case 3: replace(mutant, pick_field(mutant, "ffff"), choose(mutant, MASKS)); break;
    case 4: replace(mutant, pick_field(mutant, "0x"), choose(mutant, ADDRESSES)); break;
    case 5: change_word(mutant, DIGITS, NUMBERS); break;
    default: mutate_text(mutant);
    }
}
