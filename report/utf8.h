// Names and paths need not be UTF-8, but JSON must be, and tools take a log that is not for binary.
#pragma once

// Turns each byte that is no part of a character into '?'.
void utf8_mend(char *text);
