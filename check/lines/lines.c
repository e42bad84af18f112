#include "check/lines/lines.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "base/exported.h"
#include "ptx/code.h"
#include "report/json.h"

// For code with no lines: the symbols of the toolkit's and the C++ library's headers, of nvcc's
// stubs, and of the static runtime.
#define TOOLKIT_SYMBOLS                                                    \
    "@(_Z*([NKLZ])@(S[ta]|6thrust|3cub|4cuda|9__gnu_cxx)|*__device_stub_|" \
    "?(_Z?(L)+([0-9]))?(__)cuda[A-Z]|libcudart_static_)*"

struct search {
    Dwarf_Addr address;
    Dwarf_Die unit;
    const char *file; // where the function that is looked at next has got to
    int line;
    char *stub;   // the name of nvcc's launching stub, if it was the last function
    json_t *site; // the frame, and what is known of it
    bool is_found;
};

static void name_function(struct search *search, const char *symbol) {
    char *whole = strndup(symbol, strcspn(symbol, ".")), // as in f.constprop.0
        *name = whole ? demangle_function(whole) : NULL;
    json_put(&search->site, "function", whole ? json_text(name ? name : whole) : NULL);
    json_put(&search->site, "symbol", whole ? json_text(whole) : NULL);
    free(name);
    free(whole);
}

static const char *text_of(Dwarf_Die *die, unsigned name) {
    return dwarf_formstring(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){0}));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &(Dwarf_Attribute){0}), &number);
    return number;
}

// A launch calls a function with the kernel's name and line, which calls a stub whose name holds
// the kernel's, mangled. The first is missing from the stack if it only jumps.
static bool is_part_of_launch(struct search *search, const char *name) {
    char mangled[256];
    int bytes = (int)strcspn(name, "<");
    snprintf(mangled, sizeof mangled, "%d%.*s", bytes, bytes, name);
    if (strstr(name, "__device_stub_")) return search->stub || (search->stub = strdup(name));
    bool is_kernel = search->stub && strstr(search->stub, mangled);
    free(search->stub);
    search->stub = NULL;
    return is_kernel;
}

static void consider_function(struct search *search, Dwarf_Die *function) {
    const char *name = text_of(function, DW_AT_name),
               *symbol = text_of(function, DW_AT_linkage_name),
               *folder = text_of(&search->unit, DW_AT_comp_dir);
    if ((name && is_part_of_launch(search, name)) ||
        !ptx_place_is_users((struct code_place){.file = search->file}))
        return;
    char *path;
    bool is_whole = !folder || *search->file == '/';
    if (asprintf(&path, "%s%s%s", is_whole ? "" : folder, is_whole ? "" : "/", search->file) < 0)
        path = NULL;
    if (symbol || name) name_function(search, symbol ? symbol : name);
    json_put(&search->site, "file", path ? json_text(path) : NULL);
    json_put(&search->site, "line", json_count(search->line));
    free(path);
    search->is_found = true;
}

// What is inlined at the address comes first.
static void search_scope(struct search *search, Dwarf_Die *scope) {
    Dwarf_Die child;
    int status = dwarf_child(scope, &child);
    while (!status && dwarf_haspc(&child, search->address) <= 0)
        status = dwarf_siblingof(&child, &child);
    if (!status) search_scope(search, &child);
    if (search->is_found || dwarf_tag(scope) == DW_TAG_lexical_block) return;
    consider_function(search, scope);
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(&search->unit, &files, NULL);
    search->file = dwarf_filesrc(files, number_of(scope, DW_AT_call_file), NULL, NULL);
    search->line = (int)number_of(scope, DW_AT_call_line);
}

static int search_function(Dwarf_Die *function, void *data) {
    struct search *search = data;
    if (dwarf_haspc(function, search->address) <= 0) return DWARF_CB_OK;
    search_scope(search, function);
    return DWARF_CB_ABORT;
}

// False if the address has no line. dwarf_addrdie needs a table that clang leaves out, and
// dwarf_getscopes misses a lambda within a function.
static bool search_lines(struct search *search, Dwarf *dwarf) {
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &search->unit, NULL);) {
        if (dwarf_haspc(&search->unit, search->address) <= 0) continue;
        Dwarf_Line *line = dwarf_getsrc_die(&search->unit, search->address);
        search->file = dwarf_linesrc(line, NULL, NULL);
        if (!dwarf_lineno(line, &search->line) &&
            dwarf_getfuncs(&search->unit, search_function, search, 0) > 0)
            return true;
    }
    return false;
}

static void search_symbols(struct search *search, Dwfl_Module *module) {
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name =
        dwfl_module_addrinfo(module, search->address, &offset, &symbol, NULL, NULL, NULL);
    bool is_named = name && offset < symbol.st_size;
    search->is_found = !is_named || fnmatch(TOOLKIT_SYMBOLS, name, FNM_EXTMATCH) != 0;
    if (search->is_found && is_named) name_function(search, name);
}

// The last stays open, since most frames are in one object. NULL if it cannot be read.
static Dwfl_Module *open_object(const char *path) {
    // The standard way to find separate debugging files may also ask servers.
    static const Dwfl_Callbacks CALLBACKS = {.find_debuginfo = dwfl_build_id_find_debuginfo};
    static Dwfl *session;
    static Dwfl_Module *module;
    const char *open_path = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    if (open_path && strcmp(open_path, path) == 0) return module;
    dwfl_end(session);
    session = dwfl_begin(&CALLBACKS);
    module = session ? dwfl_report_elf(session, path, path, -1, 0, true) : NULL;
    if (session) dwfl_report_end(session, NULL, NULL);
    return module;
}

EXPORTED json_t *warpsim_site_of_frames(const json_t *frames) {
    struct search search = {0};
    for (size_t i = 0; i < json_array_size(frames) && !search.is_found; i++) {
        json_t *frame = json_array_get(frames, i);
        const char *path = text_at(frame, "object");
        if (strncmp(basename(path), "libwarpsim", strlen("libwarpsim")) == 0) continue;
        Dwfl_Module *module = open_object(path);
        search.address = integer_at(frame, "address");
        search.site = json_copy(frame);
        if (!search_lines(&search, dwfl_module_getdwarf(module, &(Dwarf_Addr){0})))
            search_symbols(&search, module);
        if (!search.is_found) json_decref(search.site);
    }
    free(search.stub);
    return search.is_found ? search.site : json_object();
}
