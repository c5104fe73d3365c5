/* The result for programs. doc/ci.md lists the keys, which must never change. */
#ifndef PD_DIFF_JSON_H
#define PD_DIFF_JSON_H

#include "base/json.h"
#include "diff/state.h"

perfdata_error *pd_diff_write_json(const struct perfdata_diff_result *result, FILE *out);

/* By enum perfdata_diff_code; NULL for unknown. */
extern const char *const pd_code_names[];

/* With twelve digits, or null if it is infinite. */
void pd_json_real(struct pd_json *json, pd_json_value *parent, const char *key, double number);

#endif
