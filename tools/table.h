/* Rows on standard output, for people or for programs. */
#pragma once

#include "../libperfdata/base/tabulate.h"
#include "cli.h"

/* The value of --format. */
enum pd_table_format parse_table_format(const char *value);

/* Prints the remaining rows. The caller frees them. */
void print_rows(perfdata_rows *rows, enum pd_table_format format);

/* The same, where `addresses` has a bit for each column whose numbers are unsigned. */
void print_rows_with_addresses(perfdata_rows *rows, enum pd_table_format format,
                               uint32_t addresses);
