/* Temporary files and captured warnings, for unit tests. */
#ifndef CB_TESTS_SUPPORT_SCRATCH_H
#define CB_TESTS_SUPPORT_SCRATCH_H

/* cmocka fixtures: the test runs in an empty folder of its own, and warnings are collected. */
int scratch_enter(void **state);
int scratch_leave(void **state);
#define scratch_test(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)

/* `mode` is fopen's. */
void scratch_write(const char *path, const char *mode, const char *text);
/* Valid until the next call. */
const char *scratch_read(const char *path);

/* The warnings since the last call, a line each. Valid until the next warning. */
const char *scratch_warnings(void);

int count_occurrences(const char *text, const char *part);

#endif
