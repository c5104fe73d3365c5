#include "input.h"

#include <stdlib.h>

static error_t parse(int key, char *arg, struct argp_state *state)
{
    (void)key, (void)arg, (void)state;
    return ARGP_ERR_UNKNOWN;
}

const struct argp import_flags = {.parser = parse};

perfdata_db *open_input(const char *input, const struct perfdata_import_options *options)
{
    (void)options;
    perfdata_db *db;
    check(perfdata_db_open(input ? input : "perf.db", &db));
    return db;
}
