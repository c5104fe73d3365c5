/* `perfdata summary`, for `record` too. */
#pragma once

#include <stdbool.h>

/* Prints that of a recording on stderr. A failure is only mentioned, and only if `is_expected`. */
void summarize_recording(const char *path, bool is_expected);
