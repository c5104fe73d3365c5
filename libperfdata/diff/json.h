/* The result for programs. doc/ci.md lists the keys, which must never change. */
#ifndef PD_DIFF_JSON_H
#define PD_DIFF_JSON_H

#include "diff/state.h"

perfdata_error *pd_diff_write_json(const struct perfdata_diff_result *result, FILE *out);

/* By enum perfdata_diff_code; NULL for unknown. */
extern const char *const pd_code_names[];

#endif
