/* What the commands that run perf share: how its command line begins, and why it failed. */
#pragma once

#include "cli.h"

#include <limits.h>

/* A list of words, which ends in NULL and begins with `perf record`. The caller frees it. */
const char *const *begin_perf_command(void);

/* Adds the words between the blanks of `flags`, which it changes and which must last. */
void append_words(const char *const **words, char *flags);

/* As the shell would; or else `name` itself. */
void find_program(const char *name, char path[PATH_MAX]);

/* For the errno value of a start that failed. */
__attribute__((noreturn)) void fail_to_start_perf(int number);

enum { LOG_TAIL = 2000 }; /* bytes */

/* The end of what perf and its command wrote to a file. */
struct perf_log {
    char text[LOG_TAIL + 1];
};
struct perf_log read_perf_log(const char *path);
void show_perf_log(struct perf_log log);

/* kernel.perf_event_paranoid */
long read_paranoia(void);

/* Shows the log of a perf that could not record even an empty command, and fails with the remedy.
 */
__attribute__((noreturn)) void fail_to_record(struct perf_log log, const char *flags);
