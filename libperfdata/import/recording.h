/* The importer of perf's recordings. One call reads a recording, in one pass, and hands it to a
 * sink with its stacks, names and findings. doc/architecture.md follows a sample through it. */
#pragma once

#include "model/sink.h"
#include "symbols/symbol_cache.h"

struct pd_perf_import {
    const char *path;
    const struct perfdata_import_options *options;
    struct pd_sink *sink;
    struct pd_symbol_cache *cache; /* may be NULL */
};

perfdata_error *pd_import_perf(const struct pd_perf_import *request);
