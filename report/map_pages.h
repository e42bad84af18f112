// The pages of heat maps that -gpgpu_vis_thread and -gpgpu_vis_inst write in the current folder.
#pragma once
#include "base/records.h"
#include "report/run_info.h"

// Starts as {0}.
struct map_pages {
    struct map_page {
        bool is_open;
        int descriptor;
    } by_thread, by_instruction;
};

// For a launch that has its detail. A page is whole after each call.
bool map_pages_add(struct map_pages *pages, const struct run_info *run,
                   const struct launch_record *record, struct error *error);
void map_pages_close(struct map_pages *pages);
