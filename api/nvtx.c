// Turns NVTX's ranges into regions. NVTX opens the library that NVTX_INJECTION64_PATH names, and
// lets it fill in its tables of functions. Those that are left alone then do nothing.
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "api/client.h"
#include "base/util.h"

// The little that we need of NVTX's binary interface.
enum { EXPORTS_CALLBACKS = 1, MODULE_PLAIN = 1, MODULE_DOMAINS = 5 };
enum text_kind { TEXT_NARROW = 1, TEXT_WIDE = 2, TEXT_REGISTERED = 3 };

struct callback_exports {
    size_t bytes;
    int (*slots_of)(int module, void ****slots, unsigned *count);
};

struct attributes {
    uint16_t version, bytes;
    uint32_t category, colour[2], payload[4];
    int32_t text_kind;
    const void *text;
};

// The handle of a domain or of a registered string is its text, of which there is one copy.
static void *kept_texts;
static pthread_mutex_t kept_texts_mutex = PTHREAD_MUTEX_INITIALIZER;

// Whatever the program's locale is.
static void print_utf8(FILE *out, uint32_t code) {
    if (code > 0x10ffff || code - 0xd800 < 0x800) code = 0xfffd;
    int later_bytes = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    fputc((later_bytes ? 0xff80 >> later_bytes & 0xff : 0) | code >> 6 * later_bytes, out);
    while (later_bytes--) fputc(0x80 | (code >> 6 * later_bytes & 0x3f), out);
}

// "domain:text", for the caller to free. NULL when out of memory.
static char *name_of(const char *domain, enum text_kind kind, const void *text) {
    char *name = NULL;
    size_t bytes;
    FILE *out = open_memstream(&name, &bytes);
    if (!out) return NULL;
    if (domain) fprintf(out, "%s:", domain);
    if (text && kind == TEXT_WIDE)
        for (const wchar_t *wide = text; *wide; wide++) print_utf8(out, *wide);
    else
        fputs(text && (kind == TEXT_NARROW || kind == TEXT_REGISTERED) ? text : "(unnamed)", out);
    fclose(out);
    return name;
}

static char *name_in(const char *domain, const struct attributes *attributes) {
    bool has_text = attributes && attributes->bytes >= sizeof *attributes;
    return name_of(domain, has_text ? attributes->text_kind : 0,
                   has_text ? attributes->text : NULL);
}

static int compare_texts(const void *left, const void *right) { return strcmp(left, right); }

// These three take the name over.
static const char *keep(char *name) {
    pthread_mutex_lock(&kept_texts_mutex);
    char **node = name ? tsearch(name, &kept_texts, compare_texts) : NULL;
    char *kept = node ? *node : NULL;
    pthread_mutex_unlock(&kept_texts_mutex);
    if (kept != name) free(name);
    return kept;
}

static int push(const char *domain, char *name) {
    int depth;
    warpsim_push_region(domain, name, &depth);
    free(name);
    return depth;
}

static uint64_t start(char *name) {
    const struct warpsim_service *service = warpsim_find_service();
    uint64_t handle = 0;
    if (service) service->region_begin(name, true, &handle);
    free(name);
    return handle;
}

static void end(uint64_t handle) {
    const struct warpsim_service *service = warpsim_find_service();
    if (service) service->region_end(handle);
}

static int pop_in(const char *domain) {
    int depth;
    warpsim_pop_region(domain, &depth);
    return depth;
}

static int push_in(const char *domain, const struct attributes *attributes) {
    return push(domain, name_in(domain, attributes));
}

static uint64_t start_in(const char *domain, const struct attributes *attributes) {
    return start(name_in(domain, attributes));
}

static void end_in(const char *domain, uint64_t handle) {
    (void)domain;
    end(handle);
}

static int pop(void) { return pop_in(NULL); }
static int push_attributes(const struct attributes *attributes) {
    return push_in(NULL, attributes);
}
static uint64_t start_attributes(const struct attributes *attributes) {
    return start_in(NULL, attributes);
}

#define FOR_TEXTS(width, kind)                                                                    \
    static int push_##width(const void *text) { return push(NULL, name_of(NULL, kind, text)); }   \
    static uint64_t start_##width(const void *text) { return start(name_of(NULL, kind, text)); }  \
    static const char *keep_##width(const void *text) { return keep(name_of(NULL, kind, text)); } \
    static const char *register_##width(const char *domain, const void *text) {                   \
        (void)domain;                                                                             \
        return keep_##width(text);                                                                \
    }
FOR_TEXTS(narrow, TEXT_NARROW)
FOR_TEXTS(wide, TEXT_WIDE)

static const struct callback {
    int module;
    unsigned slot;
    void *function;
} CALLBACKS[] = {
    {MODULE_PLAIN, 4, start_attributes},   // nvtxRangeStartEx
    {MODULE_PLAIN, 5, start_narrow},       // nvtxRangeStartA
    {MODULE_PLAIN, 6, start_wide},         // nvtxRangeStartW
    {MODULE_PLAIN, 7, end},                // nvtxRangeEnd
    {MODULE_PLAIN, 8, push_attributes},    // nvtxRangePushEx
    {MODULE_PLAIN, 9, push_narrow},        // nvtxRangePushA
    {MODULE_PLAIN, 10, push_wide},         // nvtxRangePushW
    {MODULE_PLAIN, 11, pop},               // nvtxRangePop
    {MODULE_DOMAINS, 2, start_in},         // nvtxDomainRangeStartEx
    {MODULE_DOMAINS, 3, end_in},           // nvtxDomainRangeEnd
    {MODULE_DOMAINS, 4, push_in},          // nvtxDomainRangePushEx
    {MODULE_DOMAINS, 5, pop_in},           // nvtxDomainRangePop
    {MODULE_DOMAINS, 10, register_narrow}, // nvtxDomainRegisterStringA
    {MODULE_DOMAINS, 11, register_wide},   // nvtxDomainRegisterStringW
    {MODULE_DOMAINS, 12, keep_narrow},     // nvtxDomainCreateA
    {MODULE_DOMAINS, 13, keep_wide},       // nvtxDomainCreateW
};

// Each executable or library that uses NVTX has tables of its own, and calls this once.
EXPORTED int InitializeInjectionNvtx2(const void *(*exports_of)(uint32_t id)) {
    const struct callback_exports *exports = exports_of(EXPORTS_CALLBACKS);
    if (!exports || exports->bytes < sizeof *exports) return false;
    for (const struct callback *each = CALLBACKS; each < CALLBACKS + COUNT_OF(CALLBACKS); each++) {
        void ***slots;
        unsigned count;
        if (exports->slots_of(each->module, &slots, &count) && each->slot < count)
            *slots[each->slot] = each->function;
    }
    return true;
}
