/* The producer of perf's recordings: it reads one, and hands it to a sink. */
#ifndef PD_IMPORT_RECORDING_H
#define PD_IMPORT_RECORDING_H

#include "model/sink.h"
#include "symbols/shelf.h"

struct pd_perf_import {
    const char *path;
    const struct perfdata_import_options *options;
    struct pd_sink *sink;
    struct pd_shelf *shelf; /* may be NULL */
};

perfdata_error *pd_import_perf(const struct pd_perf_import *request);

#endif
