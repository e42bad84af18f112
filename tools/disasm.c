// `warpsim disasm`: lowers a program's kernels without running it, and prints what would be timed.
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "ptx/ptx.h"
#include "tools/commands.h"
#include "tools/device_code.h"
#include "tools/gpu_flags.h"

enum { FLAG_KERNEL = FLAG_OWN };

static const char usage[] =
    "usage: warpsim disasm [--gpu NAME] [--config FILE]... [--set NAME=VALUE]... [--kernel "
    "TEXT]... "
    "FILE\n"
    "\n"
    "Prints each kernel's machine ops, in the order of their issue, beside the number and text of\n"
    "the PTX line that each came from. FILE is a program, a library, an object, a fat binary or "
    "PTX.\n"
    "\n" GPU_FLAG_HELP
    "  --kernel TEXT     only the kernels whose name holds TEXT; may be repeated\n";

struct listing {
    const struct gpu_config *gpu;
    const char *path;
    struct wanted {
        const char *text;
        bool is_found;
    } * wanted;
    unsigned wanted_count, listed, failed;
};

// Nothing runs, so it does not matter which they are.
static bool find_any_call(const char *name, uint32_t argument_words, uint32_t *number) {
    (void)name, (void)argument_words;
    *number = 0;
    return true;
}

static const struct system_calls ANY_CALLS = {.find = find_any_call};

static bool choose(struct listing *listing, const char *name, const char *readable) {
    bool chosen = !listing->wanted_count;
    for (struct wanted *each = listing->wanted; each < listing->wanted + listing->wanted_count;
         each++)
        if (strstr(name, each->text) || (readable && strstr(readable, each->text)))
            chosen = each->is_found = true;
    return chosen;
}

// A kernel that cannot be lowered does not hide the others.
static void list_kernel(struct listing *listing, struct ptx_program *program, const char *name,
                        const struct cubin *cubin) {
    char *readable = demangle_function(name);
    if (choose(listing, name, readable)) {
        struct error error = {0};
        struct lowering_options options = {
            .system_calls = &ANY_CALLS, .compiled = cubin_usage(cubin, name), .listing = stdout};
        printf("%skernel %s (%s) on %s\n", listing->listed++ ? "\n" : "",
               readable ? readable : name, name, listing->gpu->name);
        struct ptx_kernel *kernel =
            ptx_lower(program, name, listing->gpu, SIMD_PLAIN, options, &error);
        if (kernel) {
            const struct ptx_kernel_needs *needs = ptx_kernel_needs(kernel);
            printf("  %u machine ops, %u registers, %u bytes of shared memory and %u of local\n",
                   needs->machine_ops, needs->registers, needs->shared_bytes, needs->local_bytes);
        } else {
            fflush(stdout);
            listing->failed += command_fail(&error) != 0;
        }
        ptx_kernel_free(kernel);
    }
    free(readable);
}

static bool list_image(void *context, struct image *image, struct error *error) {
    struct ptx_program *program = ptx_program_link(image->objects, image->object_count, error);
    if (!program) return false;
    size_t position = 0;
    for (const char *name; (name = ptx_program_next_kernel(program, &position));)
        list_kernel(context, program, name, image->cubin);
    ptx_program_free(program);
    return true;
}

static bool list_file(struct listing *listing, struct gpu_flags *flags, struct error *error) {
    struct config *config = gpu_flags_load(flags, error);
    const struct gpu_config *gpu = listing->gpu = config ? config_resolve(config, error) : NULL;
    bool read =
        gpu && device_code_visit(listing->path, gpu_capability(gpu), list_image, listing, error);
    config_free(config);
    if (!read) return false;
    for (unsigned i = 0; i < listing->wanted_count; i++)
        if (!listing->wanted[i].is_found)
            return error_set(error, ERROR_NOT_FOUND, "%s has no kernel whose name holds %s",
                             listing->path, listing->wanted[i].text);
    if (!listing->listed)
        return error_set(error, ERROR_NOT_FOUND, "%s has no kernel", listing->path);
    return !listing->failed ||
           error_set(error, ERROR_UNSUPPORTED, "%u of %u kernels cannot be simulated",
                     listing->failed, listing->listed);
}

static bool parse_flags(int argc, char **argv, struct gpu_flags *flags, struct listing *listing,
                        bool *help, struct error *error) {
    static const struct option options[] = {GPU_FLAG_OPTIONS,
                                            {"kernel", required_argument, NULL, FLAG_KERNEL},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int code; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (code == '?' || code == ':') return command_bad_flag(code, argv, error);
        if (code == 'h')
            *help = true;
        else if (code == FLAG_KERNEL)
            listing->wanted[listing->wanted_count++].text = optarg;
        else if (!gpu_flags_add(flags, code, optarg, error))
            return false;
    }
    listing->path = argv[optind];
    return *help || optind + 1 == argc ||
           error_set(error, ERROR_INVALID_VALUE,
                     "disasm takes one file; see `warpsim disasm --help`");
}

int disasm_command(int argc, char **argv) {
    struct error error = {0};
    struct gpu_flags flags = {0};
    struct listing listing = {.wanted = calloc(argc, sizeof *listing.wanted)};
    bool help = false;
    bool ok = listing.wanted ? parse_flags(argc, argv, &flags, &listing, &help, &error)
                             : error_out_of_memory(&error);
    if (ok && help)
        fputs(usage, stdout);
    else if (ok)
        ok = list_file(&listing, &flags, &error);
    gpu_flags_free(&flags);
    free(listing.wanted);
    return ok ? EXIT_SUCCESS : command_fail(&error);
}
