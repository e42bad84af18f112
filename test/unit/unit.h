// Each *_test.c here is a program of its own: it defines add_tests, and main.c runs them.
#pragma once
#include <check.h>

void add_tests(TCase *tests);
