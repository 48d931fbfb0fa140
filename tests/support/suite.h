/* The entry point of every Check suite: a suite's file defines add_tests() and no main(). */
#ifndef SGMC_TESTS_SUITE_H
#define SGMC_TESTS_SUITE_H

#include <check.h>
#include <sgmc/status.h>

/* Each test runs in its own process. The working directory is a scratch folder, removed after. */
void add_tests(TCase *tests);

/* Fails the test, with the library's message, unless the call succeeds. Needs `error` in scope. */
#define assert_ok(call) ck_assert_msg((call) == SGMC_OK, "%s", error.message)

#endif
