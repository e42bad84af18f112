// usage: warpsim-symbols FILE ARCHITECTURE FOLDER
//
// Writes an ELF file for each module of a program or library, so that gdb knows its kernels before
// they are loaded. Prints the start and the end of each, in hex; the file is FOLDER/START.
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/files.h"
#include "debug/symbols/shadow.h"
#include "tools/device_code.h"

static bool save(const struct shadow *shadow, const char *folder, struct error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%" PRIx64, folder, shadow->start);
    FILE *out = fopen(path, "we");
    bool is_whole = out && fwrite(shadow->elf.data, shadow->elf.count, 1, out) == 1;
    if (!out || fclose(out) != 0 || !is_whole) return file_error(error, "write", path);
    printf("%" PRIx64 " %" PRIx64 "\n", shadow->start, shadow->end);
    return true;
}

static bool take_image(void *folder, struct image *image, struct error *error) {
    for (size_t i = 0; i < image->object_count; i++) {
        struct shadow *shadow = shadow_new(image->objects[i].text, image->objects[i].origin, error);
        if (!shadow) return false;
        bool is_done = !shadow->function_count || save(shadow, folder, error);
        shadow_free(shadow);
        if (!is_done) return false;
    }
    return true;
}

int main(int argc, char **argv) {
    struct error error = {0};
    if (argc != 4)
        error_set(&error, ERROR_INVALID_VALUE, "this is a part of `warpsim gdb`");
    else if (device_code_visit(argv[1], strtoul(argv[2], NULL, 10), take_image, argv[3], &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error_message(&error));
    error_clear(&error);
    return EXIT_FAILURE;
}
