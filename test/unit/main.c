#include <errno.h>

#include "test/unit/unit.h"

// Only a hang should reach this, even under a sanitizer on a busy machine.
enum { TIMEOUT_SECONDS = 120 };

int main(void) {
    Suite *suite = suite_create(program_invocation_short_name);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures != 0;
}
