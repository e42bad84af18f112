#include "sweep/request.h"

#include <stdlib.h>

bool blame(const char *origin, struct error *error) {
    return error_set(error, ERROR_INVALID_VALUE, "%s: %s", origin, error_message(error));
}

static const char *without_dash(const char *name) { return name + (*name == '-'); }

void settings_add(struct arena *arena, struct setting_list *list, struct setting setting) {
    setting.name = without_dash(setting.name);
    *ARENA_APPEND(arena, list->items, list->count) = setting;
}

struct axis_request *request_add_axis(struct request *request, const char *name,
                                      const char *origin) {
    struct axis_request *axis = ARENA_APPEND(request->arena, request->axes, request->axis_count);
    *axis = (struct axis_request){.name = without_dash(name), .origin = origin};
    return axis;
}

struct setting_list *axis_add_choice(struct arena *arena, struct axis_request *axis,
                                     const char *label) {
    axis->choices = arena_grow(arena, axis->choices, axis->labels.count, sizeof *axis->choices);
    words_add(arena, &axis->labels, label);
    return &axis->choices[axis->labels.count - 1];
}

bool request_set_timeout(struct request *request, const char *text, struct error *error) {
    static const char UNITS[] = "smhd";
    static const double UNIT_SECONDS[] = {1, 60, 3600, 86400}, MOST_SECONDS = 1e9;
    char *end;
    double number = strtod(text, &end);
    const char *unit = !*end ? UNITS : end[1] ? NULL : strchr(UNITS, *end);
    request->timeout_seconds = unit ? number * UNIT_SECONDS[unit - UNITS] : 0;
    return (request->timeout_seconds > 0 && request->timeout_seconds < MOST_SECONDS) ||
           error_set(error, ERROR_INVALID_VALUE, "'%.80s' is not a time such as 90s, 10m or 2h",
                     text);
}
