#include "report/default_gpu.h"

#include <errno.h>
#include <sys/stat.h>

#define LOCAL_FILE "./gpgpusim.config"

const char *default_gpu_read(struct config *config, const char *name, const char *reason,
                             struct error *error) {
    // A dangling link or an unreadable file is a mistake to report, not a reason for the default.
    struct stat status;
    if (lstat(LOCAL_FILE, &status) == 0 || errno != ENOENT)
        return config_read_file(config, LOCAL_FILE, error) ? "from " LOCAL_FILE : NULL;
    if (!config_read_builtin(config, name ? name : CONFIG_DEFAULT_GPU, error)) return NULL;
    return name ? reason : "the default, as there is no " LOCAL_FILE;
}
