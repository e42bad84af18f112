// `warpsim counters`: lists what is counted, and what other tools call it.
#include "base/counters.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/rate_list.h"
#include "base/util.h"
#include "report/csv.h"
#include "tools/commands.h"
#include "tools/gpu_flags.h"

enum { CSV_VERSION = 1 };

static const char help[] =
    "usage: warpsim counters [--csv] [--gpu NAME] [--config FILE]... [--set NAME=VALUE]... "
    "[PATTERN]\n\n"
    "Lists each counter and rate, with its unit and meaning, and the nearest of Nsight Compute's\n"
    "metrics and of PAPI's presets. In PAPI, each counter is the event sde:::warpsim::NAME.\n\n"
    "  PATTERN  only those with this text in a name, theirs or another tool's, or in the meaning;\n"
    "           with * ? or [, only those whose whole name matches\n"
    "  --csv    in that form\n\n"
    "Given a config, it also lists the counters of that config's plug-ins:\n" GPU_FLAG_HELP;

static const struct equivalent {
    const char *name, *nsight, *papi;
} EQUIVALENTS[] = {
#define EQUIVALENT(name, nsight, papi) {#name, nsight, papi},
#include "tools/equivalents.def"
};

struct listing {
    struct gpu_flags gpu;
    const char *pattern;
    bool as_csv, help;
    size_t count;
};

static struct equivalent equivalent_of(const char *name) {
    for (size_t i = 0; i < COUNT_OF(EQUIVALENTS); i++)
        if (strcmp(name, EQUIVALENTS[i].name) == 0) return EQUIVALENTS[i];
    return (struct equivalent){name, "", ""};
}

static bool matches(const char *pattern, struct equivalent names, const char *meaning) {
    if (strpbrk(pattern, "*?[")) return fnmatch(pattern, names.name, FNM_CASEFOLD) == 0;
    return strcasestr(names.name, pattern) || strcasestr(names.nsight, pattern) ||
           strcasestr(names.papi, pattern) || strcasestr(meaning, pattern);
}

static void list(struct listing *listing, const char *name, const char *kind, const char *scope,
                 const char *unit, const char *meaning) {
    struct equivalent names = equivalent_of(name);
    if (!matches(listing->pattern, names, meaning)) return;
    if (!listing->count++ && listing->as_csv)
        puts("version,name,kind,scope,unit,meaning,nsight_compute,papi");
    if (listing->as_csv) {
        const char *const cells[] = {name, kind, scope, unit, meaning, names.nsight, names.papi};
        printf("%d", CSV_VERSION);
        for (size_t i = 0; i < COUNT_OF(cells); i++) csv_print_next_text(stdout, cells[i]);
        putchar('\n');
        return;
    }
    printf("%s (%s; a %s of each %s)\n    %s\n", name, unit, kind, scope, meaning);
    if (*names.nsight) printf("    Nsight Compute: %s\n", names.nsight);
    if (*names.papi) printf("    PAPI: %s\n", names.papi);
}

static void list_all(struct listing *listing) {
    for (size_t i = 0; i < READING_COUNT; i++) {
        if (!counter_exists(i)) continue;
        const struct counter_info *info = counter_info(i);
        const char *scope = counter_is_by_sm(i) ? "SM" : i < COUNTER_COUNT ? "launch" : "region";
        list(listing, info->name, "counter", scope, info->unit, info->meaning);
    }
    for (size_t i = 0; i < RATE_COUNT; i++)
        list(listing, RATE_INFOS[i].name, "rate", i < LAUNCH_RATE_COUNT ? "launch" : "region",
             RATE_INFOS[i].unit, RATE_INFOS[i].meaning);
}

// Only where a flag asks: completion runs this command, and must not load ./gpgpusim.config's
// plug-ins.
static bool load_plugins(struct gpu_flags *flags, struct error *error) {
    if (!flags->count) return true;
    struct config *config = gpu_flags_load(flags, error);
    const struct gpu_config *gpu = config ? config_resolve(config, error) : NULL;
    if (gpu) counters_name_policies(gpu);
    config_free(config);
    return gpu;
}

static bool parse_flags(struct listing *listing, int argc, char **argv, struct error *error) {
    enum { FLAG_CSV = FLAG_OWN };
    static const struct option options[] = {GPU_FLAG_OPTIONS,
                                            {"csv", no_argument, NULL, FLAG_CSV},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int code; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (code == '?' || code == ':') return command_bad_flag(code, argv, error);
        if (code == 'h')
            listing->help = true;
        else if (code == FLAG_CSV)
            listing->as_csv = true;
        else if (!gpu_flags_add(&listing->gpu, code, optarg, error))
            return false;
    }
    if (optind < argc) listing->pattern = argv[optind];
    return argc - optind <= 1 ||
           error_set(error, ERROR_INVALID_VALUE, "give one pattern, in quotes if it has a * in it");
}

int counters_command(int argc, char **argv) {
    struct listing listing = {.pattern = ""};
    struct error error = {0};
    bool ok = parse_flags(&listing, argc, argv, &error);
    if (ok && listing.help) {
        fputs(help, stdout);
    } else if (ok && load_plugins(&listing.gpu, &error)) {
        list_all(&listing);
        if (!listing.count) counter_find(listing.pattern, &(size_t){0}, &error); // for its message
    }
    gpu_flags_free(&listing.gpu);
    return error.kind ? command_fail(&error) : 0;
}
