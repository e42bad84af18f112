// CSV as in RFC 4180, for spreadsheets.
#pragma once
#include <stdio.h>

// One cell that holds text. What a spreadsheet would take for a formula gets a ' before it.
void csv_print_text(FILE *out, const char *text);
// Likewise, after a comma.
void csv_print_next_text(FILE *out, const char *text);
