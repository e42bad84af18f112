// The program shares the terminal, so the text sits at the right edge and the cursor is put back.
// Integers only: this runs in the program's locale.
#include "report/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/stopwatch.h"
#include "report/output.h"

enum { QUIET_MS = 1000, REDRAW_MS = 250, TEXT_COLUMNS = 56, USUAL_COLUMNS = 80 };

static uint64_t now_ms(void) { return host_clock_ns(CLOCK_MONOTONIC_COARSE) / 1000000; }

struct progress progress_new(void) {
    const char *terminal = getenv("TERM");
    uint64_t now = now_ms();
    return (struct progress){
        .enabled = isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0,
        .run_start_ms = now,
        .next_draw_ms = now + QUIET_MS,
    };
}

static void draw(const char *text) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp()) return;
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int columns = size.ws_col ? size.ws_col : USUAL_COLUMNS;
    int width = columns > TEXT_COLUMNS ? TEXT_COLUMNS : columns - 1;
    char line[TEXT_COLUMNS + 32];
    // Save the cursor, go to the column, erase from there, write, restore the cursor.
    snprintf(line, sizeof line, "\0337\033[%dG\033[K%*.*s\0338", columns - width, *text ? width : 0,
             width, text);
    write_all(STDERR_FILENO, line, strlen(line));
}

void progress_launch_started(struct progress *progress, const struct launch_record *record) {
    if (!progress->enabled) return;
    progress->launch_start_ms = now_ms();
    progress_update(progress, record, 0, 0);
}

void progress_update(struct progress *progress, const struct launch_record *record,
                     uint64_t blocks_done, uint64_t cycles) {
    if (!progress->enabled) return;
    uint64_t now = now_ms();
    if (now < progress->next_draw_ms) return;
    char cycle_text[32] = "", text[128];
    if (cycles) snprintf(cycle_text, sizeof cycle_text, ", cycle %" PRIu64, cycles);
    snprintf(text, sizeof text,
             "warpsim: launch %" PRIu64 ", %" PRIu64 "%% of blocks%s, %" PRIu64 " s",
             record->number, blocks_done * 100 / dim3_volume(record->grid), cycle_text,
             (now - progress->run_start_ms) / 1000);
    draw(text);
    progress->visible = true;
    progress->next_draw_ms = now + REDRAW_MS;
}

// The text outlasts a short launch, or a run made of such launches would never show it.
void progress_launch_ended(struct progress *progress) {
    if (progress->visible && now_ms() - progress->launch_start_ms >= REDRAW_MS / 2)
        progress_erase(progress);
}

void progress_erase(struct progress *progress) {
    if (progress->visible) draw("");
    progress->visible = false;
}
