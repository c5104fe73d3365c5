/* The result for programs. doc/ci.md lists the keys, which must never change. */
#pragma once

#include "diff/state.h"

perfdata_error *pd_diff_write_json(const struct perfdata_diff_result *result, FILE *out);

/* By enum perfdata_diff_code; NULL for unknown. */
extern const char *const pd_code_names[];
