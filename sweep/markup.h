// Users' text in HTML and SVG.
#pragma once
#include "sweep/text.h"

// Fit for an element's content and for an attribute in quotes. What XML does not allow becomes '?'.
const char *markup_of(struct arena *arena, const char *text);

// With an ellipsis for its middle, if it has more characters than this.
const char *shortened(struct arena *arena, const char *text, size_t most_characters);
