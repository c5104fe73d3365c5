/* The latency report, for people. */
#ifndef TOOLS_LATENCY_TEXT_H
#define TOOLS_LATENCY_TEXT_H

#include "cli.h"

/* With `is_brief` it shows only the first rows of each kind. */
void print_latency(perfdata_rows *rows, bool is_brief);

#endif
